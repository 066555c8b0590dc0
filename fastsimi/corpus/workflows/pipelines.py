"""Scoring inside someone else's loop: a batch at a time, or lazily over a stream."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import KW_ONLY, dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from ...errors import InputError
from ...io.audio.clips import Clip
from ...io.audio.decoder import Channel
from ...scorers.pairs import PairScorer
from ...scoring.results import Columns, Row
from ...scoring.scorer import Scorer
from ...scoring.threads import map_threads, usable_threads
from ...signals.arguments import as_channels, as_mono
from ...signals.limits import check_rate
from ...signals.signal import Signal
from ..reading import audio_source
from ..rows import Request, RowScorer, Source, check_choices
from ..sources.listing import option_columns, own_options

_TASK = 256  # The most rows that a thread takes at a time.
_AHEAD = 4  # Pairs that a stream reads ahead, for each thread.


@dataclass(frozen=True)
class BatchScorer:
    """A picklable function from a batch of audio to columns of scores.

    Call it with two sequences, clean and degraded, or with one mapping or data frame in which
    `clean` and `degraded` name the columns. For a blind scorer, set `clean=None`.

    Each recording may be a path, encoded bytes, an array at the rate `fs`, a pair (array, rate),
    or a cell of a Hugging Face audio column. One that cannot be read fails its own row.
    A column such as `simi.alpha` gives each row its own value of that option.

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
    channel: Channel = 0
    threads: int | None = 1
    """One by default, since pipelines bring their own parallelism. None uses all cores."""

    def __post_init__(self) -> None:
        check_choices(self.scorer, bool(self.clean), self.channel)
        usable_threads(self.threads)
        if self.fs is not None:
            check_rate(self.fs)

    def __call__(self, batch: Any, degraded: Iterable[Any] | None = None) -> Columns:
        sides: list[Any] = [batch] if degraded is None else [batch, degraded]
        options: dict[str, list[Any]] = {}
        if degraded is None and hasattr(batch, "keys"):
            names = [name for name in (self.clean, self.degraded) if name]
            if missing := [name for name in names if name not in batch]:
                raise InputError(f"the batch has no column {missing[0]!r}, only {list(batch)}")
            sides = [batch[name] for name in names]
            options = {
                name: list(batch[name]) for name in option_columns(batch.keys(), "the batch")
            }
        if len(sides) != 1 + bool(self.clean):
            raise InputError("give clean and degraded audio, or degraded alone with clean=None")
        if any(isinstance(side, str | bytes | os.PathLike | Mapping) for side in sides):
            raise InputError("give a batch of recordings, not one: in `datasets`, batched=True")
        sides = [list(side) for side in sides]
        if len(sides[0]) != len(sides[-1]):
            raise InputError(f"{len(sides[0])} clean recordings came with {len(sides[1])} degraded")
        requests = [
            self._request(
                recordings, own_options({name: cells[row] for name, cells in options.items()})
            )
            for row, recordings in enumerate(zip(*sides, strict=True))
        ]
        threads = usable_threads(self.threads)
        size = max(min(len(requests) // (4 * threads), _TASK) if threads > 1 else len(requests), 1)
        tasks = [requests[start : start + size] for start in range(0, len(requests) or 1, size)]
        parts = map_threads(self._columns, tasks, threads)
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def row(self, recordings: tuple[Any, ...]) -> Row:
        """The row of one (clean, degraded), or of one (degraded,) for a blind scorer."""
        return self._rows([recordings])[0]

    def _rows(self, batch: Sequence[tuple[Any, ...]]) -> list[Row]:
        columns = self._columns([self._request(recordings) for recordings in batch])
        rows = zip(*[column.tolist() for column in columns.values()], strict=True)
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def _request(
        self, recordings: tuple[Any, ...], options: Mapping[str, object] | None = None
    ) -> Request:
        return Request(("degraded", recordings[-1]), ("clean", recordings[0]), options=options)

    def _columns(self, requests: Sequence[Request]) -> Columns:
        scorer = RowScorer(self.scorer, self.channel, lambda side: self._source(*side))
        return scorer(requests, len(requests)).results.columns()

    def _source(self, name: str, audio: Any) -> Source:
        fs = self.fs
        if isinstance(audio, tuple) and len(audio) == 2:
            audio, fs = audio
        elif hasattr(audio, "get_all_samples") or (isinstance(audio, dict) and "array" in audio):
            audio, fs = audio["array"], audio["sampling_rate"]  # As `datasets` decodes it.
        elif isinstance(audio, dict | float | None):  # pandas marks an empty cell with NaN.
            audio = audio_source(audio)
        if isinstance(audio, str | bytes | os.PathLike):
            return Clip(audio)
        if fs is None:
            raise InputError(f"{name} is an array, which has no rate: give fs, or (array, rate)")
        if self.scorer.needs.two_ears and np.shape(audio)[:-1] == (2,):
            return tuple(Signal(ear[0], check_rate(fs)) for ear in as_channels(name, audio))
        return (Signal(as_mono(name, audio), check_rate(fs)),)


def score_stream(
    pairs: Iterable[tuple[Any, Any]],
    scorer: Scorer | None = None,
    *,
    fs: int | None = None,
    channel: Channel = 0,
    threads: int | None = None,
) -> Iterator[Row]:
    """Yield a row for each (clean, degraded), in order, reading only a few pairs ahead.

    Recordings are as for `BatchScorer`. The stream may be endless.

    >>> from fastsimi.stimuli import demo_sentences
    >>> pairs = ((sentence.samples, sentence.path) for sentence in demo_sentences())
    >>> round(next(score_stream(pairs, fs=16000))["stoi"], 3)
    1.0
    """
    rows = BatchScorer(scorer or PairScorer(), fs=fs, channel=channel)._rows
    count, owned = (
        usable_threads(threads),
        ((_own(clean), _own(degraded)) for clean, degraded in pairs),
    )
    pending: deque[Future[list[Row]]] = deque()
    with ThreadPoolExecutor(count, "fastsimi") as pool:
        while task := list(islice(owned, _AHEAD)):
            pending.append(pool.submit(rows, task))
            if len(pending) >= count:
                yield from pending.popleft().result()
        for outcome in pending:
            yield from outcome.result()


def _own(audio: Any) -> Any:
    """A copy of any samples: the stream may refill its buffer while they wait."""
    if isinstance(audio, tuple) and len(audio) == 2:
        return _own(audio[0]), audio[1]
    return np.asarray(audio).copy() if hasattr(audio, "__array__") else audio
