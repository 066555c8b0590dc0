"""Random smooth curves and surfaces, from which synthetic noises and channels take their shape."""

import numpy as np
from numpy.random import Generator

from ....stimuli.waveform import Waveform


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def amplitude(decibels: Waveform) -> Waveform:
    return np.asarray(np.exp(decibels * np.float32(np.log(10) / 20)))


def wander(rng: Generator, length: int, spacing: float) -> Waveform:
    """A line through standard normal values that lie about `spacing` points apart."""
    step = max(1, min(round(spacing), 2 * length))
    knots = rng.standard_normal(length // step + 3, np.float32)
    ramp = np.arange(step, dtype=np.float32) / np.float32(step)
    line = knots[:-1, None] + np.diff(knots)[:, None] * ramp
    return line.ravel()[rng.integers(step) :][:length]


def surface(rng: Generator, shape: tuple[int, int], spacing: float, bands: int) -> Waveform:
    """Like `wander` over (frames, bins), with `bands` knots that crowd at low frequencies."""
    frames, bins = shape
    knots = rng.standard_normal((int(frames / spacing) + 3, bands + 2), np.float32)
    rows = _between(knots.T, np.linspace(0, 1, bins) ** 0.6 * bands + rng.random()).T
    return _between(np.ascontiguousarray(rows), np.arange(frames) / spacing + rng.random())


def colour(rng: Generator, frequencies: Waveform) -> Waveform:
    """Amplitudes at `frequencies` in Hz: a slope, broad bumps, and perhaps resonances or edges."""
    octaves = np.log2(np.maximum(frequencies, 20) / np.float32(log_uniform(rng, 60, 900)))
    decibels = rng.uniform(-10, 2) * np.maximum(octaves, 0)
    decibels += rng.uniform(-3, 9) * np.minimum(octaves, 0)
    decibels += rng.uniform(0, 6) * ripple(rng, frequencies, rng.uniform(0.5, 2))
    if rng.random() < 0.3:
        decibels += rng.uniform(0, 6) * ripple(rng, frequencies, rng.uniform(0.05, 0.3))
    if rng.random() < 0.15:
        edge = rng.choice([-1, 1]) * (octaves - rng.uniform(0, 3))
        decibels -= np.clip(edge * rng.uniform(12, 60), 0, 50)
    return amplitude((decibels - decibels.max()).astype(np.float32))


def ripple(rng: Generator, frequencies: Waveform, octaves: float) -> Waveform:
    """Standard normal values that change about every `octaves`."""
    places = np.log2(np.maximum(frequencies, 20) / 20) / octaves + rng.random()
    return _between(rng.standard_normal((int(places.max()) + 2, 1), np.float32), places)[:, 0]


def _between(rows: Waveform, places: np.typing.NDArray[np.floating]) -> Waveform:
    """Rows interpolated at fractional indices."""
    below = places.astype(np.intp)
    lower = rows[below]
    between: Waveform = lower + (rows[below + 1] - lower) * (places - below).astype("f4")[:, None]
    return between
