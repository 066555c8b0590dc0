"""Mono signals, with everything that has been worked out about them so far.

`Signals` holds many at one rate, and each of its methods is one kernel call for them all.
"""

import math
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels.dsp.samples import NOT_FINITE, SAFE_PEAKS, SILENT, WHOLE, level
from ..kernels.runtime.arrays import Doubles, Floats, Indices, Mask
from ..kernels.runtime.ragged import SHORTS, TYPE, Ragged
from .limits import MAX_SECONDS
from .resampling import plan_resampling


class Levels(NamedTuple):
    """What reading the samples found, for each signal."""

    #: `VARYING`, `SILENT` or `NOT_FINITE`.
    states: Indices
    #: Its copies have its true scale once they are multiplied by 2 to this power.
    exponents: Indices
    #: (signals, 2): its least and greatest sample.
    extents: Doubles


class Signals:
    """Samples that it never changes, at a checked rate. Threads may share it.

    Integers have a full scale of 1, as in a PCM file.
    """

    def __init__(self, samples: Ragged, fs: int) -> None:
        self.fs, self.samples = fs, samples
        self._levels: Levels | None = None
        self._derived: dict[Hashable, Ragged] = {}
        self._last_cut: tuple[bytes, Signals] | None = None
        self._lock = threading.RLock()

    @staticmethod
    def of(arrays: Sequence[NDArray[Any]], fs: int) -> "Signals":
        """From 1-D arrays of any real type."""
        return Signals(readable(Ragged.of(arrays), arrays.__getitem__, MAX_SECONDS * fs), fs)

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def lengths(self) -> Indices:
        return self.samples.sizes

    @property
    def durations(self) -> Doubles:
        return self.lengths / self.fs

    @property
    def levels(self) -> Levels:
        """Resampling finds these too, so call `at` first if a copy will be needed."""
        if self._levels is None:
            with self._lock:
                self._levelled(None)
        assert self._levels
        return self._levels

    @property
    def silent(self) -> Mask:
        """Whether all of a signal's samples are equal."""
        return np.asarray(self.levels.states == SILENT)

    def at(self, rate: int) -> Ragged:
        """The signals at `rate` as floats, each scaled by a power of two to a peak near 1."""
        return self.derived(Signals._levelled, rate)

    def derived(self, analyse: Callable[..., Ragged], *options: Hashable) -> Ragged:
        """`analyse(self, *options)`, computed once for all metrics and pairs that ask for it."""
        key, known = (analyse, *options), self._derived
        if key not in known:
            with self._lock:
                if key not in known:
                    known[key] = analyse(self, *options)
        return known[key]

    def remember(self, result: Ragged, analyse: Callable[..., Ragged], *options: Hashable) -> None:
        """Take a result of `derived` that was worked out elsewhere."""
        self._derived[analyse, *options] = result

    def accept(self, levels: Levels) -> bool:
        """Take levels that were found elsewhere, unless some samples were too extreme for that."""
        if self._extremes(levels):
            return False
        self._levels = levels
        return True

    def stretches(
        self, rate: int, rows: Indices, starts: Indices, stops: Indices, groups: Sequence[slice]
    ) -> Iterator[Ragged]:
        """Parts of the copies at `rate`, in ascending order, a group of parts at a time."""
        return (self.at(rate).take(rows[g]).cut(starts[g], stops[g]) for g in groups)

    def take(self, rows: Indices) -> "Signals":
        """Some of the signals, in ascending order, with all that is known about them."""
        if len(rows) == len(self):
            return self
        part = Signals(self.samples.take(rows), self.fs)
        part._levels = self._levels and Levels._make(c.take(rows, 0) for c in self._levels)
        part._derived = {key: known.take(rows) for key, known in self._derived.items()}
        return part

    def cut(self, starts: Indices, stops: Indices) -> "Signals":
        """A stretch of each signal, with zeros past its end."""
        if not np.count_nonzero(starts | (stops - self.lengths)):
            return self
        # One system's outputs tend to be short by the same amount, and can then share an analysis.
        key, last = starts.tobytes() + stops.tobytes(), self._last_cut
        if last is None or last[0] != key:
            last = self._last_cut = key, self._cut(starts, stops)
        return last[1]

    def at_true_scale(self) -> "Signals":
        """The same signals, whose copies are not scaled."""
        return _TrueScale(self)

    def lowered(self, fs: int) -> "Signals":
        """Signals that are these ones resampled, if their own rate is higher."""
        return Signals(self.at(fs), fs) if fs < self.fs else self

    def _cut(self, starts: Indices, stops: Indices) -> "Signals":
        return Signals(self.samples.cut(starts, stops), self.fs)

    def _read(self, rate: int | None) -> tuple[Ragged, Doubles]:
        """One pass over the samples: their copies, unless `rate` is None, and their extents."""
        return plan_resampling(self.fs, rate or self.fs)(self.samples, 0, WHOLE if rate else 0)

    def _levelled(self, rate: int | None) -> Ragged:
        copies, extents = self._read(rate)
        levels = Levels(*level(copies.table, extents), extents)
        # Samples at the edge of float32's range are brought nearer to 1, and read again.
        for row, exponent in self._extremes(levels):
            again = Signals.of([np.ldexp(self.samples[row], -exponent)], self.fs)
            copies = copies.replaced([row], again._levelled(rate))
            levels.states[row], levels.exponents[row] = again.levels.states[0], exponent
            extents[row] = np.ldexp(again.levels.extents[0], exponent)
        self._levels = levels
        return copies

    def _extremes(self, levels: Levels) -> list[tuple[int, int]]:
        """The finite signals whose peak is not safe, each with the exponent of its peak."""
        extremes = []
        for row in levels.states.nonzero()[0].tolist():
            samples = self.samples[row]
            peak = float(np.maximum(samples.max(initial=0), -float(samples.min(initial=0))))
            if 0 < peak < math.inf and not SAFE_PEAKS[0] < peak < SAFE_PEAKS[1]:
                extremes.append((row, math.frexp(peak)[1]))
        return extremes


