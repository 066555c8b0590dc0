"""The one list of metrics. Batches, corpus runs, commands and benchmarks all read it."""

from collections.abc import Callable, Collection, Iterable
from importlib import import_module
from typing import NamedTuple, cast

from ..errors import InputError
from ..kernels.arrays import Doubles
from ..signals.frames import RATE
from . import stoi
from .pair import Pair
from .simi import Simi


class Metric(NamedTuple):
    name: str
    summary: str
    low: float
    high: float
    #: The rate at which it analyses a pair whose lower rate is given.
    rate: Callable[[int], int]
    #: Raises `Unscorable` where the metric is undefined. Any finite pair must be safe to pass.
    compute: Callable[[Pair], float]
    checked_against: str

    @property
    def reference(self) -> Callable[[Doubles, Doubles, int], float]:
        """The plain twin `f(clean, degraded, fs)`, imported on demand since it is slow to load."""
        twin = getattr(import_module("fastsimi.reference"), self.name)
        return cast(Callable[[Doubles, Doubles, int], float], twin)


def _frame_rate(_: int) -> int:
    return RATE


METRICS = {
    metric.name: metric
    for metric in (
        Metric(
            name="simi",
            summary="Mutual information between band envelopes, in nats",
            low=0.0,
            high=0.2,
            rate=_frame_rate,
            compute=Simi(),
            checked_against="fastsimi.reference only; no other implementation is known",
        ),
        Metric(
            name="stoi",
            summary="Short-time objective intelligibility",
            low=-1.0,
            high=1.0,
            rate=_frame_rate,
            compute=stoi.stoi,
            checked_against="pystoi 0.4.1",
        ),
        Metric(
            name="estoi",
            summary="Extended STOI, which suits modulated noise",
            low=-1.0,
            high=1.0,
            rate=_frame_rate,
            compute=stoi.estoi,
            checked_against="pystoi 0.4.1",
        ),
    )
}

DEFAULT_METRICS = ("simi", "stoi", "estoi")


def metric_names(metrics: str | Iterable[str], known: Collection[str] = METRICS) -> tuple[str, ...]:
    """Checked names without repeats, from a list or a comma-separated string, in any case."""
    given = metrics.split(",") if isinstance(metrics, str) else metrics
    if not isinstance(given, Iterable):
        raise TypeError(f"metrics must be a list of names, such as ['stoi']; got {metrics!r}")
    names = tuple(dict.fromkeys(str(name).strip().lower() for name in given))
    for name in names or ("",):
        if name not in known:
            raise InputError(f"there is no metric {name!r}; choose metrics from {', '.join(known)}")
    return names
