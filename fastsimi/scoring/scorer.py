"""Scoring a chunk by several metrics, whatever is wrong with its recordings."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from ..errors import InputError
from ..signals.frames import RATE
from ..signals.limits import MAX_SECONDS
from ..signals.signal import Signals
from .checks import LengthRule, PairRules, check_length_rule, usable_pairs, usable_signals
from .chunk import Chunk, Failure
from .metric import Metric, Scores, Takes
from .options import Options, changed_options, chosen_options, split_name


class Needs(NamedTuple):
    """What a scorer asks of whoever reads its audio."""

    #: Whether it takes clean references, and whether it takes both channels of a recording.
    paired: bool
    two_ears: bool
    #: The most seconds of audio that it takes.
    longest: float
    metrics: Sequence[Metric]

    def analysed_rate(self, fs: int) -> int:
        """The samples that it holds for a second of one signal."""
        return sum({RATE, *(metric.rate(fs) for metric in self.metrics)})

    @property
    def speed(self) -> float:
        """Roughly, in times real time."""
        return 1 / sum(1 / metric.speed for metric in self.metrics)


class Scorer(Protocol):
    """What batches, pipelines and corpus runs ask of anything that scores."""

    @property
    def needs(self) -> Needs: ...
    @property
    def columns(self) -> Mapping[str, type]: ...
    @property
    def ranges(self) -> Mapping[str, tuple[float, float]]:
        """The columns that a summary averages, each with its least and greatest value."""

    @property
    def settings(self) -> Mapping[str, Any]:
        """All of the caller's choices that affect a row."""

    def __call__(self, chunk: Chunk) -> None:
        """Write the chunk's rows to its results."""


class BlindModel(Protocol):
    """A twin HMM, as a scorer sees it."""

    longest: ClassVar[float]
    findings: ClassVar[dict[str, type]]

    @property
    def fingerprint(self) -> str: ...
    def _score(self, chunk: Chunk, metrics: Sequence[str]) -> dict[str, Scores]: ...


class MetricScorer:
    """A `Scorer` of any entries of the registry."""

    def __init__(
        self,
        metrics: Sequence[Metric],
        options: Options | None = None,
        *,
        paired: bool = True,
        align: bool = False,
        length: LengthRule = "strict",
        model: BlindModel | None = None,
    ) -> None:
        if not isinstance(align, bool | np.bool_):
            raise TypeError(f"align must be True or False; got {align!r}")
        check_length_rule(length)
        self._options = chosen_options(metrics, options)
        self._of_pairs = [metric for metric in metrics if Takes.PAIR in metric.takes]
        self._of_signals = [metric for metric in metrics if Takes.PAIR not in metric.takes]
        self._align, self._length, self._model = bool(align), length, model
        framings = [m.framing(self._options[m.name]) for m in self._of_pairs if m.framing]
        self._framings = (
            tuple(dict.fromkeys(framings)) if len(framings) == len(self._of_pairs) else ()
        )
        two_ears = any(Takes.TWO_EARS in metric.takes for metric in metrics)
        longest = model.longest if model else MAX_SECONDS
        self.needs = Needs(paired, two_ears, longest, metrics)

    @property
    def columns(self) -> dict[str, type]:
        columns: dict[str, type] = {}
        for metric in self.needs.metrics:
            columns |= {metric.name: float, **metric.outputs}
        columns |= self._model.findings if self._model else {}
        delay: dict[str, type] = {"delay_ms": float} if self.needs.paired else {}
        return columns | {"status": str, "reason": str} | delay

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        return {m.name: m.range(self._options[m.name]) for m in self.needs.metrics}

    @property
    def settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = {"metrics": list(self._options)}
        if self.needs.paired:
            settings |= {"align": self._align, "length": self._length}
        if self._model:
            settings["model"] = self._model.fingerprint
        for name, options in self._options.items():
            values = dataclasses.asdict(options) if options else {}
            settings |= {f"{name}.{option}": value for option, value in values.items()}
        return settings

    def __call__(self, chunk: Chunk) -> None:
        if self._of_pairs:
            fs = min(chunk.clean.fs, chunk.degraded.fs)
            rates = self._of_pairs[0].rate(fs), self.needs.analysed_rate(fs)
            for pairs in usable_pairs(
                chunk, PairRules(self._align, self._length, *rates, self._framings)
            ):
                self._measure(self._of_pairs, pairs)
        if self._of_signals:
            alone = dataclasses.replace(chunk, cleans=(), model=self._ask_model)
            rate = self._of_signals[0].rate(chunk.degraded.fs)
            if signals := usable_signals(alone, rate, self.needs.longest):
                self._measure(self._of_signals, signals)

    def _ask_model(self, chunk: Chunk) -> dict[str, Scores]:
        assert self._model
        asked = [metric.name for metric in self._of_signals if Takes.MODEL in metric.takes]
        return self._model._score(chunk, asked)

    def _measure(self, metrics: Sequence[Metric], chunk: Chunk) -> None:
        for metric in metrics:
            options, two_ears = self._options[metric.name], Takes.TWO_EARS in metric.takes
            if two_ears and min(map(len, filter(None, (chunk.cleans, chunk.degradeds)))) < 2:
                reason = f"{metric.name} takes two channels, left and right, of each recording"
                chunk.results.fail(chunk.rows, "needs_two_ears", reason)
                continue
            groups = [(chunk, options)]
            if chunk.options is not None and options:
                groups = list(_by_own_options(metric, chunk, options))
            for group, chosen in groups:
                if two_ears or metric.gain_matters:
                    group = group.derived(Chunk.changed, Signals.at_true_scale)
                _write_scores(metric, group, chosen)


def _write_scores(metric: Metric, chunk: Chunk, options: object) -> None:
    scores, results = metric.compute(chunk, options), chunk.results
    values = np.array(scores.values, np.float64)
    values[chunk.silent] = metric.silent
    undefined = Failure(~np.isfinite(values), "undefined", f"{metric.name} has no finite value")
    for failure in (*scores.failures, undefined):
        if len(failed := chunk.report(failure)):
            values[failed] = np.nan
    results.put(metric.name, chunk.rows, values)
    for name, output in scores.outputs.items():
        results.put(name, chunk.rows, output)


def _by_own_options(metric: Metric, chunk: Chunk, usual: object) -> Iterator[tuple[Chunk, object]]:
    """The recordings that have the same options for this metric, with those options."""
    assert chunk.options is not None
    groups: dict[str, tuple[dict[str, object], list[int]]] = {}
    for index, cells in enumerate(chunk.options):
        named = ((split_name(column), cell) for column, cell in (cells or {}).items())
        own = {option: cell for (owner, option), cell in named if owner == metric.name}
        groups.setdefault(repr(own), (own, []))[1].append(index)
    for own, members in groups.values():
        group = chunk.take(np.array(members))
        try:
            options = changed_options(metric, usual, own)
        except (InputError, TypeError) as error:
            chunk.results.fail(group.rows, "bad_option", f"{metric.name}: {error}")
        else:
            yield group, options
