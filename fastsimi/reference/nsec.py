"""NSEC, the normalised subband envelope correlation (Boldt and Ellis 2009)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy.signal import lfilter

from .resampling import resample

FS, FRAME, HOP = 20_000, 1600, 800
CENTRES = ((np.geomspace(1 + 0.00437 * 80, 1 + 0.00437 * 8000, 16) - 1) / 0.00437).round(6)


def _modulations(signal: ArrayLike, fs: int) -> NDArray[np.float64]:
    samples = resample(signal, fs, FS).astype(complex)
    bands = []
    for centre in CENTRES[fs / 2 > CENTRES]:
        # A gammatone filter is the real part of four equal complex poles.
        bandwidth = 1.019 * 24.7 * (1 + 0.00437 * centre)
        pole = np.exp(2 * np.pi * (1j * centre - bandwidth) / FS)
        filtered = samples
        for _ in range(4):
            filtered = lfilter([1], [1, -pole], filtered)
        energy = sliding_window_view(filtered.real**2, FRAME)[::HOP].sum(axis=1)
        u = (energy / (np.linalg.norm(energy) or 1)) ** 0.15
        bands.append(lfilter([1, -1], [1, -0.95], u - u.mean()))
    return np.array(bands)


def nsec(clean: ArrayLike, degraded: ArrayLike, fs: int) -> float:
    """The cosine between the two signals' compressed, high-passed band energies."""
    x, y = _modulations(clean, fs), _modulations(degraded, fs)
    return float(np.sum(x * y) / (np.sqrt(np.sum(x**2) * np.sum(y**2)) or 1))
