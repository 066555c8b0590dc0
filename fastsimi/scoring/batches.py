"""Scoring the arrays of a public call, in chunks that are shared among threads."""

import functools
import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..signals.arguments import Audio, Batch, as_batch, as_channels
from ..signals.limits import MAX_SECONDS, Rates, check_rate, check_rates
from ..signals.shared import SharedSignals
from ..signals.signal import Signals
from .chunk import Chunk
from .results import Results
from .scorer import Needs, Scorer
from .threads import map_threads, usable_threads

# Seconds of work in a chunk: enough that Python's share is small, and little for Ctrl-C to wait.
_CHUNK_WORK = 0.1
# Seconds of audio. Their envelopes take up to 30 MB, which `_keep_freed_memory` still covers.
_CHUNK_SECONDS = 1400
_LEAST_WORK = 0.0003  # Seconds. Less is not worth a thread.
_OVERHEAD = 0.05  # Seconds of audio that each recording costs, however short it is.


def score_batch(
    scorer: Scorer,
    clean: Audio | None,
    degraded: Audio,
    fs: Rates,
    *,
    lengths: ArrayLike | None = None,
    threads: int | None = None,
    transcripts: Callable[[int], Sequence[str | None]] | None = None,
) -> tuple[Results, bool]:
    """The results, and whether the caller gave one recording or pair rather than a batch.

    `transcripts` gives those of so many recordings.
    """
    needs = scorer.needs
    cleans = _channels("clean", clean, None, needs) if needs.paired else []
    degradeds = _channels("degraded", degraded, lengths, needs)
    clean_fs, degraded_fs = check_rates(fs) if cleans else (check_rate(fs),) * 2
    count = len(degradeds[0])
    if cleans and len(cleans[0]) not in (1, count):
        raise InputError(
            f"clean holds {len(cleans[0])} signals and degraded {count}; "
            "give one clean signal for each degraded one, or one for all"
        )
    results = Results(count, scorer.columns)
    stops = degradeds[0].lengths * clean_fs // degraded_fs if lengths is not None else None
    if stops is not None:
        for side in cleans:
            np.minimum(
                side.lengths,
                stops if len(side) == count else stops.max(initial=0),
                out=side.lengths,
            )
    one_for_all = [side.signals(0, 1, clean_fs) for side in cleans if len(side) == 1 < count]
    texts = None if transcripts is None else np.array(transcripts(count), object)

    def score_chunk(span: tuple[int, int]) -> None:
        rows = np.arange(*span)
        heard = tuple([side.signals(*span, degraded_fs) for side in degradeds])
        references: list[Signals] = [SharedSignals([one], 0 * rows) for one in one_for_all]
        if stops is not None:
            references = [x.cut(0 * rows, np.minimum(x.lengths, stops[rows])) for x in references]
        references = references or [side.signals(*span, clean_fs) for side in cleans]
        scorer(
            Chunk(results, rows, heard, tuple(references), texts if texts is None else texts[rows])
        )

    if count == 1 and threads is None:
        score_chunk((0, 1))
    else:
        most = usable_threads(threads)
        map_threads(score_chunk, _spans(degradeds[0], degraded_fs, needs, most), most)
    return results, all(side.single for side in (*cleans, *degradeds))


def chunk_seconds(needs: Needs) -> float:
    """The most audio that should go through the kernels at once."""
    return min(_CHUNK_WORK * needs.speed, _CHUNK_SECONDS)


def _channels(name: str, audio: Any, lengths: ArrayLike | None, needs: Needs) -> list[Batch]:
    return as_channels(name, audio, lengths) if needs.two_ears else [as_batch(name, audio, lengths)]


def _spans(batch: Batch, fs: int, needs: Needs, threads: int) -> list[tuple[int, int]]:
    """The first row and the end of chunks of about equal work, as many for each thread."""
    if not len(batch):
        return []
    ends = np.cumsum(np.minimum(batch.lengths / fs, MAX_SECONDS) + _OVERHEAD)
    seconds = float(ends[-1])
    threads = max(min(threads, int(seconds / needs.speed / _LEAST_WORK)), 1)
    count = math.ceil(seconds / chunk_seconds(needs) / threads) * threads
    if count > 1:
        _keep_freed_memory()
    middles = (ends + np.append(0, ends[:-1])) / 2
    starts = middles.searchsorted(np.arange(count) * (seconds / count)).tolist()
    return list(pairwise(dict.fromkeys([*starts, len(batch)])))


@functools.cache
def _keep_freed_memory() -> None:
    """Stop glibc from giving each chunk's buffers back to the system, to fault them in again.

    It keeps up to twice the largest block of under 32 MB that it has freed.
    """
    np.empty(31 << 20, np.uint8)
