"""REC densities: a mixture of diagonal Gaussians for each state, improved and grown by EM."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.models.mixtures import Gaussians, Moments
from ...kernels.runtime.arrays import Doubles, Floats, Indices
from ..common.file import ModelFile

_WEIGHT_FLOOR = 1e-5
_STARVED = 1.0  # A component that explains fewer frames than this stays where it is.
_SPLIT_SHIFT = 0.2  # in standard deviations


@dataclass(frozen=True, eq=False)
class Mixtures:
    """The components of all states in one list, state by state."""

    sizes: Indices  # (states,)
    weights: Floats  # (components,)
    means: Floats  # (components, features)
    variances: Floats  # (components, features)

    @classmethod
    def single(cls, means: Floats, variances: Floats) -> "Mixtures":
        """One Gaussian for each state."""
        return cls(np.ones(len(means), np.int64), np.ones(len(means), np.float32), means, variances)

    @classmethod
    def joined(cls, parts: Sequence["Mixtures"]) -> "Mixtures":
        """The states of each part in turn."""
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    @classmethod
    def read(cls, file: ModelFile, name: str, states: int, features: int) -> "Mixtures":
        """The mixtures that `arrays` stored under `name`."""
        sizes = file.array(f"{name}_sizes", np.int64, (states,))
        file.require(((sizes > 0) & (sizes <= 1024)).all(), f"a size in {name!r} is out of range")
        weights = file.array(f"{name}_weights", np.float32, (int(sizes.sum()),))
        means = file.array(f"{name}_means", np.float32, (len(weights), features))
        variances = file.array(f"{name}_variances", np.float32, means.shape)
        file.require(
            (weights > 0).all() and (variances > 1e-9).all() and (np.abs(means) < 1e6).all(),
            f"a Gaussian in {name!r} is out of range",
        )
        return cls(sizes, weights, means, variances)

    def arrays(self, name: str) -> dict[str, NDArray[Any]]:
        """The members of a model file."""
        return {f"{name}_{part.name}": getattr(self, part.name) for part in fields(self)}

    @cached_property
    def gaussians(self) -> Gaussians:
        """The form that the kernels take."""
        variances = self.variances.astype(np.float64)
        scales = (0.5 / variances) ** 0.5
        peaks = np.log(self.weights) - 0.5 * np.log(2 * np.pi * variances).sum(axis=1)
        scaled, centres, heights = (
            np.ascontiguousarray(a, np.float32) for a in (scales, scales * self.means, peaks)
        )
        first = np.concatenate([[0], np.cumsum(self.sizes)])
        leaders = np.repeat(first[:-1], self.sizes)
        differ = (self.means != self.means[leaders]) | (variances != variances[leaders])
        distinct = int(np.flatnonzero(differ.any(axis=0)).max(initial=-1)) + 1
        return Gaussians(first, scaled, centres, heights, distinct)

    @property
    def moment_shapes(self) -> list[tuple[int, ...]]:
        """The shapes of the statistics that `updated` takes."""
        return [self.weights.shape, self.means.shape, self.means.shape]

    def per_state(self, values: Doubles) -> Doubles:
        """Sum a value of each component over each state."""
        return np.add.reduceat(values, self.gaussians.first[:-1])

    def _pooled(self, values: Doubles) -> Doubles:
        distinct = self.gaussians.distinct
        shared = np.repeat(self.per_state(values[:, distinct:]), self.sizes, axis=0)
        return np.hstack([values[:, :distinct], shared])

    def updated(self, moments: Moments, variance_floor: Floats) -> "Mixtures":
        """The M step. What it has too few frames to estimate, it keeps, so it never does harm.

        The last features stay alike in the components of a state, if they are so now.
        """
        counts = np.broadcast_to(moments.counts[:, None], self.means.shape)
        counts, sums, squares = map(self._pooled, (counts, moments.sums, moments.squares))
        fed, counts = counts >= _STARVED, np.maximum(counts, _STARVED)
        scales = self.gaussians.scales.astype(np.float64)
        shifts = sums / counts / scales
        variances = np.maximum(squares / counts / scales**2 - shifts**2, variance_floor)

        occupancy = np.repeat(self.per_state(moments.counts), self.sizes)
        shares = np.maximum(moments.counts / np.maximum(occupancy, _STARVED), _WEIGHT_FLOOR)
        weights = np.where(occupancy >= _STARVED, shares, self.weights)
        return Mixtures(
            self.sizes,
            (weights / np.repeat(self.per_state(weights), self.sizes)).astype(np.float32),
            np.where(fed, self.means + shifts, self.means).astype(np.float32),
            np.where(fed, variances, self.variances).astype(np.float32),
        )

    def split(
        self, counts: Doubles, *, most: Indices, frames_each: float, distinct: int | None = None
    ) -> "Mixtures":
        """Halve the heaviest components that have frames enough, up to `most` in each state.

        Given `distinct`, the halves differ in only that many of the first features.
        """
        states = np.repeat(np.arange(len(self.sizes)), self.sizes)
        ranks = np.empty_like(states)
        ranks[np.lexsort((-counts, states))] = np.arange(len(states)) - self.gaussians.first[states]
        halved = (counts >= 2 * frames_each) & (ranks < (most - self.sizes)[states])
        copies = 1 + halved
        parents = np.repeat(np.arange(len(states)), copies)
        sides = np.where(np.diff(parents, prepend=-1), -1, 1) * halved[parents]
        shifts = _SPLIT_SHIFT * sides[:, None] * np.sqrt(self.variances[parents])
        if distinct is not None:
            shifts[:, distinct:] = 0
        return Mixtures(
            np.bincount(states[parents]),
            (self.weights / copies)[parents].astype(np.float32),
            (self.means[parents] + shifts).astype(np.float32),
            self.variances[parents],
        )
