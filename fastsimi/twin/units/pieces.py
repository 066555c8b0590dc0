"""A recording of any length, judged in pieces that are read one at a time and then pooled."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...errors import Unscorable
from ...kernels.dsp.activity import loud_frames
from ...kernels.metrics.stoi import SEGMENT
from ...kernels.runtime.arrays import Floats
from ...metrics.stoi import DYNAMIC_RANGE_DB
from ...scoring.rows import OK, Row
from ...signals.frames import FRAME, HOP, RATE
from ...signals.resampling import resampled_length
from ...signals.signal import Signal
from ..common.compare import TWIN_METRICS, compare
from ..common.features import LEVEL_ROW, analyse
from .estimator import Estimator
from .inputs import FINE_ANALYSIS, clip_of

#: 8 s, the longest clip in training.
PIECE_FRAMES = 625
# The network is never quite sure that a noise is not speech, and over minutes its doubts would
# outweigh a sentence. So a piece's weight is multiplied by a power of its likeliest steps' chance.
_LIKELIEST_STEPS, _DOUBT = 6, 8


class Judged(NamedTuple):
    """What the model makes of one piece."""

    row: Row
    weight: float
    speech_s: float
    #: The frames within STOI's range of the loudest, whatever they hold.
    audible: int


def frame_spans(frames: int) -> list[tuple[int, int]]:
    """The first frame and the end of each of the fewest equal pieces."""
    count = -(-frames // PIECE_FRAMES)
    return list(pairwise(frames * piece // count for piece in range(count + 1)))


def cut_up(signal: Signal) -> Iterator[Floats]:
    """Samples at `RATE` whose frames are those of `signal`, piece by piece."""
    frames = len(range(0, resampled_length(signal.length, signal.fs, RATE) - FRAME, HOP))
    blocks, held = iter(signal.blocks_at(RATE)), np.empty(0, np.float32)
    for first, last in frame_spans(frames):
        needed = (last - first - 1) * HOP + FRAME + 1
        while len(held) < needed:
            if (block := next(blocks, None)) is None:
                raise Unscorable("unreadable", "it grew shorter while it was read")
            held = np.concatenate([held, block]) if len(held) else block
        yield held[:needed]
        held = held[(last - first) * HOP :]


def pooled_row(estimator: Estimator, signal: Signal, metrics: Sequence[str]) -> Row:
    """The mean of the pieces' scores, by how much speech each holds: STOI ignores pauses."""
    raw = [name for name in metrics if name in TWIN_METRICS]
    pieces, peaks = [], []
    for samples in cut_up(signal):
        low, high = float(samples.min()), float(samples.max())
        if low < high:
            pieces.append(_judge(estimator, Signal(samples, RATE), raw))
            peaks.append(high - low)
    # Nor does STOI count what lies far below the loudest speech.
    loudest = max((peak for peak, p in zip(peaks, pieces, strict=True) if p.speech_s), default=0)
    least = loudest * 10 ** (-DYNAMIC_RANGE_DB / 20)
    pieces = [piece for piece, peak in zip(pieces, peaks, strict=True) if peak >= least]
    # A lone click or burst looks like a syllable, and would have no STOI even if it were one.
    if pieces and (audible := sum(piece.audible for piece in pieces)) < SEGMENT:
        reason = f"it takes {SEGMENT} frames of sound, and all but {audible} are silent"
        raise Unscorable("too_short", reason)
    row: Row = {"speech_s": float(sum(piece.speech_s for piece in pieces)), "status": OK}
    total = sum(piece.weight for piece in pieces)
    for name in metrics:
        row[name] = float(sum(float(piece.row[name]) * (piece.weight / total) for piece in pieces))
    return row


def _judge(estimator: Estimator, piece: Signal, raw: Sequence[str]) -> Judged:
    analysis = analyse(piece, FINE_ANALYSIS)
    estimate = estimator.estimate(clip_of(analysis))
    activity, frames = estimate.activity, analysis.mel.shape[1]
    synthesised = estimate.synthesised[:, :frames]
    row = compare(synthesised, analysis.envelopes, raw)
    if failed := [name for name in raw if math.isnan(float(row[name]))]:
        synthesised[LEVEL_ROW] = 1  # With too little speech to drop the pauses, all frames count.
        row |= compare(synthesised, analysis.envelopes, failed)
    likeliest = float(np.sort(activity)[-_LIKELIEST_STEPS:].mean())
    weight = frames * float(activity.mean()) * likeliest**_DOUBT + 1e-30
    speech_s = float(np.mean(activity > 0.5)) * frames * HOP / RATE
    audible = len(loud_frames(np.square(analysis.envelopes[LEVEL_ROW]), DYNAMIC_RANGE_DB, 1))
    return Judged(row | {"blind_stoi": estimate.stoi}, weight, speech_s, audible)
