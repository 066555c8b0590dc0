"""CSII (Kates and Arehart 2005) in Loizou's variant, and CSII-BIF (Ma, Hu and Loizou 2009)."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from ..metrics.importance import CENTRES, IMPORTANCE, WIDTHS
from .importance import Array, transmission_index


def _frames(signal: Array, width: int, hop: int) -> Array:
    """All frames but the last, with zeros for those 500 dB below the mean power."""
    frames = sliding_window_view(signal[:-hop], width)[::hop]
    return np.where(np.mean(frames**2, 1, keepdims=True) > 1e-50 * np.mean(signal**2), frames, 0)


def _csii(
    clean: ArrayLike, degraded: ArrayLike, fs: int, levels_db: tuple[float, float], bif: bool
) -> float:
    x, y = np.asarray(clean, np.float64), np.asarray(degraded, np.float64)
    width = math.floor(3 * fs / 100 + 0.5)
    hop, size = width // 4, 2 ** math.ceil(math.log2(2 * width))
    x_frames, y_frames = _frames(x, width, hop), _frames(y, width, hop)
    with np.errstate(divide="ignore"):
        level = 10 * np.log10(np.mean(x_frames**2, axis=1) / np.mean(x**2))
    chosen = (levels_db[0] <= level) & (level < levels_db[1])
    chosen &= x_frames.any(axis=1) | y_frames.any(axis=1)
    if chosen.sum() < 2:
        return math.nan

    window = np.hanning(width + 2)[1:-1]
    X, Y = (np.fft.rfft(frames[chosen] * window, size)[:, :-1] for frames in (x_frames, y_frames))
    power = np.abs(Y) ** 2
    shared = np.abs(np.sum(X * Y.conj(), axis=0)) ** 2
    product = np.sum(np.abs(X) ** 2, axis=0) * np.sum(power, axis=0)
    coherence = np.minimum(shared / np.where(product > 0, product, np.inf), 1)

    u = 4 * np.abs(np.arange(size // 2)[:, None] * fs / size - CENTRES[:16]) / WIDTHS
    shapes = (1 + u) * np.exp(-u)
    index = transmission_index((coherence * power) @ shapes, ((1 - coherence) * power) @ shapes)
    weights = np.abs(X) @ shapes if bif else IMPORTANCE[:16]
    return float(np.average(index, axis=1, weights=weights).mean())


def csii_high(clean: ArrayLike, degraded: ArrayLike, fs: int) -> float:
    """CSII of the frames at or above the clean signal's mean power."""
    return _csii(clean, degraded, fs, (0, math.inf), bif=False)


def csii_mid(clean: ArrayLike, degraded: ArrayLike, fs: int) -> float:
    """CSII of the frames up to 10 dB below it."""
    return _csii(clean, degraded, fs, (-10, 0), bif=False)


def csii_low(clean: ArrayLike, degraded: ArrayLike, fs: int) -> float:
    """CSII of all quieter frames."""
    return _csii(clean, degraded, fs, (-math.inf, -10), bif=False)


def csii_bif(clean: ArrayLike, degraded: ArrayLike, fs: int) -> float:
    """`csii_mid`, with each frame's bands weighted by the clean signal's amplitude in them."""
    return _csii(clean, degraded, fs, (-10, 0), bif=True)
