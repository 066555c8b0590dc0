"""NSEC, the normalised subband envelope correlation (Boldt and Ellis 2009)."""

import math

import numpy as np

from ..kernels.metrics.nsec import BANDS, hop_energies, modulations
from ..kernels.runtime.arrays import Doubles, Floats
from ..signals.pairs import Pair
from ..signals.signal import Signal
from .rates import at_lower_rate

RATE = 20_000

_EAR = 1 / 0.00437
# Rounding must not slip the top band under the Nyquist frequency of 16 kHz audio.
_CENTRES = (np.geomspace(80 + _EAR, 8000 + _EAR, BANDS) - _EAR).round(6)


def _gammatone_filters() -> Floats:
    """Slaney's four sections, without their gains, which the normalisation would undo."""
    radius = np.exp(-2 * np.pi * 1.019 * 24.7 * (1 + _CENTRES / _EAR) / RATE)
    angle = 2 * np.pi * _CENTRES / RATE
    real, imaginary = radius * np.cos(angle), radius * np.sin(angle)
    zeros = real + np.outer(np.tan(np.pi * np.array([1, 3, 5, 7]) / 8), imaginary)
    return np.array([2 * real, -(radius**2), *(2 * real - zeros)], np.float32)


_FILTERS = _gammatone_filters()


def _modulations(samples: Floats, fs: int) -> tuple[Doubles, float]:
    """The modulations of the bands that audio at `fs` holds, and their sum of squares."""
    bands = _CENTRES.searchsorted(fs / 2)
    values = modulations(hop_energies(samples, _FILTERS))[:, :bands].astype(np.float64)
    return values, float((values * values).sum())


def _analyse_clean(clean: Signal) -> tuple[Doubles, float]:
    return _modulations(clean.at(RATE), clean.fs)


def nsec(pair: Pair) -> float:
    pair = at_lower_rate(pair)
    x, x_squares = pair.clean.derived(_analyse_clean)
    y, y_squares = _modulations(pair.degraded_at(RATE), pair.clean.fs)
    cosine = float((x * y).sum()) / (math.sqrt(x_squares * y_squares) or 1.0)
    return min(max(cosine, -1.0), 1.0)
