"""Reading a delay from the evidence of waveforms or of band envelopes. NaN means no verdict.

Lags are in samples at 10 kHz, and are positive if the degraded signal is late.
"""

import math

import numpy as np

from ..runtime.arrays import Doubles, Floats, Indices
from ..runtime.jit import inline, kernel, routine, subkernel
from ..runtime.ragged import FLOATS, SIZE, NewArrays, Table, floats_at, matrix_at, new_arrays
from ..runtime.vector import FULL, item, load_full, splat_full, store
from .samples import fill_zeros

#: Lags this near to zero are the ordinary group delay of filters.
_ALIGNED = 4
_MOST_DOUBT = 50
# A peak's height over the mean. Between unrelated signals it reaches about 4.
_SIGNIFICANT = 5.0
# That is the highest of thousands of lags. Of the few around zero, chance rarely lifts one to this.
_TRACE = 3.5
_CLEAR = 8.0
_SHARP = 12.0
# A correlation of envelopes that unrelated speech does not reach, given a few syllables.
_CLEAR_MATCH = 0.6
# A sound that repeats matches at other lags too, so a delay has to beat lag zero by this factor.
_BEATS_ZERO = 1.2
# Speech in noise of -5 dB reaches this. A stray copy in babble made from the same corpus does not.
_LIKELY_MATCH = 0.3
_LAGS_AT_ONCE = 4 * FULL


@routine
def _highest(curve: Floats, start: int, stop: int) -> int:
    best, top = start, item(curve, start)
    for i in range(start + 1, min(stop, curve.size)):
        if item(curve, i) > top:
            best, top = i, item(curve, i)
    return best


@inline
def _first_above(curve: Floats, level: float, start: int, step: int) -> int:
    while item(curve, start) <= level:
        start += step
    return start


