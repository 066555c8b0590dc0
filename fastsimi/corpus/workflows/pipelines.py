"""Scoring inside someone else's loop: a batch at a time, or lazily over a stream."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from itertools import islice, repeat
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ...errors import InputError, Unscorable
from ...io.audio.clips import Clip
from ...io.audio.decoder import Channel
from ...io.tables.columns import split_names
from ...scorers.pairs import PairScorer
from ...scoring.results import Columns, Row
from ...scoring.scorer import Scorer
from ...scoring.threads import map_threads, usable_threads
from ...signals.limits import check_rate
from ...urls import is_remote
from ..cutting import Audio, Place, count_channels, cut
from ..reading import check_channel
from ..rows import Request, RowScorer, check_choices
from ..sources.listing import option_columns, own_options
from ..sources.places import PlaceColumns
from .cells import as_audio, cells_of, column_names, owned, read_if_file

_TASK = 256  # The most rows that a thread takes at a time.
_AHEAD = 4  # Pairs that a stream reads ahead, for each thread.


@dataclass(frozen=True)
class BatchScorer:
    """A picklable function from a batch of audio to columns of scores.

    Call it with two sequences, clean and degraded, or with one mapping, data frame or Arrow table
    in which `clean` and `degraded` name the columns. For a blind scorer, set `clean=None`.

    Each recording may be a path, a list of paths (one for each channel), encoded bytes, a file
    object, an array at the rate `fs`, a pair (array, rate), or a cell of a Hugging Face audio
    column. One that cannot be read fails its own row. Columns such as `start`, `end`, `channel`
    and `simi.alpha` count as in a manifest, unless they are among `ignore_columns`.
    `channel="all"` gives a row for each channel, whose `index` is its recording's in the batch.

    >>> from fastsimi.stimuli import demo_sentences
    >>> path = demo_sentences()[0].path
    >>> BatchScorer()({"clean": [path, path], "degraded": [path.read_bytes(), b"?"]})["status"]
    array(['ok', 'unreadable'], dtype='<U10')
    """

    scorer: Scorer = field(default_factory=PairScorer)
    _: KW_ONLY
    clean: str | None = "clean"
    degraded: str = "degraded"
    fs: int | None = None
    channel: Channel = "auto"
    ignore_columns: Sequence[str] = ()
    allow_urls: bool = False
    """Whether to fetch the URLs in a batch, which may be anyone's data."""
    threads: int | None = 1
    """One by default, since pipelines bring their own parallelism. None uses all cores."""

    def __post_init__(self) -> None:
        check_choices(self.scorer, bool(self.clean), self.channel)
        usable_threads(self.threads)
        if self.fs is not None:
            check_rate(self.fs)

    def __call__(self, batch: Any, degraded: Iterable[Any] | None = None) -> Columns:
        sides: list[Any] = [batch] if degraded is None else [degraded, batch]
        names = [name for name in (self.degraded, self.clean) if name]
        columns = column_names(batch) if degraded is None else None
        if columns is not None:
            if missing := [name for name in names if name not in columns]:
                raise InputError(f"the batch has no column {missing[0]!r}, only {columns}")
            sides = [batch[name] for name in names]
        if len(sides) != len(names):
            raise InputError("give clean and degraded audio, or degraded alone with clean=None")
        one = (str, bytes, os.PathLike, Mapping)
        if any(isinstance(side, one) or hasattr(side, "read") for side in sides):
            raise InputError("give a batch of recordings, not one: in `datasets`, batched=True")
        sides = [[*map(read_if_file, cells_of(side))] for side in sides]
        if len(sides[0]) != len(sides[-1]):
            raise InputError(f"{len(sides[1])} clean recordings came with {len(sides[0])} degraded")
        ignored = split_names(self.ignore_columns)
        others = [n for n in columns or () if isinstance(n, str) and n not in (*names, *ignored)]
        placing = PlaceColumns(others, names, "the batch")
        options = option_columns(others, "the batch")
        cells = {name: cells_of(batch[name]) for name in (*placing.columns, *options)}
        # Only a path shows that several rows have the same file.
        files = [
            [str(c) if isinstance(c, str | os.PathLike) else None for c in side] for side in sides
        ]
        requests = [
            _request(recordings, places, own_options({name: cells[name][row] for name in options}))
            for row, (recordings, places) in enumerate(
                zip(zip(*sides, strict=True), placing.places(cells, files), strict=False)
            )
        ]
        return self._scored(requests, 0)

    def _scored(self, requests: list[Request], first: int) -> Columns:
        index = {}
        if self.channel == "all":
            each = [self._each_channel(request) for request in requests]
            index["index"] = first + np.repeat(np.arange(len(each)), [*map(len, each)])
            requests = [request for group in each for request in group]
        threads = usable_threads(self.threads)
        size = max(min(len(requests) // (4 * threads), _TASK) if threads > 1 else len(requests), 1)
        tasks = [requests[start : start + size] for start in range(0, len(requests) or 1, size)]
        parts = map_threads(self._columns, tasks, threads)
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]} | index

    def row(self, recordings: tuple[Any, ...]) -> Row:
        """The row of one (clean, degraded), or of one (degraded,) for a blind scorer."""
        check_channel(self.channel)
        return self._rows([[*map(read_if_file, recordings)]])[0]

    def _rows(self, batch: Sequence[Sequence[Any]], first: int = 0) -> list[Row]:
        columns = self._scored([_request(one[::-1], repeat(Place())) for one in batch], first)
        rows = zip(*[column.tolist() for column in columns.values()], strict=True)
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def _each_channel(self, request: Request) -> list[Request]:
        count = 1
        if not request.problem:
            with suppress(Unscorable):  # Its row will say why.
                count = count_channels(self._audio(request.degraded))
        if count == 1:
            return [request]
        return [
            request._replace(degraded=request.degraded.on(channel), clean=request.clean.on(channel))
            for channel in range(count)
        ]

    def _columns(self, requests: Sequence[Request]) -> Columns:
        scorer = RowScorer(self.scorer, self.channel, self._audio)
        return scorer(requests, len(requests)).results.columns()

    def _audio(self, side: "_Side") -> Audio:
        return cut(self._whole(side), side.place, side.clean and partial(self._whole, side.clean))

    def _whole(self, side: "_Side") -> Audio:
        audio = as_audio(side.name, side.cell, self.fs)
        if isinstance(audio, Clip) and not self.allow_urls:
            for path in audio.source if isinstance(audio.source, tuple) else [audio.source]:
                if is_remote(path):
                    reason = f"{path!s} is a URL: let it be fetched with `allow_urls=True`"
                    raise Unscorable("unreadable", reason)
        return audio


