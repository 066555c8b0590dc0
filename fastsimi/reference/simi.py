"""SIMI. Equation numbers are those of Jensen and Taal, Interspeech 2013."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy.signal import lfilter
from scipy.stats import chi

from .resampling import resample

Array = NDArray[np.float64]

FS, N, D, L = 10_000, 256, 128, 15
EDGES = np.rint(150 * 2 ** ((np.arange(L + 1) - 0.5) / 3) * N / FS).astype(int)
# (11) and (12): a band's amplitude is a chi variable with two degrees of freedom a bin.
Z = chi(2 * np.diff(EDGES))
C = Z.entropy() - 0.5 * np.log(2 * np.pi * np.e * Z.var())


def _bands_and_activity(
    signal: ArrayLike, fs: int, dynamic_range_db: float
) -> tuple[Array, NDArray[np.bool_]]:
    frames = sliding_window_view(resample(signal, fs, FS)[:-1], N)[::D] * np.hanning(N + 2)[1:-1]
    power = np.abs(np.fft.rfft(frames)) ** 2
    bands = np.sqrt(np.add.reduceat(power, EDGES, axis=1)[:, :L])  # (1)
    energy = np.sum(frames**2, axis=1)
    return bands, (energy > 0) & (energy >= energy.max() * 10 ** (-dynamic_range_db / 10))


def simi(
    clean: ArrayLike,
    degraded: ArrayLike,
    fs: int,
    *,
    alpha: float = 0.95,
    dynamic_range_db: float = 30.0,
    cap: float = 0.2,
    start: str = "mean",
) -> float:
    """The mean information, in nats, per band and active clean frame."""
    s, z_s = _bands_and_activity(clean, fs, dynamic_range_db)
    x, z_x = _bands_and_activity(degraded, fs, dynamic_range_db)
    if z_s.sum() < 30:
        return math.nan
    s, x = s[z_s & z_x], x[z_s & z_x]
    if len(s) == 0:
        return 0.0

    def smooth(values: Array) -> Array:
        before = values.mean(axis=0, keepdims=True) * {"mean": 1, "zero": 0}[start]
        return np.asarray(lfilter([1 - alpha], [1, -alpha], values, axis=0, zi=alpha * before)[0])

    mu_s, mu_x, r_ss, r_xx, r_sx = map(smooth, (s, x, s * s, x * x, s * x))
    var_s, var_x = r_ss - mu_s**2, r_xx - mu_x**2
    varies = (var_s > 1e-12 * r_ss) & (var_x > 1e-12 * r_xx)
    with np.errstate(divide="ignore", invalid="ignore"):
        rho_squared = np.where(varies, (r_sx - mu_s * mu_x) ** 2 / (var_s * var_x), 0)
        information = np.maximum(C - 0.5 * np.log(1 - np.minimum(rho_squared, 1)), 0)  # (12)
    return float(np.minimum(information, cap).sum() / (L * z_s.sum()))
