"""Matrix products and rectifiers: all the arithmetic of a small network, forward and backward.

BLAS would do, but it starts threads of its own and its sums depend on how many. Here every sum
runs in one order, and lanes run across the columns of the result.
"""

from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Floats, Indices
from ..runtime.buffers import aligned_floats
from ..runtime.elementary import Two, add_scaled
from ..runtime.jit import inline, kernel, routine
from ..runtime.vector import (
    FULL,
    LANES,
    item,
    load,
    load_full,
    maximum,
    splat,
    splat_full,
    store,
    where_greater,
)

COLUMNS = 2 * LANES  # A result's width must be a multiple of this.
_ROWS = 6  # With two registers each, twelve sums: all that AVX2 can spare.

_Sums = tuple[Two, ...]


@inline
def _row_starts(row: int, last: int, step: int) -> tuple[int, ...]:
    """Past the last row, that row is computed again and dropped."""
    return (
        row * step,
        min(row + 1, last) * step,
        min(row + 2, last) * step,
        min(row + 3, last) * step,
        min(row + 4, last) * step,
        min(row + 5, last) * step,
    )


@inline
def _add_term(sums: _Sums, weights: Two, left: Floats, starts: tuple[int, ...], at: int) -> _Sums:
    return (
        add_scaled(sums[0], weights, item(left, starts[0] + at)),
        add_scaled(sums[1], weights, item(left, starts[1] + at)),
        add_scaled(sums[2], weights, item(left, starts[2] + at)),
        add_scaled(sums[3], weights, item(left, starts[3] + at)),
        add_scaled(sums[4], weights, item(left, starts[4] + at)),
        add_scaled(sums[5], weights, item(left, starts[5] + at)),
    )


@inline
def _add_rows(out: Floats, at: int, sums: _Sums, both: bool) -> None:
    for first, second in sums:
        if at < out.size:
            store(out, at, load_full(out, at) + first)
            if both:
                store(out, at + FULL, load_full(out, at + FULL) + second)
        at += out.shape[1]


@inline
def _start(column: int, depth: int) -> int:
    """Where a column's first weight lies in the strips."""
    return (column & -COLUMNS) * depth + (column & (COLUMNS - 1))


@routine
def _multiply(left: Floats, row_step: int, step: int, strips: Floats, out: Floats) -> None:
    """Add `left @ strips` to `out`, with `left` read by its two steps."""
    (rows, width), depth = out.shape, strips.shape[1]
    zeros = splat_full(0.0), splat_full(0.0)
    for column in range(0, width, 2 * FULL):
        # Two vectors of columns go together, and share the loads of `left`. A lone one is repeated.
        both = column + FULL < width
        first, second = _start(column, depth), _start(column + FULL * both, depth)
        for row in range(0, rows, _ROWS):
            starts = _row_starts(row, rows - 1, row_step)
            sums: _Sums = (zeros, zeros, zeros, zeros, zeros, zeros)
            for k in range(depth):
                weights = (
                    load_full(strips, first + k * COLUMNS),
                    load_full(strips, second + k * COLUMNS),
                )
                sums = _add_term(sums, weights, left, starts, k * step)
            _add_rows(out, row * width + column, sums, both)


@kernel
def in_strips(matrix: Floats) -> Floats:
    """A (depth, width) matrix as (strips, depth, COLUMNS), so that each strip is read in order."""
    depth, width = matrix.shape
    strips = aligned_floats(matrix.size).reshape(width // COLUMNS, depth, COLUMNS)
    for at in range(0, width, FULL):
        for k in range(depth):
            store(strips, _start(at, depth) + k * COLUMNS, load_full(matrix, k * width + at))
    return strips


@routine
def _add_strips(left: Floats, strips: Floats, out: Floats) -> None:
    _multiply(left, left.shape[1], 1, strips, out)


@kernel
def add_product(left: Floats, right: Floats, out: Floats, transposed: bool) -> None:
    """`out += left @ right`, or `left.T @ right` if `transposed`."""
    row_step, step = (1, left.shape[1]) if transposed else (left.shape[1], 1)
    _multiply(left, row_step, step, in_strips(right), out)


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


#: The states before each block and after the last, their means, the rectifiers, and the outputs.
Activations = tuple[Floats, Floats, Floats, Floats]


@kernel
def run_layers(layers: Layers, inputs: Floats, summary: Floats) -> Activations:
    """`inputs` is (steps, channels), and `summary` is one row that holds for them all."""
    blocks, steps, width = len(layers.delays), len(inputs), layers.biases.shape[2]
    states = aligned_floats((blocks + 1) * steps * width).reshape(blocks + 1, steps, width)
    means = np.empty((blocks, 1, width), np.float32)
    hiddens = aligned_floats(blocks * steps * width).reshape(blocks, steps, width)
    outputs = aligned_floats(steps * layers.bias.size).reshape(steps, layers.bias.size)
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
