"""Whatever is named becomes a row, or is counted."""

import bz2
import gzip
import lzma
import sys
import tarfile
from pathlib import Path

import pytest

from fastsimi import InputError
from fastsimi.corpus import find_pairs, find_recordings
from fastsimi.io import archives
from tests.corpora import (
    KEYS,
    encode,
    expected,
    heard,
    noisy,
    outcomes,
    pair,
    save,
    save_tar,
    save_zip,
    write,
)

pytestmark = pytest.mark.usefixtures("here")
zstd = pytest.importorskip("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
A, B, C = (encode(pair(key)[1]) for key in KEYS)


def test_a_folder_of_every_kind(here):
    (here / "f").mkdir()
    files = {"bare": A, "odd.dat": B, "snr2.5": C, "x.txt": b"x", "y.txt": b"", "Makefile": b"x"}
    for name, content in (files | {".hidden.wav": A}).items():
        (here / "f" / name).write_bytes(content)
    save_tar("f/s.tar", {"t": A, "t.cls": b"1", "inner.zip": b""})
    save_zip("f/s.zip", {"d/z.bin": B, "__MACOSX/._z.wav": b""})
    for source in (
        "f",
        "f/*",
        "f/**",
        [f"f/{name}" for name in ("bare", "odd.dat", "snr2.5", "s.tar", "s.zip")],
    ):
        assert dict(heard(find_recordings(source))) == {
            **{"bare": noisy("a"), "odd": noisy("b"), "snr2.5": noisy("c")},
            **{"t": noisy("a"), "inner": "unreadable", "d/z": noisy("b")},
        }
    assert find_recordings("f").notes == [
        "Files passed over as not audio: 2 hidden, 2 .txt, 1 with no extension, 1 .cls"
    ]


def test_parquet_files_among_audio(here):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(arrow.table({"id": ["p"], "audio": [B]}), "noisy/p.parquet")
    parquet.write_table(arrow.table({"key": ["a"], "stoi": [1.0]}), "noisy/scores.parquet")
    (here / "noisy/bad.parquet").write_text("?")
    corpus = find_recordings("noisy", keep=["path"])
    assert heard(corpus)[3:] == [("bad.parquet", "unreadable"), ("p", noisy("b"))]
    assert "1 .parquet" in corpus.notes[1]


@pytest.mark.parametrize(("save_as", "name"), [(save_tar, "s.tar"), (save_zip, "s.zip")])
def test_dots_are_part_of_a_name_unless_they_give_a_column(save_as, name):
    save_as(name, {"u2.wav": A, "u2.5.wav": B, "u2.mic.wav": C})
    assert heard(find_recordings(name)) == [
        ("u2", noisy("a")),
        ("u2.5", noisy("b")),
        ("u2.mic", noisy("c")),
    ]
    members = {}
    for key in KEYS:
        sides = dict(zip(("clean", "noisy"), map(encode, pair(key)), strict=True))
        members |= {f"{key}1.5.{side}.wav": content for side, content in sides.items()}
    save_as(name, members | {"a1.5.json": b'{"snr": 3}', "b1.5.json": b"?"})
    corpus = find_pairs(name, keep=["snr"])
    assert outcomes(corpus) == expected(["a1.5", "b1.5", "c1.5"])
    assert [item.kept for item in corpus] == [[3], [None], [None]]
    assert "not scored: 3 clean" in find_recordings(name).notes[-1]
    with pytest.raises(InputError, match="'mine' holds audio too"):
        find_pairs(save_as(name, members | {"a1.5.mine.wav": A}))


def test_links_in_a_tar(here):
    (here / "noisy/0.wav").symlink_to("b.wav")
    (here / "noisy/d.wav").hardlink_to("noisy/a.wav")
    (here / "noisy/e.wav").symlink_to("gone.wav")
    with tarfile.open("s.tar", "w") as tar:
        tar.add("noisy")
    found = dict(heard(find_recordings("s.tar")))
    assert [found[f"noisy/{name}"] for name in "0de"] == [noisy("b"), noisy("a"), "unreadable"]


def test_a_member_too_large_to_unpack_fails_its_row(monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED", len(A))
    corpus = find_recordings(save_zip("s.zip", {"a.wav": A, "c.wav": C}))
    assert heard(corpus) == [("a", noisy("a")), ("c", "unreadable")]


def test_names_that_repeat_get_distinct_keys(here):
    write(here / "noisy/a.flac", pair("b")[1])
    assert heard(find_recordings("noisy"))[:2] == [("a.flac", noisy("b")), ("a.wav", noisy("a"))]
    save_tar("s-09.tar", {"u.wav": A})
    save_tar("s-10.tar", {"u.wav": B})
    assert heard(find_recordings("s-{09..10}.tar")) == [
        ("s-09.tar/u", noisy("a")),
        ("s-10.tar/u", noisy("b")),
    ]
    save("m.csv", "id,clean,noisy", *(f"k,clean/{key}.wav,noisy/{key}.wav" for key in KEYS))
    assert outcomes(find_pairs("m.csv")) == expected(["k#1", "k#2", "k#3"])
    with pytest.raises(InputError, match="'a' twice"):
        find_recordings("noisy", text=save("text", "a words"))


def test_a_shard_pattern_misses_no_shard():
    save_tar("s-0.tar", {"u.wav": A})
    with pytest.raises(InputError, match=r"s-1\.tar: no such file"):
        find_recordings("s-{0..1}.tar")
    with pytest.raises(InputError, match="more than 1,000,000"):
        find_recordings("s-{0..9999}-{0..99999999999}.tar")


def test_recordings_that_a_kaldi_folder_leaves_out_are_counted(here):
    save("noisy/wav.scp", "a a.wav", "b b.wav")
    save("noisy/segments", "u a 0 1")
    first, second = find_recordings("noisy").notes
    assert first.endswith("no segment: 1, such as 'b'")
    assert second.endswith("leaves out: 1, such as 'c.wav'")


@pytest.mark.parametrize(
    ("ending", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("zst", zstd)]
)
def test_compressed_lists_and_tars(ending, library):
    save("m.csv", "id,path", "a,noisy/a.wav")
    save("m.scp", "a noisy/a.wav")
    save("m.jsonl", '{"id": "a", "audio": "noisy/a.wav"}')
    for name in ("m.csv", "m.scp", "m.jsonl", save_tar("m.tar", {"a.wav": A})):
        packed = Path(f"{name}.{ending}")
        packed.write_bytes(library.compress(Path(name).read_bytes()))
        assert heard(find_recordings(packed)) == [("a", noisy("a"))]
        packed.write_bytes(packed.read_bytes()[: packed.stat().st_size // 2])
        with pytest.raises(InputError, match=r"damaged|not a sound"):
            find_recordings(packed)
