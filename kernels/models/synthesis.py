"""The MMSE estimate of clean features: equation 4 of Karbasi et al. (2016)."""

import numpy as np

from ..runtime.arrays import Floats, Indices
from ..runtime.jit import kernel
from ..runtime.vector import LANES, broadcast, greatest, load, store


@kernel
def synthesise(posteriors: Floats, states: Indices, means: Floats) -> Floats:
    """Weigh the `means` (all states, features) of `states` by their (states, frames) posteriors.

    Returns (features, frames). Time goes only on the states that are occupied.
    """
    size, frames = means.shape[1], posteriors.shape[1]
    estimate = np.zeros((size, frames), np.float32)
    whole = frames - frames % LANES
    for row in range(len(states)):
        state = states[row]
        for frame in range(0, whole, LANES):
            weight = load(posteriors, row * frames + frame)
            if greatest(weight) > 0.0:
                for i in range(size):
                    at = i * frames + frame
                    term = weight * broadcast(means, state * size + i)
                    store(estimate, at, load(estimate, at) + term)
        for frame in range(whole, frames):
            if posteriors[row, frame] > 0.0:
                for i in range(size):
                    estimate[i, frame] += posteriors[row, frame] * means[state, i]
    return estimate
