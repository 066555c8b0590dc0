import gzip
import json
import os
import random
import re
import unicodedata
from pathlib import Path

import pytest

from fastsimi import InputError
from fastsimi.corpus import Reader, find_pairs, find_recordings, score_corpus
from fastsimi.errors import Unscorable
from fastsimi.io.tables.reading import Table
from tests.corpora import (
    KEYS,
    encode,
    expected,
    outcomes,
    pair,
    rows_of,
    save,
    save_tar,
    stoi,
    write,
)

pytestmark = pytest.mark.usefixtures("here")


def test_folders_pair_by_path_whatever_else_they_hold(here):
    (here / "noisy/b.wav").unlink()
    write(here / "noisy/b.FLAC", pair("b")[1])
    write(here / "clean/0.wav", pair("a")[0])  # Pairing by sort order would shift every row.
    write(here / "noisy/deep/z.wav", pair("a")[1])
    (here / "noisy/._a.wav").write_bytes(b"resource fork")
    (here / "noisy/notes.txt").write_text("notes")
    (here / "noisy/c.wav").rename(here / "elsewhere.wav")
    (here / "noisy/c.wav").symlink_to(here / "elsewhere.wav")
    (here / "noisy/deep/loop").symlink_to(here / "noisy")
    corpus = find_pairs("clean", "noisy")
    assert outcomes(corpus) == [*expected(), ("deep/z", "unpaired")]
    assert "no degraded partner: 1, such as '0'" in str(score_corpus(corpus))


def test_one_clean_file_serves_a_file_or_a_folder():
    assert outcomes(find_pairs("clean/b.wav", "noisy/b.wav")) == [("b", stoi("b"))]
    assert [status for _, status in outcomes(find_pairs("clean/a.wav", "noisy"))] == [
        stoi("a"),
        "length_mismatch",
        "length_mismatch",
    ]


def test_accents_pair_however_they_are_stored(here):
    write(here / "x" / unicodedata.normalize("NFD", "é.wav"), pair("a")[0])
    write(here / "y/é.wav", pair("a")[1])
    assert outcomes(find_pairs("x", "y")) == [("é", stoi("a"))]


def test_a_pattern_pairs_many_to_one_and_names_columns(here):
    for number, key in enumerate(KEYS):
        write(here / f"x/clean_fileid_{number}.wav", pair(key)[0])
        for snr in (0, 10):
            write(here / f"y/book_snr{snr}_fileid_{number}.wav", pair(key)[1])
    corpus = find_pairs("x", "y", pattern=r"(?:snr(?P<snr>\d+)_)?fileid_(\d+)", keep=["snr"])
    assert [(row["snr"], row["stoi"]) for row in rows_of(corpus)] == [
        (snr, stoi(key)) for snr in ("0", "10") for key in KEYS
    ]
    with pytest.raises(InputError, match=r"two clean.*clean_fileid_0\.wav and .*clean_fileid_2"):
        find_pairs("x", "y", pattern="fileid")
    with pytest.raises(InputError, match="no regular expression"):
        find_pairs("x", "y", pattern="(")


@pytest.mark.parametrize(("folder", "message"), [("noisy", "'a' twice"), ("clean", "two clean")])
def test_one_name_with_two_extensions_is_refused(here, folder, message):
    write(here / folder / "a.flac", pair("a")[0])
    with pytest.raises(InputError, match=message):
        find_pairs("clean", "noisy")


def test_kaldi_lists_pair_by_id_with_paths_arks_and_commands(here):
    write(here / "lists/with space.wav", pair("a")[1])
    (here / "all.ark").write_bytes(b"b " + encode(pair("b")[1]) + b"z " + encode(pair("a")[1]))
    save(
        "lists/ref.scp", "\ufeffc\tclean/c.wav\r", "", "a  ../clean/a.wav ", f"b {here}/clean/b.wav"
    )
    save("lists/out.scp", "a with space.wav", "b all.ark:2", "c touch ran; cat noisy/c.wav |")
    with pytest.raises(InputError, match=r"line 3.*allow_commands=True"):
        find_pairs("lists/ref.scp", "lists/out.scp")
    assert not (here / "ran").exists()
    assert outcomes(find_pairs("lists/ref.scp", "lists/out.scp", allow_commands=True)) == expected()
    save("lists/out.scp", "a cat noisy/a.wav; echo broke >&2; exit 3 |")
    (row,) = rows_of(find_pairs("lists/ref.scp", "lists/out.scp", allow_commands=True))
    assert (row["status"], row["reason"]) == ("unreadable", "its command ended with 3: broke")


