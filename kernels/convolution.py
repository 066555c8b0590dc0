"""Filtering rows by fast convolution, where a cycle of the filter has `BUNDLE` outputs.

Each input phase is transformed, the phases are mixed bin by bin, and each output phase is
transformed. The filter is real, so eight stretches travel as real parts and eight as imaginary
parts. It is also symmetric, so the sums and differences of mirrored phases mix with real weights.
"""

from typing import NamedTuple

from .arrays import Floats
from .fft import POINT, Complex, Fft, load_point, rotate, transform_prefetching
from .jit import inline, routine
from .prefetch import Memory, advance, spread
from .sums import BUNDLE, add_term, no_terms, store_bundle
from .vector import item

BINS = 64
_BUTTERFLIES = 3 * BINS // 4
#: Floats from one phase to the next. A spare row keeps them out of each other's cache sets.
PHASE_STRIDE = (BINS + 1) * POINT


class Convolution(NamedTuple):
    #: (BINS, input phases, BUNDLE). It weighs the middle phase, then the sum and i times the
    #: difference of each mirrored pair, and last a phase that lies halfway between two cycles.
    weights: Floats
    #: The rotation of each bin that takes that last phase to the middle.
    half_turns: Floats
    fft: Fft


@inline
def _plus_and_minus_i(even: Complex, odd: Complex) -> tuple[Complex, Complex]:
    return (even[0] - odd[1], even[1] + odd[0]), (even[0] + odd[1], even[1] - odd[0])


@routine
def convolve(rows: Floats, plan: Convolution, out: Floats, upcoming: Memory) -> None:
    """Turn input phases into output phases. The second transform leaves time reversed."""
    weights, phases = plan.weights, plan.weights.shape[1]
    pairs = (phases - 1) // 2
    ahead = spread(upcoming, (phases + BUNDLE) * _BUTTERFLIES + BINS * pairs)
    for phase in range(phases):
        ahead = transform_prefetching(rows, phase * PHASE_STRIDE, plan.fft, ahead)
    for k in range(BINS):
        middle, term = pairs * PHASE_STRIDE + item(plan.fft.slots, k), k * phases
        bundle = add_term(no_terms(), load_point(rows, middle), weights, term)
        for pair in range(1, pairs + 1):
            late_r, late_i = load_point(rows, middle + pair * PHASE_STRIDE)
            early_r, early_i = load_point(rows, middle - pair * PHASE_STRIDE)
            bundle = add_term(bundle, (late_r + early_r, late_i + early_i), weights, term + 1)
            bundle = add_term(bundle, (early_i - late_i, late_r - early_r), weights, term + 2)
            term, ahead = term + 2, advance(ahead)
        if phases % 2 == 0:
            halfway = load_point(rows, middle + (pairs + 1) * PHASE_STRIDE)
            bundle = add_term(bundle, rotate(halfway, plan.half_turns, 2 * k), weights, term + 1)
        d, b = _plus_and_minus_i(bundle[1], bundle[3])
        e, a = _plus_and_minus_i(bundle[2], bundle[4])
        store_bundle(out, k * POINT, PHASE_STRIDE, (a, b, bundle[0], d, e))
    for phase in range(BUNDLE):
        ahead = transform_prefetching(out, phase * PHASE_STRIDE, plan.fft, ahead)
