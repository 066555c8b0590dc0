"""Linear discriminant analysis: the view of a frame and its neighbours that tells states apart.

In noise, one frame says little, and which of its features can be trusted depends on the noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...kernels.models.dense import COLUMNS, add_product
from ...kernels.models.eigen import diagonalise
from ...kernels.runtime.arrays import Doubles, Floats
from ..common.features import FEATURES
from .baum_welch import Aligned, add_up

OFFSETS = np.array([-4, 0, 4])  # in frames; part of the model format
STACKED = len(OFFSETS) * FEATURES
_ENOUGH_FRAMES = 400_000


def _padded(size: int) -> int:
    return -(-size // COLUMNS) * COLUMNS


def _stack(features: Floats) -> Floats:
    """(frames, STACKED) features in context. The first and last frames repeat beyond the ends."""
    frames = features.shape[1]
    rows = np.ascontiguousarray(features.T)
    stacked: Floats = rows.take(np.arange(frames)[:, None] + OFFSETS, axis=0, mode="clip")
    return stacked.reshape(frames, -1)


@dataclass(frozen=True, eq=False)
class Projection:
    matrix: Floats  # (STACKED, FEATURES)

    @cached_property
    def _wide(self) -> Floats:
        return np.pad(self.matrix, [(0, 0), (0, _padded(FEATURES) - FEATURES)])

    def __call__(self, features: Floats) -> Floats:
        """(FEATURES, frames), from features of the same shape."""
        projected = np.zeros((features.shape[1], _padded(FEATURES)), np.float32)
        add_product(_stack(features), self._wide, projected, False)
        return np.ascontiguousarray(projected[:, :FEATURES].T)


def learn_projection(utterances: Sequence[Aligned], weights: Floats, threads: int) -> Projection:
    """The directions that best part the states, whose frames count by their `weights`."""
    width = _padded(STACKED + 1)

    def add(utterance: Aligned, totals: Sequence[Doubles]) -> None:
        states, features, posteriors = utterance
        stacked = np.ones((features.shape[1], width), np.float32)  # The spare ones count frames.
        stacked[:, :STACKED] = _stack(features)
        shares = posteriors * weights[states, None]
        sums, squares = np.zeros((len(states), width), "f4"), np.zeros((width, width), "f4")
        add_product(shares, stacked, sums, False)
        add_product(stacked * shares.sum(axis=0)[:, None], stacked, squares, True)
        totals[0][states] += sums
        totals[1][:] += squares

    stride = 1 + sum(utterance.features.shape[1] for utterance in utterances) // _ENOUGH_FRAMES
    shapes = [(len(weights), width), (width, width)]
    sums, squares = add_up(add, utterances[::stride], shapes, threads)
    counts, sums = sums[:, STACKED], sums[:, :STACKED]
    frames, means = counts.sum(), sums / np.maximum(counts, 1e-9)[:, None]
    explained, mean = _product(means.T, sums) / frames, sums.sum(axis=0) / frames
    between = explained - np.outer(mean, mean)
    within = squares[:STACKED, :STACKED] / frames - explained
    # The fewer the frames, the less their covariances are believed.
    within += np.diag(np.diag(within + between) * (1e-4 + STACKED / frames) + 1e-6)
    variances, axes = _eigenvectors(within)
    whitening = axes / np.sqrt(variances)[:, None]
    _, directions = _eigenvectors(_product(_product(whitening, between), whitening.T))
    return Projection(np.ascontiguousarray(_product(directions[:FEATURES], whitening).T, "f4"))


def _product(left: Doubles, right: Doubles) -> Doubles:
    """Unlike `@`, this does not depend on the threads of a BLAS library."""
    return np.asarray(np.einsum("ij,jk->ik", left, right))


def _eigenvectors(matrix: Doubles) -> tuple[Doubles, Doubles]:
    """The eigenvalues from the largest down, and their vectors as rows."""
    work = np.ascontiguousarray((matrix + matrix.T) / 2)
    vectors = diagonalise(work)
    order = np.argsort(-np.diag(work), kind="stable")
    return np.diag(work)[order], vectors[order]
