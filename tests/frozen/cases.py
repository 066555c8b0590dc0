"""The pairs whose scores are frozen: the bundled sentences, spoilt without fastsimi's own code.

`python -m tests.frozen.cases` adds the scores of a new metric, and never changes a stored one.
"""

import json
from pathlib import Path

import numpy as np
from scipy.signal import butter, fftconvolve, lfilter, resample_poly

import fastsimi
from fastsimi.scoring.metric import Takes
from fastsimi.stimuli import demo_sentences

FILE = Path(__file__).with_name("scores.json")
RATES = (8000, 10000, 16000, 22050, 44100, 44101, 48000)


def pairs(fs):
    """Lists of clean and degraded signals: each of the six sentences is spoilt in its own way."""
    rng = np.random.RandomState(fs)  # NumPy promises never to change this generator's numbers.
    clean = [resample_poly(s.samples.astype(float), fs, s.fs) for s in demo_sentences()]
    # A real recording has a noise floor, also above the band of its speech.
    clean = [x / x.std() + 1e-3 * rng.randn(len(x)) for x in clean]
    a, b, c, d, e, f = clean
    room = rng.randn(fs // 3) * np.exp(-20 * np.arange(fs // 3) / fs) * (40 / fs) ** 0.5
    room[0] = 1
    return clean, [
        a + rng.randn(len(a)),
        b + 0.5 * np.resize(c, len(b)) + 0.5 * np.resize(d[::-1], len(b)),
        fftconvolve(c, room)[: len(c)],
        np.clip(d, -0.5, 0.5),
        lfilter(*butter(2, 1000, fs=fs), e) + 0.05 * rng.randn(len(e)),
        np.roll(f, fs // 25) + 0.3 * rng.randn(len(f)),
    ]


def scores(fs):
    """Each column of numbers that `score` and `blind` give."""
    clean, degraded = pairs(fs)
    blind = [name for name, metric in fastsimi.METRICS.items() if Takes.PAIR not in metric.takes]
    paired = [name for name in fastsimi.METRICS if name not in blind]
    columns = fastsimi.score(clean, degraded, fs, paired)
    columns |= fastsimi.blind(degraded, fs, metrics=blind)
    return {name: column for name, column in columns.items() if column.dtype == float}


def frozen():
    return json.loads(FILE.read_text("utf-8"))


if __name__ == "__main__":
    lines = {
        f"{name} at {fs}": column.round(8).tolist()
        for fs in RATES
        for name, column in scores(fs).items()
    } | frozen()
    text = ",\n".join(f'"{name}": {values}' for name, values in lines.items())
    FILE.write_text(f"{{\n{text}\n}}\n", "utf-8")
