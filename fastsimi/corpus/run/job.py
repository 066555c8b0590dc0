"""What a worker does: read the items of a chunk and score them, one row each, come what may."""

import math
import threading
import time
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...errors import InputError, Unscorable
from ...io.audio.decoder import Channel
from ...metrics.registry import METRICS
from ...scoring.rows import Row
from ...scoring.scorer import Scorer, blank_row
from ...signals.frames import RATE
from ...signals.signal import Signal
from ..items import Item, Recording
from ..reading import LONG, Found, Loaded, Reader, find_file, load, longest_for
from .budget import MemoryBudget

RETRIED = ("unreadable", "crashed")
"""The statuses that may pass, and that a resumed run tries again."""
_LONGEST_CHUNK = 2.0  # Seconds. Long files can follow short ones without warning.
# Samples. Reading a few short items before scoring them keeps each step's code in the CPU's cache.
_READ_AHEAD = 1 << 19
_CACHED_SAMPLES = 2 * LONG  # Of clean recordings that serve several items, for each worker.


class Task(NamedTuple):
    """An item, its position in the corpus, and whether other items have its clean recording."""

    position: int
    item: Item
    shares_clean: bool


class Entry(NamedTuple):
    """A finished row. `stamp` tells whether its files have changed since."""

    position: int
    stamp: int
    multichannel: int
    cells: list[Any]


class _Read(NamedTuple):
    """A task with its degraded and clean audio, or with the row of its failure."""

    task: Task
    stamp: int
    sides: list[Loaded]
    failure: Row | None
    samples: int


def row_columns(scorer: Scorer) -> dict[str, type]:
    """The scorer's columns, with the reason and the duration after the status."""
    columns: dict[str, type] = {}
    for name, kind in scorer.columns.items():
        columns[name] = kind
        if name == "status":
            columns |= {"reason": str, "duration_s": float}
    return columns


def check_scorer(scorer: Scorer, paired: bool) -> None:
    """Refuse what is no scorer, or one that would take the wrong side for its audio."""
    if not hasattr(scorer, "paired"):
        raise TypeError(
            f"scorer must be such as PairScorer(['stoi']) or BlindScorer(); got {scorer!r:.60}"
        )
    if paired and not scorer.paired:
        raise InputError(
            "a blind scorer takes no clean references: use find_recordings, or clean=None"
        )
    if scorer.paired and not paired:
        raise InputError("audio without clean references needs a blind scorer")


def check_channel(channel: object) -> None:
    """Refuse what is neither a channel's number nor `mean`."""
    if channel != "mean" and not (isinstance(channel, int) and channel >= 0):
        raise InputError(f"channel should be a number from 0, or 'mean', not {channel!r}")


