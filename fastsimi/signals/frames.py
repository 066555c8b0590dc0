"""The frames and third-octave bands that SIMI, STOI and the twin HMM all use."""

import functools

import numpy as np

from ..kernels.dsp.activity import active_starts, all_starts
from ..kernels.dsp.spectra import Bands, RealFft, band_envelopes, plan_bands, plan_real_fft
from ..kernels.metrics.stoi import BANDS as BANDS
from ..kernels.runtime.arrays import Doubles
from ..kernels.runtime.ragged import Ragged
from .signal import Signals

RATE = 10_000
FRAME = 256
HOP = FRAME // 2
BAND_CENTRES = 150.0 * 2.0 ** (np.arange(BANDS) / 3)


def open_hann(length: int) -> Doubles:
    """A Hann window without its two zeros."""
    return np.asarray(np.hanning(length + 2)[1:-1], np.float64)


WINDOW = open_hann(FRAME)
SQUARED_WINDOW = (WINDOW**2).astype(np.float32)


def third_octave_weights(size: int) -> Doubles:
    """(BANDS, size / 2 + 1) ones and zeros: the bins of a `size`-point DFT that each band sums."""
    bins = np.arange(size // 2 + 1)
    low, high = (np.rint(BAND_CENTRES * 2.0**side * size / RATE) for side in (-1 / 6, 1 / 6))
    return np.asarray((low[:, None] <= bins) & (bins < high[:, None]), np.float64)


@functools.cache
def plan_third_octaves(dft_size: int) -> tuple[RealFft, Bands]:
    return plan_real_fft(WINDOW, dft_size), plan_bands(third_octave_weights(dft_size))


def envelopes(
    signals: Ragged, starts: Ragged, dft_size: int = FRAME, rejoin: bool = False
) -> Ragged:
    """(BANDS, frames) amplitudes of signals at `RATE`. The defaults are SIMI's."""
    return Ragged(
        *band_envelopes(signals.table, starts.table, *plan_third_octaves(dft_size), rejoin)
    )


def all_frames(signals: Ragged) -> Ragged:
    """The first sample of every frame of signals at `RATE`."""
    return Ragged(*all_starts(signals.table, HOP))


def active_frames(signals: Signals, range_db: float) -> Ragged:
    """The first sample, at `RATE`, of each frame within `range_db` of its signal's loudest."""
    return Ragged(*active_starts(signals.at(RATE).table, SQUARED_WINDOW, range_db))
