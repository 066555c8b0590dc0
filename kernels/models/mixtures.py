"""Mixtures of diagonal Gaussians: their log-likelihoods, and the statistics that EM needs.

Lanes run across frames, so any subset of states, with any number of components each, is computed
at full speed from the model's own arrays.
"""

from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Doubles, Floats, Indices
from ..runtime.elementary import exp, log
from ..runtime.jit import inline, kernel, routine
from ..runtime.vector import (
    LANES,
    Vector,
    broadcast,
    load,
    maximum,
    minimum,
    splat,
    store,
    total,
    where_greater,
)

_BLOCK = 6 * LANES  # Frames at a time: enough sums to hide the multiply-add's latency.
_NEGLIGIBLE = 1e-6  # A posterior that is not worth accumulating.

Sums = tuple[Vector, Vector, Vector, Vector, Vector, Vector]  # one block


class Gaussians(NamedTuple):
    """A component's weighted log-density at x is `peak - sum((x * scale - centre) ** 2)`."""

    first: Indices  # (states + 1,): where each state's components begin
    scales: Floats  # (components, features)
    centres: Floats  # (components, features)
    peaks: Floats  # (components,)
    distinct: int  # Past this many features, the components of a state are all alike.


class Moments(NamedTuple):
    """Posterior-weighted sums of `x * scale - centre`, which stays small wherever x lies."""

    counts: Doubles  # (components,)
    sums: Doubles  # (components, features)
    squares: Doubles  # (components, features)


@routine
def _copy_block(rows: Floats, row: int, start: int, block: Floats, offset: int) -> None:
    """Copy one block of a row, with zeros past the row's end."""
    frames = rows.shape[1]
    if start + _BLOCK <= frames:
        for i in range(0, _BLOCK, LANES):
            store(block, offset + i, load(rows, row * frames + start + i))
    else:
        for i in range(_BLOCK):
            block[offset + i] = rows[row, start + i] if start + i < frames else 0.0


@inline
def _less_square(score: Vector, x: Vector, scale: Vector, centre: Vector) -> Vector:
    distance = x * scale - centre
    return score - distance * distance


@inline
def _log_sum(parts: Floats, count: int, scores: Floats, offset: int) -> None:
    """The log of the sum of `count` blocks of log-densities. It needs as many again to work in.

    Each step goes over the whole block before the next, so that none waits for the last one.
    """
    spare = count * _BLOCK
    for i in range(0, _BLOCK, LANES):
        best = load(parts, i)
        for k in range(1, count):
            part = load(parts, k * _BLOCK + i)
            store(parts, spare + k * _BLOCK + i, minimum(best, part))
            best = maximum(best, part)
        store(scores, offset + i, best)
        store(parts, spare + i, splat(1.0))
    for k in range(1, count):
        for i in range(0, _BLOCK, LANES):
            # Far below the best, a term is lost in rounding; further still, it is subnormal.
            gap = maximum(load(parts, spare + k * _BLOCK + i) - load(scores, offset + i), -40.0)
            store(parts, spare + i, load(parts, spare + i) + exp(gap))
    if count > 1:
        for i in range(0, _BLOCK, LANES):
            store(scores, offset + i, load(scores, offset + i) + log(load(parts, spare + i)))


@inline
def _less_squares(
    gaussians: Gaussians, component: int, start: int, stop: int, block: Floats, sums: Sums
) -> Sums:
    """`sums` less a component's squared distances, over the features from `start` to `stop`."""
    a, b, c, d, e, f = sums
    features = gaussians.scales.shape[1]
    for i in range(start, stop):
        scale = broadcast(gaussians.scales, component * features + i)
        centre = broadcast(gaussians.centres, component * features + i)
        a = _less_square(a, load(block, i * _BLOCK), scale, centre)
        b = _less_square(b, load(block, i * _BLOCK + LANES), scale, centre)
        c = _less_square(c, load(block, i * _BLOCK + 2 * LANES), scale, centre)
        d = _less_square(d, load(block, i * _BLOCK + 3 * LANES), scale, centre)
        e = _less_square(e, load(block, i * _BLOCK + 4 * LANES), scale, centre)
        f = _less_square(f, load(block, i * _BLOCK + 5 * LANES), scale, centre)
    return a, b, c, d, e, f


