"""Training examples: a degraded clip, with its clean twin's units and true STOI in detail."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ...errors import Unscorable
from ...kernels.metrics.stoi import SEGMENT, centred_correlations
from ...kernels.models.unit_inputs import STEP
from ...kernels.runtime.arrays import Floats, Indices
from ...metrics import stoi
from ...scoring.recordings import chunk_of_one
from ...signals.frames import BANDS, HOP, RATE
from ...signals.signal import Signal
from ...stimuli.waveform import rms
from ..common.features import analyse
from .clips.degradation import LONGEST_SECONDS
from .inputs import FINE_ANALYSIS, NetworkInputs, inputs_of
from .inventory import Inventory

# Speech is played as if recorded at one of these rates, which shifts its pitch, formants and pace.
_RATES = (7500, 8000, 8750, 9000, 9375, 10_000, 10_000, 10_625, 11_000, 11_250, 12_000, 12_500)


class Example(NamedTuple):
    clip: NetworkInputs
    units: Indices  # (frames,)
    activity: Floats  # (steps,): the share of its frames that STOI keeps
    correlations: Floats  # (steps, BANDS)
    stoi: float  # NaN where there is no speech


class Talkers:
    """Draws excerpts of utterances at `RATE`, each in a voice of its own."""

    def __init__(self, utterances: Sequence[Floats]) -> None:
        self._utterances = utterances
        self._ends = np.cumsum([len(utterance) for utterance in utterances])

    def __call__(self, rng: Generator, length: int) -> Floats:
        while True:
            index = np.searchsorted(self._ends, rng.integers(self._ends[-1]), side="right")
            utterance = self._utterances[int(index)]
            rate = int(rng.choice(_RATES))
            count = min(length * rate // RATE, len(utterance))
            # Excerpts that would overhang are moved in, so that many begin or end as files do.
            middle = int(rng.integers(len(utterance)))
            start = max(min(middle - count // 2, len(utterance) - count), 0)
            excerpt = Signal(utterance[start : start + count], rate)
            samples = excerpt.at(RATE)[:length]
            if not excerpt.silent and rms(samples):
                return samples


def twin_excerpt(rng: Generator, twins: Sequence[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    """The same stretch of a clean utterance and of its recorded twin."""
    clean, degraded = twins[int(rng.integers(len(twins)))]
    length = round(RATE * rng.uniform(1, LONGEST_SECONDS))
    start = int(rng.integers(max(len(clean) - length, 0) + 1))
    return clean[start : start + length], degraded[start : start + length]


def example_of(clean: Floats | None, degraded: Floats, inventory: Inventory) -> Example:
    """From samples at `RATE`. Raises `Unscorable` for a pair that has no STOI."""
    heard = Signal(degraded, RATE)
    analysis = analyse(heard, FINE_ANALYSIS)
    envelopes, frames = analysis.envelopes, analysis.envelopes.shape[1]
    if frames < SEGMENT or heard.silent or not heard.finite:
        raise Unscorable("too_short", "the degradation left nothing to learn from")
    active, correlations = np.zeros((1, frames), np.float32), np.zeros((BANDS, frames), np.float32)
    spoken, score = np.zeros_like(envelopes), np.nan
    if clean is not None:
        speech = Signal(clean, RATE)
        bands = stoi.FRAMING.envelopes(pair := chunk_of_one(heard, speech))
        scores = stoi.stoi_of_envelopes(*bands)
        pair.without(*scores.failures)
        pair.results.raise_failure()
        x, y = (side[0].reshape(BANDS, -1) for side in bands)
        kept = stoi.FRAMING.active(pair.clean)[0][: x.shape[1]] // HOP
        active[:, kept], correlations[:, kept] = 1, centred_correlations(x, y)
        spoken, score = analyse(speech).envelopes, float(np.asarray(scores.values)[0])
    activity = _per_step(active)[0]
    local = _per_step(correlations) / np.maximum(activity, 0.01)
    units = inventory.units(_in_whole_steps(spoken))
    return Example(inputs_of(analysis), units, activity, local.T, score)


def _in_whole_steps(rows: Floats) -> Floats:
    return np.concatenate([rows, *[rows[:, -1:]] * (-rows.shape[1] % STEP)], axis=1)


def _per_step(rows: Floats) -> Floats:
    """The means of (rows, frames) over each `STEP`."""
    return np.asarray(_in_whole_steps(rows).reshape(len(rows), -1, STEP).mean(axis=2))
