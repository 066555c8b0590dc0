"""What training minimises, for one example, and its gradient by the weights of both networks."""

import math
from typing import NamedTuple

import numpy as np

from ...kernels.models.unit_inputs import PAIR
from ...signals.frames import BANDS
from .estimator import EVIDENCE, Estimator
from .examples import Example
from .network import Weights

# The weight of each term: cross-entropies of units and activity, squared errors of STOI.
_UNITS, _ACTIVITY, _LOCAL, _WHOLE = 0.4, 1.0, 20.0, 30.0
# Speech deep in noise looks much like the noise alone, so more pressure here would sink its score.
_NO_SPEECH = 0.03  # How much a step counts towards a score of 0 if its clip holds only noise.
_LOW_SCORE = 0.3  # Such a clip's score is an error as far as it lies above this.
_USUAL_FRAMES = 250


class Gradients(NamedTuple):
    recogniser: Weights
    calibration: Weights


def add_gradients(estimator: Estimator, example: Example, gradients: Gradients) -> float:
    """Returns the estimate less true STOI, or NaN where there is no speech.

    The synthesis is taken as given: no gradient runs back through the HMM.
    """
    estimate = estimator.estimate(example.clip)
    correlations, activity = estimate.outputs[:, :-1], estimate.outputs[:, -1]
    frames, steps = len(example.units), len(activity)
    per_frame = 1 / math.sqrt(frames * _USUAL_FRAMES)  # A longer clip counts for a little more.
    per_step = per_frame * frames / steps

    local, mass = correlations.mean(axis=1), float(activity.sum()) + 1e-3
    whole = float((local * activity).sum()) / mass
    error = whole - example.stoi
    counted = np.full(steps, _NO_SPEECH, np.float32) if math.isnan(error) else example.activity
    miss = max(whole - _LOW_SCORE, 0) if math.isnan(error) else error
    pull = 2 * _WHOLE * miss * per_frame * frames / mass
    by_correlation = (
        2 * _LOCAL * per_step * counted[:, None] * (correlations - example.correlations)
    )
    by_correlation += pull * activity[:, None]
    by_output = np.empty_like(estimate.outputs)
    by_output[:, :-1] = (
        by_correlation * (correlations + 0.2) * (1.01 - correlations) / (1.21 * BANDS)
    )
    by_output[:, -1] = _ACTIVITY * per_step * (activity - example.activity)
    by_output[:, -1] += pull * (local - whole) * activity * (1 - activity)
    inputs = estimate.inputs, np.ones((1, 1), np.float32)
    by_first = estimator.calibration.backward(
        inputs, estimate.calibration, gradients.calibration, by_output
    )

    by_state = 0.25 * estimator.calibration.by_inputs(by_first)[:, :-EVIDENCE]
    by_score = estimate.guesses
    by_score[np.arange(frames), example.units] -= 1
    by_score *= _UNITS * per_frame
    estimator.recogniser.backward(
        (example.clip.spectrum.reshape(frames // PAIR, -1), example.clip.summary),
        estimate.recogniser,
        gradients.recogniser,
        by_score.reshape(frames // PAIR, -1),
        by_state.repeat(2, axis=0),
    )
    return error
