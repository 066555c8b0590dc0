"""Judging metrics by how well their fitted curves predict listeners."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .agreement import Agreement, Counts
from .logistic import Logistic, Values, best_curve, paired

MIN_CONDITIONS = 6  # So that even two folds leave three points for a curve of two parameters.
RESAMPLES = 1000
_RESAMPLES_AT_ONCE = 64  # Enough for vector instructions, and few enough to bound the memory.


class Estimate(NamedTuple):
    """A figure and its 95 % bootstrap interval."""

    value: float
    low: float
    high: float


class Performance(NamedTuple):
    """How one metric agrees with listeners: fitted to all conditions, and cross-validated."""

    metric: str
    curve: Logistic
    pearson: Estimate
    rmse: Estimate
    kendall: Estimate
    cv_pearson: Estimate
    cv_rmse: Estimate
    cv_kendall: Estimate


def rank_metrics(
    scores: Mapping[str, ArrayLike], listeners: ArrayLike, *, folds: int = 4, seed: int = 0
) -> list[Performance]:
    """Fit each metric to the listeners, and list them from the lowest cross-validated RMSE up.

    Each of `scores` has shape (conditions,), as has `listeners`, which holds fractions of words
    correct. All metrics meet the same folds and resamples.

    >>> words = np.linspace(0.05, 0.95, 12)
    >>> ranking = rank_metrics({"poor": np.sin(20 * words), "good": 100 * words}, words)
    >>> [performance.metric for performance in ranking]
    ['good', 'poor']
    """
    count = np.size(listeners)
    if folds < 2:
        raise InputError(f"folds must be at least 2, not {folds}")
    if count < max(folds, MIN_CONDITIONS):
        raise InputError(
            f"too few conditions: {folds}-fold cross-validation of a fitted curve needs at least "
            f"{max(folds, MIN_CONDITIONS)}, and there are {count}"
        )
    checked = {name: paired(scores[name], listeners, name) for name in scores}
    held_out = np.array_split(np.random.default_rng(seed).permutation(count), folds)
    everything = [np.arange(count)]
    parts = everything if folds_are_pooled(count, folds) else held_out
    curves, trials = {}, []
    for name, (x, y) in checked.items():
        curves[name], unseen = best_curve(x, y), np.empty_like(x)
        for fold in held_out:
            unseen[fold] = best_curve(np.delete(x, fold), np.delete(y, fold)).log_odds(x[fold])
        trials.append([Agreement(curves[name].log_odds(x), y, part) for part in everything])
        trials.append([Agreement(unseen, y, part) for part in parts])
    estimates = _estimates(trials, count, seed)
    ranking = [
        Performance(name, curve, *next(estimates), *next(estimates))
        for name, curve in curves.items()
    ]
    return sorted(ranking, key=lambda performance: performance.cv_rmse.value)


def folds_are_pooled(conditions: int, folds: int) -> bool:
    """Whether folds are too small for figures of their own: two points always correlate fully."""
    return conditions < 3 * folds


def _estimates(
    trials: list[list[Agreement]], conditions: int, seed: int
) -> Iterator[list[Estimate]]:
    """Each trial's Pearson, RMSE and Kendall: means over the parts in which they are defined."""

    def figures(parts: list[Agreement], counts: Counts) -> Values:
        each = [agreement(counts) for agreement in parts]
        with np.errstate(invalid="ignore"):
            means: Values = np.nansum(each, axis=0) / np.isfinite(each).sum(axis=0)
        return means

    blocks = [[figures(parts, drawn) for parts in trials] for drawn in _resamples(conditions, seed)]
    for parts, resampled in zip(trials, np.concatenate(blocks, axis=-1), strict=True):
        values = figures(parts, np.ones((conditions, 1), np.int32))[:, 0]
        yield [
            Estimate(float(value), *_interval(draws[np.isfinite(draws)]))
            for value, draws in zip(values, resampled, strict=True)
        ]


def _resamples(conditions: int, seed: int) -> Iterator[Counts]:
    """How often each bootstrap resample draws each condition, in blocks of resamples."""
    rng = np.random.default_rng([seed, 1])
    for done in range(0, RESAMPLES, _RESAMPLES_AT_ONCE):
        counts = np.empty((min(_RESAMPLES_AT_ONCE, RESAMPLES - done), conditions), np.int32)
        for row in counts:
            row[:] = np.bincount(rng.integers(conditions, size=conditions), minlength=conditions)
        yield np.ascontiguousarray(counts.T)


def _interval(draws: Values) -> list[float]:
    return list(map(float, np.percentile(draws, [2.5, 97.5]))) if draws.size else [np.nan] * 2
