import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from fastsimi.kernels.models.mixtures import Moments, accumulate, log_likelihoods
from fastsimi.kernels.models.synthesis import synthesise
from tests.hmms import random_mixtures

EDGES = [1, 7, 8, 9, 47, 48, 49, 95, 96, 97, 150]
STATES = np.array([3, 0, 4, 1])


def case(frames):
    """Mixtures, features, sparse posteriors, and each component's weighted log-density."""
    rng = np.random.default_rng(frames)
    mixtures = random_mixtures(rng, [1, 4, 2, 9, 3], features=1 + frames % 13)
    features = (2 * rng.standard_normal((mixtures.means.shape[1], frames))).astype(np.float32)
    posteriors = rng.random((len(STATES), frames)) * (rng.random((len(STATES), frames)) < 0.3)
    densities = norm.logpdf(
        features.astype(float), mixtures.means[..., None], np.sqrt(mixtures.variances[..., None])
    )
    parts = np.log(mixtures.weights)[:, None] + densities.sum(axis=1)
    return mixtures, features, posteriors.astype(np.float32), parts


@pytest.mark.parametrize("frames", EDGES)
def test_log_likelihoods_agree_with_scipy(frames):
    mixtures, features, _, parts = case(frames)
    first = mixtures.gaussians.first
    expected = [logsumexp(parts[first[s] : first[s + 1]], axis=0) for s in STATES]
    scores = log_likelihoods(mixtures.gaussians, STATES, features)
    np.testing.assert_allclose(scores, expected, rtol=2e-6, atol=2e-6)


@pytest.mark.parametrize("frames", EDGES)
def test_an_em_step_gives_the_weighted_means_and_variances(frames):
    mixtures, features, posteriors, parts = case(frames)
    posteriors *= 50
    moments = Moments(*map(np.zeros, mixtures.moment_shapes))
    fit = accumulate(mixtures.gaussians, STATES, features, posteriors, moments)
    scores = log_likelihoods(mixtures.gaussians, STATES, features)
    assert fit == pytest.approx((scores * posteriors).sum(), rel=1e-5)
    updated = mixtures.updated(moments, np.float32(0.01))

    first = mixtures.gaussians.first
    weights = np.zeros_like(parts)
    for state, occupancy in zip(STATES, posteriors, strict=True):
        own = slice(first[state], first[state + 1])
        weights[own] = occupancy * np.exp(parts[own] - logsumexp(parts[own], axis=0))
    np.testing.assert_allclose(moments.counts, weights.sum(axis=1), rtol=1e-4, atol=1e-4)
    for k, weight in enumerate(weights):
        mean, variance = mixtures.means[k], mixtures.variances[k]  # as a starved one must stay
        if weight.sum() >= 1:
            mean = np.average(features, axis=1, weights=weight)
            variance = np.average((features - mean[:, None]) ** 2, axis=1, weights=weight)
        np.testing.assert_allclose(updated.means[k], mean, atol=1e-4)
        np.testing.assert_allclose(updated.variances[k], np.maximum(variance, 0.01), atol=1e-3)
    np.testing.assert_allclose(updated.per_state(updated.weights), 1, rtol=1e-6)


@pytest.mark.parametrize("frames", EDGES)
def test_synthesis_is_the_posterior_weighted_mean(frames):
    mixtures, _, posteriors, _ = case(frames)
    estimate = synthesise(posteriors, STATES, mixtures.means)
    np.testing.assert_allclose(estimate, mixtures.means[STATES].T @ posteriors, atol=1e-5)
