"""Reading the caller's samples as floats, and finding their range on the way."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Doubles, Floats
from ..runtime.jit import inline, kernel, routine
from ..runtime.prefetch import Memory
from ..runtime.vector import (
    LANES,
    Vector,
    broadcast,
    greatest,
    load,
    maximum,
    minimum,
    narrow,
    splat,
    store,
    total,
)

_STEP = 4 * LANES


class Samples(NamedTuple):
    """A signal in one of three types, the other two arrays being empty.

    This way each kernel is compiled once, whatever the caller's type.
    """

    floats: Floats
    doubles: Doubles
    shorts: NDArray[np.int16]


#: The least and greatest of some samples. The greatest is NaN if any sample is not finite.
Extent = tuple[float, float]
_Seen = tuple[Vector, Vector, Vector]


@inline
def sample_count(samples: Samples) -> int:
    return samples.floats.size + samples.doubles.size + samples.shorts.size


@inline
def fill_zeros(array: Floats, start: int, stop: int) -> None:
    for i in range(start, stop):
        array[np.uintp(i)] = 0.0


@inline
def join_extents(a: Extent, b: Extent) -> Extent:
    return (a[0] if a[0] < b[0] else b[0]), (a[1] if a[1] > b[1] or a[1] != a[1] else b[1])


@inline
def no_samples() -> _Seen:
    return splat(np.inf), splat(-np.inf), splat(0.0)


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
        a, b = narrow(load(source, i)), narrow(load(source, i + LANES))
        c, d = narrow(load(source, i + 2 * LANES)), narrow(load(source, i + 3 * LANES))
        store(out, i + shift, a)
        store(out, i + shift + LANES, b)
        store(out, i + shift + 2 * LANES, c)
        store(out, i + shift + 3 * LANES, d)
        seen = include(seen, a, b, c, d)
    for i in range(tail, stop):
        a = narrow(broadcast(source, i))
        out[i + shift] = greatest(a)
        seen = include(seen, a, a, a, a)
    return extent_of(seen)


@routine
def read_samples(samples: Samples, first: int, count: int, out: Floats) -> Extent:
    """Put `count` samples from index `first` into `out`, with zeros outside the signal."""
    start = max(first, 0)
    stop = max(start, min(first + count, sample_count(samples)))
    fill_zeros(out, 0, min(start - first, count))
    fill_zeros(out, stop - first, count)
    if samples.floats.size:
        return _convert(samples.floats, start, stop, out, -first)
    if samples.doubles.size:
        return _convert(samples.doubles, start, stop, out, -first)
    return _convert(samples.shorts, start, stop, out, -first)


@inline
def locate_samples(samples: Samples, first: int, count: int) -> Memory:
    if samples.floats.size:
        return int(np.intp(samples.floats.ctypes.data)) + 4 * first, 4 * count
    if samples.doubles.size:
        return int(np.intp(samples.doubles.ctypes.data)) + 8 * first, 8 * count
    return int(np.intp(samples.shorts.ctypes.data)) + 2 * first, 2 * count


@kernel
def copy_samples(samples: Samples, out: Floats) -> Extent:
    """Copy a signal into `out`. A shorter `out` is written over and over, to find the extent."""
    extent = (np.inf, -np.inf)
    for first in range(0, sample_count(samples), out.size):
        extent = join_extents(extent, read_samples(samples, first, out.size, out))
    return extent
