"""STOI's and ESTOI's correlations over sliding segments, eight segments at once."""

import numpy as np

from .arrays import Floats
from .jit import inline, kernel, routine
from .samples import fill_zeros
from .vector import (
    LANES,
    Vector,
    lane_numbers,
    load,
    minimum,
    splat,
    sqrt,
    store,
    total,
    where_greater,
    widen,
)

SEGMENT = 30

_CLIP = 1.0 + 10.0 ** (15.0 / 20.0)
# A variance this small beside the mean square is the rounding error of floats.
_FLAT = 1e-12
_TINY = 1e-36


@routine
def _join(clean: Floats, degraded: Floats, out: Floats) -> None:
    """Copy both signals' envelopes, and pad them for the spare lanes of the last segments."""
    for i in range(0, clean.size, LANES):
        at = min(i, clean.size - LANES)
        store(out, at, load(clean, at))
        store(out, clean.size + at, load(degraded, at))
    fill_zeros(out, 2 * clean.size, out.size)


@inline
def _ratio(numerator: Vector, denominator: Vector, least: Vector | float) -> Vector:
    """The quotient, or 0 where the denominator does not exceed `least`."""
    return where_greater(denominator, least, numerator / denominator, 0.0)


@inline
def _sum_of_segments(scores: Vector, remaining: int) -> float:
    return total(widen(where_greater(remaining, lane_numbers(), scores, 0.0)))