@routine
def _refined_lag(curve: Floats, peak: int) -> float:
    """A peak's distance from the middle of a curve, by a parabola through its neighbours."""
    if not 0 < peak < len(curve) - 1:
        return math.nan  # The true peak lies beyond the lags searched.
    before, after = np.float64(curve[peak - 1]), np.float64(curve[peak + 1])
    bend = before - 2.0 * curve[peak] + after
    return float(peak - len(curve) // 2 + (0.5 * (before - after) / bend if bend < 0 else 0.0))


@kernel
def not_plainly_aligned(evidence: Table) -> Indices:
    """The pairs whose evidence lacks a significant peak at lag zero."""
    rows, count = np.empty(len(evidence), np.int64), 0
    for row in range(len(evidence)):
        curve = floats_at(evidence, row)
        best = _highest(curve, 0, curve.size)
        rows[count] = row
        count += not (abs(best - curve.size // 2) <= _ALIGNED and curve[best] > _SIGNIFICANT)
    return rows[:count]


@kernel
def waveform_lags(evidence: Table, longest: int) -> tuple[Doubles, Indices]:
    """Each pair's lag, and the pairs whose evidence is too weak to stand alone."""
    lags, weak, count = np.empty(len(evidence)), np.empty(len(evidence), np.int64), 0
    for row in range(len(evidence)):
        curve, lag = floats_at(evidence, row), math.nan
        zero, peak = curve.size // 2, curve[_highest(curve, 0, curve.size)]
        if peak > _CLEAR:
            # Rooms and vocoders smear the peak, and a wide peak tells a delay less exactly.
            strong = max(0.4 * peak, _SIGNIFICANT)
            width = _first_above(curve, strong, curve.size - 1, -1) - _first_above(
                curve, strong, 0, 1
            )
            doubt = _ALIGNED + min(width // 2, _MOST_DOUBT)
            if curve[_highest(curve, zero - doubt, zero + doubt + 1)] > max(peak / 4, _TRACE):
                lag = 0.0
            else:
                # In a room a reflection can be the strongest path, so take the first strong one.
                first = _first_above(curve, 0.6 * peak, 0, 1)
                lag = _refined_lag(curve, _highest(curve, first, first + _ALIGNED))
        lags[row], weak[count] = lag if abs(lag) <= longest else math.nan, row
        count += lags[row] != 0 and peak < _SHARP
    return lags, weak[:count]


@kernel
def envelope_changes(envelopes: Table, bands: int) -> NewArrays:
    """The changes of compressed amplitude, with a norm of 1 that the bands share evenly."""
    sizes = np.empty(len(envelopes), np.int64)
    for row in range(len(envelopes)):
        sizes[row] = max(envelopes[row, SIZE] - 2 * bands, 0)
    table, block = new_arrays(sizes, FLOATS, 0)
    for row in range(len(envelopes)):
        amplitudes, changes = matrix_at(envelopes, row, bands), matrix_at(table, row, bands)
        for band in range(bands):
            energy = 1e-20
            for frame in range(changes.shape[1]):
                change = math.sqrt(amplitudes[band, frame + 2]) - math.sqrt(amplitudes[band, frame])
                changes[band, frame] = change
                energy += bands * change * change
            for frame in range(changes.shape[1]):
                changes[band, frame] /= np.float32(math.sqrt(energy))
    return table, block


@subkernel
def _match(clean: Floats, degraded: Floats, first: int, count: int) -> Floats:
    """The cross-correlation of all bands together, at `count` lags from `first`."""
    (bands, frames), given = clean.shape, degraded.shape[1]
    match = np.empty(count + _LAGS_AT_ONCE, np.float32)
    padded = np.empty(given + 2 * _LAGS_AT_ONCE, np.float32)
    fill_zeros(match, 0, match.size)
    fill_zeros(padded, 0, padded.size)
    for band in range(bands):
        for frame in range(given):
            padded[_LAGS_AT_ONCE + frame] = degraded[band, frame]
        for at in range(0, count, _LAGS_AT_ONCE):
            lag = first + at
            a = b = c = d = splat_full(0.0)
            for frame in range(max(-lag - _LAGS_AT_ONCE, 0), min(frames, given - lag)):
                x, source = item(clean, band * frames + frame), _LAGS_AT_ONCE + frame + lag
                a, b = a + load_full(padded, source) * x, b + load_full(padded, source + FULL) * x
                c += load_full(padded, source + 2 * FULL) * x
                d += load_full(padded, source + 3 * FULL) * x
            for sums in (a, b, c, d):
                store(match, at, load_full(match, at) + sums)
                at += FULL
    return match[:count]


@kernel
def envelope_lags(clean: Table, degraded: Table, bands: int, hop: int, longest: int) -> Doubles:
    """The lag of the bands' changes, for systems that keep no trace of the waveform."""
    lags, reach = np.empty(len(clean)), longest // hop + 2
    for row in range(len(clean)):
        x, y = matrix_at(clean, row, bands), matrix_at(degraded, row, bands)
        match = _match(x, y, -reach, 2 * reach + 1)
        best = _highest(match, 0, match.size)
        lag = _refined_lag(match, best) * hop if match[best] > _BEATS_ZERO * match[reach] else 0.0
        lags[row] = lag if match[best] > _CLEAR_MATCH and abs(lag) <= longest else math.nan
    return lags


@kernel
def distant_matches(clean: Table, degraded: Table, bands: int, fewest: int) -> Indices:
    """The lag in frames at which the changes match best over `fewest` frames or more, or 0."""
    lags = np.empty(len(clean), np.int64)
    for row in range(len(clean)):
        x, y = matrix_at(clean, row, bands), matrix_at(degraded, row, bands)
        zero, lags[row] = x.shape[1] - 1, 0
        if min(x.shape[1], y.shape[1]) < fewest:
            continue
        match = _match(x, y, -zero, zero + y.shape[1])
        best = _highest(match, 0, match.size)
        first, stop = max(zero - best, 0), min(x.shape[1], y.shape[1] + zero - best)
        xx = yy = 0.0
        for band in range(bands):
            for frame in range(first, stop):
                a, b = x[band, frame], y[band, frame + best - zero]
                xx, yy = xx + a * a, yy + b * b
        least = max(_BEATS_ZERO * match[zero], _LIKELY_MATCH * math.sqrt(xx * yy))
        lags[row] = best - zero if stop - first >= fewest and match[best] > least else 0
    return lags
