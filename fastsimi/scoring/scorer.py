"""What the corpus runner, pipelines and mappings ask of anything that scores an item."""

import math
from collections.abc import Collection, Mapping
from typing import Any, Protocol

from .rows import Row


class Scorer(Protocol):
    """Scores (clean, degraded) or (degraded, transcript), and gives `columns` plus `reason`.

    It may also have `longest`, the most seconds of audio that it takes.
    """

    @property
    def paired(self) -> bool: ...
    @property
    def columns(self) -> Mapping[str, type]: ...
    @property
    def metrics(self) -> Collection[str]: ...
    @property
    def settings(self) -> Mapping[str, Any]: ...
    def __call__(self, *item: Any) -> Row: ...


def blank_row(scorer: Scorer, status: str, reason: str) -> Row:
    """A row that has a status and no scores."""
    row: Row = {name: "" if kind is str else math.nan for name, kind in scorer.columns.items()}
    return row | {"status": status, "reason": reason}
