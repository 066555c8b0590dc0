"""Moving eight rows of eight floats at a time, to turn runs of samples into lanes and back."""

import numpy as np

from .arrays import Floats, Indices
from .jit import inline, subkernel
from .vector import Vector, item, load, narrow, store, transpose

Tile = tuple[Vector, ...]


@inline
def load_tile(array: Floats, at: int, stride: int) -> Tile:
    return (
        load(array, at),
        load(array, at + stride),
        load(array, at + 2 * stride),
        load(array, at + 3 * stride),
        load(array, at + 4 * stride),
        load(array, at + 5 * stride),
        load(array, at + 6 * stride),
        load(array, at + 7 * stride),
    )


@inline
def gather_tile(array: Floats, at: int, offsets: Indices, first: int) -> Tile:
    """The rows at `at` plus each of eight offsets."""
    return (
        load(array, at + item(offsets, first)),
        load(array, at + item(offsets, first + 1)),
        load(array, at + item(offsets, first + 2)),
        load(array, at + item(offsets, first + 3)),
        load(array, at + item(offsets, first + 4)),
        load(array, at + item(offsets, first + 5)),
        load(array, at + item(offsets, first + 6)),
        load(array, at + item(offsets, first + 7)),
    )


@inline
def narrow_tile(tile: Tile) -> Tile:
    a, b, c, d, e, f, g, h = tile
    return narrow(a), narrow(b), narrow(c), narrow(d), narrow(e), narrow(f), narrow(g), narrow(h)


@inline
def store_tile(array: Floats, at: int, stride: int, tile: Tile) -> None:
    for row in range(8):
        store(array, at + row * stride, tile[row])


@inline
def scatter_tile(array: Floats, at: int, offsets: Indices, first: int, tile: Tile) -> None:
    for row in range(8):
        store(array, at + item(offsets, first + row), tile[row])


@subkernel
def transposed(matrix: Floats) -> Floats:
    """A copy of a matrix of at least eight rows and columns, turned over."""
    rows, columns = matrix.shape
    turned = np.empty((columns, rows), np.float32)
    for top in range(0, rows, 8):
        for left in range(0, columns, 8):
            row, column = min(top, rows - 8), min(left, columns - 8)
            tile = transpose(load_tile(matrix, row * columns + column, columns))
            store_tile(turned, column * rows + row, rows, tile)
    return turned
