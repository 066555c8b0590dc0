"""Deciding whether a pair has a constant delay, and how long it is."""

import functools
import math

import numpy as np

from ..kernels.dsp.delay import delay_evidence
from ..kernels.dsp.fft import Fft, plan_fft
from ..kernels.dsp.spectra import RealFft, plan_real_fft
from ..kernels.runtime.arrays import Floats
from .frames import BANDS, FRAME, HOP, RATE, envelopes
from .signal import MIN_SECONDS, Signal

#: Seconds, either way, that `find_delay` covers.
SHORT_DELAY = 0.5

# Lags and transform sizes, in samples at RATE. The glance covers the pitch periods of a voice.
_GLANCE = (160, 1024)
_SHORT = round(SHORT_DELAY * RATE) + 2
# The search looks a little further, so that the slope of a peak beyond it is not taken for one.
_SEARCH = (_SHORT + 30, 16384)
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
_SHORTEST_ENVELOPE, _LONGEST_ENVELOPE = 3 * RATE // 2, 20 * RATE
# Speech in noise of -5 dB reaches this. A stray copy in babble made from the same corpus does not.
_LIKELY_MATCH = 0.3
_LONGEST_SEARCH = 120 * RATE


@functools.cache
def _transforms(size: int) -> tuple[RealFft, Fft]:
    return plan_real_fft(np.ones(size), size), plan_fft(size)


def _evidence(clean: Floats, degraded: Floats, reach: int, size: int) -> Floats:
    return delay_evidence(clean, degraded, reach, *_transforms(size))


def find_delay(clean: Signal, degraded: Signal) -> float | None:
    """Seconds by which `degraded` is late, to the nearest sample, up to `SHORT_DELAY` either way.

    None means that nothing shows where the signals meet, not even that they are aligned.
    """
    if clean.duration < MIN_SECONDS / 2:
        return None
    x, y = clean.at(RATE), degraded.at(RATE)
    # Most pairs are aligned, and a glance at the short lags shows it for a tenth of the cost.
    evidence = _evidence(x, y, *_GLANCE)
    best = int(evidence.argmax())
    if abs(best - _GLANCE[0]) <= _ALIGNED and evidence[best] > _SIGNIFICANT:
        return 0.0
    lag = _short_lag(x, y)
    return lag and _seconds(lag, clean, degraded)


def find_long_delay(clean: Signal, degraded: Signal) -> float:
    """A delay beyond `find_delay`'s, from signals of any lengths, or 0 without clear evidence.

    The envelopes propose a lag, which the search of the short lags around it has to confirm.
    """
    x, y = clean.at(RATE)[:_LONGEST_SEARCH], degraded.at(RATE)[:_LONGEST_SEARCH]
    if min(len(x), len(y)) < MIN_SECONDS * RATE:
        return 0.0
    x_changes, y_changes = _changes(x), _changes(y)
    match, zero = _match(x_changes, y_changes), len(x_changes) - 1
    frames = int(match.argmax()) - zero
    x_changes, y_changes = _meeting(x_changes, y_changes, frames)
    scale = np.linalg.norm(x_changes) * np.linalg.norm(y_changes)
    if (
        abs(frames) * HOP < _SHORT - 2 * HOP
        or match.max() <= _BEATS_ZERO * match[zero]
        or len(x_changes) * HOP < MIN_SECONDS * RATE
        or np.vdot(x_changes, y_changes) <= _LIKELY_MATCH * scale
    ):
        return 0.0
    # The shift stops short, since a lag near zero would count as none and stay unrefined.
    shift = frames * HOP - int(np.sign(frames)) * _SHORT // 5
    lag = _short_lag(*_meeting(x, y, shift))
    return _seconds(shift + lag, clean, degraded) if lag else 0.0


def _seconds(lag: float, clean: Signal, degraded: Signal) -> float:
    fs = degraded.fs if lag > 0 else clean.fs
    return round(lag * fs / RATE) / fs


def _meeting(x: Floats, y: Floats, lag: int) -> tuple[Floats, Floats]:
    """The parts that coincide if `y` is late by `lag`."""
    x, y = x[max(-lag, 0) :], y[max(lag, 0) :]
    return x[: len(y)], y[: len(x)]


def _short_lag(x: Floats, y: Floats) -> float | None:
    evidence = _evidence(x, y, *_SEARCH)
    peak = evidence.max()
    lag = _waveform_lag(evidence) if peak > _CLEAR else None
    if lag != 0 and peak < _SHARP:
        # A vocoder leaves at most chance peaks near the true lag, and its envelopes tell it better.
        by_envelopes = _envelope_lag(x, y)
        return by_envelopes or lag or by_envelopes
    return lag


def _waveform_lag(evidence: Floats) -> float | None:
    zero, peak = len(evidence) // 2, evidence.max()
    # Rooms and vocoders smear the peak, and the wider it is, the less exactly it tells a delay.
    strong = np.flatnonzero(evidence > max(0.4 * peak, _SIGNIFICANT)) - zero
    doubt = _ALIGNED + min(int(strong[-1] - strong[0]) // 2, _MOST_DOUBT)
    if evidence[zero - doubt : zero + doubt + 1].max() > max(peak / 4, _TRACE):
        return 0.0
    # In a room a reflection can be the strongest path, so take the first strong one.
    first = int(np.argmax(evidence > 0.6 * peak))
    lag = _refined_lag(evidence, first + int(evidence[first : first + _ALIGNED].argmax()))
    return lag if abs(lag) <= _SHORT else None


def _envelope_lag(x: Floats, y: Floats) -> float | None:
    """The lag of the bands' rises and falls, for systems that keep no trace of the waveform."""
    length = min(len(x), len(y), _LONGEST_ENVELOPE)
    if length < _SHORTEST_ENVELOPE:
        return None
    match, reach = _match(_changes(x[:length]), _changes(y[:length])), _SHORT // HOP + 2
    match = match[len(match) // 2 - reach :][: 2 * reach + 1]
    best = int(match.argmax())
    if match[best] <= _CLEAR_MATCH:
        return None
    if match[best] <= _BEATS_ZERO * match[reach]:
        return 0.0
    lag = _refined_lag(match, best) * HOP
    return lag if abs(lag) <= _SHORT else None


def _changes(samples: Floats) -> Floats:
    """(frames, BANDS) changes of compressed amplitude, with a norm of 1 shared evenly by bands."""
    amplitudes = np.sqrt(envelopes(samples, np.arange(0, len(samples) - FRAME, HOP))).T
    changes = amplitudes[2:] - amplitudes[:-2]
    return np.asarray(changes / np.sqrt(BANDS * (changes**2).sum(axis=0) + 1e-20))


def _match(clean: Floats, degraded: Floats) -> Floats:
    """The cross-correlation of all bands together, at every lag from 1 - len(clean) up."""
    lags = len(clean) + len(degraded) - 1
    size = 1 << lags.bit_length()
    spectra = np.fft.rfft(clean[::-1].T, size) * np.fft.rfft(degraded.T, size)
    return np.asarray(np.fft.irfft(spectra.sum(axis=0))[:lags], np.float32)


def _refined_lag(curve: Floats, peak: int) -> float:
    """A peak's distance from the middle of a curve, by a parabola through its neighbours."""
    if not 0 < peak < len(curve) - 1:
        return math.inf  # The true peak lies beyond the lags searched.
    before, top, after = map(float, curve[peak - 1 : peak + 2])
    bend = before - 2 * top + after
    return peak - len(curve) // 2 + (0.5 * (before - after) / bend if bend < 0 else 0.0)
