"""The calls that give one metric of time-aligned signals as bare numbers."""

import warnings
from collections import Counter
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from ..errors import ScoreWarning
from ..kernels.runtime.arrays import Doubles
from ..scoring.rows import OK
from ..signals.arguments import Audio
from ..signals.pairs import LengthRule
from .batches import score_batch
from .pair_scorer import check_length_rule, score_pair
from .registry import METRICS, Metric

_DOCSTRING = """{summary} ({source}), from {low:g} to {high:g}.

    Takes the arguments of `score` for time-aligned signals, and gives a float for one pair or a
    (batch,) array. An undefined score is NaN, with one `ScoreWarning` for the call.

    Example:
        >>> import numpy as np, fastsimi
        >>> clean = np.random.default_rng(0).standard_normal(32000) * np.hanning(32000)
        >>> fastsimi.{name}(clean, [clean, 0 * clean], 16000).round(3)
        array([1., 0.])
    """


class BareCall(Protocol):
    def __call__(
        self,
        clean: Audio,
        degraded: Audio,
        fs: int,
        *,
        lengths: ArrayLike | None = None,
        length: LengthRule = "strict",
        threads: int | None = None,
    ) -> float | Doubles: ...


def bare_call(module: str, name: str, source: str) -> BareCall:
    """The public function `name` of `module`, for a metric without options of its own."""

    def call(
        clean: Audio,
        degraded: Audio,
        fs: int,
        *,
        lengths: ArrayLike | None = None,
        length: LengthRule = "strict",
        threads: int | None = None,
    ) -> float | Doubles:
        return bare_scores(METRICS[name], (clean, degraded, fs), lengths, length, threads)

    # Under its own name it can be pickled, and so sent to other processes.
    call.__module__, call.__name__, call.__qualname__ = module, name, name
    call.__doc__ = _DOCSTRING.format(source=source, **METRICS[name]._asdict())
    return call


def bare_scores(
    metric: Metric,
    arguments: tuple[Audio, Audio, int],
    lengths: ArrayLike | None = None,
    length: LengthRule = "strict",
    threads: int | None = None,
) -> float | Doubles:
    """One metric without alignment, warning the caller's caller of any score that is NaN."""
    check_length_rule(length)
    rows, single = score_batch(
        lambda x, y: score_pair(x, y, (metric,), False, length), arguments, lengths, threads
    )
    if failed := [row for row in rows if row["status"] != OK]:
        counts = Counter(row["status"] for row in failed)
        reasons = ", ".join(f"{count} {status}" for status, count in counts.items())
        message = f"{metric.name} is NaN for {len(failed)} of {len(rows)} pairs ({reasons})"
        warnings.warn(f"{message}; first: {failed[0]['reason']}", ScoreWarning, stacklevel=3)
    if single:
        return float(rows[0][metric.name])
    return np.array([row[metric.name] for row in rows], np.float64)
