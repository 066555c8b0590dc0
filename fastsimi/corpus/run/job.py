"""What a worker does with a part of a corpus: score it, format its rows and count them."""

import threading
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ... import __version__
from ...errors import InputError
from ...io.audio.clips import Clip
from ...io.audio.decoder import Channel
from ...io.tables.writing import Piece, format_rows
from ...scoring.scorer import Scorer
from ..ahead import Earlier, Finder
from ..budget import MemoryBudget
from ..cutting import Samples
from ..items import Excerpt, Item
from ..reading import Reader
from ..rows import Request, RowScorer, Scored, rules_of
from .journal import OUTDATED, Entry, Header, decode_entry, encode_entries
from .summary import Tally

RETRIED = ("unreadable", "crashed")
"""The statuses that may pass, and that a resumed run tries again."""
_LONGEST_TASK = 2.0  # Seconds. Long files can follow short ones without warning.


class Task(NamedTuple):
    """Some items, still packed, and for each its line in the run's record or else nothing."""

    items: Excerpt
    recorded: list[bytes]


class Done(NamedTuple):
    """The first `rows` of a task, in the forms that the parent only has to pass on."""

    rows: int
    seconds: float
    #: The lines to add to the run's record.
    record: bytes
    table: Piece
    tally: Tally
    #: The rows left out, because their only score is from other rules and they cannot be read now.
    outdated: int


@dataclass(frozen=True)
class RowFormat:
    """What becomes of a run's rows. `table` is None where the caller wants their cells."""

    header: Header
    table: str | None
    by: str | None

    def tally(self) -> Tally:
        return Tally(list(self.header.columns), self.header.ranges, self.by)

    def __call__(self, entries: list[Entry]) -> tuple[Piece, Tally]:
        tally = self.tally()
        return format_rows(self.table, self.header.columns, [*map(tally.add, entries)]), tally


class Job:
    """All that a worker needs besides the items. It travels to each worker once."""

    def __init__(
        self, scorer: Scorer, channel: Channel, format: RowFormat, memory_gb: float, cwd: str
    ) -> None:
        if rules_of(scorer) != format.header.rules:  # On a worker of a cluster.
            raise InputError(
                f"a worker has fastsimi {__version__}, whose rules differ from those of "
                f"{format.header.release} here: install one version on all machines"
            )
        self.scorer, self.channel, self.format = scorer, channel, format
        self.memory_gb, self.cwd, self.budget = memory_gb, cwd, MemoryBudget(memory_gb)
        self._local = threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return Job, (self.scorer, self.channel, self.format, self.memory_gb, self.cwd)

    def warm_up(self) -> None:
        """Load the kernels, so that processes forked after this share them."""
        shape = (2, 32000, 1 + self.scorer.needs.two_ears)
        noise = np.random.default_rng(0).integers(-999, 999, shape, np.int16)
        degraded, clean = (Samples(samples, 16000) for samples in noise)
        with suppress(Exception):  # If real items fail too, their rows will say so.
            RowScorer(self.scorer, self.channel, lambda audio: audio)([Request(degraded, clean)], 1)

    def run(self, task: Task, crash: str | None = None) -> Done:
        """Do a task, or its start if it proves slow. With `crash`, fail it for that reason."""
        find = Finder(self.cwd)
        started = find.clock()
        recorded = [
            None if line in (b"", OUTDATED) else decode_entry(line) for line in task.recorded
        ]
        entries: list[Entry | None] = []
        asked: list[tuple[int, int, Item]] = []  # The entry's index, its stamp and its item.

        def requests() -> Iterator[Request]:
            rows = find(zip(task.items, map(self._earlier, recorded), strict=True))
            for (item, sides), shares_clean, old in zip(
                rows, task.items.sharing, recorded, strict=True
            ):
                stamp = zlib.crc32(repr([found.stamp for _, found in sides]).encode())
                entries.append(old)
                # A recorded row stands unless its failure may pass, or its files have changed.
                if old and old.stamp == stamp and self._earlier(old) == "done":
                    continue
                asked.append((len(entries) - 1, stamp, item))
                clean = sides[1] if len(sides) > 1 else None
                degraded = (*sides[0], clean) if sides else None
                problem = ("crashed", crash) if crash else item.problem
                yield Request(
                    degraded, clean, item.transcript, item.options, bool(shares_clean), problem
                )

        scored = self._row_scorer()(requests(), len(recorded), _LONGEST_TASK, find.clock)
        new, unchecked, outdated = [], 0, 0
        for (index, stamp, item), multichannel, cells in zip(
            asked, scored.multichannel, _cells(scored), strict=False
        ):
            row = [item.key, *cells, *item.kept]
            entry = Entry(task.items.positions[index], stamp, multichannel, row)
            # Audio that cannot be read now, as on a disk that is not mounted, costs no score.
            old, may_pass = entries[index], row[self._status] in RETRIED
            if may_pass and old and self.format.header.holds_a_score(old):
                unchecked += 1
            elif may_pass and task.recorded[index] == OUTDATED:
                outdated += 1
            else:
                entries[index] = entry
                new.append(entry)
        table, tally = self.format([entry for entry in entries if entry])
        tally.unchecked = unchecked
        seconds = find.clock() - started
        return Done(len(entries), seconds, encode_entries(new), table, tally, outdated)

    def _earlier(self, old: Entry | None) -> Earlier:
        if old is None:
            return None
        return "retry" if old.cells[self._status] in RETRIED else "done"

    @cached_property
    def _status(self) -> int:
        return list(self.format.header.columns).index("status")

    def _row_scorer(self) -> RowScorer:
        if not hasattr(self._local, "scorer"):
            reader = Reader(cwd=self.cwd)

            def locate(side: tuple[Any, ...]) -> Clip:
                return reader.clip(*side)

            self._local.scorer = RowScorer(self.scorer, self.channel, locate, self.budget)
        scorer: RowScorer = self._local.scorer
        return scorer


def _cells(scored: Scored) -> Iterator[tuple[Any, ...]]:
    return zip(*[column.tolist() for column in scored.results.columns().values()], strict=True)
