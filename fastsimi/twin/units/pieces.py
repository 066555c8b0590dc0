"""Recordings of any length, judged in pieces that are read a few at a time and then pooled."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...kernels.dsp.samples import SILENT
from ...kernels.metrics.stoi import SEGMENT
from ...kernels.models.units import AUDIBLE, ESTIMATE, SPEECH, WEIGHT, UnitTables, judge_pieces
from ...kernels.runtime.arrays import Doubles, Indices
from ...kernels.runtime.ragged import Ragged
from ...metrics.blind import BLIND_STOI
from ...metrics.stoi import DYNAMIC_RANGE_DB
from ...scoring.chunk import Failure
from ...scoring.metric import Scores
from ...signals.frames import FRAME, HOP, RATE
from ...signals.signal import Signals
from ..common.compare import compare
from ..common.features import analyse_all
from .inputs import FINE_ANALYSIS

#: 8 s, the longest clip in training.
PIECE_FRAMES = 625
_FRAMES_AT_ONCE = 20 * PIECE_FRAMES


class Pieces(NamedTuple):
    """For each piece: its recording, its first frame, and its count of frames."""

    owners: Indices
    firsts: Indices
    frames: Indices


def cut_up(frames: Indices) -> Pieces:
    """The fewest equal pieces of recordings with so many frames."""
    counts = -(-frames // PIECE_FRAMES)
    owners = np.arange(len(frames)).repeat(counts)
    numbers = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
    frames, counts = frames[owners], counts[owners]
    firsts = frames * numbers // counts
    return Pieces(owners, firsts, frames * (numbers + 1) // counts - firsts)


def pooled_scores(model: UnitTables, signals: Signals, metrics: Sequence[str]) -> dict[str, Scores]:
    """The mean of the pieces' scores, by how much speech each holds: STOI ignores pauses."""
    lengths = -(-signals.lengths * RATE // signals.fs)
    owners, firsts, frames = cut_up((lengths - HOP - 1) // HOP)
    starts, stops = firsts * HOP, (firsts + frames - 1) * HOP + FRAME + 1
    breaks = np.diff(frames.cumsum() // _FRAMES_AT_ONCE).nonzero()[0] + 1
    groups = [slice(*span) for span in pairwise([0, *breaks.tolist(), len(owners)])]
    found, peaks = np.zeros((len(owners), 4)), np.zeros(len(owners))
    scores = {name: np.zeros(len(owners)) for name in metrics}
    for group, samples in zip(
        groups, signals.stretches(RATE, owners, starts, stops, groups), strict=True
    ):
        pieces = Signals(samples, RATE)
        pieces.at(RATE)
        states, _, extents = pieces.levels
        varying = (states != SILENT).nonzero()[0]
        rows = group.start + varying
        peaks[rows] = (extents[:, 1] - extents[:, 0])[varying]
        found[rows], judged = _judge(model, pieces.at(RATE).take(varying), metrics)
        for name in metrics:
            scores[name][rows] = judged[name].values

    # Nor does STOI count what lies far below the loudest speech.
    loudest = np.zeros(len(signals))
    np.maximum.at(loudest, owners, peaks * (found[:, SPEECH] > 0))
    counted = peaks >= loudest[owners] * 10 ** (-DYNAMIC_RANGE_DB / 20)

    def total(values: Doubles) -> Doubles:
        return np.asarray(np.bincount(owners, values * counted), np.float64)

    weights, audible = total(found[:, WEIGHT]), total(found[:, AUDIBLE])
    shares = found[:, WEIGHT] / np.maximum(weights, 1e-300)[owners]
    # A lone click or burst looks like a syllable, and would have no STOI even if it were one.
    reason = f"it takes {SEGMENT} frames of sound, and all but {{:.0f}} are silent"
    short = Failure((weights > 0) & (audible < SEGMENT), "too_short", reason, (audible,))
    speech_s = np.where(short.where, np.nan, total(found[:, SPEECH] * frames * HOP / RATE))
    return {
        name: Scores(total(scores[name] * shares), [short], {"speech_s": speech_s})
        for name in metrics
    }


def _judge(
    model: UnitTables, pieces: Ragged, metrics: Sequence[str]
) -> tuple[Doubles, dict[str, Scores]]:
    analyses = analyse_all(pieces, FINE_ANALYSIS)
    found, syntheses, block = judge_pieces(analyses.table, model, DYNAMIC_RANGE_DB)
    height = len(FINE_ANALYSIS.first_bins)
    raw = compare(Ragged(syntheses, block), analyses, metrics, height=height, always=True)
    return found, raw | {BLIND_STOI.name: Scores(found[:, ESTIMATE])}