class _Side(NamedTuple):
    name: str
    cell: Any
    place: Place
    clean: "_Side | None" = None

    def on(self, channel: int) -> "_Side":
        return self._replace(place=self.place._replace(channel=self.place.channel or str(channel)))


def _request(
    cells: Sequence[Any], places: Iterable[Place], options: Mapping[str, object] | None = None
) -> Request:
    """`cells` and `places` are the degraded side's, and then any clean side's."""
    places = list(islice(places, len(cells)))
    clean = _Side("clean", cells[-1], places[-1])
    degraded = _Side("degraded", cells[0], places[0], clean if len(cells) > 1 else None)
    return Request(
        degraded, clean, options=options, problem=places[0].problem or places[-1].problem
    )


def score_stream(
    pairs: Iterable[Any],
    scorer: Scorer | None = None,
    *,
    fs: int | None = None,
    channel: Channel = "auto",
    allow_urls: bool = False,
    threads: int | None = None,
) -> Iterator[Row]:
    """Yield a row for each (clean, degraded), in order, reading only a few pairs ahead.

    For a blind scorer, the stream holds single recordings. Recordings, `channel` and `allow_urls`
    are as for `BatchScorer`. The stream may be endless.

    >>> from fastsimi.stimuli import demo_sentences
    >>> pairs = ((sentence.samples, sentence.path) for sentence in demo_sentences())
    >>> round(next(score_stream(pairs, fs=16000))["stoi"], 3)
    1.0
    """
    scorer = scorer or PairScorer()
    paired = getattr(getattr(scorer, "needs", None), "paired", True)
    clean = "clean" if paired else None
    rows = BatchScorer(scorer, clean=clean, fs=fs, channel=channel, allow_urls=allow_urls)._rows
    count, taken = usable_threads(threads), 0
    items = ([*map(owned, _recordings(item, paired))] for item in pairs)
    pending: deque[Future[list[Row]]] = deque()
    with ThreadPoolExecutor(count, "fastsimi") as pool:
        while task := list(islice(items, _AHEAD)):
            pending.append(pool.submit(rows, task, taken))
            taken += len(task)
            if len(pending) >= count:
                yield from pending.popleft().result()
        for outcome in pending:
            yield from outcome.result()


def _recordings(item: Any, paired: bool) -> tuple[Any, ...]:
    if paired:
        if isinstance(item, str | bytes | os.PathLike | Mapping) or len(pair := tuple(item)) != 2:
            raise InputError(
                "the stream should hold (clean, degraded), or else needs a blind scorer"
            )
        return pair
    if isinstance(item, tuple) and len(item) == 2 and not isinstance(item[1], Real):
        raise InputError("a blind scorer takes single recordings, not (clean, degraded)")
    return item if isinstance(item, tuple) and len(item) == 1 else (item,)
