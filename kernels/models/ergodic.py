"""Forward-backward for an HMM in which any state may follow any other.

Arrays are (frames, states), with lanes across the states, of which there are a multiple of 8.
Every transition has a probability well above zero, so no path is ever lost and a scaled recursion
is safe, where the sparse graphs of `trellis` need logarithms.
"""

import numpy as np

from ..runtime.arrays import Floats
from ..runtime.buffers import aligned_floats
from ..runtime.elementary import exp
from ..runtime.jit import inline, kernel, routine
from ..runtime.vector import (
    LANES,
    Vector,
    broadcast,
    greatest,
    load,
    maximum,
    splat,
    store,
    total,
    transpose,
)

SMALLEST_TRANSITION = 1e-7
_LOWEST = -30.0  # Scores stop this far below a frame's best, so that no product is subnormal.


@kernel
def softmax(scores: Floats) -> Floats:
    """Each row's exponentials, scaled to sum to 1."""
    frames, states = scores.shape
    shares = np.empty_like(scores)
    for start in range(0, frames * states, states):
        best = load(scores, start)
        for i in range(start, start + states, LANES):
            best = maximum(best, load(scores, i))
        peak = greatest(best)
        for i in range(start, start + states, LANES):
            store(shares, i, exp(maximum(load(scores, i) - peak, _LOWEST)))
        _normalise(shares, start, states)
    return shares


@inline
def _normalise(rows: Floats, start: int, states: int) -> float:
    sums = splat(0.0)
    for i in range(start, start + states, LANES):
        sums += load(rows, i)
    mass = total(sums)
    scale = 1.0 / splat(mass)
    for i in range(start, start + states, LANES):
        store(rows, i, load(rows, i) * scale)
    return mass


@inline
def _both_ways(
    matrix: Floats, at: int, past: Floats, row: int, later: Vector, ahead: Vector, back: Vector
) -> tuple[Vector, Vector]:
    chances = load(matrix, at)
    return ahead + chances * broadcast(past, row), back + chances * later


@routine
def _step(matrix: Floats, past: Floats, future: Floats, ahead: Floats, back: Floats) -> None:
    """`ahead = past @ matrix` and `back = matrix @ future`.

    The matrix outgrows the first cache, so it is read once for both.
    """
    states = len(matrix)
    for i in range(0, states, LANES):
        store(ahead, i, splat(0.0))
    for row in range(0, states, LANES):
        a = b = c = d = e = f = g = h = splat(0.0)
        for i in range(0, states, LANES):
            at, y, x = row * states + i * LANES, load(future, i), load(ahead, i)
            x, a = _both_ways(matrix, at, past, row, y, x, a)
            x, b = _both_ways(matrix, at + 8, past, row + 1, y, x, b)
            x, c = _both_ways(matrix, at + 16, past, row + 2, y, x, c)
            x, d = _both_ways(matrix, at + 24, past, row + 3, y, x, d)
            x, e = _both_ways(matrix, at + 32, past, row + 4, y, x, e)
            x, f = _both_ways(matrix, at + 40, past, row + 5, y, x, f)
            x, g = _both_ways(matrix, at + 48, past, row + 6, y, x, g)
            x, h = _both_ways(matrix, at + 56, past, row + 7, y, x, h)
            store(ahead, i, x)
        a, b, c, d, e, f, g, h = transpose((a, b, c, d, e, f, g, h))
        store(back, row, ((a + b) + (c + d)) + ((e + f) + (g + h)))


@kernel
def in_tiles(transitions: Floats) -> Floats:
    """The matrix in the order in which `forward_backward` reads it."""
    states = len(transitions)
    tiles = aligned_floats(transitions.size).reshape(states, states)
    for row in range(states):
        for i in range(0, states, LANES):
            at = (row - row % LANES) * states + (i + row % LANES) * LANES
            store(tiles, at, load(transitions, row * states + i))
    return tiles


@kernel
def forward_backward(likelihoods: Floats, prior: Floats, tiles: Floats) -> tuple[Floats, Floats]:
    """The posteriors (frames, states), and each frame's likelihood given those before it."""
    frames, states = likelihoods.shape
    posteriors, backward = np.empty_like(likelihoods), np.empty_like(likelihoods)
    evidence = np.empty(frames, np.float32)
    ahead, back, future = prior.copy(), np.ones(states, np.float32), np.empty(states, np.float32)
    for frame in range(frames):  # The two recursions run at once, from opposite ends.
        early, late = frame * states, (frames - 1 - frame) * states
        for i in range(0, states, LANES):
            store(posteriors, early + i, load(ahead, i) * load(likelihoods, early + i))
            store(backward, late + i, load(back, i))
            store(future, i, load(back, i) * load(likelihoods, late + i))
        evidence[frame] = _normalise(posteriors, early, states)
        _normalise(future, 0, states)
        _step(tiles, posteriors[frame], future, ahead, back)
    for start in range(0, frames * states, states):
        for i in range(start, start + states, LANES):
            store(posteriors, i, load(posteriors, i) * load(backward, i))
        _normalise(posteriors, start, states)
    return posteriors, evidence
