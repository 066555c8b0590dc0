"""The filter as a mixing of spectra, for a cycle of `BUNDLE` outputs."""

import numpy as np

from ...kernels.dsp.fft import POINT, plan_fft, unit_circle
from ...kernels.dsp.resampling.direct import BUNDLE
from ...kernels.dsp.resampling.polyphase import RowSlots
from ...kernels.dsp.resampling.spectral import BINS, TRANSFORM_STRIDE, Convolution
from ...kernels.runtime.arrays import Indices
from ...kernels.runtime.vector import FULL
from .lowpass import Lowpass

_HALF_TURNS = np.arange(BINS) / (2 * BINS)
_NO_SLOTS = np.empty(0, np.int64)

NO_CONVOLUTION = (
    Convolution(np.empty((BINS, 0, BUNDLE), np.float32), unit_circle(_HALF_TURNS), plan_fft(BINS)),
    RowSlots(_NO_SLOTS, _NO_SLOTS),
)


def plan_spectral(lowpass: Lowpass, cycle: int, cycles: int) -> tuple[Convolution, RowSlots]:
    """For `cycles` cycles of `cycle` inputs. Phases count both ways from a cycle's first output."""
    pairs = (cycle - 1) // 2
    lags = np.fft.fftfreq(BINS, 1 / BINS)[:, None, None]
    phases = np.arange(cycle)[:, None] - pairs
    # The responses of the outputs before the middle one are the conjugates of those after it.
    ticks = (lags * cycle - phases) * lowpass.up + np.arange(BUNDLE // 2 + 1) * lowpass.down
    responses = np.fft.fft(lowpass.taps(ticks), axis=0) / BINS
    halfway = responses[:, -1] * np.exp(2j * np.pi * _HALF_TURNS)[:, None] * (1 - cycle % 2)
    terms = [responses[:, pairs], halfway]
    for pair in range(1, pairs + 1):
        late, early = responses[:, pairs + pair], responses[:, pairs - pair]
        terms += [(late + early) / 2, (late - early) / 2j]
    # Telling apart the two phases in a transform doubles them.
    mixed = np.stack(terms, axis=1)[: BINS // 2 + 1] / 2
    weights = np.concatenate([mixed.real, mixed.imag[..., 1:]], axis=2).astype(np.float32)
    convolution = NO_CONVOLUTION[0]._replace(weights=weights)

    read, input_phase = np.divmod(np.arange(BINS * cycle) - lowpass.lead + pairs, cycle)
    made, output_phase = np.divmod(np.arange(cycles * BUNDLE) + BUNDLE // 2, BUNDLE)
    return convolution, RowSlots(
        _place(input_phase - pairs, pairs) + read % BINS * POINT,
        _place(output_phase - BUNDLE // 2, BUNDLE // 2) + convolution.fft.slots[-made],
    )


def _place(phases: Indices, pairs: int) -> Indices:
    """Phase p is the real part of transform p, and -p its imaginary part. Halfway stands for -0."""
    halfway = phases > pairs
    return np.asarray(abs(phases) * ~halfway * TRANSFORM_STRIDE + ((phases < 0) | halfway) * FULL)
