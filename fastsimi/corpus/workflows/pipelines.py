"""Scoring inside someone else's loop: a batch at a time, or lazily over a stream."""

import math
import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from ...errors import InputError, Unscorable
from ...io.audio.clips import Clip
from ...io.audio.decoder import Channel
from ...metrics.pair_scorer import PairScorer
from ...scoring.rows import Columns, Row, to_columns
from ...scoring.scorer import Scorer, blank_row
from ...scoring.threads import map_threads, usable_threads
from ...signals.arguments import as_mono
from ...signals.signal import Signal, check_rate
from ..reading import audio_source, load, longest_for
from ..run.job import check_channel, check_scorer, row_columns

_AHEAD = 4  # Pairs that a stream reads ahead, for each thread.


@dataclass(frozen=True)
class BatchScorer:
    """A picklable function from a batch of audio to columns of scores.

    Call it with two sequences, clean and degraded, or with one mapping or data frame in which
    `clean` and `degraded` name the columns. For a blind scorer, set `clean=None`.

    Each recording may be a path, encoded bytes, an array at the rate `fs`, a pair (array, rate),
    or a cell of a Hugging Face audio column. One that cannot be read fails its own row.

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
        check_scorer(self.scorer, bool(self.clean))
        check_channel(self.channel)
        usable_threads(self.threads)
        if self.fs is not None:
            check_rate(self.fs)

    def __call__(self, batch: Any, degraded: Iterable[Any] | None = None) -> Columns:
        sides: list[Any] = [batch] if degraded is None else [batch, degraded]
        if degraded is None and hasattr(batch, "keys"):
            names = [name for name in (self.clean, self.degraded) if name]
            if missing := [name for name in names if name not in batch]:
                raise InputError(f"the batch has no column {missing[0]!r}, only {list(batch)}")
            sides = [batch[name] for name in names]
        if len(sides) != 1 + bool(self.clean):
            raise InputError("give clean and degraded audio, or degraded alone with clean=None")
        if any(isinstance(side, str | bytes | os.PathLike | Mapping) for side in sides):
            raise InputError("give a batch of recordings, not one: in `datasets`, batched=True")
        sides = [list(side) for side in sides]
        if len(sides[0]) != len(sides[-1]):
            raise InputError(f"{len(sides[0])} clean recordings came with {len(sides[1])} degraded")
        rows = map_threads(self.row, list(zip(*sides, strict=True)), self.threads)
        return to_columns(rows, row_columns(self.scorer))

    def row(self, recordings: tuple[Any, ...]) -> Row:
        """The row of one (clean, degraded), or of one (degraded,) for a blind scorer."""
        duration = math.nan
        try:
            degraded = self._signal("degraded", recordings[-1])
            duration = degraded.duration
            if self.clean:
                row = self.scorer(self._signal("clean", recordings[0]), degraded)
            else:
                row = self.scorer(degraded, None)
        except Unscorable as error:
            row = blank_row(self.scorer, error.status, error.reason)
        return row | {"duration_s": duration}

    def _signal(self, name: str, audio: Any) -> Signal:
        fs = self.fs
        if isinstance(audio, tuple) and len(audio) == 2:
            audio, fs = audio
        elif hasattr(audio, "get_all_samples") or (isinstance(audio, dict) and "array" in audio):
            audio, fs = audio["array"], audio["sampling_rate"]  # As `datasets` decodes it.
        elif isinstance(audio, dict | float | None):  # pandas marks an empty cell with NaN.
            audio = audio_source(audio)
        if isinstance(audio, str | bytes | os.PathLike):
            return load(Clip(audio), self.channel, longest=longest_for(self.scorer)).signal
        if fs is None:
            raise InputError(f"{name} is an array, which has no rate: give fs, or (array, rate)")
        return Signal(as_mono(name, audio), check_rate(fs))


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
    row = BatchScorer(scorer or PairScorer(), fs=fs, channel=channel).row
    count = usable_threads(threads)
    pending: deque[Future[Row]] = deque()
    with ThreadPoolExecutor(count, "fastsimi") as pool:
        for clean, degraded in pairs:
            pending.append(pool.submit(row, (_own(clean), _own(degraded))))
            if len(pending) >= _AHEAD * count:
                yield pending.popleft().result()
        yield from (outcome.result() for outcome in pending)


def _own(audio: Any) -> Any:
    """A copy of any samples: the stream may refill its buffer while they wait."""
    if isinstance(audio, tuple) and len(audio) == 2:
        return _own(audio[0]), audio[1]
    return np.asarray(audio).copy() if hasattr(audio, "__array__") else audio