def test_segments_cut_whichever_side_holds_recordings(here):
    save("ref/wav.scp", "rec clean/c.wav")
    save("ref/segments", "u1 rec 0 1", "u2 rec 0.5 -1", "u3 rec 1 0.5", "u4 rec 5 6", "u5 gone 0 1")
    save("out/wav.scp", "rec noisy/c.wav")
    wanted = [("u1", stoi("c", 0, 16000)), ("u2", stoi("c", 8000))]
    failures = [("u3", "bad_segment"), ("u4", "bad_segment"), ("u5", "unreadable")]
    assert outcomes(find_pairs("ref", "out")) == wanted + failures
    write(here / "cut/u1.wav", pair("c")[1][:16000])
    assert outcomes(find_pairs("ref/wav.scp", "cut")) == wanted[:1]
    with pytest.raises(InputError, match="names none of the recordings"):
        find_pairs("clean", "noisy", segments="ref/segments")


def test_transcripts_come_only_on_request():
    save("data/wav.scp", "a noisy/a.wav", "b noisy/b.wav")
    save("data/text", "a one \t two")
    assert [item.transcript for item in find_recordings("data")] == [None, None]
    for corpus in (find_recordings("data", text=True), find_recordings("noisy", text="data/text")):
        first, second, *_ = corpus
        assert (first.transcript, Reader().signal(first).duration) == ("one two", 1.5)
        with pytest.raises(Unscorable, match="no_transcript"):
            Reader().signal(second)
    save("m.jsonl", '{"audio_filepath": "noisy/a.wav", "text": "three"}')
    save_tar("t.tar", {"a.wav": encode(pair("a")[1]), "a.txt": b"three\n"})
    for source in ("m.jsonl", "t.tar"):
        assert [item.transcript for item in find_recordings(source, text=True)] == ["three"]
    assert not any(item.problem for item in find_recordings("noisy", text=True))


@pytest.mark.parametrize(
    ("header", "line", "options"),
    [
        ("key,clean,degraded", "{0},clean/{0}.wav,noisy/{0}.wav", {}),
        ("My test;;\n\nID;Clean Path;Noisy", "{0};clean\\{0}.wav;noisy\\{0}.wav\r", {}),
        (
            "mixture_ID,mixture_path,source_1_path,source_2_path",
            "{0},noisy/{0}.wav,clean/{0}.wav,x",
            {},
        ),
        (
            "n\tx\ty",
            "{0}\tnoisy/{0}.wav\tclean/{0}.wav",
            {"key_column": "N", "clean_column": "y", "degraded_column": "x"},
        ),
    ],
)
def test_manifests(header, line, options):
    assert (
        outcomes(find_pairs(save("m.csv", header, *map(line.format, KEYS)), **options))
        == expected()
    )


def test_a_gzipped_nemo_manifest_with_offsets():
    row = {
        "audio_filepath": "x",
        "processed_audio_filepath": "noisy/c.wav",
        "target_audio_filepath": "clean/c.wav",
    }
    rows = [row, row | {"offset": 0.5, "duration": 1}, {"processed_audio_filepath": "noisy/a.wav"}]
    Path("m.json.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode()))
    assert outcomes(find_pairs("m.json.gz")) == [
        ("noisy/c", stoi("c")),
        ("noisy/c@0.5", stoi("c", 8000, 24000)),
        ("noisy/a", "unpaired"),
    ]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["clean,noisy,enhanced", "x,y,z"], "could be 'noisy' or 'enhanced'.*degraded_column"),
        (["x,degraded", "x,y"], "no column for the clean audio, only x, degraded"),
        (["clean,degraded"], "holds no audio"),
    ],
)
def test_a_manifest_that_is_unclear_is_refused(lines, message):
    with pytest.raises(InputError, match=message):
        find_pairs(save("m.csv", *lines))


