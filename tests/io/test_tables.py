import csv
import gzip
import math
import random

import pytest

from fastsimi import InputError
from fastsimi.io.tables.reading import Table
from fastsimi.io.tables.writing import write_table

ROWS = [
    {"key": "007", "score": "0.5", "note": "Jürgen"},
    {"key": "b c", "score": "-1", "note": ""},
    {"key": "語", "score": "2", "note": "x"},
]
CLEAN = "key,score,note\n007,0.5,Jürgen\nb c,-1,\n語,2,x\n"
SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " , "),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "title": "Results, second try\n\n" + CLEAN,
    "padded title": "Results,,\n,,\n" + CLEAN,
    "excel hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "short rows": CLEAN.replace(",\n", "\n"),
    "concatenated": CLEAN.replace("語", "key,score,note\n語"),
}


def read(path, **options):
    return [row for _, row in Table(path, **options).rows()]


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("expect", [(), ("key",)])
def test_a_table_as_saved_reads_like_the_clean_one(tmp_path, text, expect):
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert read(tmp_path / "t.csv", expect=expect) == ROWS


def test_decimal_commas_do_not_pass_for_separators(tmp_path):
    (tmp_path / "t.csv").write_text("a;b\n1,5;2,5\n3,5;4,5\n")
    assert read(tmp_path / "t.csv")[0] == {"a": "1,5", "b": "2,5"}


def test_columns_are_found_whatever_their_case(tmp_path):
    (tmp_path / "t.CSV.gz").write_bytes(gzip.compress(b"Mixture ID,x,X\n1,2,3\n"))
    table = Table(tmp_path / "t.CSV.gz")
    assert table.find("key", "mixture_id") == "Mixture ID"
    with pytest.raises(InputError, match="no column 'y', only Mixture ID, x, X"):
        table.require("y")
    with pytest.raises(InputError, match="could be"):
        table.find("x_")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", b"a,a\n1,2\n", "two columns named 'a'"),
        ("t.csv", b"a,b\n1,2\n1,2,3\n4,5\n", "line 3: 3 cells"),
        ("t.xlsx", b"PK", "is a workbook"),
        ("t.json", b'[\n{"a": 1},\n{"a": 2}\n]', "not JSON Lines"),
        ("t.csv", "a,b\né,2\n".encode("cp1252"), "not UTF-8"),
        ("t.csv.gz", gzip.compress(b"a,b\n1,2\n")[:-9], "damaged gzip"),
        ("t.jsonl", b'{"a": 1}\n\n[1]\n', "line 3"),
    ],
)
def test_a_broken_table_is_refused_with_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "jsonl", "parquet"])
def test_text_and_numbers_come_back_as_written(tmp_path, suffix):
    if suffix == "parquet":
        pytest.importorskip("pyarrow")
    keys = ["=1+1", "'=x", "-5", "-5dB", "@a", "007", 'a,"b";\tc', "x\ry", "x\ny", "'tis", "語"]
    path = tmp_path / f"t.{suffix}"
    write_table(path, {"key": str, "x": float}, [*([key, 1 / 3] for key in keys), ["z", math.nan]])
    *rows, last = read(path)
    assert [(row["key"], float(row["x"])) for row in rows] == [(key, 1 / 3) for key in keys]
    assert last["x"] in ("", None)


@pytest.mark.parametrize("quoted", [{1: '"so'}, {1: '"so', 3: 'it goes"'}, {0: '"a', 4: '"b'}])
def test_a_stray_quote_swallows_no_rows(tmp_path, quoted):
    rows = [{"key": str(n), "text": quoted.get(n, "plain")} for n in range(5)]
    lines = ["key\ttext", *("\t".join(row.values()) for row in rows)]
    (tmp_path / "t.tsv").write_text("\n".join(lines))
    assert list(Table(tmp_path / "t.tsv").rows()) == list(enumerate(rows, 2))


def test_cells_are_spelled_and_split_as_the_csv_module_does(tmp_path):
    rng, path = random.Random(0), tmp_path / "t.csv"
    pieces = ["a", "b c", '"', ",", ";", "a\nb", "é"]
    rows = [[f"k{n}", "".join(rng.choices(pieces, k=3)), "end"] for n in range(300)]
    write_table(path, dict.fromkeys(("key", "text", "last"), str), rows)
    with path.open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file))[1:] == rows
    assert [list(row.values()) for row in read(path)] == rows


def test_a_key_that_looks_like_a_number_is_marked_as_text(tmp_path):
    write_table(
        tmp_path / "t.csv", {"key": str, "x": float}, [["007", 1.0], ["1e5", 2.0], ["a", 3]]
    )
    assert (tmp_path / "t.csv").read_text() == 'key,x\n"007",1.0\n"1e5",2.0\na,3\n'


def test_text_cannot_run_as_a_formula(tmp_path):
    write_table(tmp_path / "t.csv", {"=k": str}, [["=cmd|x"], ["\t+a"], ["-1+2"], ["-1.5"], [-2.0]])
    with (tmp_path / "t.csv").open() as file:
        cells = [cell for (cell,) in csv.reader(file)]
    assert cells == ["'=k", "'=cmd|x", "'\t+a", "'-1+2", "-1.5", "-2.0"]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "csv.gz", "parquet"])
def test_damage_gives_rows_or_a_clear_error(tmp_path, suffix):
    if suffix == "parquet":
        pytest.importorskip("pyarrow")
    path, rng = tmp_path / f"t.{suffix}", random.Random(0)
    write_table(path, dict.fromkeys(ROWS[0], str), [list(row.values()) for row in ROWS])
    sound, refused = path.read_bytes(), 0
    for _ in range(300):
        damaged = bytearray(sound)
        for _ in range(3):
            damaged[rng.randrange(len(sound))] = rng.choice(b'\0\n\r",;{[\xff1')
        path.write_bytes(damaged)
        try:
            read(path)
        except InputError:
            refused += 1
    assert refused