@inline
def _mean_and_energy(envelopes: Floats, at: int) -> tuple[Vector, Vector]:
    sum_a = sum_b = energy_a = energy_b = splat(0.0)
    for i in range(SEGMENT // 2):
        a, b = load(envelopes, at + 2 * i), load(envelopes, at + 2 * i + 1)
        sum_a, sum_b, energy_a, energy_b = sum_a + a, sum_b + b, energy_a + a * a, energy_b + b * b
    return (sum_a + sum_b) * (1.0 / SEGMENT), energy_a + energy_b


@inline
def _clip(envelopes: Floats, x_at: int, y_at: int, gain: Vector) -> Vector:
    return minimum(load(envelopes, y_at) * gain, load(envelopes, x_at) * _CLIP)


@inline
def _clipped_correlation(envelopes: Floats, x_at: int, y_at: int, clipped: Floats) -> Vector:
    """Even and odd frames have sums of their own, so that no addition waits for the one before."""
    x_mean, x_energy = _mean_and_energy(envelopes, x_at)
    _, y_energy = _mean_and_energy(envelopes, y_at)
    gain = where_greater(y_energy, _TINY, sqrt(x_energy) / sqrt(y_energy), 0.0)
    even = odd = splat(0.0)
    for pair in range(SEGMENT // 2):
        i = 2 * pair
        a = _clip(envelopes, x_at + i, y_at + i, gain)
        b = _clip(envelopes, x_at + i + 1, y_at + i + 1, gain)
        store(clipped, i * LANES, a)
        store(clipped, (i + 1) * LANES, b)
        even, odd = even + a, odd + b
    y_mean = (even + odd) * (1.0 / SEGMENT)
    xx = yy = xy = odd_xx = odd_yy = odd_xy = splat(0.0)
    for pair in range(SEGMENT // 2):
        i = 2 * pair
        x, y = load(envelopes, x_at + i) - x_mean, load(clipped, i * LANES) - y_mean
        xx, yy, xy = xx + x * x, yy + y * y, xy + x * y
        x, y = load(envelopes, x_at + i + 1) - x_mean, load(clipped, (i + 1) * LANES) - y_mean
        odd_xx, odd_yy, odd_xy = odd_xx + x * x, odd_yy + y * y, odd_xy + x * y
    xx, yy, xy = xx + odd_xx, yy + odd_yy, xy + odd_xy
    # Relative to the energy, so that the product neither overflows nor vanishes.
    scale = _ratio(splat(1.0), x_energy, _TINY)
    return _ratio(xy * scale, sqrt((xx * scale) * (yy * scale)), _TINY)


@kernel
def stoi_correlation(clean: Floats, degraded: Floats) -> float:
    """STOI of two (bands, frames) envelopes with at least `SEGMENT` frames."""
    bands, frames = clean.shape
    segments = frames - SEGMENT + 1
    envelopes = np.empty(2 * frames + LANES, np.float32)
    clipped = np.empty(SEGMENT * LANES, np.float32)
    score = 0.0
    for band in range(bands):
        # One band at a time, so that a long recording's copy stays in the cache.
        _join(clean[band], degraded[band], envelopes)
        for first in range(0, segments, LANES):
            correlations = _clipped_correlation(envelopes, first, frames + first, clipped)
            score += _sum_of_segments(correlations, segments - first)
    return min(score / (bands * segments), 1.0)


@kernel
def segment_correlations(clean: Floats, degraded: Floats) -> Floats:
    """The (bands, segments) terms whose mean is `stoi_correlation`."""
    bands, frames = clean.shape
    segments = frames - SEGMENT + 1
    envelopes = np.empty(2 * clean.size + LANES, np.float32)
    clipped = np.empty(SEGMENT * LANES, np.float32)
    out = np.empty(bands * segments + LANES, np.float32)
    _join(clean, degraded, envelopes)
    for band in range(bands):
        for first in range(0, segments, LANES):
            at = band * frames + first
            correlations = _clipped_correlation(envelopes, at, clean.size + at, clipped)
            store(out, band * segments + first, correlations)
    return out[: bands * segments].reshape(bands, segments)


@routine
def _normalise_row(envelopes: Floats, at: int, out: Floats, to: int) -> None:
    """Write one band's segments with zero mean and unit norm, or as zeros where they are flat."""
    mean, energy = _mean_and_energy(envelopes, at)
    even = odd = splat(0.0)
    for i in range(SEGMENT // 2):
        a, b = load(envelopes, at + 2 * i) - mean, load(envelopes, at + 2 * i + 1) - mean
        even, odd = even + a * a, odd + b * b
    scale = where_greater(even + odd, energy * _FLAT + _TINY, 1.0 / sqrt(even + odd), 0.0)
    for i in range(SEGMENT):
        store(out, to + i * LANES, (load(envelopes, at + i) - mean) * scale)


@inline
def _column_correlation(rows: Floats, at: int, bands: int) -> Vector:
    """The correlation across bands of one frame, whose rows alternate clean and degraded."""
    row = SEGMENT * LANES
    # Measured from the first band, so that the variances below suffer no cancellation.
    x_origin, y_origin = load(rows, at), load(rows, at + row)
    x_sum = y_sum = xx = yy = xy = splat(0.0)
    for band in range(1, bands):
        x = load(rows, at + 2 * band * row) - x_origin
        y = load(rows, at + (2 * band + 1) * row) - y_origin
        x_sum, y_sum, xx, yy, xy = x_sum + x, y_sum + y, xx + x * x, yy + y * y, xy + x * y
    share = splat(1.0 / bands)
    xx, yy, xy = xx - x_sum * share * x_sum, yy - y_sum * share * y_sum, xy - x_sum * share * y_sum
    # A row has unit norm, so its entries carry rounding errors on that scale.
    return where_greater(minimum(xx, yy), _FLAT, xy / sqrt(xx * yy), 0.0)


@kernel
def estoi_correlation(clean: Floats, degraded: Floats) -> float:
    """ESTOI of two (bands, frames) envelopes with at least `SEGMENT` frames."""
    bands, frames = clean.shape
    segments = frames - SEGMENT + 1
    envelopes = np.empty(2 * clean.size + LANES, np.float32)
    rows = np.empty(2 * bands * SEGMENT * LANES, np.float32)
    _join(clean, degraded, envelopes)
    score = 0.0
    for first in range(0, segments, LANES):
        for row in range(2 * bands):
            at = (row & 1) * clean.size + (row >> 1) * frames + first
            _normalise_row(envelopes, at, rows, row * SEGMENT * LANES)
        correlations = splat(0.0)
        for frame in range(SEGMENT):
            correlations += _column_correlation(rows, frame * LANES, bands)
        score += _sum_of_segments(correlations, segments - first)
    return min(score / (SEGMENT * segments), 1.0)
