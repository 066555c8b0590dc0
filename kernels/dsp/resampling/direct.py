"""Filtering rows directly, as weighted sums that repeat with every cycle of the filter.

A row is a full vector: one instant of a stretch of signal in each lane.
"""

from typing import NamedTuple

from ...runtime.arrays import Floats, Indices
from ...runtime.jit import inline, routine
from ...runtime.prefetch import Memory, advance, spread
from ...runtime.vector import (
    FULL,
    Vector,
    item,
    load_full,
    splat_full,
    store,
)

#: Sums computed together. For two cycles, their ten registers keep two multiply-add units busy.
BUNDLE = 5

Bundle = tuple[Vector, Vector, Vector, Vector, Vector]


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
    zeros = splat_full(0.0)
    return zeros, zeros, zeros, zeros, zeros


@inline
def add_term(bundle: Bundle, row: Vector, weights: Floats, term: int) -> Bundle:
    a, b, c, d, e = bundle
    return (
        a + row * item(weights, term * BUNDLE),
        b + row * item(weights, term * BUNDLE + 1),
        c + row * item(weights, term * BUNDLE + 2),
        d + row * item(weights, term * BUNDLE + 3),
        e + row * item(weights, term * BUNDLE + 4),
    )


@inline
def store_bundle(out: Floats, at: int, stride: int, bundle: Bundle) -> None:
    for i in range(BUNDLE):
        store(out, at + i * stride, bundle[i])


@routine
def add_up(rows: Floats, sums: Sums, count: int, out: Floats, upcoming: Memory) -> None:
    """Write `count` bundles, cycle after cycle.

    If `out` is `rows`, each may read earlier ones of its own cycle.
    """
    bounds, sources, weights = sums.bounds, sums.sources, sums.weights
    bundles = bounds.size - 1
    ahead = spread(upcoming, count * sources.size // max(bundles, 1))
    source, target = 0, sums.target
    while count > 0:
        # Two cycles go together, and share the loads of their weights.
        cycles = 2 if count >= 2 * bundles else 1
        for i in range(min(bundles, count)):
            bundle = later = no_terms()
            for term in range(item(bounds, i), item(bounds, i + 1)):
                at = source + item(sources, term)
                bundle, ahead = add_term(bundle, load_full(rows, at), weights, term), advance(ahead)
                if cycles == 2:
                    row = load_full(rows, at + sums.source_stride)
                    later, ahead = add_term(later, row, weights, term), advance(ahead)
            at = target + i * BUNDLE * FULL
            store_bundle(out, at, FULL, bundle)
            if cycles == 2:
                store_bundle(out, at + sums.target_stride, FULL, later)
        source, target = source + cycles * sums.source_stride, target + cycles * sums.target_stride
        count -= cycles * bundles
