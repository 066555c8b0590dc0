"""A signal too long to hold at its own rate, read in blocks whenever it is needed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import Unscorable
from ..kernels.runtime.arrays import Doubles, Floats, Indices
from ..kernels.runtime.ragged import Ragged
from .frames import RATE
from .limits import MAX_SECONDS, TOO_LONG
from .resampling import plan_resampling, resampled_length
from .signal import Signal, Signals

ReadBlocks = Callable[[], Iterable[NDArray[Any]]]

_PADDING_BLOCK = 1 << 20
_NO_SAMPLES = np.empty(0, np.float32)


class StreamedSignal(Signal):
    """A `Signal` that keeps only its resampled copies, and scores the same to the last bit.

    `read_blocks` yields the mono samples from the start each time it is called, in blocks of any
    sizes. Any use may raise what it raises, or `Unscorable`.
    `expected` is the length that a header claims. It only saves time, and may be wrong.
    """

    def __init__(self, read_blocks: ReadBlocks, fs: int, expected: int = 0) -> None:
        super().__init__(_NO_SAMPLES, fs)
        self._alone = _Stream(read_blocks, fs, expected)

    @property
    def length(self) -> int:
        return int(self.alone.lengths[0])


class _Stream(Signals):
    def __init__(self, read_blocks: ReadBlocks, fs: int, expected: int) -> None:
        super().__init__(Ragged.of([_NO_SAMPLES]), fs)
        self._read_blocks, self._expected, self._measured = read_blocks, expected, False

    @property
    def lengths(self) -> Indices:
        if not self._measured:
            self.at(RATE)  # Only reading tells the length, and nearly every job wants this copy.
        return np.array([self._expected])

    def stretches(
        self, rate: int, rows: Indices, starts: Indices, stops: Indices, groups: Sequence[slice]
    ) -> Iterator[Ragged]:
        """As for any signal, but for a power of two. It keeps no copy of the whole."""
        blocks, held, origin = self._blocks_at(rate, []), _NO_SAMPLES, 0
        for group in groups:
            parts, origin = [held[starts[group][0] - origin :]], starts[group][0]
            while origin + sum(map(len, parts)) < stops[group][-1]:
                if (block := next(blocks, None)) is None:
                    raise Unscorable("unreadable", "it grew shorter while it was read")
                parts.append(block)
            held = np.concatenate(parts)
            yield (
                Ragged.of([held])
                .take(rows[group])
                .cut(starts[group] - origin, stops[group] - origin)
            )

    def _cut(self, starts: Indices, stops: Indices) -> Signals:
        read_blocks, start, stop = self._read_blocks, int(starts[0]), int(stops[0])

        def read_part() -> Iterator[NDArray[Any]]:
            position = 0
            for block in read_blocks():
                yield block[max(start - position, 0) : stop - position]
                position += len(block)
                if position >= stop:
                    return
            for first in range(max(position, start), stop, _PADDING_BLOCK):
                yield np.zeros(min(stop - first, _PADDING_BLOCK), np.float32)

        self._derived.clear()  # The part makes its own copies, and both might not fit.
        part = _Stream(read_part, self.fs, stop - start)
        part._measured = True
        return part

    def _blocks(self, extents: list[Doubles]) -> Iterator[Floats]:
        """The samples as floats. Notes each block's extent, and the length at the end."""
        length = 0
        for block in self._read_blocks():
            length += len(block)
            if length > MAX_SECONDS * self.fs:
                raise Unscorable("too_long", f"the audio {TOO_LONG}")
            floats, extent = plan_resampling(self.fs, self.fs)(Signals.of([block], self.fs).samples)
            extents.append(extent[0])
            yield floats[0]
        self._expected, self._measured = length, True

    def _blocks_at(self, rate: int | None, extents: list[Doubles]) -> Iterator[Floats]:
        blocks = self._blocks(extents)
        return _resampled(blocks, self.fs, rate) if rate and rate != self.fs else blocks

    def _read(self, rate: int | None) -> tuple[Ragged, Doubles]:
        extents = [np.array([np.inf, -np.inf])]
        out, count = np.empty(resampled_length(self._expected, self.fs, rate or 0), np.float32), 0
        for piece in self._blocks_at(rate, extents):
            if rate:
                count += len(piece)
                if count > len(out):  # Growing in place needs no second copy of the whole.
                    out.resize(count, refcheck=False)
                out[count - len(piece) : count] = piece
        lows, highs = np.array(extents).T
        return Ragged.of([out[:count]]), np.array([[lows.min(), highs.max()]])


def _resampled(blocks: Iterable[Floats], fs: int, rate: int) -> Iterator[Floats]:
    """Resample in the same groups as the kernel takes on a whole signal, so the bits agree."""
    plan = plan_resampling(fs, rate)
    assert plan.tables
    lead = plan.tables.lead
    pending, first = _NO_SAMPLES, 0
    for block in blocks:
        pending = np.concatenate([pending, block])
        groups = (len(pending) - first - plan.lookahead) // plan.inputs
        if groups > 0:
            yield plan(Ragged.of([pending]), first, groups * plan.outputs)[0][0]
            pending, first = pending[first + groups * plan.inputs - lead :], lead
    yield plan(Ragged.of([pending]), first)[0][0]
