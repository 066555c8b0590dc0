"""Filtering rows by fast convolution, where a cycle of the filter has `BUNDLE` outputs.

Each input phase is transformed, the phases are mixed bin by bin, and each output phase is
transformed. The filter is real, so eight stretches travel as real parts and eight as imaginary
parts. It is also symmetric, so the sums and differences of mirrored phases mix with real weights.
"""

from typing import NamedTuple

from ...runtime.arrays import Floats
from ...runtime.jit import inline, routine
from ...runtime.prefetch import Memory, advance, spread
from ...runtime.vector import Vector, halves, item, join, load_wide
from ..fft import POINT, Fft, load_point, rotate, transform_prefetching
from .direct import BUNDLE, add_term, no_terms, store_bundle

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
def _times_i(point: Vector) -> Vector:
    real, imaginary = halves(point)
    return join(-imaginary, real)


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
        bundle = add_term(no_terms(), load_wide(rows, middle), weights, term)
        for pair in range(1, pairs + 1):
            late = load_wide(rows, middle + pair * PHASE_STRIDE)
            early = load_wide(rows, middle - pair * PHASE_STRIDE)
            bundle = add_term(bundle, late + early, weights, term + 1)
            bundle = add_term(bundle, _times_i(late - early), weights, term + 2)
            term, ahead = term + 2, advance(ahead)
        if phases % 2 == 0:
            halfway = load_point(rows, middle + (pairs + 1) * PHASE_STRIDE)
            real, imaginary = rotate(halfway, plan.half_turns, 2 * k)
            bundle = add_term(bundle, join(real, imaginary), weights, term + 1)
        centre, near, far, near_odd, far_odd = bundle
        near_odd, far_odd = _times_i(near_odd), _times_i(far_odd)
        mixed = far - far_odd, near - near_odd, centre, near + near_odd, far + far_odd
        store_bundle(out, k * POINT, PHASE_STRIDE, mixed)
    for phase in range(BUNDLE):
        ahead = transform_prefetching(out, phase * PHASE_STRIDE, plan.fft, ahead)
