"""Matrix products and rectifiers: all the arithmetic of a small network, forward and backward.

BLAS would do, but it starts threads of its own and its sums depend on how many. Here every sum
runs in one order, and lanes run across the columns of the result.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Floats, Indices
from .jit import inline, kernel, routine
from .vector import LANES, Vector, broadcast, load, maximum, splat, store, where_greater

COLUMNS = 2 * LANES  # A result's width must be a multiple of this.
_ROWS = 6  # With two vectors each, twelve sums: all the registers that AVX2 can spare.


@inline
def _add_row(out: Floats, at: int, low: Vector, high: Vector) -> None:
    store(out, at, load(out, at) + low)
    store(out, at + LANES, load(out, at + LANES) + high)


@routine
def _add_strip(left: Floats, row_step: int, step: int, strip: Floats, out: Floats, at: int) -> None:
    """Add `left @ strip` to the columns of `out` from `at`, with `left` read by its two steps."""
    rows, width = out.shape
    for row in range(0, rows, _ROWS):
        # Past the last row, that row is computed again and dropped.
        spare = rows - 1 - row
        a = row * row_step
        b, c = a + min(1, spare) * row_step, a + min(2, spare) * row_step
        d, e = a + min(3, spare) * row_step, a + min(4, spare) * row_step
        f = a + min(5, spare) * row_step
        a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = e0 = e1 = f0 = f1 = splat(0.0)
        for k in range(strip.shape[0]):
            low, high = load(strip, k * COLUMNS), load(strip, k * COLUMNS + LANES)
            x = broadcast(left, a + k * step)
            a0, a1 = a0 + x * low, a1 + x * high
            x = broadcast(left, b + k * step)
            b0, b1 = b0 + x * low, b1 + x * high
            x = broadcast(left, c + k * step)
            c0, c1 = c0 + x * low, c1 + x * high
            x = broadcast(left, d + k * step)
            d0, d1 = d0 + x * low, d1 + x * high
            x = broadcast(left, e + k * step)
            e0, e1 = e0 + x * low, e1 + x * high
            x = broadcast(left, f + k * step)
            f0, f1 = f0 + x * low, f1 + x * high
        first = row * width + at
        _add_row(out, first, a0, a1)
        if spare >= 1:
            _add_row(out, first + width, b0, b1)
        if spare >= 2:
            _add_row(out, first + 2 * width, c0, c1)
        if spare >= 3:
            _add_row(out, first + 3 * width, d0, d1)
        if spare >= 4:
            _add_row(out, first + 4 * width, e0, e1)
        if spare >= 5:
            _add_row(out, first + 5 * width, f0, f1)


@kernel
def in_strips(matrix: Floats) -> Floats:
    """A (depth, width) matrix as (strips, depth, COLUMNS), so that each strip is read in order."""
    depth, width = matrix.shape
    room = np.empty(matrix.size + COLUMNS, np.float32)
    skip = -(np.int64(room.ctypes.data) // 4) % COLUMNS  # A row of a strip is one cache line.
    strips = room[skip : skip + matrix.size].reshape(width // COLUMNS, depth, COLUMNS)
    for at in range(0, width, COLUMNS):
        for k in range(depth):
            store(strips, at * depth + k * COLUMNS, load(matrix, k * width + at))
            store(strips, at * depth + k * COLUMNS + LANES, load(matrix, k * width + at + LANES))
    return strips


@routine
def _add_strips(left: Floats, strips: Floats, out: Floats) -> None:
    for strip in range(len(strips)):
        _add_strip(left, left.shape[1], 1, strips[strip], out, strip * COLUMNS)


@kernel
def add_product(left: Floats, right: Floats, out: Floats, transposed: bool) -> None:
    """`out += left @ right`, or `left.T @ right` if `transposed`."""
    row_step, step = (1, left.shape[1]) if transposed else (left.shape[1], 1)
    strips = in_strips(right)
    for strip in range(len(strips)):
        _add_strip(left, row_step, step, strips[strip], out, strip * COLUMNS)


@kernel
def rectify(values: Floats) -> None:
    """Set negative values to zero, in place."""
    for i in range(0, values.size, LANES):
        store(values, i, maximum(load(values, i), 0.0))


@kernel
def pass_where_positive(values: Floats, gradient: Floats) -> None:
    """Take `gradient` back through `rectify`, which gave `values`, in place."""
    for i in range(0, values.size, LANES):
        store(gradient, i, where_greater(load(values, i), 0.0, load(gradient, i), 0.0))


@kernel
def column_sums(values: Floats) -> Floats:
    """The sum of the rows, as (1, columns)."""
    rows, width = values.shape
    sums = np.zeros((1, width), np.float32)
    for row in range(rows):
        for i in range(0, width, LANES):
            store(sums, i, load(sums, i) + load(values, row * width + i))
    return sums


@routine
def _fill_rows(row: Floats, out: Floats) -> None:
    rows, width = out.shape
    for start in range(0, rows * width, width):
        for i in range(0, width, LANES):
            store(out, start + i, load(row, i))


class Layers(NamedTuple):
    """A time-delay network's weights, with every matrix `in_strips`."""

    input: Floats
    summary: Floats
    blocks: Floats  # (blocks, 5, ...): the three taps, the context and the mix of each
    biases: Floats
    output: Floats
    bias: Floats
    delays: Indices


@kernel
def run_layers(
    layers: Layers, inputs: Floats, summary: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """The states around each block, their means, each block's rectifiers, and the outputs.

    It is one call, because threads that make many short ones spend their time on the GIL.
    """
    blocks, steps, width = len(layers.delays), len(inputs), layers.biases.shape[2]
    states = np.empty((blocks + 1, steps, width), np.float32)
    means = np.empty((blocks, 1, width), np.float32)
    hiddens = np.empty((blocks, steps, width), np.float32)
    outputs = np.empty((steps, layers.bias.shape[1]), np.float32)
    bias = np.zeros((1, width), np.float32)
    _add_strips(summary, layers.summary, bias)
    _fill_rows(bias, states[0])
    _add_strips(inputs, layers.input, states[0])
    for block in range(blocks):
        state, hidden, matrices = states[block], hiddens[block], layers.blocks[block]
        delay, sums = layers.delays[block], column_sums(state)
        for i in range(0, width, LANES):
            store(means, block * width + i, load(sums, i) / splat(steps))
        _fill_rows(layers.biases[block], bias)
        _add_strips(means[block], matrices[3], bias)
        _fill_rows(bias, hidden)
        _add_strips(state, matrices[1], hidden)
        if delay < steps:
            _add_strips(state[: steps - delay], matrices[0], hidden[delay:])
            _add_strips(state[delay:], matrices[2], hidden[: steps - delay])
        rectify(hidden)
        for i in range(block * state.size, (block + 1) * state.size, LANES):
            store(states, state.size + i, load(states, i))
        _add_strips(hidden, matrices[4], states[block + 1])
    _fill_rows(layers.bias, outputs)
    _add_strips(states[blocks], layers.output, outputs)
    return states, means, hiddens, outputs
