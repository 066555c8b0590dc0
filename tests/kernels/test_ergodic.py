import numpy as np
import pytest
from hmmlearn.base import BaseHMM
from scipy import special

from fastsimi.kernels.models.ergodic import SMALLEST_TRANSITION, forward_backward, in_tiles, softmax


class GivenScores(BaseHMM):
    def _compute_log_likelihood(self, scores):
        return scores


def test_softmax_agrees_with_scipy():
    scores = 40 * np.random.default_rng(0).standard_normal((9, 64), np.float32)
    np.testing.assert_allclose(softmax(scores), special.softmax(scores, axis=1), atol=1e-6)


@pytest.mark.parametrize("states", [8, 72, 128])
@pytest.mark.parametrize("frames", [1, 2, 3, 700])
@pytest.mark.parametrize("spread", [1, 300])
def test_posteriors_and_likelihood_agree_with_hmmlearn(states, frames, spread):
    rng = np.random.default_rng([states, frames])
    transitions = rng.dirichlet(np.full(states, 0.02), states) + SMALLEST_TRANSITION
    oracle = GivenScores(states)
    oracle.transmat_ = transitions / transitions.sum(axis=1, keepdims=True)
    oracle.startprob_ = rng.dirichlet(np.ones(states))
    likelihoods = softmax(spread * rng.standard_normal((frames, states), np.float32))
    total, expected = oracle.score_samples(np.log(likelihoods.astype(float)))
    matrix = in_tiles(oracle.transmat_.astype(np.float32))
    posteriors, evidence = forward_backward(
        likelihoods, oracle.startprob_.astype(np.float32), matrix
    )
    np.testing.assert_allclose(posteriors, expected, atol=1e-5)
    assert np.log(evidence.astype(float)).sum() == pytest.approx(total, rel=1e-6)
