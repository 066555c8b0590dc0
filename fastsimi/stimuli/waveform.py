"""What every stimulus function takes and gives: one channel of finite float32 samples."""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError

Waveform: TypeAlias = NDArray[np.float32]
Seed: TypeAlias = int | Sequence[int] | np.random.Generator


def as_waveform(name: str, value: ArrayLike) -> Waveform:
    """`value` as float32 on its own scale, or an error that names it."""
    samples = np.asarray(value)
    if samples.dtype.kind not in "fiu":
        raise TypeError(f"{name} must hold real numbers, not {samples.dtype}")
    if samples.ndim != 1 or not samples.size:
        raise InputError(f"{name} must be one signal of shape (samples,), not {samples.shape}")
    if samples.dtype.kind == "u":  # Unsigned PCM is silent at half its range.
        samples = samples - 2.0 ** (8 * samples.itemsize - 1)
    waveform = samples.astype(np.float32, copy=False)
    if not np.isfinite(waveform).all():
        raise InputError(f"{name} holds NaN or infinity")
    return waveform


def rms(samples: Waveform) -> float:
    """The root mean square, summed without BLAS, whose result depends on its thread count."""
    return math.sqrt(np.einsum("i,i->", samples, samples, dtype=np.float64) / len(samples))


def level(name: str, samples: Waveform) -> float:
    """The RMS of a signal that must not be silent."""
    value = rms(samples)
    if value == 0:
        raise InputError(f"{name} is silent, so its level cannot be set")
    return value


def at_level(samples: Waveform, decibels: float, reference: float = 1.0) -> Waveform:
    """`samples` with an RMS `decibels` above `reference`. Silence stays silent."""
    return samples * np.float32(reference * 10 ** (decibels / 20) / (rms(samples) or 1))
