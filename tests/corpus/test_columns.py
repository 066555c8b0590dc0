"""Columns that change what is scored are honoured, or refused by name."""

import json
from pathlib import Path

import numpy as np
import pytest

from fastsimi import InputError
from fastsimi.corpus import Corpus, find_pairs, find_recordings, in_windows
from tests.corpora import encode, heard, noisy, outcomes, pair, rows_of, save, stoi, write

pytestmark = pytest.mark.usefixtures("here")


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("path,start,end", "0.5,1.5"),
        ("path,Start Time (s),End Time (s)", "0.5,1.5"),
        ("path,begin_time,end_time", "0:00:00.5,00:01.500"),
        ("path,start,duration", "0.5,1"),
        ("path,offset,duration", "0.5,1"),
        ("path,onset,offset", "0.5,1.5"),
        ("path,start,stop,duration", "0.5,1.5,2"),
        ("path,start,end,duration", "0.5,,1"),
        ("noisy,start,duration,noisy_duration", "0.5,1,2"),
        ("noisy,deg_start,deg_end", "0.5,1.5"),
        ("path,start_ms,end_ms", "500,1500"),
        ("path,start_sample,end_sample", "8000,24000"),
        ("wav,duration,start,stop", "2,8000,24000"),
        ("noisy,noisy_start,noisy_end,noise_start", "0.5,1.5,7"),
    ],
)
def test_a_stretch_however_it_is_given(header, cells):
    corpus = find_recordings(save("m.csv", f"id,{header}", f"u,noisy/c.wav,{cells}"))
    assert heard(corpus) == [("u", noisy("c", 8000, 24000))]
    assert "start in" in corpus.notes[0]
    assert [item.kept[1:] for item in in_windows(corpus, 1)] == [[0.5, 1.5]]


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("start,end", "8000,24000"),
        ("start,duration", "8000,0.5"),
        ("start_ms,end_ms", '500,"1,500"'),
        ("start,stop", "8.000,24.000"),
        ("offset", "0.5"),
        ("end", "1"),
        ("start_frame,end_frame", "10,20"),
        ("start,offset,end", "0.5,0.2,1"),
        ("start_time,end_time", "2024-01-01 10:00,2024-01-01 10:05"),
        ("channel,channel_index", "0,1"),
    ],
)
def test_an_ambiguous_column_is_refused_until_it_is_ignored(names, cells):
    save("m.csv", f"id,path,{names}", f"u,noisy/c.wav,{cells}")
    with pytest.raises(InputError, match=f"'{names.split(',')[0]}'.*`ignore_columns`"):
        find_recordings("m.csv")
    assert heard(find_recordings("m.csv", ignore_columns=names.split(","))) == [("u", noisy("c"))]


def test_speechbrain_has_a_root_and_a_stop_that_means_the_end(here):
    rows = ["u, 2, $data_root/c.wav, 0, 16000", "v, 2, {data_root}/c.wav, 0, 0"]
    save("lists/m.csv", "ID, duration, wav, start, stop", *rows, "w, 2, z.wav, 0, 0")
    write(here / "z.wav", pair("a")[1])  # The working directory does not stand in for the root.
    assert heard(find_recordings("lists/m.csv", audio_root="noisy")) == [
        ("u", noisy("c", 0, 16000)),
        ("v", noisy("c")),
        ("w", "unreadable"),
    ]


def test_samples_cannot_count_two_rates(here):
    write(here / "slow.wav", pair("c")[0][::2], 8000)
    save("m.csv", "id,clean,noisy,start_sample,end_sample", "u,slow.wav,noisy/c.wav,0,16000")
    assert outcomes(find_pairs("m.csv")) == [("u", "bad_segment")]


@pytest.mark.parametrize(("end", "stop"), [(1.5, 24000), (-1, None)])
def test_audio_that_is_cut_already_is_not_cut_again(here, end, stop):
    write(here / "out/c.wav", pair("c")[1][4800:stop])
    save("ref/wav.scp", "c clean/c.wav")
    save("ref/segments", f"c c 0.3 {end}")
    save("m.csv", "id,clean,enhanced,start,end", f"c,clean/c.wav,out/c.wav,0.3,{end}")
    for sources in (["ref", "out"], ["m.csv"], ["ref", "noisy/c.wav"]):
        assert outcomes(find_pairs(*sources)) == [("c", stoi("c", 4800, stop))]


def test_a_file_with_several_stretches_is_never_taken_for_one_of_them():
    save("m.csv", "id,path,start,end", "u,noisy/c.wav,0,2", "v,noisy/c.wav,2,4")
    assert heard(find_recordings("m.csv")) == [("u", noisy("c")), ("v", "bad_segment")]


def test_parquet_audio_whose_times_are_those_of_its_origin():
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    audio = {"bytes": encode(pair("c")[1]), "path": "c.wav"}
    rows = [{"audio": audio, "begin_time": at, "end_time": end} for at, end in ((60, 62), (1, 2))]
    parquet.write_table(arrow.Table.from_pylist(rows), "p.parquet")
    assert [audio for _, audio in heard(find_recordings("p.parquet"))] == [
        noisy("c"),
        noisy("c", 16000),
    ]


