"""Scoring one pair into one row, whatever is wrong with it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, get_args

import numpy as np

from ..errors import InputError, Unscorable
from ..scoring.rows import Row, metric_row
from ..signals.pairs import LengthRule, LongDelay, Pair, prepare
from ..signals.signal import Signal
from .registry import DEFAULT_METRICS, METRICS, Metric, metric_names

_LENGTH_RULES = get_args(LengthRule)


def check_length_rule(length: str) -> None:
    if not isinstance(length, str) or length not in _LENGTH_RULES:
        raise InputError(f"length must be 'strict', 'trim' or 'pad'; got {length!r:.60}")


def score_pair(
    clean: Signal, degraded: Signal, metrics: Sequence[Metric], align: bool, length: LengthRule
) -> Row:
    """The metrics, `status`, `reason` and `delay_ms` of one pair."""
    rate = metrics[0].rate(min(clean.fs, degraded.fs))
    computes = {metric.name: metric.compute for metric in metrics}
    try:
        pair, delay, silent_degraded = prepare(clean, degraded, rate, align, length)
    except Unscorable as failure:
        row: Row = dict.fromkeys(computes, math.nan)
        row.update(status=failure.status, reason=failure.reason)
        delay = failure.delay if isinstance(failure, LongDelay) else 0.0
    else:
        if silent_degraded:
            computes = {name: partial(_of_silence, compute) for name, compute in computes.items()}
        row = metric_row(computes, pair)
    row["delay_ms"] = round(delay * 1000, 6) if delay else 0.0
    return row


def _of_silence(compute: Callable[[Pair], float], pair: Pair) -> float:
    """0 wherever the metric is defined: dropping a system's failures would flatter its mean."""
    compute(pair)
    return 0.0


@dataclass(frozen=True)
class PairScorer:
    """A checked choice of metrics and options, which can travel to other processes."""

    paired: ClassVar[bool] = True

    metrics: tuple[str, ...] = DEFAULT_METRICS
    align: bool = True
    length: LengthRule = "strict"

    def __post_init__(self) -> None:
        object.__setattr__(self, "metrics", metric_names(self.metrics))
        if not isinstance(self.align, (bool, np.bool_)):
            raise TypeError(f"align must be True or False; got {self.align!r}")
        check_length_rule(self.length)

    @property
    def columns(self) -> dict[str, type]:
        return {**dict.fromkeys(self.metrics, float), "status": str, "delay_ms": float}

    @property
    def settings(self) -> dict[str, object]:
        return {"metrics": list(self.metrics), "align": bool(self.align), "length": self.length}

    def __call__(self, clean: Signal, degraded: Signal) -> Row:
        metrics = [METRICS[name] for name in self.metrics]
        return score_pair(clean, degraded, metrics, self.align, self.length)
