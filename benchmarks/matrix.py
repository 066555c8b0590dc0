"""Every feature by interface, length, rate, sample type and threads, in times real time.

`python -m benchmarks.matrix [FEATURE ...]` times every combination in Python, and the command line
with one thing changed at a time. The speech is AN4's, on which no kernel was tuned.
"""

import functools
import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from scipy.signal import resample_poly

import fastsimi
from benchmarks.__main__ import figure
from tests.speech import DATA, add_noise, read

FEATURES = {
    "SIMI": "simi",
    "STOI": "stoi",
    "ESTOI": "estoi",
    "CSII": "csii_high,csii_mid,csii_low,csii_bif",
    "NCM": "ncm",
    "NSEC": "nsec",
    "blind": None,
}
LONGEST = 600
SUBTYPES = {"int16": "PCM_16", "float32": "FLOAT", "float64": "DOUBLE"}


class Cell(NamedTuple):
    interface: str = "batch"
    seconds: float = 4
    fs: int = 16000
    dtype: str = "float32"
    threads: int = 1

    def changes(self):
        """How it differs from the base cell."""
        words = (
            self.interface,
            f"{self.seconds:g} s",
            f"{self.fs:,} Hz",
            self.dtype,
            f"{self.threads} threads",
        )
        return [
            word for word, value, base in zip(words, self, Cell(), strict=True) if value != base
        ]


def cells():
    for fs, dtype, seconds, (interface, threads) in itertools.product(
        (16000, 8000, 44100, 48000, 44101),
        ("float32", "int16", "float64"),
        (4, 0.5, LONGEST),
        (("batch", 1), ("batch", 2), ("call", 1), ("command", 1), ("command", 2)),
    ):
        cell = Cell(interface, seconds, fs, dtype, threads)
        if interface != "command" or len(cell.changes()) <= 2:
            yield cell


@functools.cache
def speech():
    """Twenty minutes of clean and noisy speech at 16 kHz, with most pauses cut out."""
    files = sorted((DATA / "an4/audio").iterdir())
    chunks = np.concatenate([x[: len(x) // 800 * 800] for x in map(read, files)]).reshape(-1, 800)
    levels = chunks.std(axis=1)
    clean = chunks[levels > np.median(levels) / 2].ravel()[: 2 * LONGEST * 16000]
    noisy = add_noise(clean, read("noise/babble4.flac"), 5, np.random.default_rng(0))
    return np.stack([clean, noisy]) * 0.5 / np.abs(noisy).max()


@functools.lru_cache(1)
def speech_at(fs):
    return resample_poly(speech().astype("f4"), fs, 16000, axis=1)


@functools.lru_cache(1)
def speech_as(fs, dtype):
    return (speech_at(fs) * (32768 if dtype == "int16" else 1)).astype(dtype)


def best_time(function):
    """The best of two runs, or of as many as fit in a fifth of a second."""
    times = []
    while len(times) < 2 or sum(times) < 0.2:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def time_python(cell, metrics, clean, degraded):
    def run(x, y):
        if metrics:
            return fastsimi.score(x, y, cell.fs, metrics, align=False, threads=cell.threads)
        return fastsimi.blind(y, cell.fs, threads=cell.threads)

    if cell.interface == "call":
        return best_time(lambda: list(map(run, clean, degraded)))
    return best_time(lambda: run(clean, degraded))


def time_command(cell, metrics, folder):
    """With the defaults that users meet, so start-up, decoding and alignment all count."""
    clean, degraded = folder / "0", folder / "1"
    words = ["score", clean, degraded, "-m", metrics] if metrics else ["blind", degraded]
    command = [sys.executable, "-m", "fastsimi", *words, "-j", str(cell.threads)]

    def run():
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode > 1 or not done.stdout:
            sys.exit(done.stderr)

    return best_time(run)


def measure(cell, features):
    pairs = speech_as(cell.fs, cell.dtype)
    length = round(cell.seconds * cell.fs)
    in_python = cell.threads if cell.seconds == LONGEST else 60
    count = int(2 * LONGEST / cell.seconds) if cell.interface == "command" else in_python
    sides = pairs[:, : count * length].reshape(2, count, length)
    with tempfile.TemporaryDirectory() as scratch:
        if cell.interface == "command":
            for side, i in np.ndindex(2, count):
                Path(scratch, str(side)).mkdir(exist_ok=True)
                path = Path(scratch, str(side), f"{i}.wav")
                soundfile.write(path, sides[side, i], cell.fs, SUBTYPES[cell.dtype])
            times = [time_command(cell, FEATURES[name], Path(scratch)) for name in features]
        else:
            times = [time_python(cell, FEATURES[name], *sides) for name in features]
    return count * cell.seconds / np.array(times)


def report(speeds, features):
    def line(*words):
        print("|", " | ".join(words), "|")

    line("Change from the base", *features)
    line("---", *["---:"] * len(features))
    for cell in sorted(speeds, key=lambda cell: cell.interface == "command"):
        if len(cell.changes()) <= 1 + (cell.interface == "command"):
            line(", ".join(cell.changes()) or "none", *map(figure, speeds[cell]))
    print()
    line("Feature", "Slowest combination in Python", "Times real time")
    line("---", "---", "---:")
    in_python = [cell for cell in speeds if cell.interface != "command"]
    for i, name in enumerate(features):
        worst = min(in_python, key=lambda cell: speeds[cell][i])
        line(name, ", ".join(worst.changes()), figure(speeds[worst][i]))


def main(features):
    speeds = {}
    for cell in cells():
        speeds[cell] = measure(cell, features)
        print(*cell, *map(figure, speeds[cell]), sep="\t", file=sys.stderr)
    report(speeds, features)


if __name__ == "__main__":
    main(sys.argv[1:] or list(FEATURES))
