"""SIMI (Jensen and Taal 2013): mutual information between clean and degraded band envelopes."""

import math
import numbers
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, Unscorable
from ..kernels.dsp.activity import shared_positions
from ..kernels.metrics.moments import ROW
from ..kernels.metrics.simi import information_bound
from ..kernels.runtime.arrays import Doubles, Floats, Indices
from ..kernels.runtime.buffers import empty_floats
from ..signals import frames
from ..signals.frames import BANDS, FRAME, HOP, RATE, envelopes
from ..signals.pairs import Pair
from ..signals.signal import Signal

Start = Literal["mean", "zero"]

MIN_FRAMES = 30


def _entropy_offset(bins: int) -> float:
    """The paper's c': a chi variable's entropy, less that of a Gaussian of the same variance."""
    digamma = sum(1 / k for k in range(1, bins)) - np.euler_gamma
    entropy = math.lgamma(bins) + bins - (math.log(2) + (2 * bins - 1) * digamma) / 2
    variance = 2 * bins - 2 * math.exp(2 * (math.lgamma(bins + 0.5) - math.lgamma(bins)))
    return entropy - 0.5 * math.log(2 * math.pi * math.e * variance)


_OFFSETS = np.zeros(ROW, np.float32)
_OFFSETS[:BANDS] = [
    _entropy_offset(int(bins)) for bins in frames.third_octave_weights(FRAME).sum(axis=1)
]


class SimiDetail(NamedTuple):
    """SIMI of one pair, with all that it is made of. Arrays span every frame of the signals."""

    score: float
    #: (15, frames), in nats. It is 0 wherever either signal is inactive.
    information: Floats
    #: The middle of each frame in seconds, and of each band in Hz.
    times: Doubles
    band_centres: Doubles
    clean_active: NDArray[np.bool_]
    degraded_active: NDArray[np.bool_]
    #: (15, frames) amplitudes, each signal on a scale of its own.
    clean_envelopes: Floats
    degraded_envelopes: Floats


def _analyse_clean(clean: Signal, range_db: float) -> tuple[Indices, Floats]:
    starts = frames.active_frames(clean, range_db)
    return starts, envelopes(clean.at(RATE), starts)


@dataclass(frozen=True)
class Simi:
    """SIMI with one choice of its parameters. The defaults are the paper's."""

    alpha: float = 0.95
    dynamic_range_db: float = 30.0
    cap: float = 0.2
    start: Start = "mean"

    def __post_init__(self) -> None:
        for name, limit in (("alpha", 1), ("dynamic_range_db", math.inf), ("cap", math.inf)):
            value = getattr(self, name)
            if type(value) is not float and not isinstance(value, numbers.Real):
                raise TypeError(f"{name} must be a number; got {value!r}")
            if not 0 < float(value) < limit:
                raise InputError(f"{name} must lie above 0 and below {limit}; got {value}")
        if self.start not in ("mean", "zero"):
            raise InputError(f"start must be 'mean' or 'zero'; got {self.start!r}")

    def __call__(self, pair: Pair) -> float:
        return self._analyse(pair)[0]

    def of_envelopes(self, clean: Floats, degraded: Floats, kept: Indices) -> tuple[float, Floats]:
        """The score, and its (kept, 16) terms, from (15, frames) envelopes.

        The frames are those where the clean signal is active. `kept` lists the ones among them
        where the degraded signal is active too.
        """
        active = clean.shape[1]
        if active < MIN_FRAMES:
            reason = f"SIMI needs {MIN_FRAMES} frames of speech, and there are {active}"
            raise Unscorable("too_short", reason)
        cap, rows = float(self.cap), empty_floats(2, len(kept), ROW)
        parameters = float(self.alpha), cap, self.start == "mean"
        nats = information_bound(clean, degraded, kept, _OFFSETS, parameters, rows)
        # The terms were capped in float32, so the cap's own rounding is taken out again.
        return nats / (BANDS * active) / float(np.float32(cap)) * cap, rows[0]

    def detail(self, pair: Pair) -> SimiDetail:
        score, terms, clean_starts, degraded_starts = self._analyse(pair)
        starts = frames.all_frames(pair.clean)
        clean_active = np.isin(starts, clean_starts)
        degraded_active = np.isin(starts, degraded_starts)
        information = np.zeros((BANDS, len(starts)), np.float32)
        information[:, clean_active & degraded_active] = terms[:, :BANDS].T
        return SimiDetail(
            score=score,
            information=information,
            times=(starts + HOP) / RATE,
            band_centres=frames.BAND_CENTRES.copy(),
            clean_active=clean_active,
            degraded_active=degraded_active,
            clean_envelopes=envelopes(pair.clean.at(RATE), starts),
            degraded_envelopes=envelopes(pair.degraded_at(RATE), starts),
        )

    def _analyse(self, pair: Pair) -> tuple[float, Floats, Indices, Indices]:
        range_db = float(self.dynamic_range_db)
        starts, clean = pair.clean.derived(_analyse_clean, range_db)
        # A constant is silence, although its frames have energy.
        silent = pair.degraded.silent
        degraded_starts = starts[:0] if silent else frames.active_frames(pair.degraded, range_db)
        degraded = envelopes(pair.degraded_at(RATE), starts)
        score, terms = self.of_envelopes(clean, degraded, shared_positions(starts, degraded_starts))
        return score, terms, starts, degraded_starts
