"""Viterbi and forward-backward on a sparse graph, given any (rows, frames) log-likelihoods.

A node emits one frame, and is reached in just two ways: from itself, or from one other place. Where
more arcs meet, they meet in a junction, which takes no time. Any HMM can be written so, and the
nodes then fill vector lanes.

The forward pass runs on logarithms, so it cannot lose a path however unlikely. It notes what share
of each sum came by each way, and the backward pass hands the posteriors back along those shares.
"""

import math
from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Doubles, Floats, Indices
from ..runtime.elementary import exp, log
from ..runtime.jit import inline, kernel, routine, subkernel
from ..runtime.vector import LANES, absolute, load, maximum, narrow, store, where_greater, widen

#: The logarithm of 0, kept finite so that differences of it are not NaN.
IMPOSSIBLE = -1e30
_NEGLIGIBLE = 1e-12  # Smaller posteriors become 0, which keeps slow subnormal numbers away.
_FAR = math.log(_NEGLIGIBLE)


class Graph(NamedTuple):
    """Places are numbered: the nodes, then the start, then the junctions.

    An arc into a junction comes from a lower-numbered place. Weights are logarithms, and apply on
    top of the probability of leaving a node.
    """

    rows: Indices  # (nodes,): the row of log-likelihoods that each node emits by
    origins: Indices  # (nodes,): the other place that each node is reached from
    entries: Doubles  # (nodes,): the weight of that step
    first: Indices  # (junctions + 1,): where each junction's arcs begin
    sources: Indices  # (arcs,)
    weights: Doubles  # (arcs,)
    finals: Doubles  # (places,): the weight of ending in each place


class _Front(NamedTuple):
    """The forward pass at one frame. Every array is padded for vector access."""

    inside: Doubles  # The log-probability of being in each node
    leaving: Doubles  # ... and of passing out of each place.
    stay: Doubles
    leave: Doubles
    arriving: Doubles
    emitted: Floats


@inline
def _start(front: _Front, graph: Graph, loops: Doubles) -> None:
    for node in range(len(graph.rows)):
        loop = loops[graph.rows[node]]
        front.stay[node] = max(np.log(loop), IMPOSSIBLE)
        front.leave[node] = max(np.log1p(-loop), IMPOSSIBLE)
    for place in range(len(front.leaving)):
        front.inside[place] = front.leaving[place] = IMPOSSIBLE
    front.leaving[len(graph.rows)] = 0.0


@inline
def _advance(
    front: _Front, graph: Graph, scores: Floats, frame: int, shares: Floats, summed: bool
) -> None:
    """Move the nodes on by a frame, and note the share of each that has just arrived."""
    inside, leaving, stay, leave, arriving, emitted = front
    nodes = len(graph.rows)
    for node in range(nodes):  # Unsigned indices spare the test for negative ones.
        arriving[node] = leaving[np.uint64(graph.origins[node])] + graph.entries[node]
        emitted[node] = scores[np.uint64(graph.rows[node]), np.uint64(frame)]
    for node in range(0, nodes, LANES):
        old, new = load(inside, node) + load(stay, node), load(arriving, node)
        lead = narrow(new - old)
        value = maximum(old, new) + widen(load(emitted, node))
        if summed:
            distance = absolute(lead)
            ratio = where_greater(distance, -_FAR, 0.0, exp(maximum(-distance, _FAR)))
            value += widen(log(1.0 + ratio))
            share = where_greater(lead, 0.0, 1.0, ratio) / (1.0 + ratio)
        else:
            share = where_greater(lead, 0.0, 1.0, 0.0)
        store(shares, node, share)
        store(inside, node, value)
        store(leaving, node, value + load(leave, node))
    leaving[nodes] = IMPOSSIBLE  # The start is behind us.


@inline
def _best_arc(leaving: Doubles, graph: Graph, junction: int) -> tuple[float, int]:
    best, chosen = 2 * IMPOSSIBLE, graph.first[junction]
    for arc in range(np.uint64(graph.first[junction]), np.uint64(graph.first[junction + 1])):
        value = leaving[np.uint64(graph.sources[arc])] + graph.weights[arc]
        if value > best:
            best, chosen = value, np.int64(arc)
    return best, chosen


@routine
def _best_end(leaving: Doubles, finals: Doubles) -> tuple[float, int]:
    best, chosen = IMPOSSIBLE, 0
    for place in range(len(finals)):
        if leaving[place] + finals[place] > best:
            best, chosen = leaving[place] + finals[place], place
    return best, chosen


