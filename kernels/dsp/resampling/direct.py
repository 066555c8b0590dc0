"""Filtering rows directly, as weighted sums that repeat with every cycle of the filter.

A row is a full vector: one instant of a stretch of signal in each lane.
"""

from typing import NamedTuple

from ...runtime.arrays import Floats, Indices
from ...runtime.elementary import Two, add_scaled
from ...runtime.jit import inline, routine
from ...runtime.prefetch import Memory, advance, spread
from ...runtime.vector import (
    FULL,
    item,
    load_full,
    splat_full,
    store,
)

#: Sums computed together. For two cycles, their ten registers keep two multiply-add units busy.
BUNDLE = 5

#: Each sum is of two cycles, or of a real and an imaginary part.
Bundle = tuple[Two, Two, Two, Two, Two]


class Sums(NamedTuple):
    """The bundles of one cycle. Places and strides are in floats."""

    #: Bundle i has the terms from `bounds[i]` to `bounds[i + 1]`.
    bounds: Indices
    #: The place of each term's row, and its (terms, BUNDLE) weights.
    sources: Indices
    weights: Floats
    #: The place of the first bundle, which the others follow.
    target: int
    source_stride: int
    target_stride: int


@inline
def no_terms() -> Bundle:
    zeros = splat_full(0.0), splat_full(0.0)
    return zeros, zeros, zeros, zeros, zeros


@inline
def add_term(bundle: Bundle, rows: Two, weights: Floats, term: int) -> Bundle:
    return (
        add_scaled(bundle[0], rows, item(weights, term * BUNDLE)),
        add_scaled(bundle[1], rows, item(weights, term * BUNDLE + 1)),
        add_scaled(bundle[2], rows, item(weights, term * BUNDLE + 2)),
        add_scaled(bundle[3], rows, item(weights, term * BUNDLE + 3)),
        add_scaled(bundle[4], rows, item(weights, term * BUNDLE + 4)),
    )


@routine
def add_up(rows: Floats, sums: Sums, count: int, out: Floats, upcoming: Memory) -> None:
    """Write `count` bundles, cycle after cycle.

    If `out` is `rows`, each may read earlier ones of its own cycle.
    """
    bounds, sources, weights = sums.bounds, sums.sources, sums.weights
    bundles = bounds.size - 1
    ahead = spread(upcoming, -(-count // max(2 * bundles, 1)) * sources.size)
    source, target = 0, sums.target
    while count > 0:
        for i in range(min(bundles, count)):
            # Two cycles go together, and share the loads of their weights. A lone one is repeated.
            both = i + bundles < count
            bundle, later = no_terms(), sums.source_stride * both
            for term in range(item(bounds, i), item(bounds, i + 1)):
                at = source + item(sources, term)
                two = load_full(rows, at), load_full(rows, at + later)
                bundle, ahead = add_term(bundle, two, weights, term), advance(ahead)
            for k in range(BUNDLE):
                at = target + (i * BUNDLE + k) * FULL
                store(out, at, bundle[k][0])
                store(out, at + sums.target_stride * both, bundle[k][1])
        source, target = source + 2 * sums.source_stride, target + 2 * sums.target_stride
        count -= 2 * bundles
