"""STOI's and ESTOI's correlations over sliding segments, with a segment in each lane.

Moments are measured from the first of their values, so that one pass gives a variance without
cancellation, and exactly 0 for a constant.
"""

import numpy as np

from ..dsp.samples import fill_zeros
from ..runtime.arrays import Doubles, Floats
from ..runtime.buffers import aligned_floats
from ..runtime.jit import inline, kernel, routine, subkernel
from ..runtime.ragged import Table, matrix_at
from ..runtime.vector import (
    FULL,
    Vector,
    lane_numbers,
    load_full,
    minimum,
    splat_full,
    sqrt,
    store,
    total,
    where_greater,
    widen,
)

BANDS = 15
SEGMENT = 30
#: Segments copied at a time, so that a long recording's copy stays in the cache.
CHUNK = 128

_WIDTH = CHUNK + 48
_FIVES, _GAINS = 2 * BANDS * _WIDTH, (2 * BANDS + 2) * _WIDTH
_CLIP = 1.0 + 10.0 ** (15.0 / 20.0)
# A variance this small beside the mean square is the rounding error of floats.
_FLAT = 1e-12
_TINY = 1e-36
_ROUNDS_TO_ONE = 1.0 - 2.0**-25  # As a float.

#: The sums of x, y, x^2, y^2 and xy.
_Moments = tuple[Vector, Vector, Vector, Vector, Vector]


@routine
def _stage(clean: Floats, degraded: Floats, first: int, out: Floats) -> int:
    """Copy a chunk into rows that alternate clean and degraded, and count its segments."""
    bands, frames = clean.shape
    width = min(frames - first, CHUNK + SEGMENT - 1)
    for band in range(bands):
        source, row = band * frames + first, 2 * band * _WIDTH
        for start in range(0, width, FULL):
            i = min(start, width - FULL)
            store(out, row + i, load_full(clean, source + i))
            store(out, row + _WIDTH + i, load_full(degraded, source + i))
    return width - SEGMENT + 1


@inline
def _no_moments() -> _Moments:
    return splat_full(0.0), splat_full(0.0), splat_full(0.0), splat_full(0.0), splat_full(0.0)


@inline
def _include(sums: _Moments, x: Vector, y: Vector) -> _Moments:
    return sums[0] + x, sums[1] + y, sums[2] + x * x, sums[3] + y * y, sums[4] + x * y


@inline
def _centred(sums: _Moments, share: Vector) -> tuple[Vector, Vector, Vector]:
    """The sums of x^2, y^2 and xy about the means. `share` is one over the count."""
    x, y, xx, yy, xy = sums
    return xx - x * share * x, yy - y * share * y, xy - x * share * y


@inline
def _of_segments(scores: Vector, remaining: int) -> Vector:
    return widen(where_greater(remaining, lane_numbers(), scores, 0.0))


@inline
def _energy_of_five(rows: Floats, at: int) -> Vector:
    energy = splat_full(0.0)
    for i in range(5):
        energy += load_full(rows, at + i) * load_full(rows, at + i)
    return energy


