"""Deciding whether a pair has a constant delay, and how long it is."""

import functools

import numpy as np

from ..kernels.arrays import Floats
from ..kernels.delay import delay_evidence
from ..kernels.fft import Fft, plan_fft
from ..kernels.spectra import RealFft, plan_real_fft
from ..signals.frames import RATE
from ..signals.signal import MIN_SECONDS, Signal

#: Seconds, either way.
MAX_DELAY = 0.5

# Lags and transform sizes, in samples at RATE. The glance covers the pitch periods of a voice.
_GLANCE = (160, 1024)
_SEARCH = (round(MAX_DELAY * RATE) + 2, 16384)
#: Lags this near to zero are the ordinary group delay of filters.
_ALIGNED = 5
# A peak's height over the mean. Between unrelated signals it reaches about 4.
_SIGNIFICANT = 5.0
_CLEAR = 8.0


@functools.cache
def _transforms(size: int) -> tuple[RealFft, Fft]:
    return plan_real_fft(np.ones(size), size), plan_fft(size)


def _evidence(clean: Floats, degraded: Floats, reach: int, size: int) -> Floats:
    return delay_evidence(clean, degraded, reach, *_transforms(size))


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

    evidence, zero = _evidence(x, y, *_SEARCH), _SEARCH[0]
    peak = evidence.max()
    on_time = evidence[zero - _ALIGNED : zero + _ALIGNED + 1].max()
    if not peak > _CLEAR or on_time > max(peak / 4, _SIGNIFICANT):
        return 0.0
    # In a room a reflection can be the strongest path, so take the first strong one.
    first = int(np.argmax(evidence > 0.6 * peak))
    best = first + int(evidence[first : first + _ALIGNED].argmax())
    if not 0 < best < len(evidence) - 1:
        return 0.0
    before, top, after = evidence[best - 1 : best + 2].tolist()
    bend = before - 2 * top + after
    lag = best - zero + (0.5 * (before - after) / bend if bend < 0 else 0.0)
    fs = degraded.fs if lag > 0 else clean.fs
    return float(round(lag * fs / RATE) / fs)
