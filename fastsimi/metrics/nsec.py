"""NSEC, the normalised subband envelope correlation (Boldt and Ellis 2009)."""

import numpy as np

from ..kernels.metrics.nsec import BANDS, modulations, nsec_scores
from ..kernels.runtime.arrays import Floats
from ..kernels.runtime.ragged import Ragged
from ..scoring.chunk import Chunk
from ..scoring.functions import function_of
from ..scoring.metric import Metric, Scores, Takes
from ..signals.signal import Signals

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


def _clean_modulations(clean: Signals) -> Ragged:
    return Ragged(*modulations(clean.at(RATE).table, _FILTERS))


def _compute(pairs: Chunk, _: None) -> Scores:
    pairs = pairs.at_lower_rate()
    clean, samples = pairs.clean.derived(_clean_modulations), pairs.at(RATE)[1]
    degraded = Ragged(*modulations(samples.table, _FILTERS))
    bands = int(_CENTRES.searchsorted(pairs.clean.fs / 2))  # Those that the audio holds.
    return Scores(nsec_scores(clean.table, degraded.table, bands))


NSEC = Metric(
    name="nsec",
    summary="Normalised correlation of gammatone band envelopes",
    takes=Takes.PAIR,
    compute=_compute,
    low=-1.0,
    high=1.0,
    silent=0.0,
    gain_matters=False,
    rate=lambda _: RATE,
    speed=4500,
    checked_against="fastsimi.reference only, not its authors' code",
)
ENTRIES = (NSEC,)


nsec = function_of(
    NSEC, "Normalised correlation of gammatone envelopes (Boldt and Ellis 2009), from -1 to 1."
)
