"""A signal too long to hold at its own rate, read in blocks whenever it is needed."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.dsp.samples import Extent, copy_samples
from ..kernels.runtime.arrays import Floats
from ..kernels.runtime.buffers import empty_floats
from .frames import RATE
from .resampling import plan_resampling, resampled_length
from .signal import MAX_SECONDS, Signal, kernel_samples, too_long

ReadBlocks = Callable[[], Iterable[NDArray[Any]]]

_PADDING_BLOCK = 1 << 20


class StreamedSignal(Signal):
    """A `Signal` that keeps only its resampled copies, and scores the same to the last bit.

    `read_blocks` yields the mono samples from the start each time it is called, in blocks of any
    sizes, as signed integers or floats. Any use may raise what it raises, or `Unscorable`.
    `expected` is the length that a header claims. It only saves time, and may be wrong.
    """

    def __init__(self, read_blocks: ReadBlocks, fs: int, expected: int = 0) -> None:
        super().__init__(np.empty(0), fs)
        self._read_blocks, self._expected = read_blocks, expected
        del self.length

    def __getattr__(self, name: str) -> int:
        if name != "length":
            raise AttributeError(name)
        self.at(RATE)  # Only reading tells the length, and nearly every job wants this copy.
        return self.length

    def blocks_at(self, rate: int) -> Iterable[Floats]:
        return _resampled(self._blocks([]), self.fs, rate) if rate != self.fs else self._blocks([])

    def _cut(self, start: int, stop: int) -> Signal:
        read_blocks = self._read_blocks

        def read_part() -> Iterator[NDArray[Any]]:
            position = 0
            for block in read_blocks():
                yield block[max(start - position, 0) : stop - position]
                position += len(block)
                if position >= stop:
                    return
            for first in range(max(position, start), stop, _PADDING_BLOCK):
                yield np.zeros(min(stop - first, _PADDING_BLOCK), np.float32)

        self._copies = {}  # The part makes its own, and both might not fit.
        part = StreamedSignal(read_part, self.fs, stop - start)
        part.length = stop - start
        return part

    def _blocks(self, extents: list[Extent]) -> Iterator[Floats]:
        """The samples as floats. Notes each block's extent, and the length at the end."""
        length = 0
        for block in self._read_blocks():
            length += len(block)
            if length > MAX_SECONDS * self.fs:
                raise too_long("the audio")
            if len(block):
                floats = np.empty(len(block), np.float32)
                extents.append(copy_samples(kernel_samples(block), floats))
                yield floats
        self.length = self._expected = length

    def _read(self, rate: int | None) -> tuple[Floats, Extent]:
        extents: list[Extent] = [(np.inf, -np.inf)]
        out, count = empty_floats(resampled_length(self._expected, self.fs, rate or 0)), 0
        pieces = self._blocks(extents)
        for piece in _resampled(pieces, self.fs, rate) if rate and rate != self.fs else pieces:
            if rate:
                count += len(piece)
                if count > len(out):  # Growing in place needs no second copy of the whole.
                    out = np.require(out, requirements="O")
                    out.resize(count, refcheck=False)
                out[count - len(piece) : count] = piece
        lows, highs = np.array(extents).T
        return out[:count], (float(lows.min()), float(highs.max()))


def _resampled(blocks: Iterable[Floats], fs: int, rate: int) -> Iterator[Floats]:
    """Resample in the same groups as the kernel takes on a whole signal, so the bits agree."""
    plan = plan_resampling(fs, rate)
    lead = plan.tables.lead
    pending, first = np.empty(0, np.float32), 0
    for block in blocks:
        pending = np.concatenate([pending, block])
        groups = (len(pending) - first - plan.lookahead) // plan.inputs
        if groups > 0:
            yield plan(kernel_samples(pending), first, groups * plan.outputs)[0]
            pending, first = pending[first + groups * plan.inputs - lead :], lead
    yield plan(kernel_samples(pending), first, resampled_length(len(pending) - first, fs, rate))[0]
