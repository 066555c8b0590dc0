"""Forward-backward for an HMM in which any state may follow any other.

Arrays are (frames, states), with lanes across the states, of which there are a multiple of 64.
Every transition has a probability well above zero, so no path is ever lost and a scaled recursion
is safe, where the sparse graphs of `trellis` need logarithms.
"""

import numpy as np

from .arrays import Floats
from .elementary import exp
from .jit import inline, kernel, routine
from .vector import LANES, broadcast, greatest, load, maximum, splat, store, total

STATES = 8 * LANES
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


@routine
def _step(rows: Floats, start: int, matrix: Floats, out: Floats) -> None:
    """`out` = the row of `rows` at `start`, times `matrix`."""
    states = len(matrix)
    for at in range(0, states, STATES):
        a = b = c = d = e = f = g = h = splat(0.0)
        for state in range(states):
            x, i = broadcast(rows, start + state), state * states + at
            a, b = a + x * load(matrix, i), b + x * load(matrix, i + 8)
            c, d = c + x * load(matrix, i + 16), d + x * load(matrix, i + 24)
            e, f = e + x * load(matrix, i + 32), f + x * load(matrix, i + 40)
            g, h = g + x * load(matrix, i + 48), h + x * load(matrix, i + 56)
        for i, sums in enumerate((a, b, c, d, e, f, g, h)):
            store(out, at + i * LANES, sums)


@kernel
def forward_backward(
    likelihoods: Floats, prior: Floats, transitions: Floats, reverse: Floats
) -> tuple[Floats, Floats]:
    """The posteriors (frames, states), and each frame's likelihood given those before it.

    `reverse` is `transitions` transposed.
    """
    frames, states = likelihoods.shape
    # Numba's own arrays are aligned, and each frame reads these whole from the second cache.
    transitions, reverse = transitions.copy(), reverse.copy()
    posteriors = np.empty_like(likelihoods)
    evidence = np.empty(frames, np.float32)
    carried = prior.copy()
    for frame in range(frames):
        start = frame * states
        for i in range(0, states, LANES):
            store(posteriors, start + i, load(carried, i) * load(likelihoods, start + i))
        evidence[frame] = _normalise(posteriors, start, states)
        _step(posteriors, start, transitions, carried)
    future = np.empty((1, states), np.float32)
    carried[:] = 1.0
    for frame in range(frames - 1, -1, -1):
        start = frame * states
        for i in range(0, states, LANES):
            store(posteriors, start + i, load(posteriors, start + i) * load(carried, i))
            store(future, i, load(likelihoods, start + i) * load(carried, i))
        _normalise(posteriors, start, states)
        _normalise(future, 0, states)
        _step(future, 0, reverse, carried)
    return posteriors, evidence