@pytest.mark.parametrize(
    ("name", "bad", "key", "reason"),
    [
        ("m.csv", "k,clean/a,b.wav,noisy/a,b.wav,0,0", "k", "7 cells under 5"),
        ("m.csv", "k,clean/a.wav,noisy/a.wav,soon,1", "k", "should be seconds"),
        ("m.jsonl", '{"key": "k", "clean": "clean/a.w', "m.jsonl:2", "not a JSON object"),
        ("m.jsonl", '{"key": "k", "clean": NaN, "degraded": "x"}', "k", "should hold a path"),
        ("m.scp", "k", "k", "an id, a space and a path"),
        ("segments", "k a 0", "k", "a start and an end"),
    ],
)
def test_a_bad_line_costs_its_own_row(name, bad, key, reason):
    head, line = {
        "m.csv": ("key,clean,degraded,offset,duration", "{0},clean/{0}.wav,noisy/{0}.wav,,"),
        "m.jsonl": ("", '{{"key": "{0}", "clean": "clean/{0}.wav", "degraded": "noisy/{0}.wav"}}'),
        "m.scp": ("# made today", "{0} noisy/{0}.wav"),
        "segments": ("", "{0} {0} 0 -1"),
    }[name]
    save(name, head, bad, *map(line.format, KEYS))
    sources = {"m.scp": ["clean", name], "segments": ["clean", "noisy"]}.get(name, [name])
    corpus = find_pairs(*sources, segments=name if name == "segments" else None)
    assert outcomes(corpus) == [(key, "bad_line"), *expected()]
    assert re.search(f"{name}, line 2: .*{reason}", rows_of(corpus)[0]["reason"])


def test_an_offset_far_down_a_nemo_manifest_counts():
    rows = [{"audio_filepath": f"{n}.wav"} for n in range(300)]
    save("m.json", *map(json.dumps, [*rows, {"audio_filepath": "x.wav", "offset": 2}]))
    assert list(find_recordings("m.json"))[-1].degraded.start == 2


def test_what_a_file_is_shows_without_a_usual_extension(here):
    (here / "clean/a.wav").rename("ref")
    (here / "noisy/a.wav").rename("out.16k")
    assert outcomes(find_pairs("ref", "out.16k")) == [("out", stoi("a"))]
    assert outcomes(find_pairs(save("m.tab", "id\tref\tdeg", "k\tref\tout.16k"))) == [
        ("k", stoi("a"))
    ]
    with pytest.raises(InputError, match="bare paths under the header 'audio'"):
        find_recordings(save("files.txt", "noisy/b.wav", "noisy/c.wav"))


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="needs /dev/fd")
def test_segments_through_a_pipe_cut_both_sides():
    reading, writing = os.pipe()
    os.write(writing, b"u c 0 1\n")
    os.close(writing)
    corpus = find_pairs("clean", "noisy", segments=f"/dev/fd/{reading}")
    os.close(reading)
    assert outcomes(corpus) == [("u", stoi("c", 0, 16000))]


def test_a_folder_that_cannot_be_listed_is_a_failed_row(here, monkeypatch):
    def scandir(path, real=os.scandir):
        if path.endswith("lost+found"):
            raise PermissionError(path)
        return real(path)

    (here / "noisy/lost+found").mkdir()
    monkeypatch.setattr(os, "scandir", scandir)
    assert outcomes(find_pairs("clean", "noisy")) == [*expected(), ("lost+found/", "unreadable")]


def test_a_tar_that_breaks_off_between_members_loses_no_rows_silently():
    sound = Path(save_tar("s.tar", {"a.wav": b"?", "b.wav": b"?"})).read_bytes()
    for damaged in (sound[:1024], sound[:1100], sound[:1024] + b"?" + sound[1025:], sound * 2):
        Path("s.tar").write_bytes(damaged)
        with pytest.raises(InputError, match="breaks off"):
            find_recordings("s.tar")


def test_wildcards_pair_files_that_share_a_folder(here):
    for key in KEYS:
        for side, samples in zip(("ref", "out"), pair(key), strict=True):
            write(here / f"all/{key}/{key}_{side}.wav", samples)
    corpus = find_pairs("all/*/*_ref.wav", "all/**/*_out.wav", pattern="(.)_")
    assert outcomes(corpus) == expected([f"{key}/{key}_out" for key in KEYS])
    assert outcomes(find_pairs("clean", "noisy/[ab].wav")) == expected()[:2]


