"""Fitting synthesised envelopes to observed ones, as speech at some gain plus a steady noise."""

import numpy as np

from ..runtime.arrays import Doubles, Floats
from ..runtime.elementary import exp, log
from ..runtime.jit import kernel
from ..runtime.vector import LANES, load, store

LEAST_SHARE = 0.01  # The noise is taken to have at least this much of the observed power.
TINY = 1e-30


@kernel
def gains_and_noises(synthesised: Floats, observed: Floats) -> tuple[Doubles, Doubles]:
    """Fit observed² = gain * synthesised² + noise to each row of (rows, frames) amplitudes."""
    rows, frames = synthesised.shape
    gains, noises = np.empty(rows), np.empty(rows)
    for row in range(rows):
        speech = mixture = square = product = 0.0
        for frame in range(frames):
            x, y = np.float64(synthesised[row, frame]) ** 2, np.float64(observed[row, frame]) ** 2
            speech, mixture, square, product = (
                speech + x,
                mixture + y,
                square + x * x,
                product + x * y,
            )
        speech, mixture = speech / frames, mixture / frames
        # A little is added, so that a flat synthesis does not fit its rounding errors.
        variance = square / frames - speech * speech * (1 - 1e-6) + TINY
        gains[row] = max(product / frames - speech * mixture, 0.0) / variance
        noises[row] = max(mixture - gains[row] * speech, LEAST_SHARE * mixture) + TINY
    return gains, noises


@kernel
def move_towards(synthesised: Floats, observed: Floats, limit: float) -> Floats:
    """Move (rows, frames) amplitudes towards the observed, as far as speech outweighs noise.

    The observed power counts as at most `limit` times the expected, and at least 1 / `limit` times.
    """
    rows, frames = synthesised.shape
    gains, noises = gains_and_noises(synthesised, observed)
    factors = np.ones(rows * frames + LANES, np.float32)
    shares = np.ones(rows * frames + LANES, np.float32)
    for row in range(rows):
        for frame in range(frames):
            speech = gains[row] * np.float64(synthesised[row, frame]) ** 2
            scale = 1 / (speech + noises[row])
            surprise = np.float64(observed[row, frame]) ** 2 * scale
            factors[row * frames + frame] = min(max(surprise, 1 / limit), limit)
            shares[row * frames + frame] = speech * scale
    for at in range(0, rows * frames, LANES):
        store(factors, at, exp(log(load(factors, at)) * load(shares, at) * 0.5))
    moved = np.empty((rows, frames), np.float32)
    for row in range(rows):
        for frame in range(frames):
            moved[row, frame] = synthesised[row, frame] * factors[row * frames + frame]
    return moved
