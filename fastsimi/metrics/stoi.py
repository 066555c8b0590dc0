"""STOI (Taal et al. 2011) and ESTOI (Jensen and Taal 2016), as pystoi 0.4.1 computes them."""

from dataclasses import replace

from numpy.typing import ArrayLike

from ..kernels.metrics.stoi import SEGMENT, estoi_scores, stoi_scores
from ..kernels.runtime.arrays import Doubles
from ..kernels.runtime.ragged import Ragged
from ..scoring.checks import LengthRule
from ..scoring.chunk import Failure
from ..scoring.framing import Framing
from ..scoring.functions import function_of, scores_of
from ..scoring.metric import Metric, Scores, Takes
from ..signals.arguments import Audio
from ..signals.frames import BANDS, RATE
from ..signals.limits import Rates

DYNAMIC_RANGE_DB = 40.0
DFT_SIZE = 512
FRAMING = Framing(DYNAMIC_RANGE_DB, DFT_SIZE, rejoin=True, both_active=False)


def _too_short(clean: Ragged) -> list[Failure]:
    frames = clean.sizes // BANDS
    reason = f"STOI and ESTOI need {SEGMENT} frames of speech, and there are {{}}"
    return [Failure(frames < SEGMENT, "too_short", reason, (frames,))]


def stoi_of_envelopes(clean: Ragged, degraded: Ragged) -> Scores:
    return Scores(stoi_scores(clean.table, degraded.table), _too_short(clean))


def estoi_of_envelopes(clean: Ragged, degraded: Ragged) -> Scores:
    return Scores(estoi_scores(clean.table, degraded.table), _too_short(clean))


STOI = Metric(
    name="stoi",
    summary="Short-time objective intelligibility",
    takes=Takes.PAIR,
    compute=lambda pairs, _: stoi_of_envelopes(*FRAMING.envelopes(pairs)),
    low=-1.0,
    high=1.0,
    silent=0.0,
    gain_matters=False,
    rate=lambda _: RATE,
    framing=lambda _: FRAMING,
    speed=30_000,
    needs="30 active frames (0.4 s of speech)",
    checked_against="pystoi 0.4.1",
)
ESTOI = replace(
    STOI,
    name="estoi",
    summary="Extended STOI, which suits modulated noise",
    compute=lambda pairs, _: estoi_of_envelopes(*FRAMING.envelopes(pairs)),
)
ENTRIES = (STOI, ESTOI)


def stoi(
    clean: Audio,
    degraded: Audio,
    fs: Rates,
    *,
    lengths: ArrayLike | None = None,
    length: LengthRule = "strict",
    threads: int | None = None,
) -> float | Doubles:
    """Short-time objective intelligibility (Taal et al. 2011), from -1 to 1.

    Args:
        clean, degraded: Time-aligned signals: (samples,), (batch, samples), or a list of signals.
            One clean signal may serve a whole batch.
        fs: The sample rate in Hz, or (clean rate, degraded rate).
        lengths: The samples in each degraded signal of a padded batch.
        length: If a pair's lengths differ by over 0.1 s: fail it ("strict"), "trim" or "pad".
        threads: By default, as many as the process may use. Scores do not depend on it.

    Returns:
        A float for one pair, or a (batch,) array. An undefined score is NaN, with one
        `ScoreWarning` for the call.

    Example:
        >>> import numpy as np, fastsimi
        >>> clean = np.random.default_rng(0).standard_normal(32000) * np.hanning(32000)
        >>> fastsimi.stoi(clean, [clean, 0 * clean], 16000).round(3)
        array([1., 0.])
    """
    return scores_of(STOI, clean, degraded, fs, lengths, length, threads)


estoi = function_of(
    ESTOI, "Extended STOI, which suits modulated noise (Jensen and Taal 2016), from -1 to 1."
)
