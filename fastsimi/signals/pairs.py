"""Two signals made fit to compare: checked, aligned and of one length."""

from collections.abc import Callable, Hashable
from typing import Any, Literal, NamedTuple

import numpy as np

from ..errors import Unscorable
from ..kernels.runtime.arrays import Floats
from .alignment import SHORT_DELAY, find_delay, find_long_delay
from .frames import RATE
from .signal import MIN_SECONDS, Result, Signal

LengthRule = Literal["strict", "trim", "pad"]

# Lengths may differ by 0.1 s, since enhancement output is often a frame short.
_LENGTH_TOLERANCE = 0.1 + 1e-9


class Pair:
    """Finite signals of equal duration, though perhaps not of one rate."""

    def __init__(self, clean: Signal, degraded: Signal) -> None:
        self.clean = clean
        self.degraded = degraded
        self._derived: dict[Hashable, Any] = {}

    def derived(self, analyse: Callable[["Pair"], Result]) -> Result:
        """`analyse(self)`, computed once for all the metrics that ask for it."""
        if analyse not in self._derived:
            self._derived[analyse] = analyse(self)
        result: Result = self._derived[analyse]
        return result

    def degraded_at(self, rate: int) -> Floats:
        """The degraded signal at `rate`, exactly as long as the clean one there."""
        degraded, count = self.degraded.at(rate), len(self.clean.at(rate))
        # Signals of two different rates can come out a sample or two apart.
        missing = count - len(degraded)
        return np.pad(degraded, (0, missing)) if missing > 0 else degraded[:count]


class LongDelay(Unscorable):
    """A delay has cost the degraded signal too much of the clean one for the rest to stand in."""

    def __init__(self, delay: float, lost: float) -> None:
        super().__init__(
            "long_delay",
            f"the degraded signal is {abs(delay):.3f} s {'late' if delay > 0 else 'early'} and "
            f"lacks {lost:.3f} s of the clean one; to score the rest, use the length option "
            "(trim) of `score`",
        )
        self.delay = delay


class Prepared(NamedTuple):
    pair: Pair
    #: Seconds by which the degraded signal was late.
    delay: float
    silent_degraded: bool


def prepare(
    clean: Signal, degraded: Signal, rate: int, align: bool, length: LengthRule
) -> Prepared:
    """Apply the rules for awkward input, in order. `rate` is one that the metrics will need."""
    # Signals that need no cutting are checked and resampled in one pass.
    whole = clean.length * degraded.fs == degraded.length * clean.fs
    ready_at = (RATE if align else rate) if whole else None
    clean.check("the clean signal", ready_at)
    degraded.check("the degraded signal", ready_at)
    _check_clean(clean, "")
    pair, delay = Pair(clean, degraded), 0.0
    excess = 0.0 if whole else degraded.duration - clean.duration
    if not whole:
        # A delay may explain a signal that is longer by any amount, or shorter by a little.
        _check_lengths(clean, degraded, length, -excess - SHORT_DELAY if align else abs(excess))
        pair = _overlap(clean, degraded, 0.0, length)
    if align:
        short = find_delay(pair.clean, pair.degraded)
        delay = find_long_delay(clean, degraded) if short is None else short
    if delay:
        pair = _overlap(clean, degraded, delay, length)
    if delay or not whole:
        # A late signal may keep its tail, lose it to stay the same length, or anything between.
        unexplained = max(min(delay, 0.0) - excess, excess - max(delay, 0.0))
        _check_lengths(clean, degraded, length, unexplained)
        lost = clean.duration - pair.clean.duration
        if length == "strict" and lost > SHORT_DELAY + _LENGTH_TOLERANCE:
            raise LongDelay(delay, lost)
        pair.clean.at(rate)
        pair.degraded.at(rate)
        _check_clean(pair.clean, " where it overlaps the degraded one")
    return Prepared(pair, delay, degraded.silent or pair.degraded.silent)


def _check_clean(clean: Signal, where: str) -> None:
    if clean.duration < MIN_SECONDS:
        reason = f"the clean signal lasts {clean.duration:.4g} s{where}, under {MIN_SECONDS} s"
        raise Unscorable("too_short", reason)
    if clean.silent:
        raise Unscorable("silent_clean", f"the clean signal is silent{where}")


def _check_lengths(clean: Signal, degraded: Signal, length: LengthRule, excess: float) -> None:
    if length == "strict" and excess > _LENGTH_TOLERANCE:
        raise Unscorable(
            "length_mismatch",
            f"the clean signal lasts {clean.duration:.3f} s and the degraded one "
            f"{degraded.duration:.3f} s; cut them to one length, or use the length option "
            "(trim or pad) of `score`",
        )


def _overlap(clean: Signal, degraded: Signal, delay: float, length: LengthRule) -> Pair:
    """Drop the head of whichever signal is late, and bring the rest to one duration."""
    clean_start = min(round(max(-delay, 0.0) * clean.fs), clean.length)
    degraded_start = min(round(max(delay, 0.0) * degraded.fs), degraded.length)
    durations = (
        (clean.length - clean_start) / clean.fs,
        (degraded.length - degraded_start) / degraded.fs,
    )
    padded = length == "pad" and abs(durations[0] - durations[1]) > _LENGTH_TOLERANCE
    seconds = max(durations) if padded else min(durations)
    return Pair(
        clean.cut(clean_start, clean_start + round(seconds * clean.fs)),
        degraded.cut(degraded_start, degraded_start + round(seconds * degraded.fs)),
    )
