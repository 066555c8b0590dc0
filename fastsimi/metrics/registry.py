"""The one list of metrics. Batches, corpus runs, commands and benchmarks all read it."""

import pkgutil
from collections.abc import Collection, Iterable
from importlib import import_module
from pathlib import Path

from ..errors import InputError
from ..scoring.metric import Metric, Takes

DEFAULT_METRICS = ("simi", "stoi", "estoi")


def _entries() -> list[Metric]:
    """Those of every module here: the default ones, the others of pairs, then the blind ones."""
    entries: list[Metric] = []
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        entries += getattr(import_module(f".{module.name}", __package__), "ENTRIES", ())
    return sorted(entries, key=lambda m: (m.name not in DEFAULT_METRICS, Takes.PAIR not in m.takes))


METRICS = {metric.name: metric for metric in _entries()}


def metric_names(metrics: str | Iterable[str], known: Collection[str] = METRICS) -> tuple[str, ...]:
    """Checked names without repeats, from a list or a comma-separated string, in any case."""
    given = metrics.split(",") if isinstance(metrics, str) else metrics
    if not hasattr(given, "__iter__"):
        raise TypeError(f"metrics must be a list of names, such as ['stoi']; got {metrics!r}")
    names = tuple({str(name).strip().lower(): None for name in given})
    for name in names or ("",):
        if name not in known:
            raise InputError(f"there is no metric {name!r}; choose metrics from {', '.join(known)}")
    return names
