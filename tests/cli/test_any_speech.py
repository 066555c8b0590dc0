import csv
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

import fastsimi
from fastsimi.cli import main
from fastsimi.corpus import reading
from fastsimi.stimuli import demo_sentences, white_noise

FS = 16000
TALK = np.concatenate([sentence.samples for sentence in demo_sentences()])


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("audio").mkdir()
    soundfile.write("audio/talk.flac", TALK, FS)
    soundfile.write("audio/hiss.wav", 0.1 * white_noise(2 * FS), FS)


def run(line, code=0):
    done = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert done.exit_code == code, done.output
    return list(csv.DictReader(done.stdout.splitlines())) if code < 2 else done.stderr


def column(rows, name):
    return [float(row[name]) for row in rows]


def test_several_files_and_folders_are_keyed_below_their_common_folder():
    scores = {row["key"]: row["blind_stoi"] for row in run("blind audio")}
    rows = run("blind audio/talk.flac audio/hiss.wav ./audio/talk.flac")
    assert [(row["key"], row["blind_stoi"]) for row in rows] == sorted(scores.items())[::-1]
    Path("more").mkdir()
    assert "more holds no audio" in run("blind audio more", 2)
    Path("audio/hiss.wav").rename("more/talk.wav")
    rows = run("blind more audio/talk.flac --by folder")
    assert [(row["key"], row["folder"], row["blind_stoi"]) for row in rows] == [
        ("more/talk", "more", scores["hiss"]),
        ("audio/talk", "audio", scores["talk"]),
    ]
    Path("a.csv").write_text("audio\naudio/talk.flac")
    Path("b.csv").write_text("audio\nmore/talk.wav")
    assert [row["key"] for row in run("blind a.csv b.csv")] == ["audio/talk", "more/talk"]
    assert "a.csv is no audio file" in run("blind audio a.csv", 2)


@pytest.mark.parametrize("streamed", [False, True])
def test_a_folder_needs_no_model(streamed, monkeypatch):
    if streamed:
        monkeypatch.setattr(reading, "LONG", FS)
    rows = run("blind audio -j 1")
    assert [(row["key"], row["status"]) for row in rows] == [("hiss", "ok"), ("talk", "ok")]
    hiss, talk = column(rows, "blind_stoi")
    assert hiss < 0.35  # About the true STOI of white noise in place of speech.
    assert talk == pytest.approx(fastsimi.blind(TALK, FS)["blind_stoi"][0], abs=1e-4)


def test_windows_are_those_of_the_python_call_and_a_bad_file_keeps_its_row():
    Path("audio/bad.wav").write_text("no audio")
    bad, hiss, *rows = run("blind audio --window 2.5 --by recording -j 1", code=1)
    assert (bad["key"], bad["recording"], bad["status"]) == ("bad", "bad", "unreadable")
    assert (hiss["key"], float(hiss["end_s"])) == ("hiss@0.000", 2)
    expected = fastsimi.blind_windows(TALK, FS, 2.5)
    for name in ("start_s", "end_s", "blind_stoi"):
        np.testing.assert_allclose(column(rows, name), expected[name], atol=1e-4)


def test_windows_of_a_segment_count_from_the_start_of_the_file():
    Path("audio/wav.scp").write_text("talk talk.flac\n")
    Path("audio/segments").write_text("part talk 3 9.2\n")
    rows = run("blind audio --window 3 -j 1")
    assert (column(rows, "start_s"), column(rows, "end_s")) == ([3, 6], [6, 9.2])
    assert column(rows, "duration_s") == [3, 3.2]


def test_windows_of_a_codec_that_cannot_seek():
    soundfile.write("call.wav", TALK[::2], 8000, "GSM610")
    expected = fastsimi.blind_windows(*soundfile.read("call.wav", len(TALK)), 5)["blind_stoi"]
    rows = run("blind call.wav --window 5 -j 1")
    np.testing.assert_allclose(column(rows, "blind_stoi"), expected, atol=1e-4)


def test_training_without_text_makes_a_model_of_units():
    Path("audio/wav.scp").write_text("talk talk.flac\n")
    run("train audio --noise audio/hiss.wav --steps 2 -o a.npz")
    Path("audio/text").write_text("talk some words\n")
    run("train audio --no-text --noise audio/hiss.wav --steps 2 -o b.npz")
    assert fastsimi.TwinHMM.load("a.npz").fingerprint == fastsimi.TwinHMM.load("b.npz").fingerprint
    assert column(run("blind audio --model a.npz"), "blind_stoi")[0] > 0.9


def test_mistakes_are_named():
    Path("words.txt").write_text("talk some words\n")
    assert "knows no words" in run("blind audio --text words.txt", code=2)
    assert "at least 1 s" in run("blind audio --window 0", code=2)
    assert "needs transcripts" in run("train audio --dev audio -o m.npz", code=2)
    assert "--no-text" in run("train audio --no-text --text words.txt -o m.npz", code=2)
