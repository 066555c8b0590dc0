"""Filtering rows by fast convolution, where a cycle of the filter has `BUNDLE` outputs.

Each input phase is transformed, the phases are mixed bin by bin, and each output phase is
transformed. The phases are real, so two that mirror each other travel as the real and the imaginary
part of one transform. The filter is symmetric, so their sum and difference mix with real weights.
"""

from typing import NamedTuple

from ...runtime.arrays import Floats
from ...runtime.jit import inline, routine
from ...runtime.prefetch import Memory, advance, spread
from ...runtime.vector import FULL, item, splat_full, store
from ..fft import POINT, Complex, Fft, load_point, rotate, store_point, transform_prefetching
from .direct import BUNDLE, add_term, no_terms

BINS = 64
#: The transforms that hold the output phases.
OUTPUTS = (BUNDLE + 1) // 2
#: Floats from one transform to the next. A spare row keeps them out of each other's cache sets.
TRANSFORM_STRIDE = (BINS + 1) * POINT
_BUTTERFLIES = 3 * BINS // 4


class Convolution(NamedTuple):
    #: (BINS / 2 + 1, 2 * input transforms, BUNDLE). It weighs the middle phase and one that lies
    #: halfway between two cycles, then the sum and i times the difference of each mirrored pair.
    weights: Floats
    #: The rotation of each bin that takes the halfway phase to the middle.
    half_turns: Floats
    fft: Fft


@inline
def _two_spectra(rows: Floats, at: int, mirror: int) -> tuple[Complex, Complex]:
    """Twice a bin of each of the two real signals in a transform."""
    (a, b), (c, d) = load_point(rows, at), load_point(rows, mirror)
    return (a + c, b - d), (b + d, c - a)


@inline
def _store_mirrored(out: Floats, at: int, mirror: int, even: Complex, odd: Complex) -> None:
    """Join the later phase, `even + i odd`, and the earlier, `even - i odd`, in one transform."""
    late, early = (even[0] - odd[1], even[1] + odd[0]), (even[0] + odd[1], even[1] - odd[0])
    store_point(out, at, (late[0] - early[1], late[1] + early[0]))
    store_point(out, mirror, (late[0] + early[1], early[0] - late[1]))


@routine
def convolve(rows: Floats, cycle: int, plan: Convolution, out: Floats, upcoming: Memory) -> None:
    """Turn `cycle` input phases into output phases. The second transform leaves time reversed."""
    weights, inputs = plan.weights, (cycle + 1) // 2
    for at in range(FULL, BINS * POINT * (cycle % 2), POINT):  # An odd cycle has no halfway phase.
        store(rows, at, splat_full(0.0))
    ahead = spread(upcoming, (inputs + OUTPUTS) * _BUTTERFLIES + (BINS + 2) * (inputs - 1))
    for transform in range(inputs):
        ahead = transform_prefetching(rows, transform * TRANSFORM_STRIDE, plan.fft, ahead)
    for k in range(BINS // 2 + 1):
        at, mirror = item(plan.fft.slots, k), item(plan.fft.slots, -k & (BINS - 1))
        middle, halfway = _two_spectra(rows, at, mirror)
        term = 2 * k * inputs
        sums = add_term(no_terms(), middle, weights, term)
        sums = add_term(sums, rotate(halfway, plan.half_turns, 2 * k), weights, term + 1)
        for _ in range(1, inputs):
            at, mirror, term = at + TRANSFORM_STRIDE, mirror + TRANSFORM_STRIDE, term + 2
            late, early = _two_spectra(rows, at, mirror)
            sums = add_term(sums, (late[0] + early[0], late[1] + early[1]), weights, term)
            sums = add_term(sums, (early[1] - late[1], late[0] - early[0]), weights, term + 1)
            ahead = advance(advance(ahead))
        centre, near, far, near_odd, far_odd = sums
        at, mirror = k * POINT, (-k & (BINS - 1)) * POINT
        store_point(out, at, centre)
        store_point(out, mirror, (centre[0], -centre[1]))
        _store_mirrored(out, at + TRANSFORM_STRIDE, mirror + TRANSFORM_STRIDE, near, near_odd)
        _store_mirrored(out, at + 2 * TRANSFORM_STRIDE, mirror + 2 * TRANSFORM_STRIDE, far, far_odd)
    for transform in range(OUTPUTS):
        ahead = transform_prefetching(out, transform * TRANSFORM_STRIDE, plan.fft, ahead)
