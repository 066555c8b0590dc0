"""Pairs with stored scores, and both ways to score, for the comparison metrics' tests and study."""

import json

import numpy as np

import fastsimi
from fastsimi import reference
from tests.speech import DATA, read

STORED = ["csii_high", "csii_mid", "csii_low", "ncm"]
NAMES = [*STORED, "csii_bif", "nsec"]


def scores(clean, degraded, fs, names=NAMES):
    result = fastsimi.score(clean, degraded, fs, names, align=False)
    return [result[name][0] for name in names]


def references(clean, degraded, fs, names=NAMES):
    return [getattr(reference, name)(clean, degraded, fs) for name in names]


def _golden_pair(name):
    fs = 1000 * int(name.rpartition("_")[2].removesuffix("k"))
    if name.startswith("synthetic"):
        time = np.arange(8 * fs) / fs
        a, b = np.random.RandomState(0).standard_normal((2, len(time)))
        x = a * (0.55 + 0.45 * np.sin(6 * np.pi * time)) ** 2
        x *= 0.6 + 0.4 * np.sin(1.4 * np.pi * time)
        return x, x + 0.3 * b, fs
    x, y = read(f"golden/{name}_clean.wav"), read(f"golden/{name}_degraded.wav")
    return x[: len(y)], y[: len(x)], fs


def golden_pairs():
    """Each (clean, degraded, fs) with pysepm's scores for the `STORED` metrics."""
    stored = json.loads((DATA / "golden" / "values.json").read_text())
    return [
        (_golden_pair(name), [values[metric] for metric in STORED])
        for name, values in stored.items()
        if "ncm" in values
    ]
