"""Resampling with pystoi's filter, by whichever method suits the two rates."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...kernels.dsp.resampling.direct import BUNDLE
from ...kernels.dsp.resampling.knots import Interpolator, interpolate
from ...kernels.dsp.resampling.polyphase import STRETCHES, Resampler, RowSlots, resample
from ...kernels.dsp.resampling.spectral import BINS
from ...kernels.dsp.samples import WHOLE, Copies, Span, copy_signals
from ...kernels.runtime.arrays import Doubles
from ...kernels.runtime.ragged import Ragged, Table
from ...kernels.runtime.vector import FULL, LANES
from .direct import plan_direct
from .knots import plan_knots
from .lowpass import Lowpass
from .spectral import NO_CONVOLUTION, plan_spectral

# A cycle's outputs times its inputs, beyond which its taps are interpolated.
_LARGEST_CYCLE = 1_200_000
# Fast convolution pays while a stretch is not mostly overlap.
_FEWEST_CONVOLVED_CYCLES = 24
# Outputs in a stretch: enough that neighbours share little, few enough to stay in the cache.
# It gives 22.05 and 44.1 kHz an even number of cycles, which the kernel takes in pairs.
_DIRECT_STRETCH = 400


class Resampling(NamedTuple):
    """One change of rate. It works in groups, whose bits do not depend on where a call begins."""

    kernel: Callable[[Table, Span, Any], Copies]
    tables: Resampler | Interpolator | None
    #: The samples in a group, and the inputs that it may read past its end.
    inputs: int
    outputs: int
    lookahead: int
    #: Of outputs to inputs.
    ratio: tuple[int, int]

    def span(self, first: int = 0, most: int = WHOLE) -> Span:
        return first, most, *self.ratio

    def __call__(
        self, signals: Ragged, first: int = 0, most: int = WHOLE
    ) -> tuple[Ragged, Doubles]:
        """Up to `most` outputs from the instant of input `first`, and the inputs' extents."""
        table, block, extents = self.kernel(signals.table, self.span(first, most), self.tables)
        return Ragged(table, block), extents


@functools.lru_cache(maxsize=16)
def plan_resampling(fs: int, rate: int) -> Resampling:
    if fs == rate:
        return Resampling(copy_signals, None, 1, 1, 0, (1, 1))
    lowpass = Lowpass(fs, rate)
    phases = math.lcm(lowpass.up, BUNDLE)
    cycle = phases * lowpass.down // lowpass.up
    if phases * cycle > _LARGEST_CYCLE:
        knots = plan_knots(lowpass)
        return Resampling(
            interpolate, knots, lowpass.down, lowpass.up, knots.taps.shape[1], (rate, fs)
        )

    direct = plan_direct(lowpass, phases, cycle)
    cycles = (BINS * cycle - direct.first_rows) // cycle + 1
    if phases == BUNDLE and cycles >= _FEWEST_CONVOLVED_CYCLES:
        convolution, spectral = plan_spectral(lowpass, cycle, cycles)
    else:
        (convolution, spectral), cycles = NO_CONVOLUTION, math.ceil(_DIRECT_STRETCH / phases)
    used = (cycles - 1) * cycle + direct.first_rows
    later, row = np.divmod(np.arange(used + -used % LANES), cycle)
    slots = later * direct.outputs.source_stride + row * FULL
    tables = Resampler(
        lead=lowpass.lead,
        cycle=cycle,
        cycles=cycles,
        direct=RowSlots(slots, np.arange(cycles * phases) * FULL),
        convolution=convolution,
        spectral=spectral,
        **direct._asdict(),
    )
    lookahead = max(len(slots), len(spectral.inputs)) - cycles * cycle - lowpass.lead
    return Resampling(
        resample,
        tables,
        STRETCHES * cycles * cycle,
        STRETCHES * cycles * phases,
        lookahead,
        (rate, fs),
    )


def resampled_length(length: int, fs: int, rate: int) -> int:
    return -(-length * rate // fs)
