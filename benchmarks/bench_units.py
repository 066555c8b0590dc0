"""The built-in blind model on real noisy speech, from samples to score, and its training."""

import subprocess
import sys

import numpy as np
import pytest
import soundfile

import fastsimi
from tests.speech import needs_data, real_pairs

pytestmark = needs_data

COUNT = 120


@pytest.fixture
def time_blind(timed):
    def run(case, signals, fs=16000, **options):
        def call():
            return fastsimi.blind(signals, fs, **{"threads": 1} | options)

        seconds = sum(map(len, signals)) / fs / len(signals)
        result = timed(
            f"Built-in model, {case}", "fastsimi", call, audio_seconds=seconds, per=len(signals)
        )
        assert np.isfinite(result["blind_stoi"]).all()

    return run


@pytest.mark.parametrize("fs", [8000, 16000, 48000])
def test_utterances(time_blind, fs):
    time_blind(f"utterances at {fs / 1000:g} kHz", real_pairs(COUNT, fs)[1], fs)


def test_two_threads(time_blind):
    time_blind("utterances at 16 kHz, two threads", real_pairs(COUNT)[1], threads=2)


@pytest.mark.parametrize(("name", "seconds"), [("0.5 s", 0.5), ("10 min", 600)])
def test_lengths(time_blind, name, seconds):
    talk = np.resize(np.concatenate(real_pairs(COUNT)[1]), 600 * 16000)
    time_blind(f"{name} at 16 kHz", list(talk.reshape(-1, round(seconds * 16000))[:400]))


def test_command(timed, tmp_path):
    noisy = real_pairs(COUNT)[1] * 10
    for number, samples in enumerate(noisy):
        soundfile.write(tmp_path / f"{number}.wav", samples / np.abs(samples).max(), 16000)
    command = [sys.executable, "-m", "fastsimi", "blind", tmp_path]
    timed(
        f"Built-in model, `fastsimi blind` on {len(noisy)} WAV files",
        "fastsimi",
        lambda: subprocess.run(command, check=True, capture_output=True),
        audio_seconds=sum(map(len, noisy)) / 16000,
        rounds=2,
    )


def test_adapting(timed):
    clean = real_pairs(COUNT)[0]
    fastsimi.train(clean, 16000, steps=1)
    case = "Built-in model, adapting it with `fastsimi.train`"
    timed(case, "fastsimi", lambda: fastsimi.train(clean, 16000), rounds=1, warm_up=False)