@inline
def _score_state(
    gaussians: Gaussians, state: int, block: Floats, parts: Floats, scores: Floats, offset: int
) -> None:
    """Put each component's log-density of a block in `parts`, and the mixture's in `scores`."""
    first, scales, _, peaks, distinct = gaussians
    count, zero = first[state + 1] - first[state], splat(0.0)
    zeros = zero, zero, zero, zero, zero, zero
    shared = _less_squares(gaussians, first[state], distinct, scales.shape[1], block, zeros)
    for k in range(count):
        peak = broadcast(peaks, first[state] + k)
        a, b, c, d, e, f = _less_squares(gaussians, first[state] + k, 0, distinct, block, shared)
        store(parts, k * _BLOCK, a + peak)
        store(parts, k * _BLOCK + LANES, b + peak)
        store(parts, k * _BLOCK + 2 * LANES, c + peak)
        store(parts, k * _BLOCK + 3 * LANES, d + peak)
        store(parts, k * _BLOCK + 4 * LANES, e + peak)
        store(parts, k * _BLOCK + 5 * LANES, f + peak)
    _log_sum(parts, count, scores, offset)


@routine
def _most_components(first: Indices, states: Indices) -> int:
    most = 1
    for state in states:
        most = max(most, first[state + 1] - first[state])
    return most


@kernel
def log_likelihoods(gaussians: Gaussians, states: Indices, features: Floats) -> Floats:
    """The log-density of (features, frames) in each of `states`, as (states, frames)."""
    size, frames = features.shape
    block = np.empty(size * _BLOCK, np.float32)
    parts = np.empty(2 * _most_components(gaussians.first, states) * _BLOCK, np.float32)
    scores = np.empty(len(states) * frames + _BLOCK, np.float32)
    # The last block goes first, so that what it spills into the next row is overwritten.
    for start in range((frames - 1) // _BLOCK * _BLOCK, -1, -_BLOCK):
        for i in range(size):
            _copy_block(features, i, start, block, i * _BLOCK)
        for row in range(len(states)):
            _score_state(gaussians, states[row], block, parts, scores, row * frames + start)
    return scores[: len(states) * frames].reshape(len(states), frames)


@inline
def _add_component(
    gaussians: Gaussians, component: int, block: Floats, weights: Floats, moments: Moments
) -> None:
    count = splat(0.0)
    for j in range(0, _BLOCK, LANES):
        count += load(weights, j)
    if total(count) == 0.0:
        return
    moments.counts[component] += total(count)
    size = gaussians.scales.shape[1]
    for i in range(size):
        scale = broadcast(gaussians.scales, component * size + i)
        centre = broadcast(gaussians.centres, component * size + i)
        sums = squares = splat(0.0)
        for j in range(0, _BLOCK, LANES):
            distance = load(block, i * _BLOCK + j) * scale - centre
            weighted = distance * load(weights, j)
            sums += weighted
            squares += weighted * distance
        moments.sums[component, i] += total(sums)
        moments.squares[component, i] += total(squares)


@kernel
def accumulate(
    gaussians: Gaussians, states: Indices, features: Floats, posteriors: Floats, moments: Moments
) -> float:
    """Add (features, frames) to `moments`, weighted by the (states, frames) `posteriors`.

    Returns the sum of the log-densities under the same weights.
    """
    size, frames = features.shape
    block = np.empty(size * _BLOCK, np.float32)
    parts = np.empty(2 * _most_components(gaussians.first, states) * _BLOCK, np.float32)
    occupancy = np.empty(_BLOCK, np.float32)
    mixture = np.empty(_BLOCK, np.float32)
    weights = np.empty(_BLOCK, np.float32)
    fit = 0.0
    for start in range(0, frames, _BLOCK):
        for i in range(size):
            _copy_block(features, i, start, block, i * _BLOCK)
        for row in range(len(states)):
            _copy_block(posteriors, row, start, occupancy, 0)
            visits = splat(0.0)
            for j in range(0, _BLOCK, LANES):
                visits += load(occupancy, j)
            if total(visits) < _NEGLIGIBLE:
                continue
            state = states[row]
            _score_state(gaussians, state, block, parts, mixture, 0)
            for j in range(0, _BLOCK, LANES):
                fit += total(load(occupancy, j) * load(mixture, j))
            first = gaussians.first[state]
            for k in range(gaussians.first[state + 1] - first):
                for j in range(0, _BLOCK, LANES):
                    share = exp(maximum(load(parts, k * _BLOCK + j) - load(mixture, j), -40.0))
                    weight = share * load(occupancy, j)
                    store(weights, j, where_greater(weight, _NEGLIGIBLE, weight, 0.0))
                _add_component(gaussians, first + k, block, weights, moments)
    return fit
