"""The filter at a few hundred phases, for a cycle that is too long to tabulate."""

import math

import numpy as np

from ...kernels.dsp.resampling.knots import TOGETHER, Interpolator
from ...kernels.runtime.vector import FULL
from .lowpass import Lowpass

# Knots between two zeros of the sinc. A straight line then misses a tone at the cut-off by under
# 1e-6 of itself, and a lower one by less.
_KNOTS = 1200
# Outputs in a part, for each knot: enough to fill most sets, and few enough for short clips.
_PART = 9


def plan_knots(lowpass: Lowpass) -> Interpolator:
    up, down, reach = lowpass.up, lowpass.down, lowpass.reach
    spacing = max(up, down) / _KNOTS
    # An output's phase is how far its first input lies within the reach. Past one phase, the last
    # input drops out. That phase has two knots, one with the last tap and one without.
    last, cut = divmod(2 * reach, up)
    before = math.ceil(cut / spacing)
    steps = np.r_[-before:1, : math.floor((up - cut) / spacing) + 2]
    taps = lowpass.continued(cut + steps[:, None] * spacing + np.arange(last + 1) * up - reach)
    taps[before + 1 :, last] = 0

    outputs = np.arange(up)
    back, phases = np.divmod(reach - outputs * down, up)
    inputs = lowpass.lead - back
    whole, fractions = np.divmod((phases - cut) / spacing, 1)
    knots = whole.astype(np.int64) + before + (phases > cut)

    part = _PART * len(taps)
    parts = outputs // part
    first_outputs = outputs[::part]
    keys = parts * len(taps) + knots
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    firsts = np.flatnonzero((outputs - ordered.searchsorted(ordered)) % TOGETHER == 0)
    # A set with places to spare repeats its last output.
    lasts = np.append(firsts[1:], up) - 1
    sets = order[np.minimum(firsts[:, None] + np.arange(TOGETHER), lasts[:, None])]
    return Interpolator(
        lead=lowpass.lead,
        cycle=down,
        taps=np.pad(taps, ((0, 0), (0, -(last + 1) % FULL))).astype(np.float32),
        first_inputs=np.append(inputs[first_outputs], down),
        first_outputs=np.append(first_outputs, up),
        first_sets=parts[sets[:, 0]].searchsorted(np.arange(len(first_outputs) + 1)),
        knots=knots[sets[:, 0]],
        starts=inputs[sets] - inputs[first_outputs][parts[sets]],
        targets=sets % part,
        fractions=fractions[sets].astype(np.float32),
    )
