"""Lhotse wrote the manifests in lhotse/, and noted the samples that it loads for them."""

import json
import runpy
import shutil
from pathlib import Path

import pytest

from fastsimi import InputError
from fastsimi.corpus import Reader, find_pairs, find_recordings
from fastsimi.io.audio.clips import open_audio
from tests.corpora import heard

STORED = Path(__file__).with_name("lhotse")
LOADED = json.loads((STORED / "loaded.json").read_text())


@pytest.fixture(autouse=True)
def _audio(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "lhotse"))
    runpy.run_path("write.py")["write_audio"]()


def ends(corpus, side=0):
    found = []
    for item in corpus:
        with open_audio(Reader().clips(item)[side], channel="all") as decoder:
            found.append(decoder.read()[[0, -1]].reshape(2, -1).T.tolist())
    return found


@pytest.mark.parametrize("name", ["recordings", "cuts"])
def test_each_line_gives_the_samples_that_lhotse_loads(name):
    assert ends(find_recordings(f"{name}.jsonl")) == LOADED[name]


def test_a_custom_recording_is_the_clean_side():
    assert ends(find_pairs("paired.jsonl"), 1) == LOADED["paired"]


def test_supervisions_cut_recordings():
    corpus = find_recordings("recordings.jsonl", segments="supervisions.jsonl")
    assert ends(corpus) == LOADED["cuts"][3:]
    with pytest.raises(InputError, match="`segments`"):
        find_recordings("supervisions.jsonl")


def test_supervisions_give_columns_and_transcripts():
    items = list(find_recordings("cuts.jsonl", keep=["speaker"], text=True))[3:]
    assert [(item.key, item.transcript, *item.kept) for item in items] == [
        ("s1", "one two", "ann"),
        ("s2", "three", "bob"),
        ("s3", "four", "cy"),
    ]


def test_audio_that_lhotse_computes_is_not_mistaken_for_its_file():
    assert heard(find_recordings("made.jsonl")) == [
        ("fast", "unreadable"),
        ("padded", "unreadable"),
    ]


def test_a_command_runs_only_if_allowed():
    line = Path("recordings.jsonl").read_text().splitlines()[0]
    Path("c.jsonl").write_text(line.replace('"file"', '"command"').replace("mono.", "cat mono."))
    with pytest.raises(InputError, match="allow_commands"):
        find_recordings("c.jsonl")
    assert ends(find_recordings("c.jsonl", allow_commands=True)) == LOADED["recordings"][:1]
