import csv
import subprocess
import sys

import numpy as np
import pytest
import soundfile

import fastsimi
from fastsimi.stimuli import add_noise, white_noise
from tests.twin import toy
from tests.twin.toy import FS

SPEECH, TEXTS = toy.corpus(16)
KEYS = [f"u{i:02}" for i in range(len(SPEECH))]
NOISE = white_noise(5 * FS) / 10
NOISY = [add_noise(x, NOISE, 0, seed=i) for i, x in enumerate(SPEECH)]


def run(folder, *arguments):
    command = [sys.executable, "-m", "fastsimi", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("twin")
    for name, signals in (("clean", SPEECH), ("noisy", NOISY)):
        (folder / name).mkdir()
        for key, samples in zip(KEYS, signals, strict=True):
            soundfile.write(folder / name / f"{key}.wav", samples, FS, "DOUBLE")
    listed = [f"{key} {key}.wav" for key in [*KEYS, "lost"]] + ["mute u00.wav"]
    said = [*map(" ".join, zip(KEYS, TEXTS, strict=True)), "lost rise"]
    (folder / "clean/wav.scp").write_text("\n".join(listed))
    (folder / "clean/text").write_text("\n".join(said), encoding="utf-8")
    soundfile.write(folder / "hiss.wav", NOISE, FS, "DOUBLE")
    toy.model().save(folder / "toy.npz")
    return folder


def test_train_makes_the_model_that_python_makes(folder):
    options = "--noise hiss.wav --twin hall=noisy --snr=-4:4:4 --seed 3 --dev clean -o new.npz"
    done = run(folder, "train", "clean", *options.split())
    assert done.returncode == 0, done.stderr
    expected = fastsimi.train(
        SPEECH, FS, TEXTS, noises={"hiss": NOISE}, twins={"hall": NOISY}, snrs=[-4, 0, 4], seed=3
    )
    assert fastsimi.TwinHMM.load(folder / "new.npz").fingerprint == expected.fingerprint
    for line in ("Skipped lost:", "Skipped mute: it has no transcript", "iteration 2: log-like"):
        assert line in done.stderr
    assert "clean, clean: 100.0%" in done.stdout
    assert "clean, hiss: 100.0%" in done.stdout


def test_train_takes_the_clean_column_of_a_manifest_of_pairs(folder):
    rows = [f"{k},clean/{k}.wav,noisy/{k}.wav,{text}" for k, text in zip(KEYS, TEXTS, strict=True)]
    (folder / "pairs.csv").write_text("\n".join(["key,clean,degraded,text", *rows]), "utf-8")
    done = run(folder, "train", "pairs.csv", "--noise", "none", "-o", "pairs.npz")
    assert done.returncode == 0, done.stderr
    expected = fastsimi.train(SPEECH, FS, TEXTS, noises=[])
    assert fastsimi.TwinHMM.load(folder / "pairs.npz").fingerprint == expected.fingerprint


def test_blind_gives_the_rows_that_python_gives(folder):
    done = run(folder, "blind", "noisy", "--model", "toy.npz", "-m", "thmm_stoi,thmm_simi")
    assert done.returncode == 0, done.stderr
    rows = list(csv.DictReader(done.stdout.splitlines()))
    expected = fastsimi.blind(NOISY, FS, toy.model(), metrics=["thmm_stoi", "thmm_simi"])
    assert list(rows[0])[:7] == ["key", *expected]
    assert [row["key"] for row in rows] == KEYS
    assert [row["transcript"] for row in rows] == TEXTS
    for name in ("thmm_stoi", "thmm_simi"):
        np.testing.assert_allclose([float(row[name]) for row in rows], expected[name], atol=1e-6)


def test_a_file_too_long_for_a_word_model_is_refused_from_its_header(folder):
    soundfile.write(folder / "long.flac", np.resize(NOISE, 121 * FS), FS)
    with (folder / "long.flac").open("r+b") as file:
        file.truncate(20_000)  # Decoding would call it unreadable.
    done = run(folder, "blind", "long.flac", "--model", "toy.npz")
    assert 'too_long,"the limit is 120 s, and it lasts 121.0 s' in done.stdout


def test_a_transcript_that_cannot_be_used_fails_its_own_row(folder):
    (folder / "said").write_text("u00 Dip Dip Dip\nu01 rise blue\nu02" + " rise" * 60)
    done = run(folder, "blind", "noisy", "--model", "toy.npz", "--text", "said", "-o", "out.csv")
    assert done.returncode == 1
    rows = list(csv.DictReader((folder / "out.csv").read_text().splitlines()))[:4]
    assert [row["status"] for row in rows] == ["ok", "unknown_word", "too_short", "no_transcript"]
    assert rows[0]["transcript"] == "Dip Dip Dip"
    assert "'blue'" in rows[1]["reason"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train clean -o toy.npz", "--overwrite"),
        ("train clean -o no.npz --noise pink", "not a file, nor one of white"),
        ("train clean -o no.npz --dev noisy", "no transcripts"),
        ("train clean -o no.npz --twin hiss.wav", "no key of the twin hiss"),
        ("blind noisy --model hiss.wav", "not a fastsimi model"),
    ],
)
def test_a_mistake_gets_one_line(folder, command, message):
    done = run(folder, *command.split())
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert message in done.stderr
    assert not (folder / "no.npz").exists()
