"""The gradient that training follows is that of the loss, written out here in float64."""

import numpy as np
import pytest
from scipy.special import expit, log_softmax

from fastsimi.signals.signal import Signal
from fastsimi.stimuli import add_noise, demo_sentences, white_noise
from fastsimi.twin.units import loss
from fastsimi.twin.units.estimator import CALIBRATION, EVIDENCE, RECOGNISER
from fastsimi.twin.units.examples import example_of
from fastsimi.twin.units.model import builtin_model
from tests.twin.units.test_network import plain_forward

SPEECH = Signal(demo_sentences()[0].samples[4000:24000], 16000).at(10000)


def plain_loss(recogniser, calibration, example, evidence):
    """The HMM's `evidence` is held fixed, as in training."""
    spectrum, summary, _ = example.clip
    frames = len(spectrum)
    scores, state = plain_forward(
        recogniser, spectrum.reshape(frames // 2, -1), summary, RECOGNISER
    )
    inputs = np.hstack([0.25 * (state[::2] + state[1::2]), evidence])
    outputs = expit(plain_forward(calibration, inputs, np.ones((1, 1)), CALIBRATION)[0])
    correlations, activity = 1.21 * outputs[:, :-1] - 0.2, outputs[:, -1]
    whole = np.sum(correlations.mean(axis=1) * activity) / (activity.sum() + 1e-3)
    if np.isnan(example.stoi):
        counted, miss = loss._NO_SPEECH, max(whole - loss._LOW_SCORE, 0)
    else:
        counted, miss = example.activity, whole - example.stoi
    units = -log_softmax(scores.reshape(frames, -1), axis=1)[np.arange(frames), example.units]
    active = -example.activity * np.log(activity) - (1 - example.activity) * np.log1p(-activity)
    local = counted * np.mean((correlations - example.correlations) ** 2, axis=1)
    total = loss._UNITS * units.mean() + loss._ACTIVITY * active.mean()
    total += loss._LOCAL * local.mean() + loss._WHOLE * miss**2
    return total * np.sqrt(frames / loss._USUAL_FRAMES)


@pytest.mark.parametrize(
    ("clean", "degraded"),
    [
        (SPEECH, add_noise(SPEECH, white_noise(50000), -3)),
        (SPEECH, np.roll(SPEECH, 300)),
        (None, SPEECH),
        (None, white_noise(9000)),
    ],
    ids=["noisy", "overrated", "speech called noise", "noise"],
)
def test_every_weights_gradient_agrees_with_finite_differences(clean, degraded):
    estimator, rng = builtin_model().estimator, np.random.default_rng(0)
    example = example_of(clean, degraded, estimator.inventory)
    networks = estimator.recogniser, estimator.calibration
    gradients = loss.Gradients(*(network.no_gradients() for network in networks))
    loss.add_gradients(estimator, example, gradients)
    evidence = estimator.estimate(example.clip).inputs[:, -EVIDENCE:]
    weights = [{name: w.astype(float) for name, w in n.weights.items()} for n in networks]
    for part, found in zip(weights, gradients, strict=True):
        for name, start in list(part.items()):
            nudge, losses = rng.standard_normal(start.shape), []
            for step in (1e-8, -1e-8):
                part[name] = start + step * nudge
                losses.append(plain_loss(*weights, example, evidence))
            part[name], size = start, float(np.linalg.norm(found[name]))
            change = (losses[0] - losses[1]) / 2e-8
            assert size > 0
            assert np.sum(found[name] * nudge) == pytest.approx(change, abs=2e-3 * size), name
