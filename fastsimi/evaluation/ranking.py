"""Judging metrics by how well their fitted curves predict listeners."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError
from .agreement import agreement
from .logistic import Logistic, Values, best_curve, paired

MIN_CONDITIONS = 6  # So that even two folds leave three points for a curve of two parameters.
RESAMPLES = 1000
_COUNTS_AT_ONCE = 2**18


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
    ranking = [_performance(name, x, y, held_out, seed) for name, (x, y) in checked.items()]
    return sorted(ranking, key=lambda performance: performance.cv_rmse.value)


def folds_are_pooled(conditions: int, folds: int) -> bool:
    """Whether folds are too small for figures of their own: two points always correlate fully."""
    return conditions < 3 * folds


def _performance(
    name: str, x: Values, y: Values, held_out: list[NDArray[np.int64]], seed: int
) -> Performance:
    curve = best_curve(x, y)
    unseen = np.empty_like(x)
    for fold in held_out:
        unseen[fold] = best_curve(np.delete(x, fold), np.delete(y, fold)).log_odds(x[fold])
    everything = [np.arange(len(x))]
    parts = everything if folds_are_pooled(len(x), len(held_out)) else held_out
    fitted = _estimates(curve.log_odds(x), y, everything, seed)
    return Performance(name, curve, *fitted, *_estimates(unseen, y, parts, seed))


def _estimates(
    log_odds: Values, listeners: Values, parts: list[NDArray[np.int64]], seed: int
) -> list[Estimate]:
    """Pearson, RMSE and Kendall, each a mean over the parts in which it is defined."""

    def figures(counts: Values) -> Values:
        each = [agreement(log_odds[part], listeners[part], counts.take(part, 1)) for part in parts]
        with np.errstate(invalid="ignore"):
            means: Values = np.nansum(each, axis=0) / np.isfinite(each).sum(axis=0)
        return means

    values = figures(np.ones((1, len(listeners))))[:, 0]
    resampled = np.hstack([figures(counts) for counts in _resamples(len(listeners), seed)])
    return [
        Estimate(float(value), *_interval(draws[np.isfinite(draws)]))
        for value, draws in zip(values, resampled, strict=True)
    ]


def _resamples(conditions: int, seed: int) -> Iterator[Values]:
    """How often each bootstrap resample draws each condition, in blocks that bound the memory."""
    rng = np.random.default_rng([seed, 1])
    block = max(1, _COUNTS_AT_ONCE // conditions)
    for done in range(0, RESAMPLES, block):
        draws = rng.integers(conditions, size=(min(block, RESAMPLES - done), conditions))
        yield np.array([np.bincount(draw, minlength=conditions) for draw in draws], np.float64)


def _interval(draws: Values) -> list[float]:
    return list(map(float, np.percentile(draws, [2.5, 97.5]))) if draws.size else [np.nan] * 2
