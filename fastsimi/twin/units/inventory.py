"""The acoustic units: clusters of clean frames, how they follow each other, and their SYN means."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ...kernels.models.dense import add_product
from ...kernels.models.unit_inputs import band_levels
from ...kernels.runtime.arrays import Floats, Indices
from ...signals.frames import BANDS

UNITS = 128

_ITERATIONS = 15
_UNSEEN = 1e-4  # The share of a unit's transitions that is spread evenly over all units.


class Inventory(NamedTuple):
    centres: Floats  # (2 * BANDS, units)
    prior: Floats  # (units,)
    transitions: Floats  # (units, units)
    syn: Floats  # (units, envelopes)

    def units(self, envelopes: Floats) -> Indices:
        """The unit of each frame of clean (envelopes, frames)."""
        return _nearest(self.centres, _shapes(envelopes))


def find_units(clips: Sequence[Floats], rng: Generator) -> Inventory:
    """Cluster the frames of clean clips, each (envelopes, frames), by k-means."""
    points = np.concatenate([_shapes(clip) for clip in clips])
    centres = points[rng.integers(len(points), size=UNITS)]
    for _ in range(_ITERATIONS):
        units = _nearest(centres.T, points)
        centres = _means(points, units)
        starved = np.bincount(units, minlength=UNITS) == 0
        centres[starved] = points[rng.integers(len(points), size=starved.sum())]
    paths = [_nearest(centres.T, _shapes(clip)) for clip in clips]
    counts = np.eye(UNITS)
    for path in paths:
        np.add.at(counts, (path[:-1], path[1:]), 1)
    transitions = (1 - _UNSEEN) * counts / counts.sum(axis=1, keepdims=True) + _UNSEEN / UNITS
    # Each band is averaged relative to its level in the clip, then given its usual level back.
    levels = [band_levels(clip) for clip in clips]
    usual = np.mean([level / level[:BANDS].mean() for level in levels], axis=0)
    relative = np.concatenate([(clip / level).T for clip, level in zip(clips, levels, strict=True)])
    syn = _means(relative, np.concatenate(paths)) * usual.T
    prior = counts.sum(axis=1) / counts.sum()
    parts = centres.T, prior, transitions, syn
    return Inventory(*(np.ascontiguousarray(part, np.float32) for part in parts))


def _nearest(centres: Floats, points: Floats) -> Indices:
    closeness = np.repeat(np.square(centres).sum(axis=0, keepdims=True) / -2, len(points), axis=0)
    add_product(points, np.ascontiguousarray(centres), closeness, False)
    return np.asarray(closeness.argmax(axis=1), np.int64)


def _shapes(envelopes: Floats) -> Floats:
    """(frames, 2 * BANDS): compressed band amplitudes, and how they are changing."""
    compressed = np.sqrt(envelopes[:BANDS] / band_levels(envelopes[:BANDS]))
    return np.ascontiguousarray(np.vstack([compressed, np.gradient(compressed, axis=1)]).T)


def _means(points: Floats, units: Indices) -> Floats:
    sums = np.array([np.bincount(units, column, UNITS) for column in points.T])
    return np.asarray((sums / np.bincount(units, minlength=UNITS).clip(1)).T, np.float32)
