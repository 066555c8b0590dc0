"""The summary of a run: means with their intervals, and what failed and why."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...io.screen import aligned, printable
from ...io.tables.columns import require_column, split_names
from .journal import Entry


class Mean(NamedTuple):
    """A metric's mean over the rows that have it, with Student's 95 % interval within its range."""

    mean: float
    low: float
    high: float
    scored: int
    failures: dict[str, int]
    """How many rows lack it, by status."""


class Summary(NamedTuple):
    """What a run came to. `str(summary)` is what the command line prints."""

    rows: int
    failures: dict[str, int]
    """How many rows have each status other than `ok`."""
    means: dict[str, Mean]
    groups: dict[str, dict[str, Mean]]
    """The means for each value of the columns `by`."""
    realigned: int
    multichannel: int
    """How often a file with several channels was read."""
    notes: list[str]

    @property
    def failed(self) -> int:
        """How many rows have a status other than `ok`."""
        return sum(self.failures.values())

    def __str__(self) -> str:
        table = [["", "metric", "mean", "95 % interval", "scored", "failed"]]
        for group, means in [*self.groups.items(), ("all" if self.groups else "", self.means)]:
            for metric, (mean, low, high, scored, failures) in means.items():
                interval = f"{low:.4f} to {high:.4f}" if scored > 1 else "-"
                failed = ", ".join(f"{count} {status}" for status, count in failures.items())
                shown = f"{mean:.4f}" if scored else "-"
                table.append([group, metric, shown, interval, str(scored), failed or "0"])
        lines = [aligned(table), f"Rows: {self.rows}, of which {self.failed} failed"]
        if self.realigned:
            lines.append(f"Pairs realigned: {self.realigned} (see delay_ms)")
        if self.multichannel:
            lines.append(f"Multichannel files: {self.multichannel} (see the column channel)")
        return "\n".join([*lines, *map(printable, self.notes)])


class Tally:
    """Gathers a summary from the rows as they pass."""

    def __init__(self, columns: Sequence[str], ranges: Mapping[str, Any], by: str | None) -> None:
        self._ranges, self._metrics = ranges, {metric: columns.index(metric) for metric in ranges}
        self._status, self._reason = columns.index("status"), columns.index("reason")
        self._delay = columns.index("delay_ms") if "delay_ms" in columns else None
        self._by = [
            columns.index(require_column(name, columns, "the output")) for name in split_names(by)
        ]
        # For each group and status, its rows' scores one after another.
        self._scores: dict[tuple[str, str], array[float]] = defaultdict(_no_scores)
        self._statuses: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self._realigned = self._multichannel = 0
        #: Rows that keep an earlier score, because their audio cannot be read now.
        self.unchecked = 0

    def add(self, entry: Entry) -> list[Any]:
        """Count a row, and pass its cells on."""
        cells = entry.cells
        status = cells[self._status]
        group = " ".join([str(cells[at]) for at in self._by if cells[at] is not None])
        self._scores[group, status].extend([cells[at] for at in self._metrics.values()])
        self._statuses[status] += 1
        if status != "ok" and status not in self._examples:
            self._examples[status] = f"First {status}: {cells[0]}: {cells[self._reason]}"
        if self._delay is not None and status != "long_delay":
            self._realigned += abs(cells[self._delay]) > 0
        self._multichannel += entry.multichannel
        return cells

    def update(self, later: "Tally") -> None:
        """Count the rows that another tally has counted."""
        for name, scores in later._scores.items():
            self._scores[name].extend(scores)
        self._statuses.update(later._statuses)
        for status, example in later._examples.items():
            self._examples.setdefault(status, example)
        self._realigned += later._realigned
        self._multichannel += later._multichannel
        self.unchecked += later.unchecked

    def summary(self, notes: Sequence[str] = ()) -> Summary:
        """The summary of the rows so far."""
        groups: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for name in self._scores if self._by else ():
            groups[name[0]].append(name)
        if self.unchecked:
            notes = [
                *notes,
                f"Earlier scores kept, whose audio cannot be read now: {self.unchecked}",
            ]
        return Summary(
            self._statuses.total(),
            {status: count for status, count in self._statuses.items() if status != "ok"},
            self._means(list(self._scores)),
            {group: self._means(names) for group, names in groups.items()},
            self._realigned,
            self._multichannel,
            [*notes, *self._examples.values()],
        )

    def _means(self, names: list[tuple[str, str]]) -> dict[str, Mean]:
        means = {}
        for index, metric in enumerate(self._metrics):
            parts = [np.asarray(self._scores[name])[index :: len(self._metrics)] for name in names]
            failures: Counter[str] = Counter()
            for (_, status), part in zip(names, parts, strict=True):
                failures[status] += int(np.isnan(part).sum())
            scores = np.concatenate([[], *parts])
            scores = scores[~np.isnan(scores)]
            count = len(scores)
            mean = float(scores.mean()) if count else math.nan
            reach = math.nan
            if count > 1:
                reach = _student_975(count - 1) * float(scores.std(ddof=1)) / math.sqrt(count)
            # Scores can pass their range, by a rounding error or with a row's own options.
            least, most = self._ranges[metric]
            least, most = scores.min(initial=least), scores.max(initial=most)
            ends = np.clip([mean - reach, mean + reach], min(least, mean), max(most, mean))
            means[metric] = Mean(mean, float(ends[0]), float(ends[1]), count, dict(+failures))
        return means


def _no_scores() -> "array[float]":
    return array("d")


def _student_975(freedom: int) -> float:
    """Student's t at 97.5 %, to four decimals. Importing SciPy's adds a sixth to a small run."""
    if freedom <= 6:
        return (12.706205, 4.302653, 3.182446, 2.776445, 2.570582, 2.446912)[freedom - 1]
    terms = (1.959964, 2.372271, 2.822499, 2.555850, 1.589534)  # Fisher's series in 1 / freedom.
    return float(sum(term / freedom**power for power, term in enumerate(terms)))