class Job:
    """All that a worker needs besides the items. It travels to each worker once."""

    def __init__(
        self, scorer: Scorer, paired: bool, channel: Channel, memory_gb: float, cwd: str = ""
    ) -> None:
        check_scorer(scorer, paired)
        check_channel(channel)
        self.scorer, self.paired, self.channel, self.memory_gb = scorer, paired, channel, memory_gb
        self.cwd = cwd or str(Path.cwd())
        self.columns = row_columns(scorer)
        self.budget = MemoryBudget(memory_gb)
        self._longest = longest_for(scorer)
        self._local = threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return Job, (self.scorer, self.paired, self.channel, self.memory_gb, self.cwd)

    def warm_up(self) -> None:
        """Load the kernels, so that processes forked after this share them."""
        noise = np.random.default_rng(0).integers(-999, 999, (2, 16000), np.int16)
        first, second = (Signal(samples, 16000) for samples in noise)
        with suppress(Exception):  # If real items fail too, their rows will say so.
            self.scorer(first, second if self.paired else None)

    def stamp(self, item: Item) -> int:
        """A number that changes when one of the item's files does."""
        return _stamp(self._files(item))

    def run(self, tasks: list[Task]) -> tuple[list[Entry], float]:
        """The entries of a chunk, or of its start if it proves slow, and the seconds they took."""
        started = time.perf_counter()
        if not hasattr(self._local, "reader"):
            self._local.reader = Reader(cwd=self.cwd)
            self._local.cleans = _RecentCleans()
        entries: list[Entry] = []
        waiting: list[_Read] = []
        samples, seconds = 0, 0.0
        with ExitStack() as reservation:
            for task in tasks:
                waiting.append(self._read(task, reservation))
                samples += waiting[-1].samples
                seconds = time.perf_counter() - started
                if samples < _READ_AHEAD and seconds <= _LONGEST_CHUNK and task is not tasks[-1]:
                    continue
                while waiting:  # Each is let go before its memory is promised to another worker.
                    entries.append(self._score(waiting.pop(0)))
                reservation.close()
                samples, seconds = 0, time.perf_counter() - started
                if seconds > _LONGEST_CHUNK:
                    break
        return entries, seconds

    def crashed(self, task: Task, reason: str) -> Entry:
        """The entry of an item that took its worker down."""
        return self._entry(task, 0, [], blank_row(self.scorer, "crashed", reason))

    def _files(self, item: Item) -> list[Found]:
        return [find_file(side, self.cwd) for side in (item.degraded, item.clean) if side]

    def _read(self, task: Task, reservation: ExitStack) -> _Read:
        item, files, reserved = task.item, self._files(task.item), False

        def before_long(seconds: float, fs: int) -> None:
            nonlocal reserved
            if not reserved:  # Once for both sides: waiting while holding could deadlock.
                rates = {METRICS[name].rate(fs) for name in self.scorer.metrics if name in METRICS}
                reservation.enter_context(self.budget.reserve(seconds * sum(rates | {RATE})))
                reserved = True

        def read(recording: Recording | None, found: Found) -> Loaded:
            clip = self._local.reader.clip(recording, found)
            return load(
                clip, self.channel, before_long=before_long, hold=self.paired, longest=self._longest
            )

        sides, failure = [], None
        try:
            if item.problem:
                raise Unscorable(*item.problem)
            sides.append(read(item.degraded, files[0]))
            if item.clean and task.shares_clean:
                sides.append(self._local.cleans.get(item.clean, files[1], read))
            elif item.clean:
                sides.append(read(item.clean, files[1]))
        except Exception as error:
            failure = self._failed(error)
        samples = LONG if reserved else sum([side.signal.length for side in sides])
        return _Read(task, _stamp(files), sides, failure, samples)

    def _score(self, read: _Read) -> Entry:
        task, stamp, sides, row, _ = read
        try:
            if row is None and self.paired:
                row = self.scorer(sides[1].signal, sides[0].signal)
            elif row is None:
                row = self.scorer(sides[0].signal, task.item.transcript)
        except Exception as error:
            row = self._failed(error)
        return self._entry(task, stamp, sides, row)

    def _failed(self, error: Exception) -> Row:
        if isinstance(error, Unscorable):
            return blank_row(self.scorer, error.status, error.reason)
        # Such as MemoryError: it must not cost the other rows.
        return blank_row(self.scorer, "crashed", f"{type(error).__name__}: {error}")

    def _entry(self, task: Task, stamp: int, loaded: list[Loaded], row: Row) -> Entry:
        row["duration_s"] = loaded[0].signal.duration if loaded else math.nan
        cells = [task.item.key, *[row[name] for name in self.columns], *task.item.kept]
        return Entry(task.position, stamp, sum([side.channels > 1 for side in loaded]), cells)


class _RecentCleans:
    """Clean recordings that serve several items, kept so that each is analysed once."""

    def __init__(self) -> None:
        self._kept: dict[tuple[Recording, Found], Loaded] = {}
        self._samples = 0

    def get(
        self, recording: Recording, found: Found, read: Callable[[Recording, Found], Loaded]
    ) -> Loaded:
        if clean := self._kept.get((recording, found)):
            return clean
        clean = read(recording, found)
        if clean.signal.length <= LONG:
            self._samples += self._weight(clean)
            while self._kept and self._samples > _CACHED_SAMPLES:
                self._samples -= self._weight(self._kept.pop(next(iter(self._kept))))
            self._kept[recording, found] = clean
        return clean

    @staticmethod
    def _weight(clean: Loaded) -> int:
        return clean.signal.length + 16000  # Even an empty one takes room.


def _stamp(files: list[Found]) -> int:
    return zlib.crc32(repr([found.stamp for found in files]).encode())
