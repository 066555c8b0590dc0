"""One rate for both signals, for the metrics whose bands depend on the rate."""

from ..signals.pairs import Pair
from ..signals.signal import Signal


def _lowered(signal: Signal, rate: int) -> Signal:
    return Signal(signal.at(rate), rate)


def at_lower_rate(pair: Pair) -> Pair:
    """The pair, with the signal of the higher rate resampled to the other's."""
    clean, degraded = pair.clean, pair.degraded
    if clean.fs > degraded.fs:
        return Pair(clean.derived(_lowered, degraded.fs), degraded)
    if degraded.fs > clean.fs:
        return Pair(clean, degraded.derived(_lowered, clean.fs))
    return pair
