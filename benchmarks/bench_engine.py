"""SIMI, STOI and ESTOI on lists of real utterances, beside their peers. Times are per pair."""

import functools
import os
import subprocess
import sys

import numpy as np
import pystoi
import pytest

import fastsimi
from tests.speech import needs_data, real_pairs

pytestmark = needs_data

COUNT = 120
pairs = functools.lru_cache(1)(lambda fs: real_pairs(COUNT, fs))


@pytest.fixture
def time_list(timed):
    def run(case, who, function, fs=16000, rounds=15):
        clean, degraded = pairs(fs)
        seconds = sum(map(len, clean)) / fs / COUNT
        call = functools.partial(function, clean, degraded, fs)
        return timed(case, who, call, audio_seconds=seconds, per=COUNT, rounds=rounds)

    return run


def one_by_one(function, **options):
    return lambda xs, ys, fs: [function(x, y, fs, **options) for x, y in zip(xs, ys, strict=True)]


def batch_pystoi(clean, degraded, fs, extended):
    """In padded batches of eight utterances of like length, which wastes the least."""
    stoi = pytest.importorskip("batch_pystoi").stoi
    scores = np.empty(len(clean))
    for batch in np.argsort([len(x) for x in clean]).reshape(-1, 8):
        lengths = [len(clean[i]) for i in batch]
        x, y = (
            np.stack([np.pad(signals[i], (0, lengths[-1] - len(signals[i]))) for i in batch])
            for signals in (clean, degraded)
        )
        scores[batch] = stoi(x, y, fs, extended, lengths)
    return scores


@pytest.mark.parametrize("who", ["fastsimi", "pystoi", "batch-pystoi"])
@pytest.mark.parametrize(
    ("name", "fs"),
    [
        ("stoi", 8000),
        ("stoi", 22050),
        ("stoi", 44100),
        ("stoi", 48000),
        ("stoi", 16000),
        ("estoi", 16000),
    ],
)
def test_beside_pystoi(time_list, name, fs, who):
    function = {
        "fastsimi": functools.partial(getattr(fastsimi, name), threads=1),
        "pystoi": one_by_one(pystoi.stoi, extended=name == "estoi"),
        "batch-pystoi": functools.partial(batch_pystoi, extended=name == "estoi"),
    }[who]
    time_list(
        f"{name.upper()}, {fs / 1000:g} kHz", who, function, fs, 15 if who == "fastsimi" else 2
    )


@pytest.mark.parametrize("who", ["fastsimi", "reference", "STOI"])
def test_simi(time_list, who):
    function = {
        "fastsimi": functools.partial(fastsimi.simi, threads=1),
        "reference": one_by_one(fastsimi.reference.simi),
        "STOI": functools.partial(fastsimi.stoi, threads=1),
    }[who]
    time_list("SIMI, 16 kHz", who, function, rounds=2 if who == "reference" else 15)


@pytest.mark.parametrize("who", ["fastsimi", "STOI alone"])
@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("SIMI, STOI and ESTOI together", {"align": False, "threads": 1}),
        ("STOI with alignment", {"metrics": "stoi", "threads": 1}),
    ],
)
def test_score(time_list, case, options, who):
    ours = functools.partial(fastsimi.score, **options)
    time_list(case, who, ours if who == "fastsimi" else functools.partial(fastsimi.stoi, threads=1))


@pytest.mark.parametrize("who", ["fastsimi", "its share of a batch"])
def test_single_call(timed, who):
    x, y = (next(s for s in signals if len(s) > 64000)[:64000] for signals in pairs(16000))
    count = 1 if who == "fastsimi" else 50
    given = (x, y) if count == 1 else ([x] * count, [y] * count)
    call = functools.partial(fastsimi.stoi, *given, 16000, threads=None if count == 1 else 1)
    timed("One STOI call, 4 s", who, call, rounds=2000 // count, per=count, audio_seconds=4)


FIRST_SCORE = """
import numpy, fastsimi
x = numpy.random.default_rng(0).standard_normal(64000)
print(fastsimi.{}({}, 16000))
"""


@pytest.mark.parametrize("cached", [False, True])
@pytest.mark.parametrize("call", ["stoi", "score", "blind"])
def test_first_score_of_a_process(timed, tmp_path, call, cached):
    program = FIRST_SCORE.format(call, "x" if call == "blind" else "x, x[::-1] + x")
    timed(
        f"New process to its first `{call}`, {'cached' if cached else 'compiling'}",
        "fastsimi",
        lambda: subprocess.check_output(
            [sys.executable, "-c", program],
            env=os.environ | {"FASTSIMI_CACHE_DIR": str(tmp_path)},
        ),
        rounds=5 if cached else 1,
        warm_up=cached,
    )
