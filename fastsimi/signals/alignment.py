"""Deciding whether each pair has a constant delay, and how long it is."""

import functools
import math

import numpy as np

from ..kernels.dsp.alignment import (
    distant_matches,
    envelope_changes,
    envelope_lags,
    not_plainly_aligned,
    waveform_lags,
)
from ..kernels.dsp.delay import delay_evidence, plan_inverse
from ..kernels.dsp.one_pass import EvidencePlan
from ..kernels.dsp.spectra import plan_real_fft
from ..kernels.runtime.arrays import Doubles, Indices
from ..kernels.runtime.ragged import Ragged
from .frames import BANDS, HOP, RATE, all_frames, envelopes
from .limits import MIN_SECONDS
from .signal import Signals

#: Seconds, either way, that the first search covers.
SHORT_DELAY = 0.5

# Lags and transform sizes, in samples at RATE. The glance covers the pitch periods of a voice.
GLANCE = (160, 1024)
_SHORT = round(SHORT_DELAY * RATE) + 2
# The search looks a little further, so that the slope of a peak beyond it is not taken for one.
_SEARCH = (_SHORT + 30, 16384)
_SHORTEST = round(MIN_SECONDS * RATE)
_SHORTEST_ENVELOPE, _LONGEST_ENVELOPE = 3 * RATE // 2, 20 * RATE
_LONGEST_SEARCH = 120 * RATE


def doubtful_pairs(glance: Ragged) -> Indices:
    """Most pairs are aligned, and a `GLANCE` shows it for a tenth of a search's cost."""
    return not_plainly_aligned(glance.table)


def find_delays(overlaps: tuple[Signals, Signals], wholes: tuple[Signals, Signals]) -> Doubles:
    """Seconds by which each degraded signal is late, to the nearest sample, or 0 without evidence.

    Both arguments are (clean, degraded): cut to one duration, and as they were given.
    """
    lags = _short_lags(*(signals.at(RATE) for signals in overlaps))
    if len(rows := np.isnan(lags).nonzero()[0]):
        lags[rows] = _long_lags(*(signals.take(rows).at(RATE) for signals in wholes))
    fs = np.where(lags > 0, wholes[1].fs, wholes[0].fs)
    return np.asarray(np.rint(lags * fs / RATE) / fs)


@functools.cache
def evidence_plan(lags: tuple[int, int]) -> EvidencePlan:
    reach, size = lags
    return reach, plan_real_fft(np.ones(size), size), plan_inverse(size), _SHORTEST // 2


def evidence_of(clean: Ragged, degraded: Ragged, lags: tuple[int, int]) -> Ragged:
    return Ragged(*delay_evidence(clean.table, degraded.table, *evidence_plan(lags)))


def _short_lags(x: Ragged, y: Ragged) -> Doubles:
    """Lags of up to `SHORT_DELAY`. NaN means that nothing shows where the signals meet."""
    evidence = evidence_of(x, y, _SEARCH)
    lags, weak = waveform_lags(evidence.table, _SHORT)
    # A vocoder leaves at most chance peaks near the true lag, and its envelopes tell it better.
    lengths = np.minimum(np.minimum(x.sizes, y.sizes), _LONGEST_ENVELOPE)
    if len(weak := weak[lengths[weak] >= _SHORTEST_ENVELOPE]):
        clean, degraded = (_changes(side.take(weak), lengths[weak]) for side in (x, y))
        found = envelope_lags(clean.table, degraded.table, BANDS, HOP, _SHORT)
        lags[weak] = np.where((np.abs(found) > 0) | np.isnan(lags[weak]), found, lags[weak])
    return lags


def _long_lags(x: Ragged, y: Ragged) -> Doubles:
    """The envelopes propose a lag, which the search of the short lags around it has to confirm."""
    x_ends, y_ends = np.minimum(x.sizes, _LONGEST_SEARCH), np.minimum(y.sizes, _LONGEST_SEARCH)
    clean, degraded = _changes(x, x_ends), _changes(y, y_ends)
    shifts = HOP * distant_matches(clean.table, degraded.table, BANDS, math.ceil(_SHORTEST / HOP))
    lags = np.zeros(len(x))
    if len(rows := (np.abs(shifts) >= _SHORT - 2 * HOP).nonzero()[0]):
        # The shift stops short, since a lag near zero would count as none and stay unrefined.
        shifts = shifts[rows] - np.sign(shifts[rows]) * _SHORT // 5
        x_starts, y_starts = np.maximum(-shifts, 0), np.maximum(shifts, 0)
        lengths = np.minimum(x_ends[rows] - x_starts, y_ends[rows] - y_starts)
        found = _short_lags(
            x.take(rows).cut(x_starts, x_starts + lengths),
            y.take(rows).cut(y_starts, y_starts + lengths),
        )
        lags[rows] = np.where(np.abs(found) > 0, shifts + found, 0.0)
    return lags


def _changes(signals: Ragged, lengths: Indices) -> Ragged:
    heads = signals.cut(np.zeros_like(lengths), lengths)
    amplitudes = envelopes(heads, all_frames(heads))
    return Ragged(*envelope_changes(amplitudes.table, BANDS))