class _TrueScale(Signals):
    def __init__(self, levelled: Signals) -> None:
        super().__init__(levelled.samples, levelled.fs)
        self._source, self._levels = levelled, levelled.levels

    @property
    def lengths(self) -> Indices:
        return self._source.lengths

    def at(self, rate: int) -> Ragged:
        return self.derived(_TrueScale._unscaled, rate)

    def take(self, rows: Indices) -> Signals:
        return _TrueScale(self._source.take(rows))

    def cut(self, starts: Indices, stops: Indices) -> Signals:
        return _TrueScale(self._source.cut(starts, stops))

    def lowered(self, fs: int) -> Signals:
        return _TrueScale(super().lowered(fs)) if fs < self.fs else self

    def _unscaled(self, rate: int) -> Ragged:
        copies, exponents = self._source.at(rate), self.levels.exponents
        rows = exponents.nonzero()[0].tolist()
        with np.errstate(over="ignore"):
            unscaled = [np.ldexp(copies[row], int(exponents[row])) for row in rows]
        return copies.replaced(rows, Ragged.of(unscaled))


class Signal:
    """One channel of one recording, of any real type. Threads may share it."""

    def __init__(self, samples: NDArray[Any], fs: int) -> None:
        self.samples, self.fs = samples, fs
        #: Whether it serves several pairs, and so keeps its analyses from one chunk to the next.
        self.keeps_analyses = False
        self._alone: Signals | None = None

    @property
    def alone(self) -> Signals:
        """It, as a chunk of one."""
        if self._alone is None:
            self._alone = Signals.of([self.samples], self.fs)
        return self._alone

    @property
    def length(self) -> int:
        return len(self.samples)

    @property
    def duration(self) -> float:
        return self.length / self.fs

    @property
    def finite(self) -> bool:
        return bool(self.alone.levels.states[0] != NOT_FINITE)

    @property
    def silent(self) -> bool:
        return bool(self.alone.silent[0])

    def at(self, rate: int) -> Floats:
        """See `Signals.at`."""
        return self.alone.at(rate)[0]


def readable(located: Ragged, array_at: Callable[[int], NDArray[Any]], longest: int) -> Ragged:
    """The same arrays, with a copy in place of each one that the kernels cannot read.

    One of a size over `longest` is left as it is, since it will be refused unread.
    """
    rows = (located.table[:, TYPE] > SHORTS).nonzero()[0].tolist()
    rows = [row for row in rows if located.sizes[row] <= longest]
    if not rows:
        return located
    return located.replaced(rows, Ragged.of([_converted(array_at(row)) for row in rows]))


def _converted(array: NDArray[Any]) -> NDArray[Any]:
    kind, size = array.dtype.kind, array.itemsize
    if (kind, size) == ("i", 2):
        return np.require(array, np.int16, ["C", "A", "E"])
    half = 2.0 ** (8 * size - 1)
    if kind == "u":  # Unsigned PCM has its zero in the middle.
        array = array - half
    floats: NDArray[Any] = np.array(array, np.float64 if size >= 8 else np.float32, order="C")
    if kind != "f" and size < 8:  # No PCM has 64 bits: those are plain numbers, as from a list.
        floats /= half
    return floats
