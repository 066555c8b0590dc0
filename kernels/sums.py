"""Filtering rows directly, as weighted sums that repeat with every cycle of the filter.

A row is `POINT` floats: one instant of sixteen stretches of signal.
"""

from typing import NamedTuple

from .arrays import Floats, Indices
from .fft import POINT, Complex, load_point, store_point
from .jit import inline, routine
from .prefetch import Memory, advance, spread
from .vector import broadcast, item, splat

#: Sums computed together. Their ten accumulators keep two multiply-add units busy.
BUNDLE = 5

Bundle = tuple[Complex, Complex, Complex, Complex, Complex]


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
    zeros = splat(0.0), splat(0.0)
    return zeros, zeros, zeros, zeros, zeros


@inline
def _add_scaled(sums: Complex, row: Complex, weights: Floats, at: int) -> Complex:
    weight = broadcast(weights, at)
    return sums[0] + row[0] * weight, sums[1] + row[1] * weight


@inline
def add_term(bundle: Bundle, row: Complex, weights: Floats, term: int) -> Bundle:
    a, b, c, d, e = bundle
    return (
        _add_scaled(a, row, weights, term * BUNDLE),
        _add_scaled(b, row, weights, term * BUNDLE + 1),
        _add_scaled(c, row, weights, term * BUNDLE + 2),
        _add_scaled(d, row, weights, term * BUNDLE + 3),
        _add_scaled(e, row, weights, term * BUNDLE + 4),
    )


@inline
def store_bundle(out: Floats, at: int, stride: int, bundle: Bundle) -> None:
    for i in range(BUNDLE):
        store_point(out, at + i * stride, bundle[i])


@routine
def add_up(rows: Floats, sums: Sums, count: int, out: Floats, upcoming: Memory) -> None:
    """Write `count` bundles, cycle after cycle. If `out` is `rows`, each may read earlier ones."""
    bounds, sources, weights = sums.bounds, sums.sources, sums.weights
    bundles = bounds.size - 1
    ahead = spread(upcoming, count * sources.size // max(bundles, 1))
    i, source, target = 0, 0, sums.target
    for _ in range(count):
        bundle = no_terms()
        for term in range(item(bounds, i), item(bounds, i + 1)):
            bundle = add_term(bundle, load_point(rows, source + item(sources, term)), weights, term)
            ahead = advance(ahead)
        store_bundle(out, target + i * BUNDLE * POINT, POINT, bundle)
        i += 1
        if i == bundles:
            i, source, target = 0, source + sums.source_stride, target + sums.target_stride
