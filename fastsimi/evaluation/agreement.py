"""Pearson's r, RMSE and Kendall's tau, for many resamples of the conditions at once.

A correlation is undefined (NaN) on fewer than three conditions or where the listeners' scores do
not vary, and 0 where only the predictions do not.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from .logistic import Values

Counts: TypeAlias = NDArray[np.int32]


class Agreement:
    """Predictions, as log-odds, beside the listeners' fractions, in a `part` of the conditions."""

    def __init__(self, log_odds: Values, listeners: Values, part: NDArray[np.int64]) -> None:
        self._points = part[np.lexsort((listeners[part], log_odds[part]))]
        log_odds, y = log_odds[self._points], listeners[self._points]
        x_ranks, y_ranks = _ranks(log_odds), _ranks(y)
        self._ranks = x_ranks, y_ranks, _ranks(x_ranks * len(y) + y_ranks)
        x = expit(log_odds)
        dx, dy = x - np.median(x), y - np.median(y)
        self._terms = np.stack([dx, dy, dx * dy, dx * dx, dy * dy, (x - y) ** 2])

    def __call__(self, counts: Counts) -> Values:
        """The three figures, of shape (3, resamples).

        `counts` has shape (conditions, resamples), and says how often each condition was drawn.
        """
        counts = counts.take(self._points, axis=0)
        drawn = counts.sum(axis=0)
        with np.errstate(invalid="ignore", divide="ignore"):
            x, y, xy, xx, yy, squared_error = self._terms @ counts.astype(np.float64) / drawn
            pearson = _correlation(xy - x * y, _variance(x, xx), _variance(y, yy))
            correlations = pearson, self._kendall(counts, drawn**2 / 2)
        pearson, kendall = np.where(np.count_nonzero(counts, axis=0) >= 3, correlations, np.nan)
        return np.stack([pearson, np.sqrt(squared_error), kendall])

    def _kendall(self, counts: Counts, pairs: Values) -> Values:
        """Tau-b."""
        from ..kernels.metrics.kendall import falling_pairs, tied_pairs  # Mappings need no Numba.

        x_ties, y_ties, both_ties = (tied_pairs(ranks, counts) for ranks in self._ranks)
        balance = pairs - x_ties - y_ties + both_ties - 2 * falling_pairs(self._ranks[1], counts)
        return _correlation(balance, pairs - x_ties, pairs - y_ties)


def _ranks(values: Values | NDArray[np.int64]) -> NDArray[np.int64]:
    return np.unique(values, return_inverse=True)[1].astype(np.int64)


def _variance(mean: Values, mean_square: Values) -> Values:
    """Zero for equal values, where the difference is rounding error."""
    variance = mean_square - mean**2
    return np.where(variance > 1e-12 * mean_square, variance, 0)


def _correlation(xy: Values, xx: Values, yy: Values) -> Values:
    return np.where(yy > 0, np.where(xx > 0, np.clip(xy / np.sqrt(xx * yy), -1, 1), 0), np.nan)
