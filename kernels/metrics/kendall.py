"""The sums over pairs in Kendall's tau, for many resamples of the same points at once.

`counts` has shape (points, resamples), and says how often each point was drawn.
"""

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Doubles, Indices
from ..runtime.jit import kernel


@kernel
def tied_pairs(ranks: Indices, counts: NDArray[np.int32]) -> Doubles:
    """Half the sum of the squared total of each rank. Ranks lie below the number of points."""
    points, resamples = counts.shape
    totals, pairs = np.zeros((points, resamples), np.int32), np.zeros(resamples)
    for point in range(points):
        total, count = totals[ranks[point]], counts[point]
        for lane in range(resamples):
            pairs[lane] += count[lane] * (total[lane] + 0.5 * count[lane])
            total[lane] += count[lane]
    return pairs


@kernel
def falling_pairs(ranks: Indices, counts: NDArray[np.int32]) -> Doubles:
    """The pairs whose later point has the lower rank. Ranks lie below the number of points."""
    points, resamples = counts.shape
    # A Fenwick tree of the counts so far, from the highest rank down.
    tree, pairs = np.zeros((points + 1, resamples), np.int32), np.zeros(resamples)
    higher = np.empty(resamples, np.int32)
    for point in range(points):
        count = counts[point]
        for lane in range(resamples):
            higher[lane] = 0
        node = points - 1 - ranks[point]
        while node > 0:
            total = tree[node]
            for lane in range(resamples):
                higher[lane] += total[lane]
            node -= node & -node
        for lane in range(resamples):
            pairs[lane] += np.float64(count[lane]) * higher[lane]
        node = points - ranks[point]
        while node <= points:
            total = tree[node]
            for lane in range(resamples):
                total[lane] += count[lane]
            node += node & -node
    return pairs
