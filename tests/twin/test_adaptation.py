import numpy as np
import pytest
from scipy.special import expit

import fastsimi
from fastsimi.kernels.models.adaptation import gains_and_noises, move_towards
from fastsimi.stimuli import add_noise, white_noise
from fastsimi.twin.words.adaptation import CUES, ActivityExample, active_frames, learn_activity
from tests.twin import toy


@pytest.mark.parametrize("frames", [3, 7, 8, 9, 16, 17, 100])
def test_envelopes_move_by_the_share_of_speech_in_a_least_squares_fit(frames):
    rng = np.random.default_rng(frames)
    x = rng.permuted(np.tile(np.linspace(0.1, 3, frames, dtype="f4"), (3, 1)), axis=1)
    y = np.sqrt(2 * x**2 + 5) * rng.uniform(0.95, 1.05, x.shape).astype("f4")
    gains, noises = np.array([np.polyfit(a, b, 1) for a, b in zip(x**2, y**2, strict=True)]).T
    np.testing.assert_allclose(gains_and_noises(x, y), [gains, noises], rtol=1e-4)
    speech = gains[:, None] * x**2
    expected = speech + noises[:, None]
    moved = x * np.clip(y**2 / expected, 1 / 1.05, 1.05) ** (speech / expected / 2)
    np.testing.assert_allclose(move_towards(x, y, 1.05), moved, rtol=1e-4)


def test_an_observation_without_the_speech_moves_nothing():
    x = np.linspace(0, 1, 50, dtype="f4")[None]
    for y in (1 - x, 0 * x, 0 * x + 1):
        np.testing.assert_allclose(move_towards(x, y, 8.0), x, rtol=1e-6)


def test_activity_weights_are_those_that_drew_the_frames():
    rng = np.random.default_rng(0)
    cues = np.vstack([np.ones(100_000), rng.normal(-3, 1, (CUES - 1, 100_000))])
    weights = np.array([6, 1.5, 0.5, 0, -1, 0.3, 0])
    drawn = ActivityExample(cues, rng.random(cues.shape[1]) < expit(weights @ cues))
    np.testing.assert_allclose(learn_activity([drawn], CUES), weights, atol=0.2)
    assert not learn_activity([drawn], 2)[2:].any()


@pytest.mark.parametrize("threshold", [-20, -9, 1])
def test_activity_is_learnt_where_the_classes_do_not_overlap(threshold):
    cues = np.ones((CUES, 140))
    cues[1] = np.linspace(-14, 0, 140)
    active = cues[1] > threshold
    weights = learn_activity([ActivityExample(cues, active)], CUES)
    assert np.mean((weights @ cues > 0) == active) > 0.99


def test_every_stretch_keeps_as_many_frames_as_expected():
    cues = np.random.default_rng(0).normal(0, 2, (CUES, 500))
    kept = np.isin(np.arange(500), active_frames(np.eye(CUES)[1], cues))
    assert abs(np.cumsum(kept - expit(cues[1]))).max() < 0.51


def test_a_faint_noise_in_the_pauses_is_not_taken_for_speech():
    speech = [np.pad(x, toy.FS) for x in toy.corpus()[0]]
    model = fastsimi.train(speech, toy.FS, toy.corpus()[1], noises=[])
    noisy = [add_noise(x, white_noise(len(x)), 30) for x in speech[:5]]
    scores = [fastsimi.blind(x, toy.FS, model)["thmm_stoi"] for x in (speech[:5], noisy)]
    assert (scores[1] > 0.8 * scores[0]).all()
