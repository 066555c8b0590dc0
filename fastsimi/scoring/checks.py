"""The rules for awkward input, which decide what of a chunk reaches the metrics."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, get_args

import numpy as np

from ..errors import InputError
from ..kernels.dsp.samples import NOT_FINITE
from ..kernels.runtime.arrays import Doubles, Indices, Mask
from ..signals.alignment import SHORT_DELAY, doubtful_pairs, find_delays
from ..signals.frames import RATE
from ..signals.limits import MAX_SECONDS, MIN_SECONDS, TOO_LONG
from ..signals.signal import Signal, Signals
from .chunk import Chunk, Failure
from .framing import Framing, analyse_in_one_pass, fits_one_pass, glance
from .recordings import chunk_of_one

LengthRule = Literal["strict", "trim", "pad"]

#: Raise it with any change to the rules here, or to alignment, that changes a row.
REVISION = 1

_LENGTH_RULES = get_args(LengthRule)
# Lengths may differ by 0.1 s, since enhancement output is often a frame short.
_LENGTH_TOLERANCE = 0.1 + 1e-9
_HELD_SECONDS = 120  # A longer signal may be streamed, so it is not resampled just to be checked.

Channels = tuple[Signals, ...]


def check_length_rule(length: str) -> None:
    if not isinstance(length, str) or length not in _LENGTH_RULES:
        raise InputError(f"length must be 'strict', 'trim' or 'pad'; got {length!r:.60}")


def usable_signals(
    chunk: Chunk, rate: int, longest: float, name: str = "the signal"
) -> Chunk | None:
    """The degraded signals that can be scored alone. `rate` is one that the metrics will need."""
    durations = chunk.degraded.durations
    name = name.replace("{", "(").replace("}", ")")
    reason = f"{name} lasts {{:.1f}} s, and the limit is {longest:g} s: cut it into shorter parts"
    if not (kept := chunk.without(Failure(durations > longest, "too_long", reason, (durations,)))):
        return None
    if kept.degraded.durations.max() <= _HELD_SECONDS:
        kept.degraded.at(rate)
    kept = kept.without(*_not_finite(kept.degradeds, name), _short(kept.degraded, name))
    return kept and replace(kept, silent=_silent(kept.degradeds))


class PairRules(NamedTuple):
    """How pairs are made fit to score, and what the metrics will then ask for."""

    align: bool
    length: LengthRule
    #: One rate at which they analyse, and the sum of all such rates.
    rate: int = RATE
    all_rates: int = RATE
    #: If these are all that the metrics need, they are worked out in the pass that checks a pair.
    framings: Sequence[Framing] = ()


def usable_pairs(chunk: Chunk, rules: PairRules) -> Iterator[Chunk]:
    """The pairs that can be scored, aligned and cut to one duration. It writes `delay_ms`.

    Pairs that are cut come in chunks of their own.
    """
    chunk.results.put("delay_ms", chunk.rows, 0.0)
    if not (kept := chunk.without(_long(chunk.clean, "clean"), _long(chunk.degraded, "degraded"))):
        return
    if rules.framings and fits_one_pass(kept):
        yield from _fitted(kept, rules)
    else:
        for part in kept.in_parts(rules.all_rates):
            yield from _fitted(kept.take(part), rules._replace(framings=()))


def usable_signal(signal: Signal, longest: float, name: str) -> None:
    """Raise `Unscorable` for one signal that `usable_signals` would leave out."""
    chunk = chunk_of_one(signal)
    usable_signals(chunk, RATE, min(longest, MAX_SECONDS), name)
    chunk.results.raise_failure()


def usable_pair(
    clean: Signal, degraded: Signal, align: bool, length: LengthRule
) -> tuple[Chunk, float]:
    """`usable_pairs` of one pair, with its delay in seconds. Raises `Unscorable`."""
    chunk = chunk_of_one(degraded, clean)
    pairs = list(usable_pairs(chunk, PairRules(align, length)))
    chunk.results.raise_failure()
    return pairs[0], float(chunk.results.values["delay_ms"][0]) / 1000


def _fitted(chunk: Chunk, rules: PairRules) -> Iterator[Chunk]:
    x, y = chunk.clean, chunk.degraded
    for equal, chosen in chunk.split(x.lengths * y.fs == y.lengths * x.fs):
        given = chunk.take(chosen)
        if equal:  # Signals that need no cutting are checked and analysed in one pass.
            _analyse(given, rules, rules.align)
        pairs = given.without(
            *_not_finite(given.cleans, "the clean signal"),
            *_not_finite(given.degradeds, "the degraded signal"),
            *_unfit_references(given.cleans, ""),
        )
        if pairs and not equal and rules.length == "strict":
            # A delay may explain a signal that is longer by any amount, or shorter by a little.
            excess = _excess(pairs)
            unexplained = -excess - SHORT_DELAY if rules.align else abs(excess)
            pairs = pairs.without(_mismatch(pairs, unexplained))
        if pairs:
            pairs.silent = _silent(pairs.degradeds)
            yield from [pairs] if equal and not rules.align else _aligned(pairs, equal, rules)


def _analyse(pairs: Chunk, rules: PairRules, with_glance: bool) -> None:
    """Read the samples for what will be needed, which finds their levels too."""
    if rules.framings:
        analyse_in_one_pass(pairs, rules.framings, with_glance)
    else:
        for signals in (*pairs.cleans, *pairs.degradeds):
            signals.at(RATE if with_glance else rules.rate)


def _aligned(pairs: Chunk, equal: bool, rules: PairRules) -> Iterator[Chunk]:
    delays, unmoved = np.zeros(len(pairs)), pairs
    if not equal:
        unmoved = _overlaps(pairs, delays, rules.length)
        _analyse(unmoved, rules, rules.align)
    if rules.align and len(doubtful := doubtful_pairs(unmoved.derived(glance))):
        for part in pairs.take(doubtful).in_parts(RATE):
            rows = doubtful[part]
            overlaps = unmoved.take(rows)
            wholes = overlaps if equal else pairs.take(rows)
            delays[rows] = find_delays(*((c.clean, c.degraded) for c in (overlaps, wholes)))
    for moved, chosen in pairs.split(delays != 0):
        given = pairs.take(chosen)
        if moved:
            cut = _overlaps(given, delays[chosen], rules.length)
            _analyse(cut, rules, False)
        elif equal:
            yield given
            continue
        else:
            cut = unmoved.take(chosen)
        if kept := _checked_overlaps(given, cut, delays[chosen], rules.length):
            yield kept


def _checked_overlaps(
    given: Chunk, cut: Chunk, delays: Doubles, length: LengthRule
) -> Chunk | None:
    failures: list[Failure] = []
    milliseconds = (delays * 1000).round(6) + 0.0
    if length == "strict":
        # A late signal may keep its tail, lose it to stay the same length, or anything between.
        excess = _excess(given)
        unexplained = np.maximum(np.minimum(delays, 0) - excess, excess - np.maximum(delays, 0))
        failures = [_mismatch(given, unexplained), _long_delay(given, cut, delays)]
        milliseconds[failures[0].where] = 0
    given.results.put("delay_ms", given.rows, milliseconds)
    if not (kept := cut.without(*failures)):
        return None
    assert kept.silent is not None  # A constant is still silent once it is padded with zeros.
    kept.silent = _silent(kept.degradeds) | kept.silent
    return kept.without(*_unfit_references(kept.cleans, " where it overlaps the degraded one"))


def _overlaps(pairs: Chunk, delays: Doubles, length: LengthRule) -> Chunk:
    """Drop the head of whichever signal is late, and bring the rest to one duration."""

    def samples(signals: Signals, seconds: Doubles) -> Indices:
        return np.rint(seconds * signals.fs).astype(np.int64)

    x, y = pairs.clean, pairs.degraded
    x_starts = np.minimum(samples(x, np.maximum(-delays, 0)), x.lengths)
    y_starts = np.minimum(samples(y, np.maximum(delays, 0)), y.lengths)
    x_left, y_left = (x.lengths - x_starts) / x.fs, (y.lengths - y_starts) / y.fs
    seconds = np.minimum(x_left, y_left)
    if length == "pad":
        padded = abs(x_left - y_left) > _LENGTH_TOLERANCE
        seconds = np.where(padded, np.maximum(x_left, y_left), seconds)
    return replace(
        pairs,
        cleans=tuple(s.cut(x_starts, x_starts + samples(x, seconds)) for s in pairs.cleans),
        degradeds=tuple(s.cut(y_starts, y_starts + samples(y, seconds)) for s in pairs.degradeds),
    )


def _excess(pairs: Chunk) -> Doubles:
    return pairs.degraded.durations - pairs.clean.durations


def _silent(channels: Channels) -> Mask:
    return channels[0].silent if len(channels) == 1 else channels[0].silent & channels[1].silent


def _long(signals: Signals, side: str) -> Failure:
    too_long = signals.lengths > MAX_SECONDS * signals.fs
    return Failure(too_long, "too_long", f"the {side} signal {TOO_LONG}")


def _short(signals: Signals, name: str, where: str = "") -> Failure:
    durations, reason = signals.durations, f"{name} lasts {{:.4g}} s{where}, under {MIN_SECONDS} s"
    return Failure(durations < MIN_SECONDS, "too_short", reason, (durations,))


def _not_finite(channels: Channels, name: str) -> Iterator[Failure]:
    for signals in channels:
        reason = f"{name} holds NaN or infinity"
        yield Failure(signals.levels.states == NOT_FINITE, "non_finite", reason)


def _unfit_references(cleans: Channels, where: str) -> tuple[Failure, Failure]:
    silent = Failure(_silent(cleans), "silent_clean", f"the clean signal is silent{where}")
    return _short(cleans[0], "the clean signal", where), silent


def _mismatch(pairs: Chunk, excess: Doubles) -> Failure:
    reason = (
        "the clean signal lasts {:.3f} s and the degraded one {:.3f} s; cut them to one length, "
        "or set `length` to trim or pad"
    )
    durations = pairs.clean.durations, pairs.degraded.durations
    return Failure(excess > _LENGTH_TOLERANCE, "length_mismatch", reason, durations)


def _long_delay(given: Chunk, cut: Chunk, delays: Doubles) -> Failure:
    """A delay has cost the degraded signal too much of the clean one for the rest to stand in."""
    reason = (
        "the degraded signal is {:.3f} s {} and lacks {:.3f} s of the clean one; "
        "to score the rest, set `length` to trim"
    )
    lost = given.clean.durations - cut.clean.durations
    details = abs(delays), np.where(delays > 0, "late", "early"), lost
    return Failure(lost > SHORT_DELAY + _LENGTH_TOLERANCE, "long_delay", reason, details)
