"""Resampling where the filter's cycle is too long to tabulate, as from 44,101 Hz.

The taps are kept at a few hundred phases, the knots, and each output is interpolated between the
results at two of them. Outputs that lie between the same knots go together, and share the loads.
"""

from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Floats, Indices
from ...runtime.elementary import add_scaled
from ...runtime.jit import kernel, routine
from ...runtime.ragged import ADDRESS, SIZE, Table
from ...runtime.vector import (
    FULL,
    item,
    load_full,
    splat_full,
    total,
)
from ..samples import Copies, Span, join_extents, read_samples, resampled_arrays, samples_at

TOGETHER = 4


class Interpolator(NamedTuple):
    #: Input samples that the first output reads before its own instant.
    lead: int
    #: Input samples in a cycle.
    cycle: int
    #: (knots, taps), padded to whole vectors.
    taps: Floats
    #: A cycle is done in parts. Each has its first input, first output and first set of outputs,
    #: and all three end with the next cycle's.
    first_inputs: Indices
    first_outputs: Indices
    first_sets: Indices
    #: The knot before each set.
    knots: Indices
    #: (sets, TOGETHER): each output's first input and its own place, both within the part, and how
    #: far it lies towards the next knot.
    starts: Indices
    targets: Indices
    fractions: Floats


@routine
def _filter_part(staged: Floats, plan: Interpolator, part: int, out: Floats, at: int) -> None:
    taps, starts, width = plan.taps, plan.starts, plan.taps.shape[1]
    for chosen in range(item(plan.first_sets, part), item(plan.first_sets, part + 1)):
        row, first = item(plan.knots, chosen) * width, chosen * TOGETHER
        p, q = item(starts, first), item(starts, first + 1)
        r, s = item(starts, first + 2), item(starts, first + 3)
        a = b = c = d = (splat_full(0.0), splat_full(0.0))
        for i in range(0, width, FULL):
            taps_at = load_full(taps, row + i), load_full(taps, row + width + i)
            a = add_scaled(a, taps_at, load_full(staged, p + i))
            b = add_scaled(b, taps_at, load_full(staged, q + i))
            c = add_scaled(c, taps_at, load_full(staged, r + i))
            d = add_scaled(d, taps_at, load_full(staged, s + i))
        for before, after in (a, b, c, d):
            between = before + (after - before) * item(plan.fractions, first)
            out[np.uintp(at + item(plan.targets, first))] = total(between)
            first += 1


@kernel
def interpolate(signals: Table, span: Span, plan: Interpolator) -> Copies:
    """A span of each signal at the new rate."""
    inputs, outputs, width = plan.first_inputs, plan.first_outputs, plan.taps.shape[1]
    staged = np.empty(inputs[1] + 1 + width, np.float32)
    copies, out = resampled_arrays(signals, span, outputs[1])
    extents = np.empty((len(signals), 2))
    for row in range(len(signals)):
        samples, extent, start = samples_at(signals, row), (np.inf, -np.inf), span[0] - plan.lead
        first = (copies[row, ADDRESS] - copies[0, ADDRESS]) // 4
        end = first + copies[row, SIZE]
        for at in range(first, end, outputs[-1]):
            for part in range(inputs.size - 1):
                if at + outputs[part] < end:
                    read = read_samples(samples, start + inputs[part], staged.size, staged)
                    extent = join_extents(extent, read)
                    _filter_part(staged, plan, part, out, at + outputs[part])
            start += plan.cycle
        extents[row, 0], extents[row, 1] = extent
    return copies, out, extents