@subkernel
def _new_front(places: int) -> _Front:
    size = places + LANES
    doubles = np.zeros((5, size))
    emitted = np.zeros(size, np.float32)
    return _Front(doubles[0], doubles[1], doubles[2], doubles[3], doubles[4], emitted)


@kernel
def viterbi(graph: Graph, loops: Doubles, scores: Floats) -> tuple[float, Indices]:
    """The log-likelihood of the best path, and its node at each frame.

    `loops` holds the self-transition probability of each row. With no path, the result is -inf.
    """
    nodes, junctions, frames = len(graph.rows), len(graph.first) - 1, scores.shape[1]
    front = _new_front(len(graph.finals))
    _start(front, graph, loops)
    shares, arrived = np.empty(nodes + LANES, np.float32), np.empty((frames, nodes), np.bool_)
    choices = np.empty((frames + 1, junctions), np.int32)
    for frame in range(frames + 1):
        for junction in range(junctions):
            best, choices[frame, junction] = _best_arc(front.leaving, graph, junction)
            front.leaving[nodes + 1 + junction] = best
        if frame < frames:
            _advance(front, graph, scores, frame, shares, False)
            for node in range(nodes):
                arrived[frame, node] = shares[node] > 0

    path = np.zeros(frames, np.int64)
    best, place = _best_end(front.leaving, graph.finals)
    if not best > IMPOSSIBLE / 2:
        return -np.inf, path
    for frame in range(frames - 1, -1, -1):
        while place > nodes:
            place = graph.sources[choices[frame + 1, place - nodes - 1]]
        path[frame] = place
        if arrived[frame, place]:
            place = graph.origins[place]
    return best, path


@inline
def _sum_junctions(leaving: Doubles, graph: Graph, shares: Floats, frame: int) -> None:
    for junction in range(len(graph.first) - 1):
        best, chosen = _best_arc(leaving, graph, junction)
        ratio = 0.0
        for arc in range(graph.first[junction], graph.first[junction + 1]):
            gap = leaving[graph.sources[arc]] + graph.weights[arc] - best
            term = 1.0 if arc == chosen else math.exp(gap) if gap > _FAR else 0.0
            shares[frame, arc] = term
            ratio += term
        if ratio > 1.0:
            best += math.log(ratio)
            for arc in range(graph.first[junction], graph.first[junction + 1]):
                shares[frame, arc] /= ratio
        leaving[len(graph.rows) + 1 + junction] = best


@kernel
def forward_backward(graph: Graph, loops: Doubles, scores: Floats) -> tuple[float, Floats, Doubles]:
    """The log-likelihood, each row's posterior at each frame, and how often each row is entered.

    `loops` holds the self-transition probability of each row. With no path, the result is -inf.
    """
    nodes, places, frames = len(graph.rows), len(graph.finals), scores.shape[1]
    front = _new_front(places)
    _start(front, graph, loops)
    arrived = np.empty((frames, nodes + LANES), np.float32)
    arc_shares = np.empty((frames + 1, len(graph.sources)), np.float32)
    for frame in range(frames + 1):
        _sum_junctions(front.leaving, graph, arc_shares, frame)
        if frame < frames:
            _advance(front, graph, scores, frame, arrived[frame], True)

    posteriors = np.zeros(scores.shape, np.float32)
    visits = np.zeros(len(scores))
    best, _ = _best_end(front.leaving, graph.finals)
    if not best > IMPOSSIBLE / 2:
        return -np.inf, posteriors, visits
    mass, earlier = np.zeros(places), np.zeros(places)
    ratio = 0.0
    for place in range(places):
        mass[place] = math.exp(front.leaving[place] + graph.finals[place] - best)
        ratio += mass[place]
    for place in range(places):
        mass[place] /= ratio

    for frame in range(frames - 1, -1, -1):
        for place in range(places - 1, nodes, -1):
            if mass[place] > _NEGLIGIBLE:
                for arc in range(graph.first[place - nodes - 1], graph.first[place - nodes]):
                    mass[graph.sources[arc]] += mass[place] * arc_shares[frame + 1, arc]
            mass[place] = 0.0
        for node in range(nodes):
            here, mass[node] = mass[node], 0.0
            if here > _NEGLIGIBLE:
                entering = here * arrived[frame, node]
                posteriors[graph.rows[node], frame] += here
                visits[graph.rows[node]] += entering
                earlier[graph.origins[node]] += entering
                earlier[node] += here - entering
        mass, earlier = earlier, mass
    return best + math.log(ratio), posteriors, visits
