"""Scoring one pair into one row, whatever is wrong with it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, get_args

import numpy as np

from ..errors import InputError, Unscorable
from ..signals.rows import OK, Row
from ..signals.signal import Signal
from .pair import LengthRule, LongDelay, prepare
from .table import DEFAULT_METRICS, METRICS, Metric, metric_names

_LENGTH_RULES = get_args(LengthRule)


def check_length_rule(length: str) -> None:
    if not isinstance(length, str) or length not in _LENGTH_RULES:
        raise InputError(f"length must be 'strict', 'trim' or 'pad'; got {length!r:.60}")


def score_pair(
    clean: Signal, degraded: Signal, metrics: Sequence[Metric], align: bool, length: LengthRule
) -> Row:
    """The metrics, `status`, `reason` and `delay_ms` of one pair."""
    row: Row = {metric.name: math.nan for metric in metrics}
    row.update(status=OK, reason="", delay_ms=0.0)
    rate = metrics[0].rate(min(clean.fs, degraded.fs))
    try:
        pair, delay, silent_degraded = prepare(clean, degraded, rate, align, length)
    except Unscorable as failure:
        if isinstance(failure, LongDelay):
            row["delay_ms"] = round(failure.delay * 1000, 6)
        return row | {"status": failure.status, "reason": failure.reason}
    if delay:
        row["delay_ms"] = round(delay * 1000, 6)
    for metric in metrics:
        try:
            score = metric.compute(pair)
        except Unscorable as failure:
            if row["status"] == OK:
                row.update(status=failure.status, reason=failure.reason)
        else:
            # Silence is a real score: dropping a system's failures would flatter its mean.
            row[metric.name] = 0.0 if silent_degraded else score
    return row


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
