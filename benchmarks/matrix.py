"""Every feature by interface, length, rate, sample type and threads.

`python -m benchmarks.matrix [FEATURE ...]` times every combination. It prints the tables of
docs/speed.md, and each cell's seconds on standard error. The speech is AN4's.
"""

import functools
import itertools
import math
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.signal import resample_poly

from benchmarks.__main__ import duration, figure
from benchmarks.features import FEATURES, LONGEST, Clips, in_new_process, in_this_process
from tests.speech import DATA, add_noise, read

RATES = (16000, 8000, 44100, 48000, 44101)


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

    def is_listed(self):
        """Whether it is a batch or a command with at most one other change."""
        return len(self.changes()) <= 1 + (self.interface == "command")


def cells(fs):
    for dtype, seconds, (interface, threads) in itertools.product(
        ("float32", "int16", "float64"),
        (4, 0.5, LONGEST),
        (("batch", 1), ("batch", 2), ("call", 1), ("command", 1), ("command", 2)),
    ):
        if (interface, seconds) != ("call", LONGEST):  # That is the batch, which holds one pair.
            yield Cell(interface, seconds, fs, dtype, threads)


@functools.cache
def speech():
    """Ten minutes of clean and noisy speech at 16 kHz, with most pauses cut out."""
    files = sorted((DATA / "an4/audio").iterdir())
    chunks = np.concatenate([x[: len(x) // 800 * 800] for x in map(read, files)]).reshape(-1, 800)
    levels = chunks.std(axis=1)
    clean = chunks[levels > np.median(levels) / 2].ravel()[: LONGEST * 16000]
    noisy = add_noise(clean, read("noise/babble4.flac"), 5, np.random.default_rng(0))
    return (np.stack([clean, noisy]) * 0.5 / np.abs(noisy).max()).astype("f4")


@functools.lru_cache(1)
def speech_at(fs):
    return resample_poly(speech(), fs, 16000, axis=1)


@functools.lru_cache(1)
def speech_as(fs, dtype):
    return (speech_at(fs) * (32768 if dtype == "int16" else 1)).astype(dtype)


def seconds_for(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def best_time(function, runs):
    """The best of `runs`, or of more where they are short."""
    times = []
    while len(times) < runs or sum(times) < 0.04 * runs**2:
        times.append(seconds_for(function))
    return min(times)


def measure(cell, clips, feature):
    """Seconds for a training job, else seconds for a second of audio; NaN where it has no sense."""
    if cell.seconds > feature.longest or (feature.trains and cell.interface == "call"):
        return math.nan
    count = feature.count(cell)
    if cell.interface == "command":
        job = functools.partial(in_this_process, feature.command(clips, count, cell.threads))
    elif cell.interface == "call":
        pairs = list(zip(*clips.arrays(count), strict=True))
        job = functools.partial(_one_by_one, feature, pairs, cell.fs)
    else:
        job = functools.partial(feature.call, *clips.arrays(count), cell.fs, cell.threads)
    seconds = best_time(job, 2 if cell.is_listed() else 1)
    return seconds if feature.trains else seconds / (count * cell.seconds)


def _one_by_one(feature, pairs, fs):
    for clean, degraded in pairs:
        feature.call(clean, degraded, fs, 1)


def long_over_short(feature, fs):
    """The time for ten minutes whole, over that for the same in 4 s clips, taking turns."""
    pair = speech_as(fs, "float32")
    jobs = [
        functools.partial(feature.call, *sides, fs, 1)
        for sides in (pair, pair.reshape(2, -1, 4 * fs))
    ]
    times = []
    while len(times) < 3 or np.sum(times) < 1.0:
        times.append(list(map(seconds_for, jobs)))
    long, short = np.min(times, axis=0)
    return long / short


def start_up(feature, folder):
    """What a new process adds to a command."""
    words = feature.command(Clips(speech(), 16000, 4, folder), 2, 1)
    new, warm = (
        best_time(functools.partial(run, words), 2) for run in (in_new_process, in_this_process)
    )
    return new - warm


def table(corner, columns, rows, align="---:"):
    lines = [[corner, *columns], ["---", *[align] * len(columns)]]
    lines += [[name, *values] for name, values in rows]
    print(*(f"| {' | '.join(line)} |" for line in lines), "", sep="\n")


def report(times, ratios, start_ups):
    def shown(cell, name):
        seconds = times[cell][name]
        if math.isnan(seconds):
            return ""
        return duration(seconds) if FEATURES[name].trains else figure(1 / seconds)

    def label(cell):
        return ", ".join(cell.changes()) or "none"

    def slowest(name, commands):
        among = [cell for cell in times if (cell.interface == "command") == commands]
        cell = max(among, key=lambda cell: np.nan_to_num(times[cell][name]))
        return f"{shown(cell, name)} ({label(cell)})"

    names = list(start_ups)
    listed = sorted(filter(Cell.is_listed, times), key=lambda cell: cell.interface == "command")
    rows = [(label(cell), [shown(cell, name) for name in names]) for cell in listed]
    rows.append(("start-up of a command", list(map(duration, start_ups.values()))))
    table("Change from the base", names, rows)
    rows = [(name, [slowest(name, False), slowest(name, True)]) for name in names]
    table("Feature", ["Slowest in Python", "Slowest command"], rows, "---")
    rows = [(f"{fs:,} Hz", [f"{r:.2f}" for r in ratios[fs].values()]) for fs in sorted(ratios)]
    table("10 min over 4 s", list(ratios[16000]), rows)


def main(names):
    if unknown := set(names) - set(FEATURES):
        sys.exit(f"There is no feature {unknown.pop()}. Choose from {', '.join(FEATURES)}.")
    features = {name: FEATURES[name] for name in names or FEATURES}
    with tempfile.TemporaryDirectory() as scratch:
        start_ups = {name: start_up(feature, Path(scratch)) for name, feature in features.items()}
    times, ratios = {}, {}
    for fs in RATES:
        for feature in features.values():  # Makes the tables for this rate.
            feature.call(*speech_at(fs)[:, : 8 * fs].reshape(2, 2, -1), fs, 1)
        ratios[fs] = {name: long_over_short(f, fs) for name, f in features.items() if not f.trains}
        for (dtype, seconds), alike in itertools.groupby(cells(fs), lambda c: (c.dtype, c.seconds)):
            with tempfile.TemporaryDirectory() as scratch:
                clips = Clips(speech_as(fs, dtype), fs, seconds, Path(scratch))
                for cell in alike:
                    times[cell] = {name: measure(cell, clips, f) for name, f in features.items()}
                    figures = (f"{seconds:.3g}" for seconds in times[cell].values())
                    print(*cell, *figures, sep="\t", file=sys.stderr)
    report(times, ratios, start_ups)


if __name__ == "__main__":
    main(sys.argv[1:])
