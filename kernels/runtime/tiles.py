"""Turning runs of samples into lanes and back, eight instants at a time.

A tile is eight full vectors: one for each instant, with a run of samples in each lane.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Floats, Indices
from .jit import inline, subkernel
from .vector import (
    FULL,
    LANES,
    Vector,
    item,
    load_full,
    load_halves,
    store,
    store_halves,
    transpose,
)

Tile = tuple[Vector, ...]

# With 16 lanes, run r shares a vector with run r + 8 until they are transposed.
_PARTNER = FULL - LANES


@inline
def _run(array: NDArray[Any], at: int, stride: int, run: int) -> Vector:
    return load_halves(array, at + run * stride, at + (run + _PARTNER) * stride)


@inline
def load_runs(array: NDArray[Any], at: int, stride: int) -> Tile:
    """The tile of the runs that start `stride` apart, as floats."""
    a, b, c = _run(array, at, stride, 0), _run(array, at, stride, 1), _run(array, at, stride, 2)
    d, e, f = _run(array, at, stride, 3), _run(array, at, stride, 4), _run(array, at, stride, 5)
    return transpose((a, b, c, d, e, f, _run(array, at, stride, 6), _run(array, at, stride, 7)))


@inline
def _listed(array: Floats, at: int, starts: Indices, run: int) -> Vector:
    return load_halves(array, at + item(starts, run), at + item(starts, run + _PARTNER))


@inline
def gather_weighted(array: Floats, at: int, starts: Indices, weights: Floats) -> Tile:
    """The tile of the runs at `at` plus each of `FULL` starts, times the weights from `at` on."""
    gains = load_halves(weights, at, at)
    a, b = _listed(array, at, starts, 0) * gains, _listed(array, at, starts, 1) * gains
    c, d = _listed(array, at, starts, 2) * gains, _listed(array, at, starts, 3) * gains
    e, f = _listed(array, at, starts, 4) * gains, _listed(array, at, starts, 5) * gains
    g, h = _listed(array, at, starts, 6) * gains, _listed(array, at, starts, 7) * gains
    return transpose((a, b, c, d, e, f, g, h))


@inline
def store_runs(array: Floats, at: int, stride: int, tile: Tile) -> None:
    """The inverse of `load_runs`."""
    runs = transpose(tile)
    for run in range(LANES):
        store_halves(array, at + run * stride, at + (run + _PARTNER) * stride, runs[run])


@inline
def gather_tile(array: Floats, at: int, offsets: Indices, first: int) -> Tile:
    """The vectors at `at` plus each of eight offsets."""
    return (
        load_full(array, at + item(offsets, first)),
        load_full(array, at + item(offsets, first + 1)),
        load_full(array, at + item(offsets, first + 2)),
        load_full(array, at + item(offsets, first + 3)),
        load_full(array, at + item(offsets, first + 4)),
        load_full(array, at + item(offsets, first + 5)),
        load_full(array, at + item(offsets, first + 6)),
        load_full(array, at + item(offsets, first + 7)),
    )


@inline
def store_tile(array: Floats, at: int, stride: int, tile: Tile) -> None:
    for row in range(LANES):
        store(array, at + row * stride, tile[row])


@inline
def scatter_tile(array: Floats, offsets: Indices, first: int, tile: Tile) -> None:
    for row in range(LANES):
        store(array, item(offsets, first + row), tile[row])


@subkernel
def transposed(matrix: Floats) -> Floats:
    """A copy of a matrix of at least 16 rows and 8 columns, turned over."""
    rows, columns = matrix.shape
    turned = np.empty((columns, rows), np.float32)
    for top in range(0, rows, FULL):
        for left in range(0, columns, LANES):
            row, column = min(top, rows - FULL), min(left, columns - LANES)
            tile = load_runs(matrix, row * columns + column, columns)
            store_tile(turned, column * rows + row, rows, tile)
    return turned
