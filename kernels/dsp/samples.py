"""Reading the caller's samples as floats, and finding their range on the way."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime.addresses import array_at
from ..runtime.arrays import Doubles, Floats, Indices
from ..runtime.jit import inline, kernel, routine, subkernel
from ..runtime.prefetch import Memory
from ..runtime.ragged import (
    ADDRESS,
    DOUBLES,
    FLOATS,
    SHORTS,
    SIZE,
    TYPE,
    NewArrays,
    Table,
    floats_at,
    new_arrays,
)
from ..runtime.vector import (
    FULL,
    Vector,
    broadcast,
    greatest,
    load_full,
    maximum,
    minimum,
    narrow,
    splat_full,
    store,
    total,
)

_STEP = 4 * FULL
_SCAN_BLOCK = 4096
#: Between these peaks, nothing that a resampler computes overflows or is lost.
SAFE_PEAKS = 2.0**-80, 2.0**80


#: One signal, as a row of a table: its address, its length and its type. This way each kernel is
#: compiled once, whatever the caller's type.
Samples = tuple[int, int, int]
#: The least and greatest of some samples. The greatest is NaN if any sample is not finite.
Extent = tuple[float, float]
_Seen = tuple[Vector, Vector, Vector]
#: What to resample: the input at whose instant the outputs start, the most outputs, and the ratio
#: of outputs to inputs as two integers.
Span = tuple[int, int, int, int]
WHOLE = 2**62
#: New signals, the block that holds them, and the (signals, 2) extents of their sources.
Copies = tuple[Table, Floats, Doubles]
#: What `level` finds: a signal that varies, a constant, one that holds NaN or infinity, or one
#: whose peak is not safe. Samples past float32's range can also give the second or the third.
VARYING, SILENT, NOT_FINITE, EXTREME = range(4)


@inline
def samples_at(table: Table, row: int) -> Samples:
    assert table[row, TYPE] <= SHORTS
    return table[row, ADDRESS], table[row, SIZE], table[row, TYPE]


@inline
def fill_zeros(array: Floats, start: int, stop: int) -> None:
    for i in range(start, stop):
        array[np.uintp(i)] = 0.0


@inline
def join_extents(a: Extent, b: Extent) -> Extent:
    return (a[0] if a[0] < b[0] else b[0]), (a[1] if a[1] > b[1] or a[1] != a[1] else b[1])


@inline
def no_samples() -> _Seen:
    return splat_full(np.inf), splat_full(-np.inf), splat_full(0.0)


@inline
def include(seen: _Seen, a: Vector, b: Vector, c: Vector, d: Vector) -> _Seen:
    low, high, zero_if_finite = seen
    return (
        minimum(low, minimum(minimum(a, b), minimum(c, d))),
        maximum(high, maximum(maximum(a, b), maximum(c, d))),
        zero_if_finite + ((a + b) + (c + d)) * 0.0,
    )


@inline
def extent_of(seen: _Seen) -> Extent:
    return np.float64(-greatest(-seen[0])), np.float64(greatest(seen[1]) + total(seen[2]))


@routine
def _convert(source: NDArray[Any], start: int, stop: int, out: Floats, shift: int) -> Extent:
    seen = no_samples()
    tail = stop - (stop - start) % _STEP
    for i in range(start, tail, _STEP):
        a, b = narrow(load_full(source, i)), narrow(load_full(source, i + FULL))
        c, d = narrow(load_full(source, i + 2 * FULL)), narrow(load_full(source, i + 3 * FULL))
        store(out, i + shift, a)
        store(out, i + shift + FULL, b)
        store(out, i + shift + 2 * FULL, c)
        store(out, i + shift + 3 * FULL, d)
        seen = include(seen, a, b, c, d)
    for i in range(tail, stop):
        a = splat_full(greatest(narrow(broadcast(source, i))))
        out[i + shift] = greatest(a)
        seen = include(seen, a, a, a, a)
    return extent_of(seen)


@routine
def read_samples(samples: Samples, first: int, count: int, out: Floats) -> Extent:
    """Put `count` samples from index `first` into `out`, with zeros outside the signal."""
    address, size, kind = samples
    start = max(first, 0)
    stop = max(start, min(first + count, size))
    fill_zeros(out, 0, min(start - first, count))
    fill_zeros(out, stop - first, count)
    if kind == FLOATS:
        return _convert(array_at(address, (size,), np.float32), start, stop, out, -first)
    if kind == DOUBLES:
        return _convert(array_at(address, (size,), np.float64), start, stop, out, -first)
    return _convert(array_at(address, (size,), np.int16), start, stop, out, -first)


@inline
def locate_samples(samples: Samples, first: int, count: int) -> Memory:
    address, _, kind = samples
    width = 4 if kind == FLOATS else 8 if kind == DOUBLES else 2
    return address + width * first, width * count


@subkernel
def resampled_arrays(signals: Table, span: Span, group: int) -> NewArrays:
    """Room for a span of each signal. Written in order, each may overrun by a `group`."""
    first, most, up, down = span
    sizes = np.empty(len(signals), np.int64)
    for row in range(len(signals)):
        sizes[row] = min(((signals[row, SIZE] - first) * up + down - 1) // down, most)
    return new_arrays(sizes, FLOATS, 4 * group)


@kernel
def copy_signals(signals: Table, span: Span, _: None) -> Copies:
    """Resampling at one rate: whole signals as floats or, for an empty span, their extents."""
    (copies, block), keep = resampled_arrays(signals, span, _SCAN_BLOCK), span[1] > 0
    extents = np.empty((len(signals), 2))
    for row in range(len(signals)):
        samples, extent = samples_at(signals, row), (np.inf, -np.inf)
        out = floats_at(copies, row) if keep else block
        for first in range(0, samples[SIZE], max(out.size, 1)):
            count = min(out.size, samples[SIZE] - first)
            extent = join_extents(extent, read_samples(samples, first, count, out))
        extents[row, 0], extents[row, 1] = extent
    return copies, block, extents


@kernel
def level(copies: Table, extents: Doubles) -> tuple[Indices, Indices]:
    """Scale each copy by a power of two, if need be, to a peak between 1/256 and 16.

    Returns each signal's state, and the exponent that would undo its scaling.
    """
    states, exponents = np.empty(len(copies), np.int64), np.empty(len(copies), np.int64)
    for row in range(len(copies)):
        low, high = extents[row, 0], extents[row, 1]
        states[row] = NOT_FINITE if high != high else SILENT if low >= high else VARYING
        peak, exponents[row] = max(high, -low), 0
        if states[row] == VARYING and not SAFE_PEAKS[0] < peak < SAFE_PEAKS[1]:
            states[row] = EXTREME
        if 0 < peak < np.inf and not 2.0**-8 <= peak <= 2.0**4:
            exponents[row] = max(math.frexp(peak)[1], -126)
            copy, gain = floats_at(copies, row), np.float32(math.ldexp(1.0, -exponents[row]))
            for i in range(copy.size):
                copy[i] *= gain
    return states, exponents
