"""The frames and third-octave bands that SIMI, STOI and the twin HMM all use."""

import numpy as np

from ..kernels.dsp.activity import active_starts
from ..kernels.dsp.spectra import band_envelopes, plan_bands, plan_real_fft
from ..kernels.runtime.arrays import Doubles, Floats, Indices
from .signal import Signal

RATE = 10_000
FRAME = 256
HOP = FRAME // 2
BANDS = 15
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


_FFT = plan_real_fft(WINDOW, FRAME)
_BANDS = plan_bands(third_octave_weights(FRAME))


def envelopes(samples: Floats, starts: Indices) -> Floats:
    """(BANDS, frames) amplitudes of samples at `RATE`, from a DFT without padding, as in SIMI."""
    return band_envelopes(samples, starts, _FFT, _BANDS, False)


def all_frames(signal: Signal) -> Indices:
    """The first sample, at `RATE`, of every frame. As in STOI, none ends with the signal."""
    return np.arange(0, len(signal.at(RATE)) - FRAME, HOP)


def active_frames(signal: Signal, range_db: float) -> Indices:
    """The first sample of each frame within `range_db` of the signal's loudest."""
    return active_starts(signal.at(RATE), SQUARED_WINDOW, range_db)
