"""Eight complex FFTs at once, one in each lane.

A complex point is `POINT` floats: a vector of real parts, then a vector of imaginary parts.
"""

import functools
from typing import NamedTuple

import numpy as np

from .arrays import Doubles, Floats, Indices
from .jit import inline, routine
from .vector import LANES, Vector, broadcast, load, store

POINT = 2 * LANES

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
    """Tables for `size` points, a power of two from 8 up."""
    bits = size.bit_length() - 1
    spans = [size >> shift for shift in range(0, bits - 2, 2)]
    turns = np.concatenate([np.outer(np.arange(span // 4) / span, [1, 2, 3]) for span in spans])
    bit_reversed = np.arange(size).reshape([2] * bits).T.ravel()
    return Fft(unit_circle(turns), bit_reversed * POINT)


@inline
def load_point(data: Floats, at: int) -> Complex:
    return load(data, at), load(data, at + LANES)


@inline
def store_point(data: Floats, at: int, point: Complex) -> None:
    store(data, at, point[0])
    store(data, at + LANES, point[1])


@inline
def rotate(point: Complex, table: Floats, at: int) -> Complex:
    """Multiply by the complex number at `table[at]`."""
    real, imaginary = broadcast(table, at), broadcast(table, at + 1)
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
def _padded_butterfly(data: Floats, at: int, gap: int) -> tuple[Complex, Complex, Complex, Complex]:
    """The same where the last two points are zero."""
    (ar, ai), (br, bi) = load_point(data, at), load_point(data, at + gap)
    return (ar + br, ai + bi), (ar + bi, ai - br), (ar - br, ai - bi), (ar - bi, ai + br)


@inline
def _store_rotated(
    data: Floats, at: int, gap: int, bins: tuple[Complex, ...], twiddles: Floats, turn: int
) -> None:
    store_point(data, at, bins[0])
    store_point(data, at + gap, rotate(bins[2], twiddles, turn + 2))
    store_point(data, at + 2 * gap, rotate(bins[1], twiddles, turn))
    store_point(data, at + 3 * gap, rotate(bins[3], twiddles, turn + 4))


@inline
def transform(data: Floats, start: int, plan: Fft) -> None:
    """Transform the points from float `start` in place, leaving bin k at `plan.slots[k]`."""
    size = plan.slots.size * POINT
    _remaining_passes(data, start, start + size, size >> 2, plan.twiddles, 0)


@inline
def transform_padded(data: Floats, plan: Fft) -> None:
    """Transform points whose second half counts as zero, whatever it holds."""
    quarter = plan.slots.size >> 2
    gap = quarter * POINT
    for i in range(quarter):
        bins = _padded_butterfly(data, i * POINT, gap)
        _store_rotated(data, i * POINT, gap, bins, plan.twiddles, 6 * i)
    _remaining_passes(data, 0, 4 * gap, gap >> 2, plan.twiddles, 6 * quarter)


@routine
def _remaining_passes(
    data: Floats, start: int, stop: int, gap: int, twiddles: Floats, table: int
) -> None:
    while gap > POINT:
        block = start
        while block < stop:
            at, turn = block, table
            while at < block + gap:
                _store_rotated(data, at, gap, _butterfly(data, at, gap), twiddles, turn)
                at, turn = at + POINT, turn + 6
            block += 4 * gap
        gap, table = gap >> 2, table + 6 * (gap // POINT)
    if gap == POINT:
        for at in range(start, stop, 4 * POINT):
            zero, one, two, three = _butterfly(data, at, POINT)
            store_point(data, at, zero)
            store_point(data, at + POINT, two)
            store_point(data, at + 2 * POINT, one)
            store_point(data, at + 3 * POINT, three)
    else:
        for at in range(start, stop, 2 * POINT):
            (ar, ai), (br, bi) = load_point(data, at), load_point(data, at + POINT)
            store_point(data, at, (ar + br, ai + bi))
            store_point(data, at + POINT, (ar - br, ai - bi))