def test_one_side_of_a_manifest_is_the_side_asked_for():
    save("m.csv", "clean,noisy", "clean/a.wav,noisy/a.wav")
    assert [item.key for item in find_recordings("m.csv")] == ["noisy/a"]
    assert [item.key for item in find_recordings("m.csv", clean=True)] == ["clean/a"]
    with pytest.raises(InputError, match=r"no column for the clean audio.*degraded_column"):
        find_recordings(save("n.csv", "noisy", "noisy/a.wav"), clean=True)
    with pytest.raises(InputError, match="'clean' would be both sides"):
        find_pairs("m.csv", degraded_column="clean")


def test_a_kept_integer_too_long_for_parquet_goes_as_text():
    pytest.importorskip("pyarrow")
    save("m.jsonl", json.dumps({"clean": "clean/a.wav", "noisy": "noisy/a.wav", "hash": 2**63}))
    score_corpus(find_pairs("m.jsonl", keep=["hash"]), output="out.parquet")
    assert [row["hash"] for _, row in Table("out.parquet").rows()] == [str(2**63)]


def test_kept_columns_never_hide_a_result():
    save("m.csv", "key,clean,degraded,stoi,talker", "007,clean/a.wav,noisy/a.wav,old,Zoë")
    (row,) = rows_of(find_pairs("m.csv", keep=["*"]))
    assert list(row.items())[-2:] == [("input_stoi", "old"), ("talker", "Zoë")]
    assert (row["key"], row["stoi"]) == ("007", stoi("a"))


@pytest.mark.parametrize("group_size", [1, 7, 100])
def test_hugging_face_parquet_shards(here, group_size):
    arrow = pytest.importorskip("pyarrow")
    parquet = pytest.importorskip("pyarrow.parquet")
    rows = [
        {
            "clean": {"bytes": None, "path": f"clean/{key}.wav"},
            "noisy": {"bytes": encode(pair(key)[1], "FLAC"), "path": None if n else "first.flac"},
            "n": n,
        }
        for n, key in enumerate(KEYS * 7)
    ]
    rows[20]["noisy"] = None
    (here / "data").mkdir()
    whole = arrow.Table.from_pylist(rows)
    parquet.write_table(whole[:18], "data/0.parquet", row_group_size=group_size)
    parquet.write_table(whole[18:], "data/1.parquet")
    for source in ("data", "data/*.parquet"):
        keys, scores = zip(*outcomes(find_pairs(source)), strict=True)
        assert keys[:2] == ("first", "0.parquet:2")
        assert scores == (*map(stoi, (KEYS * 7)[:20]), "unreadable")
    corpus, reader = find_pairs("data", keep=["*"]), Reader()
    assert corpus.kept["n"] is int
    items = list(corpus)
    for n in random.Random(0).choices(range(20), k=40):  # Dask hands out chunks in any order.
        assert reader.signal(items[n]).length == len(pair(KEYS[n % 3])[1])


def test_parquet_of_bare_bytes():
    arrow = pytest.importorskip("pyarrow")
    sides = zip(*(map(encode, pair(key)) for key in KEYS), strict=True)
    table = arrow.table(dict(zip(("clean", "noisy"), sides, strict=True)))
    pytest.importorskip("pyarrow.parquet").write_table(table, "p.parquet")
    assert outcomes(find_pairs("p.parquet")) == expected([f"p.parquet:{n}" for n in (1, 2, 3)])


@pytest.mark.parametrize(("name", "mode"), [("s.tar", "w"), ("s.tar.gz", "w:gz")])
def test_webdataset_tars(name, mode):
    members = {"./d.noisy.wav": b"", "e.clean.wav": b"?", "e.noisy.wav": b"?", "._a.clean.wav": b""}
    for key in KEYS:
        members[f"v1.0/{key}.noisy.flac"] = encode(pair(key)[1], "FLAC")
        members[f"v1.0/{key}.json"] = b"{}"
        members[f"v1.0/{key}.clean.wav"] = encode(pair(key)[0])
    wanted = [("d", "unpaired"), ("e", "unreadable"), *expected([f"v1.0/{key}" for key in KEYS])]
    assert outcomes(find_pairs(save_tar(name, members, mode))) == wanted
    assert outcomes(find_pairs(name, degraded_column="noisy.flac")) == wanted
    Path(name).write_bytes(Path(name).read_bytes()[:50_000])
    with pytest.raises(InputError, match="not a sound tar"):
        find_pairs(name)
