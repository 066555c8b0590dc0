"""Deciding whether a pair has a constant delay, and how long it is."""

import functools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..kernels.arrays import Floats, Indices
from ..kernels.delay import delay_evidence
from ..kernels.fft import Fft, plan_fft
from ..kernels.jit import with_fixed_types
from ..kernels.spectra import RealFft, plan_real_fft
from ..signals.frames import BANDS, FRAME, HOP, RATE, envelopes
from ..signals.signal import MIN_SECONDS, Signal

#: Seconds, either way.
MAX_DELAY = 0.5

# Lags and transform sizes, in samples at RATE. The glance covers the pitch periods of a voice.
_GLANCE = (160, 1024)
_SEARCH = (round(MAX_DELAY * RATE) + 2, 16384)
#: Lags this near to zero are the ordinary group delay of filters.
_ALIGNED = 4
_MOST_DOUBT = 50
# A peak's height over the mean. Between unrelated signals it reaches about 4.
_SIGNIFICANT = 5.0
_CLEAR = 8.0
_SHARP = 12.0
# A correlation of envelopes that unrelated speech does not reach, given a few syllables.
_CLEAR_MATCH = 0.6
_SHORTEST_ENVELOPE, _LONGEST_ENVELOPE = 3 * RATE // 2, 20 * RATE

_delay_evidence = with_fixed_types(delay_evidence)


@functools.cache
def _transforms(size: int) -> tuple[RealFft, Fft]:
    return plan_real_fft(np.ones(size), size), plan_fft(size)


def _evidence(clean: Floats, degraded: Floats, reach: int, size: int) -> Floats:
    return _delay_evidence(clean, degraded, reach, *_transforms(size))


def find_delay(clean: Signal, degraded: Signal) -> float:
    """Seconds by which `degraded` is late, to the nearest sample, or 0 without clear evidence."""
    if clean.duration < MIN_SECONDS / 2:
        return 0.0
    x, y = clean.at(RATE), degraded.at(RATE)
    # Most pairs are aligned, and a glance at the short lags shows it for a tenth of the cost.
    evidence = _evidence(x, y, *_GLANCE)
    best = int(evidence.argmax())
    if abs(best - _GLANCE[0]) <= _ALIGNED and evidence[best] > _SIGNIFICANT:
        return 0.0
    evidence = _evidence(x, y, *_SEARCH)
    peak = evidence.max()
    lag = _waveform_lag(evidence) if peak > _CLEAR else None
    if lag != 0 and peak < _SHARP:
        # A vocoder leaves at most chance peaks near the true lag, and its envelopes tell it better.
        lag = _envelope_lag(x, y) or lag
    if not lag:
        return 0.0
    fs = degraded.fs if lag > 0 else clean.fs
    return round(lag * fs / RATE) / fs


def _waveform_lag(evidence: Floats) -> float:
    zero, peak = len(evidence) // 2, evidence.max()
    # Rooms and vocoders smear the peak, and the wider it is, the less exactly it tells a delay.
    strong = np.flatnonzero(evidence > max(0.4 * peak, _SIGNIFICANT)) - zero
    doubt = _ALIGNED + min(int(strong[-1] - strong[0]) // 2, _MOST_DOUBT)
    if evidence[zero - doubt : zero + doubt + 1].max() > max(peak / 4, _SIGNIFICANT):
        return 0.0
    # In a room a reflection can be the strongest path, so take the first strong one.
    first = int(np.argmax(evidence > 0.6 * peak))
    return _refined_lag(evidence, first + int(evidence[first : first + _ALIGNED].argmax()))


def _envelope_lag(x: Floats, y: Floats) -> float:
    """The lag of the bands' rises and falls, for systems that keep no trace of the waveform."""
    length = min(len(x), len(y), _LONGEST_ENVELOPE)
    if length < _SHORTEST_ENVELOPE:
        return 0.0
    starts, reach = np.arange(0, length - FRAME, HOP), _SEARCH[0] // HOP + 2
    clean, degraded = _changes(x, starts), _changes(y, starts)
    padded = np.pad(degraded, ((reach, reach), (0, 0))).ravel()
    match = sliding_window_view(padded, clean.size)[::BANDS] @ clean.ravel()
    best = int(match.argmax())
    lag = _refined_lag(match, best) * HOP
    clear = match[best] > _CLEAR_MATCH and match[best] > 1.2 * match[reach]
    return lag if clear and abs(lag) <= _SEARCH[0] + HOP / 2 else 0.0


def _changes(samples: Floats, starts: Indices) -> Floats:
    """(frames, BANDS) changes of compressed amplitude, with a norm of 1 shared evenly by bands."""
    amplitudes = np.sqrt(envelopes(samples, starts)).T
    changes = amplitudes[2:] - amplitudes[:-2]
    return np.ascontiguousarray(changes / np.sqrt(BANDS * (changes**2).sum(axis=0) + 1e-20))


def _refined_lag(curve: Floats, peak: int) -> float:
    """A peak's distance from the middle of a curve, by a parabola through its neighbours."""
    if not 0 < peak < len(curve) - 1:
        return 0.0  # The true peak lies beyond the lags searched.
    before, top, after = map(float, curve[peak - 1 : peak + 2])
    bend = before - 2 * top + after
    return peak - len(curve) // 2 + (0.5 * (before - after) / bend if bend < 0 else 0.0)
