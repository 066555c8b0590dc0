"""Pearson's r, RMSE and Kendall's tau, for many resamples of the conditions at once.

`counts` has shape (resamples, conditions) and says how often each condition was drawn. A
correlation is undefined (NaN) on fewer than three conditions or where the listeners' scores do not
vary, and 0 where only the predictions do not.
"""

import numpy as np
from numpy.typing import NDArray

from .logistic import Values, from_log_odds


def agreement(log_odds: Values, listeners: Values, counts: Values) -> Values:
    """The three figures for predictions given as log-odds, of shape (3, resamples)."""
    predicted = from_log_odds(log_odds)
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = counts / counts.sum(axis=1, keepdims=True)
        rmse = np.sqrt((shares * (predicted - listeners) ** 2).sum(axis=1))
        correlations = _pearson(predicted, listeners, shares), _kendall(log_odds, listeners, counts)
    pearson, kendall = np.where(np.count_nonzero(counts, axis=1) >= 3, correlations, np.nan)
    return np.stack([pearson, rmse, kendall])


def _pearson(x: Values, y: Values, shares: Values) -> Values:
    # Measured from a point that was drawn, equal values are exactly zero, and so is their variance.
    drawn = shares.argmax(axis=1)[:, None]
    dx, dy = (v - (shares * v).sum(axis=1, keepdims=True) for v in (x - x[drawn], y - y[drawn]))
    xy, xx, yy = (np.einsum("ij,ij,ij->i", shares, u, v) for u, v in ((dx, dy), (dx, dx), (dy, dy)))
    return _correlation(xy, xx, yy)


def _kendall(x: Values, y: Values, counts: Values) -> Values:
    """Tau-b, in time n log n."""
    x_ranks, y_ranks = (np.unique(v, return_inverse=True)[1] for v in (x, y))
    both = x_ranks * len(y) + y_ranks
    pairs = counts.sum(axis=1) ** 2 / 2
    x_ties, y_ties, both_ties = (_tied_pairs(ranks, counts) for ranks in (x_ranks, y_ranks, both))
    order = np.argsort(both)
    discordant = _inversions(y_ranks[order], counts.take(order, axis=1))
    balance = pairs - x_ties - y_ties + both_ties - 2 * discordant
    return _correlation(balance, pairs - x_ties, pairs - y_ties)


def _tied_pairs(ranks: NDArray[np.intp], counts: Values) -> Values:
    order = np.argsort(ranks)
    starts = np.flatnonzero(np.diff(ranks[order], prepend=-1))
    if len(starts) < len(ranks):
        counts = np.add.reduceat(counts.take(order, axis=1), starts, axis=1)
    pairs: Values = np.einsum("ij,ij->i", counts, counts) / 2
    return pairs


def _inversions(ranks: NDArray[np.intp], counts: Values) -> Values:
    """Pairs in falling order, each counted at the highest bit in which its two ranks differ."""
    total = np.zeros(len(counts))
    for bit in range(int(ranks.max()).bit_length()):
        order = np.argsort(ranks >> (bit + 1), kind="stable")
        prefixes, weights = ranks[order] >> (bit + 1), counts.take(order, axis=1)
        high = weights * (ranks[order] >> bit & 1)
        high_before = high.cumsum(axis=1) - high
        high_before -= high_before.take(np.searchsorted(prefixes, prefixes), axis=1)
        total += np.einsum("ij,ij->i", weights - high, high_before)
    return total


def _correlation(xy: Values, xx: Values, yy: Values) -> Values:
    return np.where(yy > 0, np.where(xx > 0, np.clip(xy / np.sqrt(xx * yy), -1, 1), 0), np.nan)
