"""CSII (Kates and Arehart 2005) in Loizou's variant, and CSII-BIF (Ma, Hu and Loizou 2009)."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ..errors import Unscorable
from ..kernels.dsp.spectra import plan_bands, plan_real_fft
from ..kernels.metrics.csii import Analysis, coherence_index, quarter_hop_energies
from ..kernels.runtime.arrays import Doubles
from ..signals.frames import open_hann
from ..signals.pairs import Pair
from ..signals.signal import Signal
from .importance import CENTRES, IMPORTANCE, WIDTHS
from .rates import at_lower_rate

# Where a band's skirt is 140 dB down, it weighs less than the rounding of a float32 spectrum.
_FAINTEST_WEIGHT = 1e-14


class _Level(NamedTuple):
    """A class of frames, by their power over the clean signal's mean power."""

    name: str
    low: float
    high: float


_HIGH, _MID, _LOW = _Level("high", 1, math.inf), _Level("mid", 0.1, 1), _Level("low", 0, 0.1)


def _frame_width(fs: int) -> int:
    return (3 * fs + 50) // 100


@functools.lru_cache(maxsize=8)
def _plan(fs: int) -> Analysis:
    width = _frame_width(fs)
    size = 2 << (width - 1).bit_length()
    centres = CENTRES[: len(WIDTHS), None]
    distances = 4 * np.abs(np.arange(size // 2) * fs / size - centres) / WIDTHS[:, None]
    shapes = (1 + distances) * np.exp(-distances)
    shapes[shapes < _FAINTEST_WEIGHT] = 0
    return Analysis(
        hop=width // 4,
        fft=plan_real_fft(open_hann(width), size),
        bands=plan_bands(shapes),
        importance=IMPORTANCE[: len(WIDTHS)].astype(np.float32),
        bins=int(np.flatnonzero(shapes.any(axis=0))[-1]) + 1,
    )


def _clean_levels(clean: Signal) -> Doubles:
    energies, mean = quarter_hop_energies(clean.at(clean.fs), _frame_width(clean.fs))
    return energies / mean


def _degraded_energies(pair: Pair) -> Doubles:
    return quarter_hop_energies(pair.degraded_at(pair.clean.fs), _frame_width(pair.clean.fs))[0]


def _indices(pair: Pair, level: _Level) -> tuple[float, float]:
    pair = at_lower_rate(pair)
    levels, energies = pair.clean.derived(_clean_levels), pair.derived(_degraded_energies)
    chosen = (level.low <= levels) & (levels < level.high)
    frames = np.flatnonzero(chosen & (levels + energies > 0) if level is _LOW else chosen)
    if len(frames) < 2:
        reason = f"CSII needs 2 frames of {level.name} level, and there are {len(frames)}"
        raise Unscorable("too_short", reason)
    fs = pair.clean.fs
    clean, degraded = pair.clean.at(fs), pair.degraded_at(fs)
    return coherence_index(clean, degraded, energies, frames, _plan(fs), level is _MID)


def _mid_indices(pair: Pair) -> tuple[float, float]:
    return _indices(pair, _MID)


def csii_high(pair: Pair) -> float:
    return _indices(pair, _HIGH)[0]


def csii_mid(pair: Pair) -> float:
    return pair.derived(_mid_indices)[0]


def csii_low(pair: Pair) -> float:
    return _indices(pair, _LOW)[0]


def csii_bif(pair: Pair) -> float:
    return pair.derived(_mid_indices)[1]
