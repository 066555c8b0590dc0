"""The MMSE estimate of clean features: equation 4 of Karbasi et al. (2016)."""

import numpy as np

from ..runtime.arrays import Floats, Indices
from ..runtime.jit import kernel, routine
from ..runtime.vector import LANES, broadcast, greatest, load, store


@routine
def add_synthesis(posteriors: Floats, means: Floats, estimate: Floats) -> None:
    """Add one state's share to (features, frames). Only the frames that it occupies take time."""
    size, frames = estimate.shape
    whole = frames - frames % LANES
    for frame in range(0, whole, LANES):
        weight = load(posteriors, frame)
        if greatest(weight) > 0.0:
            for i in range(size):
                at = i * frames + frame
                store(estimate, at, load(estimate, at) + weight * broadcast(means, i))
    for frame in range(whole, frames):
        if posteriors[frame] > 0.0:
            for i in range(size):
                estimate[i, frame] += posteriors[frame] * means[i]


@kernel
def synthesise(posteriors: Floats, states: Indices, means: Floats) -> Floats:
    """Weigh the `means` (all states, features) of `states` by their (states, frames) posteriors."""
    estimate = np.zeros((means.shape[1], posteriors.shape[1]), np.float32)
    for row in range(len(states)):
        add_synthesis(posteriors[row], means[states[row]], estimate)
    return estimate
