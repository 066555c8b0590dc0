"""From a clip to an estimate of STOI: recognise units, synthesise, compare and calibrate."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...kernels.metrics.stoi import SEGMENT, segment_correlations
from ...kernels.models.ergodic import forward_backward, softmax
from ...kernels.models.synthesis import synthesise
from ...kernels.models.unit_inputs import calibration_inputs, relative_envelopes
from ...kernels.runtime.arrays import Floats
from ...odds import from_log_odds
from ...signals.frames import BANDS
from .inputs import FINE_BANDS, PAIR, SUMMARY, Clip
from .inventory import UNITS, Inventory
from .network import Architecture, Network, Pass

# Stored models depend on all the arithmetic here and in `inputs`: any change needs a new `kind`.
EVIDENCE = 2 * BANDS + 2
RECOGNISER = Architecture(PAIR * FINE_BANDS, SUMMARY, 128, PAIR * UNITS, (1, 2, 4, 8))
CALIBRATION = Architecture(RECOGNISER.width + EVIDENCE, 1, 64, BANDS + 1, (1, 3, 9))

_CONSTANT = np.ones((1, 1), np.float32)


class Recognition(NamedTuple):
    run: Pass
    guesses: Floats  # (frames, units): the network's own posteriors, frame by frame
    posteriors: Floats  # (units, frames): the HMM's
    fits: Floats  # (frames,): each frame's scaled likelihood, given those before it


class Estimate(NamedTuple):
    recognition: Recognition
    synthesised: Floats  # (envelopes, frames)
    run: Pass
    correlations: Floats  # (steps, BANDS): what STOI would find around each step
    activity: Floats  # (steps,): the chance that STOI would count the step as speech

    @property
    def stoi(self) -> float:
        total = float((self.correlations * self.activity[:, None]).sum()) / BANDS
        return min(max(total / (float(self.activity.sum()) + 1e-9), 0.0), 1.0)


def centred_correlations(clean: Floats, degraded: Floats) -> Floats:
    """STOI's (bands, frames) correlations, each of the segment that is most nearly around it."""
    correlations = segment_correlations(clean, degraded)
    segments = np.arange(clean.shape[1]) - SEGMENT // 2
    return correlations.take(segments, axis=1, mode="clip")


@dataclass(frozen=True, eq=False)
class Estimator:
    inventory: Inventory
    recogniser: Network
    calibration: Network

    def recognise(self, clip: Clip) -> Recognition:
        _, prior, transitions, _ = self.inventory
        run = self.recogniser.forward(clip.spectrum.reshape(-1, PAIR * FINE_BANDS), clip.summary)
        guesses = softmax(run.outputs.reshape(-1, UNITS))
        # Neighbouring frames are judged on much the same input, so each counts for only half.
        posteriors, fits = forward_backward(np.sqrt(guesses / prior), prior, transitions)
        return Recognition(run, guesses, np.ascontiguousarray(posteriors.T), fits)

    def estimate(self, clip: Clip) -> Estimate:
        recognition = self.recognise(clip)
        posteriors = recognition.posteriors
        synthesised = synthesise(posteriors, np.arange(len(posteriors)), self.inventory.syn)
        bands = relative_envelopes(synthesised[:BANDS], len(clip.spectrum))
        correlations = centred_correlations(bands, clip.envelopes)
        state = recognition.run.states[-1]
        inputs = calibration_inputs(state, correlations, bands, posteriors, recognition.fits)
        run = self.calibration.forward(inputs, _CONSTANT)
        outputs = from_log_odds(run.outputs)
        # A correlation can be negative, and can be exactly 1.
        return Estimate(recognition, synthesised, run, 1.21 * outputs[:, :-1] - 0.2, outputs[:, -1])