def test_a_channel_column_and_kaldis_field(here):
    write(here / "two.wav", np.c_[pair("a")])
    words = {"0": pair("a")[0].tobytes(), "1": noisy("a"), "B": noisy("a"), "right": noisy("a")}
    words |= {"7": "no_such_channel", "phone": "no_such_channel"}
    save("m.csv", "id,path,Channel", *(f"{w},two.wav,{w}" for w in words), "m,noisy/a.wav,phone")
    assert dict(heard(find_recordings("m.csv"))) == words | {"m": noisy("a")}
    save("k/wav.scp", "r two.wav")
    save("k/segments", "u r 0 1 1", "v r 0 1 x")
    assert heard(find_recordings("k")) == [("u", noisy("a", 0, 16000)), ("v", "bad_line")]
    save("m.csv", "clean,degraded,clean_channel,degraded_channel", "two.wav,two.wav,0,1")
    assert outcomes(find_pairs("m.csv")) == [("two", stoi("a"))]
    with pytest.raises(InputError, match="'channel' seems to count from 1"):
        find_recordings(save("m.csv", "path,channel", "two.wav,1", "two.wav,2"))


def test_an_unknown_column_of_audio_beside_a_systems_input():
    save("m.csv", "clean,noisy,denoised", "clean/a.wav,noisy/b.wav,noisy/a.wav")
    for find in (find_pairs, find_recordings):
        with pytest.raises(InputError, match=r"'denoised'.*`degraded_column`"):
            find("m.csv")
    assert outcomes(find_pairs("m.csv", degraded_column="denoised")) == [("noisy/a", stoi("a"))]
    header = "mixture_ID,mixture_path,source_1_path,source_2_path,noise_path,length"
    save("m.csv", header, "u,noisy/a.wav,clean/a.wav,clean/b.wav,clean/c.wav,24000")
    assert outcomes(find_pairs("m.csv")) == [("u", stoi("a"))]


def test_everything_is_kept_unaltered():
    save("m.csv", "id,clean,noisy,said,n", '007,clean/a.wav,noisy/a.wav,"Yes" it is.,1.50')
    (row,) = rows_of(find_pairs("m.csv", keep=["*"]))
    assert list(row.values())[-5:] == ["007", "clean/a.wav", "noisy/a.wav", '"Yes" it is.', "1.50"]
    rows = [{"path": "a.wav"}] * 300 + [{"path": "b.wav", "late": [1]}]
    corpus = find_recordings(save("m.jsonl", *map(json.dumps, rows)), keep="*")
    assert list(corpus)[-1].kept == ["b.wav", [1]]


def test_common_voice_has_no_quoting_and_a_folder_of_clips(here):
    write(here / "cv/clips/a.wav", pair("a")[1])
    sentences = ['"All of it."', '"Yes" it is.', '"Open', 'and shut"']
    save("cv/test.tsv", "client_id\tpath\tsentence", *(f"c\ta.wav\t{s}" for s in sentences))
    corpus = find_recordings("cv/test.tsv", keep=["sentence"])
    assert [item.kept[0] for item in corpus] == sentences
    assert {audio for _, audio in heard(corpus)} == {noisy("a")}


def test_kaldis_tables_and_the_path_can_be_kept(here):
    save("k/wav.scp", "a clean/a.wav", "b clean/b.wav", "c clean/c.wav")
    save("k/utt2spk", "b bob", "a ann")
    rows = rows_of(find_pairs("k", "noisy", keep=["speaker", "path"]))
    assert [row["speaker"] for row in rows] == ["ann", "bob", None]
    assert Path(rows[0]["path"]) == here / "noisy/a.wav"


@pytest.mark.parametrize("count", [1, 129, 700])
def test_quick_listing_gives_what_items_one_by_one_give(count):
    lines = [f"k{n}, c{n % 5}.wav ,d{n}.wav,{n % 2}" for n in range(count)]
    plain = find_pairs(save("m.csv", "key,clean,degraded,g", *lines), keep=["g"])
    lines[-1:] = ["", f'"{lines[-1]}'.replace(",", '",', 1)]
    quoted = find_pairs(save("m.csv", "key,clean,degraded,g", *lines), keep=["g"])
    again = Corpus(list(plain), name="", paired=True, kept=["g"])
    assert plain.fingerprint == quoted.fingerprint == again.fingerprint
    assert [item.clean.path for item in plain] == [f"c{n % 5}.wav" for n in range(count)]
    assert plain.shares_clean(next(iter(plain))) == (count > 1)


@pytest.mark.parametrize("flaw", ["", "\n", "lone\n"], ids=["none", "blank", "short"])
def test_a_long_manifest_keeps_each_rows_cells_together(tmp_path, flaw):
    lines = [f"k{n},c{n}.wav,d{n}.wav,{n}\n" for n in range(1300)]
    lines.insert(700, flaw)
    (tmp_path / "m.csv").write_text("key,clean,degraded,n\n" + "".join(lines))
    corpus = find_pairs(tmp_path / "m.csv", keep=["n"])
    items = [item for item in corpus._excerpt(range(len(corpus))) if not item.problem]
    assert len(corpus) == 1300 + (flaw == "lone\n")
    found = [(i.key, i.clean.path, i.degraded.path, *i.kept) for i in items]
    assert found == [(f"k{n}", f"c{n}.wav", f"d{n}.wav", str(n)) for n in range(1300)]