@inline
def _energy(fives: Floats, at: int) -> Vector:
    """A segment's, from those of every five frames, which its neighbours share."""
    energy = splat_full(0.0)
    for i in range(SEGMENT // 5):
        energy += load_full(fives, at + 5 * i)
    return energy


@inline
def _clipped_correlation(rows: Floats, at: int, gain: Vector) -> Vector:
    x_origin = load_full(rows, at)
    y_origin = minimum(load_full(rows, at + _WIDTH) * gain, x_origin * _CLIP)
    sums = _no_moments()
    for i in range(1, SEGMENT):
        x = load_full(rows, at + i)
        y = minimum(load_full(rows, at + _WIDTH + i) * gain, x * _CLIP)
        sums = _include(sums, x - x_origin, y - y_origin)
    xx, yy, xy = _centred(sums, splat_full(1.0 / SEGMENT))
    # Relative to xx, nothing overflows or vanishes, and an exact copy gives exactly 1.
    relative = yy / xx
    return where_greater(minimum(relative, xx), _TINY, xy / (xx * sqrt(relative)), 0.0)


@subkernel
def new_rows() -> Floats:
    """The buffer of `correlate`: a chunk's rows, two rows of partial energies, and the gains."""
    rows = aligned_floats(_GAINS + CHUNK)
    fill_zeros(rows, 0, rows.size)
    return rows


@routine
def correlate(clean: Floats, degraded: Floats, rows: Floats, terms: Floats, stride: int) -> float:
    """STOI of two (BANDS, frames) envelopes with at least `SEGMENT` frames.

    Unless `stride` is 0, each band's terms are written that far apart in `terms`, and may overrun
    by a vector.
    """
    segments, score = clean.shape[1] - SEGMENT + 1, widen(splat_full(0.0))
    for first in range(0, segments, CHUNK):
        count = _stage(clean, degraded, first, rows)
        for band in range(BANDS):
            row = 2 * band * _WIDTH
            for i in range(0, count + SEGMENT - 5, FULL):
                store(rows, _FIVES + i, _energy_of_five(rows, row + i))
                store(rows, _FIVES + _WIDTH + i, _energy_of_five(rows, row + _WIDTH + i))
            for i in range(0, count, FULL):
                x, y = _energy(rows, _FIVES + i), _energy(rows, _FIVES + _WIDTH + i)
                store(rows, _GAINS + i, where_greater(y, _TINY, sqrt(x / y), 0.0))
            for i in range(0, count, FULL):
                correlations = _clipped_correlation(rows, row + i, load_full(rows, _GAINS + i))
                score += _of_segments(correlations, count - i)
                if stride:
                    store(terms, band * stride + first + i, correlations)
    return min(total(score) / (BANDS * segments), 1.0)


@kernel
def centred_correlations(clean: Floats, degraded: Floats) -> Floats:
    """STOI's (BANDS, frames) terms, each of the segment that is most nearly around its frame."""
    frames = clean.shape[1]
    terms, centred = np.empty(clean.size, np.float32), np.empty(clean.shape, np.float32)
    correlate(clean, degraded, new_rows(), terms, frames)
    for band in range(BANDS):
        for frame in range(frames):
            segment = min(max(frame - SEGMENT // 2, 0), frames - SEGMENT)
            centred[band, frame] = terms[band * frames + segment]
    return centred


@kernel
def stoi_scores(cleans: Table, degradeds: Table) -> Doubles:
    """STOI of each pair of (BANDS, frames) envelopes, or NaN with fewer than `SEGMENT` frames."""
    scores, rows = np.empty(len(cleans)), new_rows()
    for pair in range(len(cleans)):
        clean, degraded = matrix_at(cleans, pair, BANDS), matrix_at(degradeds, pair, BANDS)
        enough = clean.shape[1] >= SEGMENT
        scores[pair] = correlate(clean, degraded, rows, rows, 0) if enough else np.nan
    return scores


@inline
def _measure_row(rows: Floats, at: int) -> tuple[Vector, Vector]:
    """The mean of one band's segments, and the scale that gives them unit norm, or 0 if flat."""
    origin, sums = load_full(rows, at), _no_moments()
    for pair in range(SEGMENT // 2):
        i = at + 2 * pair
        sums = _include(sums, load_full(rows, i) - origin, load_full(rows, i + 1) - origin)
    shift = (sums[0] + sums[1]) * (1.0 / SEGMENT)
    mean, squares = origin + shift, (sums[2] + sums[3]) - shift * shift * SEGMENT
    least = mean * mean * (SEGMENT * _FLAT) + _TINY
    return mean, where_greater(squares, least, 1.0 / sqrt(squares), 0.0)


@inline
def _normalised(rows: Floats, at: int, measures: Floats, row: int) -> tuple[Vector, Vector]:
    """Two neighbouring frames of a row, less their segment's mean and at its unit norm."""
    mean, scale = load_full(measures, 2 * row * FULL), load_full(measures, (2 * row + 1) * FULL)
    at += row * _WIDTH
    return (load_full(rows, at) - mean) * scale, (load_full(rows, at + 1) - mean) * scale


@inline
def _column_correlation(sums: _Moments) -> Vector:
    xx, yy, xy = _centred(sums, splat_full(1.0 / BANDS))
    # A row has unit norm, so its entries carry rounding errors on that scale.
    return where_greater(minimum(xx, yy), _FLAT, xy / sqrt(xx * yy), 0.0)


@inline
def _two_columns(rows: Floats, at: int, measures: Floats) -> Vector:
    """The correlations across bands of two frames, added together."""
    x0, y0 = _normalised(rows, at, measures, 0), _normalised(rows, at, measures, 1)
    first = second = _no_moments()
    for row in range(2, 2 * BANDS, 2):
        x, y = _normalised(rows, at, measures, row), _normalised(rows, at, measures, row + 1)
        first = _include(first, x[0] - x0[0], y[0] - y0[0])
        second = _include(second, x[1] - x0[1], y[1] - y0[1])
    return _column_correlation(first) + _column_correlation(second)


@kernel
def estoi_scores(cleans: Table, degradeds: Table) -> Doubles:
    """ESTOI, as `stoi_scores` gives STOI."""
    scores, rows, measures = np.empty(len(cleans)), new_rows(), aligned_floats(4 * BANDS * FULL)
    for pair in range(len(cleans)):
        clean, degraded = matrix_at(cleans, pair, BANDS), matrix_at(degradeds, pair, BANDS)
        segments, score = clean.shape[1] - SEGMENT + 1, widen(splat_full(0.0))
        for first in range(0, segments, CHUNK):
            count = _stage(clean, degraded, first, rows)
            for i in range(0, count, FULL):
                for row in range(2 * BANDS):
                    mean, scale = _measure_row(rows, row * _WIDTH + i)
                    store(measures, 2 * row * FULL, mean)
                    store(measures, (2 * row + 1) * FULL, scale)
                correlations = splat_full(0.0)
                for frame in range(0, SEGMENT, 2):
                    correlations += _two_columns(rows, i + frame, measures)
                score += _of_segments(correlations, count - i)
        mean_score = total(score) / (SEGMENT * segments) if segments > 0 else np.nan
        # The compiler may round the two sides differently, so a copy's terms can miss 1 by a bit.
        scores[pair] = 1.0 if mean_score > _ROUNDS_TO_ONE else mean_score
    return scores
