"""Fitted curves as a file, and their use on new scores."""

import json
import math
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..io.atomic import write_atomically
from ..io.tables.columns import find_column, require_column
from .logistic import Logistic

if TYPE_CHECKING:  # Fitting and applying a mapping need no Numba.
    from ..scoring.chunk import Chunk
    from ..scoring.scorer import Needs, Scorer

WORDS_SUFFIX = "_words_correct"

_FORMAT = "fastsimi-mapping"
_VERSION = 1
_MAX_BYTES = 2**20


@dataclass(frozen=True)
class WordsMapping:
    """A curve for each metric, from its score to the fraction of words correct in one test.

    >>> mapping = WordsMapping({"simi": Logistic(a=-50, b=4)})
    >>> mapping.apply({"simi": [0.08, 0.1]})["simi_words_correct"].round(2)
    array([0.5 , 0.73])
    """

    curves: dict[str, Logistic]

    def apply(self, scores: Mapping[str, Any]) -> dict[str, Any]:
        """The columns that `score` or `blind` gave, plus METRIC_words_correct for each curve."""
        covered = self.covered(list(map(str, scores)))
        predicted = {name + WORDS_SUFFIX: self.curve(name)(scores[name]) for name in covered}
        return {**scores, **predicted}

    def curve(self, metric: str) -> Logistic:
        """A metric's curve. Its name matches as a column's does, so STOI is stoi."""
        return self.curves[require_column(metric, self.curves, "the mapping")]

    def covered(self, metrics: Collection[str]) -> list[str]:
        """Those of `metrics` that have a curve. It is an error if none has."""
        if found := [name for name in metrics if find_column(name, self.curves, "the mapping")]:
            return found
        raise InputError(
            f"the mapping is for {', '.join(self.curves)}, which is not among "
            f"{', '.join(metrics)}: score with a metric that it covers"
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the mapping as JSON, whole or not at all."""
        curves = {name: {"a": float(a), "b": float(b)} for name, (a, b) in self.curves.items()}
        contents = {"format": _FORMAT, "version": _VERSION, "curves": curves}
        with write_atomically(path) as file:
            file.write(json.dumps(contents, indent=2, allow_nan=False).encode() + b"\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "WordsMapping":
        """Read a file that `save` or `fastsimi evaluate` wrote."""
        with Path(path).open("rb") as file:
            try:
                contents = json.loads(file.read(_MAX_BYTES), parse_int=float)
            except json.JSONDecodeError as error:
                raise InputError(f"{path} is not a mapping, as it is not JSON: {error}") from None
            except (ValueError, RecursionError):
                contents = None
        if not isinstance(contents, dict) or contents.get("format") != _FORMAT:
            raise InputError(
                f"{path} is not a mapping, or is damaged: "
                "save one from `fastsimi evaluate`, or with `WordsMapping.save`"
            )
        version, curves = contents.get("version"), contents.get("curves")
        if isinstance(version, float) and version > _VERSION:
            raise InputError(f"{path} is a mapping of version {version:g}: upgrade fastsimi")
        if version != _VERSION or not isinstance(curves, dict) or not curves:
            raise InputError(f"{path} is a damaged mapping: it lacks its version or its curves")
        return cls({name: _curve(path, name, entry) for name, entry in curves.items()})


def _curve(path: str | os.PathLike[str], name: str, entry: object) -> Logistic:
    match entry:
        case {"a": float(a), "b": float(b)} if math.isfinite(a) and math.isfinite(b):
            return Logistic(a, b)
    raise InputError(f"{path} is a damaged mapping: {name!r} needs the two numbers a and b")


@dataclass(frozen=True)
class MappedScorer:
    """A scorer of pairs or of single recordings whose rows also hold predicted words correct."""

    scorer: "Scorer"
    mapping: WordsMapping

    def __post_init__(self) -> None:
        _ = self._curves  # A mapping of other metrics is refused before any work.

    @cached_property
    def _curves(self) -> dict[str, Logistic]:
        covered = self.mapping.covered(self.scorer.ranges)
        return {name: self.mapping.curve(name) for name in covered}

    @property
    def needs(self) -> "Needs":
        return self.scorer.needs

    @property
    def columns(self) -> dict[str, type]:
        """The scorer's columns, with each prediction after its metric."""
        columns = {}
        for name, kind in self.scorer.columns.items():
            columns[name] = kind
            if name in self._curves:
                columns[name + WORDS_SUFFIX] = float
        return columns

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        return {**self.scorer.ranges, **{name + WORDS_SUFFIX: (0.0, 1.0) for name in self._curves}}

    @property
    def settings(self) -> dict[str, Any]:
        """All that affects a row."""
        curves = {name: list(curve) for name, curve in self._curves.items()}
        return {**self.scorer.settings, "mapping": curves}

    def __call__(self, chunk: "Chunk") -> None:
        self.scorer(chunk)
        results, rows = chunk.results, chunk.rows
        for name, curve in self._curves.items():
            results.put(name + WORDS_SUFFIX, rows, curve(results.values[name][rows]))
