"""NCM, the normalised covariance measure, as Ma, Hu and Loizou (2009) compute it."""

import itertools

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import butter, hilbert, resample_poly, sosfilt

from ..metrics.importance import CENTRES, IMPORTANCE
from .importance import Array, transmission_index
from .resampling import resample


def envelope(signal: Array, band: tuple[float, float], rate: int) -> Array:
    """The Hilbert envelope of one band, at 32 Hz."""
    filtered = sosfilt(butter(4, band, "bandpass", fs=rate, output="sos"), signal)
    return resample_poly(np.abs(hilbert(filtered)), 32, rate)


def ncm(clean: ArrayLike, degraded: ArrayLike, fs: int) -> float:
    """The weighted mean, over 20 bands, of the index that their envelopes' correlation implies."""
    rate = 16_000 if fs >= 16_000 else 8_000
    x, y = resample(clean, fs, rate), resample(degraded, fs, rate)
    edges = np.geomspace(300 + 165, rate / 2 - 600 + 165, 21) - 165
    r_squared = np.zeros(20)
    for j, band in enumerate(itertools.pairwise(edges)):
        (xx, xy), (_, yy) = np.cov(envelope(x, band, rate), envelope(y, band, rate))
        r_squared[j] = min(xy**2 / (xx * yy), 1) if xx * yy > 0 else 0
    weights = np.interp((edges[:-1] + edges[1:]) / 2, CENTRES, IMPORTANCE)
    return float(np.average(transmission_index(r_squared, 1 - r_squared), weights=weights))
