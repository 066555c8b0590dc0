"""Scoring recordings that come one by one, from files or streams, each with a rate of its own."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..signals.shared import SharedSignals
from ..signals.signal import Signal, Signals
from ..signals.streamed import StreamedSignal
from .chunk import Chunk
from .results import Results


class Utterance(NamedTuple):
    """One row of a chunk. Each side has a `Signal` for each of its channels."""

    degraded: tuple[Signal, ...]
    clean: tuple[Signal, ...] = ()
    transcript: str | None = None
    options: Mapping[str, object] | None = None


def chunks_of(utterances: Mapping[int, Utterance], results: Results) -> list[Chunk]:
    """Utterances by their rows in `results`, gathered into as few chunks as their rates allow."""
    groups: dict[Hashable, list[int]] = {}
    for row, (degraded, clean, _, _) in utterances.items():
        kinds = [row if type(s) is StreamedSignal else -s.fs for s in degraded + clean]
        key = *kinds, len(degraded), clean and clean[0].keeps_analyses
        groups.setdefault(key, []).append(row)
    chunks = []
    for rows in groups.values():
        degraded, clean, transcripts, options = zip(*[utterances[row] for row in rows], strict=True)
        sides = (tuple(map(_gathered, zip(*side, strict=True))) for side in (degraded, clean))
        degradeds, cleans = sides
        texts, cells = _if_any(transcripts), _if_any(options)
        chunks.append(Chunk(results, np.array(rows), degradeds, cleans, texts, cells))
    return chunks


def chunk_of_one(degraded: Signal, clean: Signal | None = None) -> Chunk:
    """For code that works on one recording or pair, and then calls `results.raise_failure`."""
    utterance = Utterance((degraded,), (clean,) if clean else ())
    return chunks_of({0: utterance}, Results(1, {"delay_ms": float}))[0]


def _gathered(signals: Sequence[Signal]) -> Signals:
    if not signals[0].keeps_analyses:
        if len(signals) == 1:
            return signals[0].alone
        return Signals.of([signal.samples for signal in signals], signals[0].fs)
    numbers = {signal: number for number, signal in enumerate(dict.fromkeys(signals))}
    choices = np.array([numbers[signal] for signal in signals])
    return SharedSignals([signal.alone for signal in numbers], choices)


def _if_any(cells: Sequence[Any]) -> NDArray[np.object_] | None:
    return None if cells.count(None) == len(cells) else np.fromiter(cells, object, len(cells))
