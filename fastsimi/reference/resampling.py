"""Resampling with the filter that pystoi takes from Octave."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.signal import resample_poly


def resample(signal: ArrayLike, fs: int, rate: int) -> NDArray[np.float64]:
    samples = np.asarray(signal, np.float64)
    if fs == rate:
        return samples
    period = max(fs, rate) // math.gcd(fs, rate)
    reach = math.ceil(52 * 20 * period / 28.714)
    taps = np.sinc(np.arange(-reach, reach + 1) / period) * np.kaiser(2 * reach + 1, 0.1102 * 51.3)
    return resample_poly(samples, rate, fs, window=taps / taps.sum())
