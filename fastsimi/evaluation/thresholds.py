"""Speech reception thresholds, predicted from scores over a sweep of SNRs."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..io.tables.columns import split_names
from .joining import SNR_NAMES, labels
from .logistic import Logistic, Values
from .mapping import WordsMapping
from .score_columns import BOOKKEEPING
from .sheet import Sheet, TableLike


class Threshold(NamedTuple):
    """The SNR in dB at which a metric predicts the target, or NaN and the reason."""

    condition: str
    metric: str
    srt_db: float
    status: str


def speech_reception_threshold(
    snr_db: ArrayLike, scores: ArrayLike, curve: Logistic, *, target: float = 0.5
) -> float:
    """The SNR from which `curve` predicts at least `target` of the words; NaN if none in the sweep.

    `snr_db` and `scores` have shape (files,). Scores are averaged at each SNR, and joined by
    straight lines.

    >>> srt = speech_reception_threshold([-10, -5, 0], [0.03, 0.07, 0.12], Logistic(a=-50, b=4))
    >>> round(srt, 2)
    -4.0
    """
    snrs, means = _sweep(snr_db, scores)
    return _last_crossing(snrs, -np.sign(curve.a) * (means - curve.score_for(target)))


def threshold_shift(
    snr_db: ArrayLike, plain: ArrayLike, processed: ArrayLike, *, plain_threshold_db: float
) -> float:
    """How many dB more `processed` speech needs to score what `plain` does at its threshold.

    All three arrays have shape (files,). It takes no mapping, and is NaN if the processed scores
    do not cross that value within the sweep.

    >>> threshold_shift([-5, 0, 5], [1, 3, 5], [0, 1, 3], plain_threshold_db=-2.5)
    5.0
    """
    snrs, reference = _sweep(snr_db, plain)
    if not snrs[0] <= plain_threshold_db <= snrs[-1]:
        raise InputError(
            f"the sweep, {snrs[0]:g} to {snrs[-1]:g} dB, must cover {plain_threshold_db:g} dB"
        )
    goal = np.interp(plain_threshold_db, snrs, reference)
    direction = np.sign(reference[-1] - reference[0])
    snrs, means = _sweep(snr_db, processed)
    return _last_crossing(snrs, direction * (means - goal)) - plain_threshold_db


def predict_thresholds(
    scores: TableLike,
    mapping: WordsMapping,
    *,
    by: str | Sequence[str] = (),
    snr: str | None = None,
    target: float = 0.5,
) -> list[Threshold]:
    """The threshold of each sweep in a table of scores, by each metric that `mapping` covers.

    The columns `by` tell one sweep from another: by default `noise` and `processing`, as `mix`
    writes them. `snr` names the column of SNRs if that is not `snr_db` or `snr`.
    """
    by = split_names(by)
    sheet = Sheet(scores, "scores", [*BOOKKEEPING, *mapping.curves, *by])
    snr = sheet.require(snr) if snr else sheet.find(*SNR_NAMES)
    if snr is None:
        raise InputError(
            f"{sheet.path} has no column snr_db: carry it over from the manifest when you score, "
            "or name the column of SNRs with `snr`"
        )
    groups = [sheet.require(name) for name in by] or map(sheet.find, ("noise", "processing"))
    columns = [labels(sheet.cells[name]) for name in groups if name]
    sweeps = defaultdict(list)
    for row in range(len(sheet)):
        sweeps[" ".join(filter(None, (column[row] for column in columns))) or "all"].append(row)
    rows = range(len(sheet))
    snrs = sheet.numbers(snr, rows)
    values = {name: sheet.numbers(name, rows) for name in mapping.covered(sheet.columns)}
    return [
        Threshold(sweep, name, *_judged(snrs[at], values[name][at], mapping.curve(name), target))
        for sweep, at in sweeps.items()
        for name in values
    ]


def _judged(snr_db: Values, scores: Values, curve: Logistic, target: float) -> tuple[float, str]:
    if len(np.unique(snr_db[np.isfinite(snr_db + scores)])) < 2:
        return math.nan, "too_few_snrs"
    threshold = speech_reception_threshold(snr_db, scores, curve, target=target)
    if math.isfinite(threshold):
        return threshold, "ok"
    reached = curve(_sweep(snr_db, scores)[1][-1]) >= target
    return math.nan, "below_sweep" if reached else "above_sweep"


def _sweep(snr_db: ArrayLike, scores: ArrayLike) -> tuple[Values, Values]:
    """The SNRs in rising order, and the mean of the scores that are not NaN at each."""
    snr_db, scores = np.asarray(snr_db, np.float64), np.asarray(scores, np.float64)
    if snr_db.ndim != 1 or snr_db.shape != scores.shape:
        raise InputError(
            f"give an SNR for each score: shapes are {snr_db.shape} and {scores.shape}"
        )
    known = np.isfinite(snr_db) & np.isfinite(scores)
    snrs, places = np.unique(snr_db[known], return_inverse=True)
    if len(snrs) < 2:
        raise InputError(f"a sweep needs scores at two SNRs or more, not at {len(snrs)}")
    return snrs, np.asarray(np.bincount(places, scores[known]) / np.bincount(places), np.float64)


def _last_crossing(snrs: Values, margins: Values) -> float:
    """Where `margins` reach zero for good."""
    if not margins[-1] >= 0 or not margins.any() or margins.min() > 0:
        return math.nan
    last = int(np.flatnonzero(margins <= 0)[-1])
    return float(np.interp(0, margins[last : last + 2], snrs[last : last + 2]))
