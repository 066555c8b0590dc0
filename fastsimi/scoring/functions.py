"""The public function of one metric, which gives bare scores."""

import warnings
from collections import Counter
from collections.abc import Mapping
from typing import Protocol

from numpy.typing import ArrayLike

from ..errors import ScoreWarning
from ..kernels.runtime.arrays import Doubles
from ..signals.arguments import Audio
from ..signals.limits import Rates
from .batches import score_batch
from .checks import LengthRule
from .metric import Metric
from .results import OK
from .scorer import MetricScorer


class MetricFunction(Protocol):
    def __call__(
        self,
        clean: Audio,
        degraded: Audio,
        fs: Rates,
        *,
        lengths: ArrayLike | None = None,
        length: LengthRule = "strict",
        threads: int | None = None,
    ) -> float | Doubles: ...


def function_of(metric: Metric, summary: str) -> MetricFunction:
    """`fastsimi.NAME`, for a metric that takes the arguments of `fastsimi.stoi`."""

    def function(
        clean: Audio,
        degraded: Audio,
        fs: Rates,
        *,
        lengths: ArrayLike | None = None,
        length: LengthRule = "strict",
        threads: int | None = None,
    ) -> float | Doubles:
        return scores_of(metric, clean, degraded, fs, lengths, length, threads)

    function.__doc__ = f"{summary}\n\nIt is called like `fastsimi.stoi`, which has an example."
    # Pickle finds a function by these.
    function.__module__, function.__name__ = "fastsimi", metric.name
    function.__qualname__ = metric.name
    return function


def scores_of(
    metric: Metric,
    clean: Audio,
    degraded: Audio,
    fs: Rates,
    lengths: ArrayLike | None = None,
    length: LengthRule = "strict",
    threads: int | None = None,
    options: Mapping[str, object] | None = None,
) -> float | Doubles:
    """The body of a single-metric function. It warns that function's caller of any NaN."""
    scorer = MetricScorer([metric], {metric.name: options} if options else None, length=length)
    results, single = score_batch(scorer, clean, degraded, fs, lengths=lengths, threads=threads)
    if results.failures:
        statuses, reasons = results.causes()
        failed = (statuses != OK).nonzero()[0]
        counts = ", ".join(f"{n} {kind}" for kind, n in Counter(statuses[failed].tolist()).items())
        message = f"{metric.name} is NaN for {len(failed)} of {results.count} pairs ({counts})"
        warnings.warn(f"{message}; first: {reasons[failed[0]]}", ScoreWarning, stacklevel=3)
    scores = results.values[metric.name]
    return float(scores[0]) if single else scores
