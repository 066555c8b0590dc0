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
def add_product(left: Floats, right: Floats, out: Floats, transposed: bool) -> None:
    """`out += left @ right`, or `left.T @ right` if `transposed`."""
    depth, width = right.shape
    row_step, step = (1, left.shape[1]) if transposed else (left.shape[1], 1)
    # A strip of `right` is copied, so that it lies in the first cache, aligned and without gaps.
    room = np.empty((depth + 1) * COLUMNS, np.float32)
    skip = -(np.int64(room.ctypes.data) // 4) % COLUMNS
    strip = room[skip : skip + depth * COLUMNS].reshape(depth, COLUMNS)
    for at in range(0, width, COLUMNS):
        for k in range(depth):
            store(strip, k * COLUMNS, load(right, k * width + at))
            store(strip, k * COLUMNS + LANES, load(right, k * width + at + LANES))
        _add_strip(left, row_step, step, strip, out, at)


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
    """A time-delay network's weights. Those of its blocks are stacked along a first axis."""

    input: Floats
    summary: Floats
    taps: Floats
    context: Floats
    biases: Floats
    mix: Floats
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
    blocks, steps, width = len(layers.delays), len(inputs), layers.input.shape[1]
    states = np.empty((blocks + 1, steps, width), np.float32)
    means = np.empty((blocks, 1, width), np.float32)
    hiddens = np.empty((blocks, steps, width), np.float32)
    outputs = np.empty((steps, layers.output.shape[1]), np.float32)
    bias = np.zeros((1, width), np.float32)
    plain = steps < 0  # Never true, but a literal would compile `add_product` again.
    add_product(summary, layers.summary, bias, plain)
    _fill_rows(bias, states[0])
    add_product(inputs, layers.input, states[0], plain)
    for block in range(blocks):
        state, hidden, taps = states[block], hiddens[block], layers.taps[block]
        delay, sums = layers.delays[block], column_sums(state)
        for i in range(0, width, LANES):
            store(means, block * width + i, load(sums, i) / splat(steps))
        _fill_rows(layers.biases[block], bias)
        add_product(means[block], layers.context[block], bias, plain)
        _fill_rows(bias, hidden)
        add_product(state, taps[width : 2 * width], hidden, plain)
        if delay < steps:
            add_product(state[: steps - delay], taps[:width], hidden[delay:], plain)
            add_product(state[delay:], taps[2 * width :], hidden[: steps - delay], plain)
        rectify(hidden)
        for i in range(block * state.size, (block + 1) * state.size, LANES):
            store(states, state.size + i, load(states, i))
        add_product(hidden, layers.mix[block], states[block + 1], plain)
    _fill_rows(layers.bias, outputs)
    add_product(states[blocks], layers.output, outputs, plain)
    return states, means, hiddens, outputs
