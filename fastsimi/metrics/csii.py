"""CSII (Kates and Arehart 2005) in Loizou's variant, and CSII-BIF (Ma, Hu and Loizou 2009)."""

import functools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..kernels.dsp.spectra import plan_bands, plan_real_fft
from ..kernels.metrics.csii import FEWEST_FRAMES, CsiiPlan, csii_scores, frame_levels
from ..kernels.runtime.arrays import Doubles
from ..kernels.runtime.ragged import Ragged
from ..scoring.chunk import Chunk, Failure
from ..scoring.functions import function_of
from ..scoring.metric import Metric, Scores, Takes
from ..signals.frames import open_hann
from ..signals.signal import Signals
from .importance import CENTRES, IMPORTANCE, WIDTHS

_KEPT_POWERS = 1 << 24
# Where a band's skirt is 140 dB down, it weighs less than the rounding of a float32 spectrum.
_FAINTEST_WEIGHT = 1e-14


class _Level(NamedTuple):
    """A class of frames, by their power over the clean signal's mean power."""

    name: str
    low: float
    high: float


_HIGH, _MID, _LOW = _Level("high", 1.0, math.inf), _Level("mid", 0.1, 1.0), _Level("low", 0.0, 0.1)


def _frame_width(fs: int) -> int:
    return (3 * fs + 50) // 100


@functools.lru_cache(maxsize=8)
def _plan(fs: int) -> CsiiPlan:
    width = _frame_width(fs)
    size = 2 << (width - 1).bit_length()
    centres = CENTRES[: len(WIDTHS), None]
    distances = 4 * np.abs(np.arange(size // 2) * fs / size - centres) / WIDTHS[:, None]
    shapes = (1 + distances) * np.exp(-distances)
    shapes[shapes < _FAINTEST_WEIGHT] = 0
    return CsiiPlan(
        hop=width // 4,
        fft=plan_real_fft(open_hann(width), size),
        bands=plan_bands(shapes),
        importance=IMPORTANCE[: len(WIDTHS)].astype(np.float32),
        bins=int(np.flatnonzero(shapes.any(axis=0))[-1]) + 1,
        kept_powers=_KEPT_POWERS,
    )


def _clean_levels(clean: Signals) -> Ragged:
    return Ragged(*frame_levels(clean.at(clean.fs).table, _frame_width(clean.fs), True))


def _degraded(pairs: Chunk) -> tuple[Ragged, Ragged]:
    """The samples, and their frames' energies."""
    samples = pairs.at(pairs.clean.fs)[1]
    return samples, Ragged(*frame_levels(samples.table, _frame_width(pairs.clean.fs), False))


def _indices(pairs: Chunk, level: _Level) -> tuple[Doubles, Failure]:
    """The (2, pairs) indices, with bands weighted by their importance and by their amplitude."""
    fs, (degraded, energies) = pairs.clean.fs, pairs.derived(_degraded)
    signals = pairs.clean.at(fs), degraded
    levels = pairs.clean.derived(_clean_levels), energies
    tables = (signals[0].table, signals[1].table), (levels[0].table, levels[1].table)
    indices, counts = csii_scores(*tables, (level.low, level.high), _plan(fs), level is _MID)
    reason = f"CSII needs {FEWEST_FRAMES} frames of {level.name} level, and there are {{}}"
    return indices, Failure(counts < FEWEST_FRAMES, "too_short", reason, (counts,))


def _compute(level: _Level, by_amplitude: bool, pairs: Chunk, _: None) -> Scores:
    indices, too_short = pairs.at_lower_rate().derived(_indices, level)
    return Scores(indices[int(by_amplitude)], [too_short])


CSII_HIGH = Metric(
    name="csii_high",
    summary="Coherence speech intelligibility index of the loud frames",
    takes=Takes.PAIR,
    compute=functools.partial(_compute, _HIGH, False),
    low=0.0,
    high=1.0,
    silent=0.0,
    gain_matters=False,
    speed=10_000,
    needs="2 frames at or above its mean power",
    checked_against="stored scores of pysepm",
)
CSII_MID = replace(
    CSII_HIGH,
    name="csii_mid",
    summary="CSII of the frames 0 to 10 dB below the mean power",
    compute=functools.partial(_compute, _MID, False),
    needs="2 frames 0 to 10 dB below its mean power",
)
CSII_LOW = replace(
    CSII_HIGH,
    name="csii_low",
    summary="CSII of the quieter frames, pauses included",
    compute=functools.partial(_compute, _LOW, False),
    needs="2 frames over 10 dB below its mean power",
)
CSII_BIF = replace(
    CSII_MID,
    name="csii_bif",
    summary="Mid-level CSII with bands weighted by the clean spectrum",
    compute=functools.partial(_compute, _MID, True),
    checked_against="fastsimi.reference only, not its authors' code",
)
ENTRIES = (CSII_HIGH, CSII_MID, CSII_LOW, CSII_BIF)
csii_high = function_of(
    CSII_HIGH,
    "CSII of the frames at or above the mean power (Kates and Arehart 2005), from 0 to 1.",
)
csii_mid = function_of(
    CSII_MID,
    "CSII of the frames 0 to 10 dB below the mean power (Kates and Arehart 2005), from 0 to 1.",
)
csii_low = function_of(
    CSII_LOW, "CSII of the quieter frames, pauses included (Kates and Arehart 2005), from 0 to 1."
)
csii_bif = function_of(
    CSII_BIF,
    "Mid-level CSII, weighted by the clean spectrum (Ma, Hu and Loizou 2009), from 0 to 1.",
)
