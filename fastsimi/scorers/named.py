"""What both public scorers share: metrics by name, a model if they need one, and pickling."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

from ..metrics.registry import METRICS
from ..scoring.checks import LengthRule
from ..scoring.chunk import Chunk
from ..scoring.metric import Takes
from ..scoring.options import Options
from ..scoring.scorer import MetricScorer, Needs

if TYPE_CHECKING:
    from ..twin.common.model import TwinHMM

Model: TypeAlias = "TwinHMM | str | os.PathLike[str] | None"


class NamedScorer(ABC):
    """A `Scorer` of the metrics that it names. Only the names travel to other processes."""

    metrics: tuple[str, ...]
    options: Options | None

    def _of_names(
        self, model: Model, paired: bool, align: bool = False, length: LengthRule = "strict"
    ) -> MetricScorer:
        entries, loaded = [METRICS[name] for name in self.metrics], None
        if any(Takes.MODEL in entry.takes for entry in entries):
            from ..twin import as_model  # Pairs seldom need it, and start sooner without it.

            loaded = as_model(model)
        return MetricScorer(
            entries, self.options, paired=paired, align=align, length=length, model=loaded
        )

    @abstractmethod
    def _build(self) -> MetricScorer: ...

    @cached_property
    def _scorer(self) -> MetricScorer:
        return self._build()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_scorer"}

    @property
    def needs(self) -> Needs:
        return self._scorer.needs

    @property
    def columns(self) -> Mapping[str, type]:
        return self._scorer.columns

    @property
    def ranges(self) -> Mapping[str, tuple[float, float]]:
        return self._scorer.ranges

    @property
    def settings(self) -> Mapping[str, Any]:
        return self._scorer.settings

    def __call__(self, chunk: Chunk) -> None:
        self._scorer(chunk)
