"""Scoring degraded speech against its clean reference, by several metrics at once."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass, field

from numpy.typing import ArrayLike

from ..metrics.registry import DEFAULT_METRICS, metric_names
from ..scoring.batches import score_batch
from ..scoring.checks import LengthRule
from ..scoring.options import Options
from ..scoring.results import Columns
from ..scoring.scorer import MetricScorer
from ..signals.arguments import Audio
from ..signals.limits import Rates
from .named import NamedScorer


@dataclass(frozen=True)
class PairScorer(NamedScorer):
    """A checked choice of metrics and options, which can travel to other processes."""

    metrics: tuple[str, ...] = DEFAULT_METRICS
    align: bool = True
    length: LengthRule = "strict"
    options: Options | None = field(default=None, hash=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "metrics", metric_names(self.metrics))
        object.__setattr__(self, "options", copy.deepcopy(self.options))
        _ = self._scorer  # Wrong choices are refused before any work.

    def _build(self) -> MetricScorer:
        return self._of_names(None, True, self.align, self.length)


def score(
    clean: Audio,
    degraded: Audio,
    fs: Rates,
    metrics: str | Iterable[str] = DEFAULT_METRICS,
    *,
    options: Options | None = None,
    lengths: ArrayLike | None = None,
    align: bool = True,
    length: LengthRule = "strict",
    threads: int | None = None,
) -> Columns:
    """Score pairs by several metrics, which share their common work.

    Args:
        clean, degraded: (samples,), (batch, samples), or a list of signals. One clean signal may
            serve a whole batch.
        fs: The sample rate in Hz, from 8,000 to 192,000, or (clean rate, degraded rate).
        metrics: Names from `fastsimi.METRICS`. A blind one scores `degraded` as `blind` does.
        options: Values by metric and by option, such as {"simi": {"alpha": 0.9}}.
        lengths: The samples in each degraded signal of a padded batch. Its clean signal is cut to
            the same duration.
        align: Remove a constant delay, where the evidence for it is clear.
        length: What to do when a pair's lengths differ by more than 0.1 s: fail that pair
            ("strict"), cut the longer signal ("trim"), or pad the shorter one ("pad").
        threads: By default, as many as the process may use. Scores do not depend on it.

    Returns:
        A dict of (batch,) arrays, even for one pair: each metric, `status` ("ok", or a word for why
        a score is NaN), `reason` (the same in a sentence) and `delay_ms` (positive if the degraded
        signal was late).

    Example:
        >>> import numpy as np, fastsimi
        >>> clean = np.random.default_rng(0).standard_normal(32000)
        >>> result = fastsimi.score(clean, [np.roll(clean, 480), clean[:100]], 16000, ["stoi"])
        >>> result["stoi"].round(3), result["status"].tolist(), result["delay_ms"]
        (array([ 1., nan]), ['ok', 'length_mismatch'], array([30.,  0.]))
    """
    scorer = PairScorer(metrics, align, length, options)  # type: ignore[arg-type]  # It checks them.
    return score_batch(scorer, clean, degraded, fs, lengths=lengths, threads=threads)[0].columns()
