"""STOI's and ESTOI's correlations over sliding segments, eight segments at once.

Moments are measured from the first of their values, so that one pass gives a variance without
cancellation, and exactly 0 for a constant.
"""

import numpy as np

from ..runtime.arrays import Floats
from ..runtime.jit import inline, kernel, routine
from ..runtime.vector import (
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
#: Segments copied at a time, so that a long recording's copy stays in the cache.
CHUNK = 128

_WIDTH = CHUNK + 5 * LANES
_CLIP = 1.0 + 10.0 ** (15.0 / 20.0)
# A variance this small beside the mean square is the rounding error of floats.
_FLAT = 1e-12
_TINY = 1e-36

#: The sums of x, y, x^2, y^2 and xy.
_Moments = tuple[Vector, Vector, Vector, Vector, Vector]


@routine
def _stage(clean: Floats, degraded: Floats, first: int, out: Floats) -> int:
    """Copy a chunk into rows that alternate clean and degraded, and count its segments."""
    bands, frames = clean.shape
    width = min(frames - first, CHUNK + SEGMENT - 1)
    for band in range(bands):
        source, row = band * frames + first, 2 * band * _WIDTH
        for start in range(0, width, LANES):
            i = min(start, width - LANES)
            store(out, row + i, load(clean, source + i))
            store(out, row + _WIDTH + i, load(degraded, source + i))
    return width - SEGMENT + 1


@inline
def _no_moments() -> _Moments:
    return splat(0.0), splat(0.0), splat(0.0), splat(0.0), splat(0.0)


@inline
def _include(sums: _Moments, x: Vector, y: Vector) -> _Moments:
    return sums[0] + x, sums[1] + y, sums[2] + x * x, sums[3] + y * y, sums[4] + x * y


@inline
def _centred(sums: _Moments, share: Vector) -> tuple[Vector, Vector, Vector]:
    """The sums of x^2, y^2 and xy about the means. `share` is one over the count."""
    x, y, xx, yy, xy = sums
    return xx - x * share * x, yy - y * share * y, xy - x * share * y


@inline
def _sum_of_segments(scores: Vector, remaining: int) -> float:
    return total(widen(where_greater(remaining, lane_numbers(), scores, 0.0)))


@inline
def _energy_of_five(rows: Floats, at: int) -> Vector:
    energy = splat(0.0)
    for i in range(5):
        energy += load(rows, at + i) * load(rows, at + i)
    return energy


@inline
def _energy(fives: Floats, at: int) -> Vector:
    """A segment's, from those of every five frames, which its neighbours share."""
    energy = splat(0.0)
    for i in range(SEGMENT // 5):
        energy += load(fives, at + 5 * i)
    return energy


@inline
def _clipped_correlation(rows: Floats, at: int, gain: Vector) -> Vector:
    x_origin = load(rows, at)
    y_origin = minimum(load(rows, at + _WIDTH) * gain, x_origin * _CLIP)
    sums = _no_moments()
    for i in range(1, SEGMENT):
        x = load(rows, at + i)
        y = minimum(load(rows, at + _WIDTH + i) * gain, x * _CLIP)
        sums = _include(sums, x - x_origin, y - y_origin)
    xx, yy, xy = _centred(sums, splat(1.0 / SEGMENT))
    # Relative to xx, nothing overflows or vanishes, and an exact copy gives exactly 1.
    relative = yy / xx
    return where_greater(minimum(relative, xx), _TINY, xy / (xx * sqrt(relative)), 0.0)


@kernel
def _correlate(clean: Floats, degraded: Floats, terms: Floats) -> float:
    """The mean of STOI's terms. They are also written to `terms`, unless that is empty."""
    bands, segments = len(clean), clean.shape[1] - SEGMENT + 1
    rows, gains = np.zeros(2 * bands * _WIDTH, np.float32), np.empty(CHUNK, np.float32)
    fives = np.zeros(2 * _WIDTH, np.float32)
    score = 0.0
    for first in range(0, segments, CHUNK):
        count = _stage(clean, degraded, first, rows)
        for band in range(bands):
            row = 2 * band * _WIDTH
            for i in range(0, count + SEGMENT - 5, LANES):
                store(fives, i, _energy_of_five(rows, row + i))
                store(fives, _WIDTH + i, _energy_of_five(rows, row + _WIDTH + i))
            for i in range(0, count, LANES):
                x, y = _energy(fives, i), _energy(fives, _WIDTH + i)
                store(gains, i, where_greater(y, _TINY, sqrt(x) / sqrt(y), 0.0))
            for i in range(0, count, LANES):
                correlations = _clipped_correlation(rows, row + i, load(gains, i))
                score += _sum_of_segments(correlations, count - i)
                if terms.size:
                    store(terms, band * terms.shape[1] + first + i, correlations)
    return float(score / (bands * segments))


_NO_TERMS = np.empty((0, 0), np.float32)


def stoi_correlation(clean: Floats, degraded: Floats) -> float:
    """STOI of two (bands, frames) envelopes with at least `SEGMENT` frames."""
    return min(_correlate(clean, degraded, _NO_TERMS), 1.0)


def segment_correlations(clean: Floats, degraded: Floats) -> Floats:
    """The (bands, segments) terms whose mean is `stoi_correlation`."""
    segments = clean.shape[1] - SEGMENT + 1
    terms = np.empty((len(clean), segments + LANES), np.float32)
    _correlate(clean, degraded, terms)
    return terms[:, :segments].copy()


@inline
def _measure_row(rows: Floats, at: int) -> tuple[Vector, Vector]:
    """The mean of one band's segments, and the scale that gives them unit norm, or 0 if flat."""
    origin, sums = load(rows, at), _no_moments()
    for pair in range(SEGMENT // 2):
        i = at + 2 * pair
        sums = _include(sums, load(rows, i) - origin, load(rows, i + 1) - origin)
    shift = (sums[0] + sums[1]) * (1.0 / SEGMENT)
    mean, squares = origin + shift, (sums[2] + sums[3]) - shift * shift * SEGMENT
    least = mean * mean * (SEGMENT * _FLAT) + _TINY
    return mean, where_greater(squares, least, 1.0 / sqrt(squares), 0.0)


@inline
def _column_correlation(columns: Floats, at: int, bands: int) -> Vector:
    """The correlation across bands of one frame, whose rows alternate clean and degraded."""
    row = SEGMENT * LANES
    x_origin, y_origin, sums = load(columns, at), load(columns, at + row), _no_moments()
    for band in range(1, bands):
        x, y = load(columns, at + 2 * band * row), load(columns, at + (2 * band + 1) * row)
        sums = _include(sums, x - x_origin, y - y_origin)
    xx, yy, xy = _centred(sums, splat(1.0 / bands))
    # A row has unit norm, so its entries carry rounding errors on that scale.
    return where_greater(minimum(xx, yy), _FLAT, xy / sqrt(xx * yy), 0.0)


@kernel
def estoi_correlation(clean: Floats, degraded: Floats) -> float:
    """ESTOI of two (bands, frames) envelopes with at least `SEGMENT` frames."""
    bands, segments = len(clean), clean.shape[1] - SEGMENT + 1
    rows = np.zeros(2 * bands * _WIDTH, np.float32)
    columns = np.empty(2 * bands * SEGMENT * LANES, np.float32)
    measures = np.empty(4 * bands * LANES, np.float32)
    score = 0.0
    for first in range(0, segments, CHUNK):
        count = _stage(clean, degraded, first, rows)
        for i in range(0, count, LANES):
            for row in range(2 * bands):
                mean, scale = _measure_row(rows, row * _WIDTH + i)
                store(measures, 2 * row * LANES, mean)
                store(measures, (2 * row + 1) * LANES, scale)
            for row in range(2 * bands):
                mean, scale = load(measures, 2 * row * LANES), load(measures, (2 * row + 1) * LANES)
                for frame in range(SEGMENT):
                    value = (load(rows, row * _WIDTH + i + frame) - mean) * scale
                    store(columns, (row * SEGMENT + frame) * LANES, value)
            correlations = splat(0.0)
            for frame in range(SEGMENT):
                correlations += _column_correlation(columns, frame * LANES, bands)
            score += _sum_of_segments(correlations, count - i)
    return min(score / (SEGMENT * segments), 1.0)
