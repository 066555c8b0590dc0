"""SIMI (Jensen and Taal 2013): mutual information between clean and degraded band envelopes."""

import math
import numbers
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError, Unscorable
from ..kernels.metrics.simi import ROW, simi_scores
from ..kernels.runtime.arrays import Doubles, Floats
from ..kernels.runtime.ragged import Ragged
from ..scoring.checks import LengthRule, check_length_rule, usable_pair
from ..scoring.chunk import Chunk, Failure
from ..scoring.framing import Framing
from ..scoring.functions import scores_of
from ..scoring.metric import Metric, Scores, Takes
from ..signals import frames
from ..signals.arguments import Audio, as_mono
from ..signals.frames import BANDS, FRAME, HOP, RATE, envelopes
from ..signals.limits import Rates, check_rates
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


@dataclass(frozen=True)
class SimiOptions:
    """SIMI's parameters. The defaults are the paper's."""

    alpha: float = 0.95
    dynamic_range_db: float = 30.0
    cap: float = 0.2
    start: Start = "mean"

    def __post_init__(self) -> None:
        for name, limit in (("alpha", 1), ("dynamic_range_db", math.inf), ("cap", math.inf)):
            value = getattr(self, name)
            if type(value) is bool or not isinstance(value, float | numbers.Real):
                raise TypeError(f"{name} must be a number; got {value!r}")
            if not 0 < float(value) < limit:
                raise InputError(f"{name} must lie above 0 and below {limit}; got {value}")
            object.__setattr__(self, name, float(value))
        if self.start not in ("mean", "zero"):
            raise InputError(f"start must be 'mean' or 'zero'; got {self.start!r}")

    @property
    def range(self) -> tuple[float, float]:
        return 0.0, self.cap


def simi_of_envelopes(
    bands: tuple[Ragged, Ragged], active: tuple[Ragged, Ragged], options: SimiOptions
) -> tuple[Scores, Ragged]:
    """The scores and their terms, from the clean and degraded envelopes and active frames.

    The (15, frames) envelopes are those of the frames in which the clean signal is active.
    """
    parameters = options.alpha, options.cap, options.start == "mean"
    tables = (bands[0].table, bands[1].table), (active[0].table, active[1].table)
    values, terms, block = simi_scores(*tables, _OFFSETS, parameters)
    counts = active[0].sizes
    reason = f"SIMI needs {MIN_FRAMES} frames of speech, and there are {{}}"
    too_short = Failure(counts < MIN_FRAMES, "too_short", reason, (counts,))
    return Scores(values, [too_short]), Ragged(terms, block)


def _framing(options: SimiOptions) -> Framing:
    return Framing(options.dynamic_range_db, FRAME, rejoin=False, both_active=True)


def _analyse(pairs: Chunk, options: SimiOptions) -> tuple[Scores, Ragged]:
    framing = _framing(options)
    active = framing.active(pairs.clean), framing.active(pairs.degraded)
    return simi_of_envelopes(framing.envelopes(pairs), active, options)


def detail_of(pair: Chunk, options: SimiOptions) -> SimiDetail:
    """For a chunk of one pair. Raises `Unscorable` if it has no score."""
    scores, terms = _analyse(pair, options)
    pair.without(*scores.failures)
    pair.results.raise_failure()
    x, y = pair.at(RATE)
    starts = frames.all_frames(x)
    clean_active, degraded_active = (
        np.isin(starts[0], _framing(options).active(side)[0])
        for side in (pair.clean, pair.degraded)
    )
    information = np.zeros((BANDS, len(clean_active)), np.float32)
    # A constant is silence, although its frames have energy.
    if silent := bool(pair.degraded.silent[0]):
        degraded_active[:] = False
    else:
        information[:, clean_active & degraded_active] = terms[0].reshape(-1, ROW)[:, :BANDS].T
    return SimiDetail(
        score=SIMI.silent if silent else float(np.asarray(scores.values)[0]),
        information=information,
        times=(starts[0] + HOP) / RATE,
        band_centres=frames.BAND_CENTRES.copy(),
        clean_active=clean_active,
        degraded_active=degraded_active,
        clean_envelopes=envelopes(x, starts)[0].reshape(BANDS, -1),
        degraded_envelopes=envelopes(y, starts)[0].reshape(BANDS, -1),
    )


SIMI = Metric(
    name="simi",
    summary="Mutual information between band envelopes, in nats",
    takes=Takes.PAIR,
    compute=lambda pairs, options: _analyse(pairs, options)[0],
    options=SimiOptions,
    low=0.0,
    high=SimiOptions.cap,
    silent=0.0,
    gain_matters=False,
    rate=lambda _: RATE,
    framing=_framing,
    speed=40_000,
    needs="30 active frames (0.4 s of speech)",
    checked_against="fastsimi.reference only; no other implementation is known",
)
ENTRIES = (SIMI,)


def simi(
    clean: Audio,
    degraded: Audio,
    fs: Rates,
    *,
    alpha: float = SimiOptions.alpha,
    dynamic_range_db: float = SimiOptions.dynamic_range_db,
    cap: float = SimiOptions.cap,
    start: Start = SimiOptions.start,
    lengths: ArrayLike | None = None,
    length: LengthRule = "strict",
    threads: int | None = None,
) -> float | Doubles:
    """SIMI (Jensen and Taal 2013) of time-aligned signals, from 0 to `cap` nats.

    The other arguments and the result are those of `fastsimi.stoi`.

    Args:
        alpha: The share of each smoothed moment that carries over to the next frame.
        dynamic_range_db: A frame is active within this much of its signal's loudest.
        cap: The most that one band of one frame can contribute, in nats.
        start: The moments start at their "mean" over the signal, or at "zero", which overrates
            short clips.

    Example:
        >>> import numpy as np, fastsimi
        >>> clean = np.random.default_rng(0).standard_normal(32000)
        >>> fastsimi.simi(clean, clean, 16000)
        0.2
    """
    options = {"alpha": alpha, "dynamic_range_db": dynamic_range_db, "cap": cap, "start": start}
    return scores_of(SIMI, clean, degraded, fs, lengths, length, threads, options)


def simi_detail(
    clean: ArrayLike,
    degraded: ArrayLike,
    fs: Rates,
    *,
    alpha: float = SimiOptions.alpha,
    dynamic_range_db: float = SimiOptions.dynamic_range_db,
    cap: float = SimiOptions.cap,
    start: Start = SimiOptions.start,
    length: LengthRule = "strict",
) -> SimiDetail:
    """SIMI of one pair, with the information in every band and frame. Options are as in `simi`.

    Raises:
        InputError: If the pair has no score.

    Example:
        >>> import numpy as np, fastsimi
        >>> clean, noise = np.random.default_rng(0).standard_normal((2, 32000))
        >>> fastsimi.simi_detail(clean, clean + noise, 16000).information.shape
        (15, 155)
    """
    options, rates = SimiOptions(alpha, dynamic_range_db, cap, start), check_rates(fs)
    check_length_rule(length)
    x, y = (
        Signal(as_mono("clean", clean), rates[0]),
        Signal(as_mono("degraded", degraded), rates[1]),
    )
    try:
        return detail_of(usable_pair(x, y, False, length)[0], options)
    except Unscorable as failure:
        raise InputError(f"SIMI is undefined ({failure.status}): {failure.reason}") from None
