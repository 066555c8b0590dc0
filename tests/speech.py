"""Speech for tests and benchmarks: real where the data is there, and a synthetic stand-in."""

import os
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.signal import lfilter, resample_poly

DATA = Path(os.environ.get("FASTSIMI_DATA", Path(__file__).parents[2] / "shared" / "data"))

needs_data = pytest.mark.skipif(
    not DATA.is_dir(), reason="needs the real speech corpora: set FASTSIMI_DATA to their folder"
)


def read(path, fs=None):
    """A file of the data folder as float64, at its own rate or at `fs`."""
    samples, rate = soundfile.read(DATA / path)
    return samples if fs in (None, rate) else resample_poly(samples, fs, rate)


def add_noise(clean, noise, snr_db, rng):
    """Add a random stretch of `noise` at a whole-signal SNR."""
    stretch = np.resize(np.roll(noise, -rng.integers(len(noise))), len(clean))
    return clean + stretch * (clean.std() / stretch.std() * 10 ** (-snr_db / 20))


def real_pairs(count, fs=16000, snrs=(-10, -5, 0, 5, 10, 20), seed=0):
    """Lists of clean LibriSpeech utterances (2-10 s) and of their mixtures with three noises."""
    rng = np.random.default_rng(seed)
    files = rng.permutation(sorted((DATA / "librispeech" / "flac").iterdir()))[:count]
    noises = [read(path, fs) for path in sorted((DATA / "noise").iterdir())]
    clean = [read(path, fs) for path in files]
    return clean, [
        add_noise(x, noises[i % len(noises)], rng.choice(snrs), rng) for i, x in enumerate(clean)
    ]


def speech_like(seconds=2.0, fs=16000, seed=0):
    """A buzz of wandering pitch and a hiss, each in syllables of its own, with pauses."""
    rng = np.random.default_rng(seed)
    time = np.arange(round(seconds * fs)) / fs

    def wander(per_second):
        knots = np.arange(seconds * per_second + 2) / per_second
        return np.interp(time, knots, rng.uniform(size=len(knots)))

    buzz = np.cumsum(90 + 130 * wander(6)) / fs % 1 - 0.5
    hiss = lfilter([1], [1, -0.5], rng.standard_normal(len(time)))
    return 0.6 * buzz * wander(9) ** 3 + 0.04 * hiss * (0.01 + wander(11) ** 3)


def synthetic_pair(seconds=2.0, fs=16000, snr_db=5, seed=0):
    """A speech-like signal and its mixture with white noise."""
    rng = np.random.default_rng([seed, 1])
    clean = speech_like(seconds, fs, seed)
    return clean, add_noise(clean, rng.standard_normal(len(clean)), snr_db, rng)
