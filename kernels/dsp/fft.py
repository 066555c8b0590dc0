"""Complex FFTs, one in each lane of a full vector.

A complex point is `POINT` floats: a vector of real parts, then a vector of imaginary parts.
"""

import functools
from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Doubles, Floats, Indices
from ..runtime.jit import inline, routine
from ..runtime.prefetch import Prefetcher, advance
from ..runtime.vector import (
    FULL,
    Vector,
    item,
    load_full,
    store,
)

POINT = 2 * FULL
_PART = 256 * POINT
_ROOT_HALF = 0.5**0.5

Complex = tuple[Vector, Vector]


class Fft(NamedTuple):
    #: (cos, -sin) of the three rotations of each butterfly, pass after pass.
    twiddles: Floats
    #: Where each bin lies after the transform, in floats from the start.
    slots: Indices


def unit_circle(turns: Doubles) -> Floats:
    """exp(-2 pi i turns), as interleaved real and imaginary floats."""
    return np.asarray(np.exp(-2j * np.pi * turns), np.complex64).ravel().view(np.float32)


@functools.cache
def plan_fft(size: int) -> Fft:
    """Tables for `size` points, a power of two from 16 up."""
    bits = size.bit_length() - 1
    spans = [size >> shift for shift in range(0, bits - 2, 2)]
    turns = np.concatenate([np.outer(np.arange(span // 4) / span, [1, 2, 3]) for span in spans])
    bit_reversed = np.arange(size).reshape([2] * bits).T.ravel()
    return Fft(unit_circle(turns), bit_reversed * POINT)


@inline
def load_point(data: Floats, at: int) -> Complex:
    return load_full(data, at), load_full(data, at + FULL)


@inline
def store_point(data: Floats, at: int, point: Complex) -> None:
    store(data, at, point[0])
    store(data, at + FULL, point[1])


@inline
def rotate(point: Complex, table: Floats, at: int) -> Complex:
    """Multiply by the complex number at `table[at]`."""
    real, imaginary = item(table, at), item(table, at + 1)
    return point[0] * real - point[1] * imaginary, point[0] * imaginary + point[1] * real


@inline
def _butterfly(data: Floats, at: int, gap: int) -> tuple[Complex, Complex, Complex, Complex]:
    """Bins 0, 1, 2 and 3 of the four points that lie `gap` floats apart."""
    (ar, ai), (cr, ci) = load_point(data, at), load_point(data, at + 2 * gap)
    (br, bi), (dr, di) = load_point(data, at + gap), load_point(data, at + 3 * gap)
    ar, ai, cr, ci = ar + cr, ai + ci, ar - cr, ai - ci
    br, bi, dr, di = br + dr, bi + di, br - dr, bi - di
    return (ar + br, ai + bi), (cr + di, ci - dr), (ar - br, ai - bi), (cr - di, ci + dr)


@inline
def _store_rotated(
    data: Floats, at: int, gap: int, bins: tuple[Complex, ...], twiddles: Floats, turn: int
) -> None:
    store_point(data, at, bins[0])
    store_point(data, at + gap, rotate(bins[2], twiddles, turn + 2))
    store_point(data, at + 2 * gap, rotate(bins[1], twiddles, turn))
    store_point(data, at + 3 * gap, rotate(bins[3], twiddles, turn + 4))


@inline
def _store_unrotated(data: Floats, at: int, gap: int) -> None:
    """The first butterfly of a block, whose rotations are all 1."""
    zero, one, two, three = _butterfly(data, at, gap)
    store_point(data, at, zero)
    store_point(data, at + gap, two)
    store_point(data, at + 2 * gap, one)
    store_point(data, at + 3 * gap, three)


@inline
def _store_pair(data: Floats, at: int, even: Complex, odd: Complex, gain: float) -> None:
    store_point(data, at, (even[0] + odd[0] * gain, even[1] + odd[1] * gain))
    store_point(data, at + POINT, (even[0] - odd[0] * gain, even[1] - odd[1] * gain))


@inline
def _last_eight(data: Floats, at: int) -> None:
    """Transform eight neighbours, which saves a pass where the size is an odd power of two."""
    even = _butterfly(data, at, 2 * POINT)
    zero, (ar, ai), (br, bi), (cr, ci) = _butterfly(data, at + POINT, 2 * POINT)
    _store_pair(data, at, even[0], zero, 1.0)
    _store_pair(data, at + 2 * POINT, even[2], (bi, -br), 1.0)
    _store_pair(data, at + 4 * POINT, even[1], (ar + ai, ai - ar), _ROOT_HALF)
    _store_pair(data, at + 6 * POINT, even[3], (cr - ci, cr + ci), -_ROOT_HALF)


@inline
def transform(data: Floats, start: int, plan: Fft) -> None:
    """Transform the points from float `start` in place, leaving bin k at `plan.slots[k]`."""
    transform_prefetching(data, start, plan, (_anywhere(data), 0))


@inline
def transform_prefetching(data: Floats, start: int, plan: Fft, ahead: Prefetcher) -> Prefetcher:
    """The same, with one step of `ahead` at each butterfly."""
    size = plan.slots.size * POINT
    return _remaining_passes(data, start, start + size, size >> 2, plan.twiddles, 0, ahead)


@inline
def start_padded(data: Floats, plan: Fft, index: int, early: Complex, late: Complex) -> None:
    """For points whose second half is zero: take in point `index`, and the one a quarter later."""
    (ar, ai), (br, bi) = early, late
    bins = (ar + br, ai + bi), (ar + bi, ai - br), (ar - br, ai - bi), (ar - bi, ai + br)
    _store_rotated(
        data, index * POINT, plan.slots.size * POINT >> 2, bins, plan.twiddles, 6 * index
    )


@inline
def finish_padded(data: Floats, plan: Fft) -> None:
    """The rest of `transform`, after `start_padded` for each index in the first quarter."""
    quarter = plan.slots.size >> 2
    gap = quarter * POINT
    _remaining_passes(data, 0, 4 * gap, gap >> 2, plan.twiddles, 6 * quarter, (_anywhere(data), 0))


@inline
def _anywhere(data: Floats) -> int:
    return int(np.intp(data.ctypes.data))


@inline
def _remaining_passes(
    data: Floats, start: int, stop: int, gap: int, twiddles: Floats, table: int, ahead: Prefetcher
) -> Prefetcher:
    """Once its parts are independent, a large transform finishes each while it is in the cache."""
    if 4 * gap > _PART:
        gap, table, ahead = _passes(data, start, stop, gap, _PART // 4, twiddles, table, ahead)
    for part in range(start, stop, _PART):
        end = min(part + _PART, stop)
        ahead = _passes(data, part, end, gap, 2 * POINT, twiddles, table, ahead)[2]
    return ahead


@routine
def _passes(
    data: Floats,
    start: int,
    stop: int,
    gap: int,
    least: int,
    twiddles: Floats,
    table: int,
    ahead: Prefetcher,
) -> tuple[int, int, Prefetcher]:
    """Go on until the gap is down to `least`, and return it with its place in the twiddles."""
    while gap > least:
        block = start
        while block < stop:
            _store_unrotated(data, block, gap)
            at, turn, ahead = block + POINT, table + 6, advance(ahead)
            while at < block + gap:
                _store_rotated(data, at, gap, _butterfly(data, at, gap), twiddles, turn)
                at, turn, ahead = at + POINT, turn + 6, advance(ahead)
            block += 4 * gap
        gap, table = gap >> 2, table + 6 * (gap // POINT)
    if gap == POINT:
        for at in range(start, stop, 4 * POINT):
            _store_unrotated(data, at, POINT)
            ahead = advance(ahead)
    elif gap == 2 * POINT:
        for at in range(start, stop, 8 * POINT):
            _last_eight(data, at)
    return gap, table, ahead
