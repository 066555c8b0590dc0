import itertools

import numpy as np
import pytest
from scipy.special import logsumexp

from fastsimi.kernels.models.mixtures import log_likelihoods
from fastsimi.kernels.models.trellis import forward_backward, viterbi
from fastsimi.twin.words.graph import START, GraphBuilder
from tests.hmms import as_graph, as_hmmlearn, random_mixtures, random_transitions, word_loop


def chain(states):
    builder = GraphBuilder()
    nodes = builder.chain(range(states))
    builder.connect((START, 0.0), nodes[0])
    return builder.build([(nodes[-1], 0.0)])


@pytest.mark.parametrize("seed", range(24))
def test_agrees_with_enumerating_every_path(seed):
    rng = np.random.default_rng(seed)
    states, frames = rng.integers(2, 5), rng.integers(1, 7)
    start, matrix = random_transitions(rng, states, 0.5)
    scores = (rng.standard_normal((states, frames)) * [1, 10, 500][seed % 3]).astype(np.float32)
    paths = np.array(list(itertools.product(range(states), repeat=frames)))
    with np.errstate(divide="ignore"):
        logs = np.log(start[paths[:, 0]]) + np.log(matrix[paths[:, :-1], paths[:, 1:]]).sum(axis=1)
    logs += scores.astype(float)[paths, np.arange(frames)].sum(axis=1)
    chances = np.exp(logs - logsumexp(logs))
    inside = paths == np.arange(states)[:, None, None]
    entering = inside & (np.diff(paths, prepend=-1) != 0)

    best, path = viterbi(*as_graph(start, matrix), scores)
    assert best == pytest.approx(logs.max(), abs=1e-9)
    assert path.tolist() == paths[logs.argmax()].tolist()
    likelihood, posteriors, visits = forward_backward(*as_graph(start, matrix), scores)
    assert likelihood == pytest.approx(logsumexp(logs), abs=1e-5)
    np.testing.assert_allclose(posteriors, np.einsum("spt,p->st", inside, chances), atol=1e-6)
    np.testing.assert_allclose(visits, np.einsum("spt,p->s", entering, chances), atol=1e-5)


@pytest.mark.parametrize("states", [2, 7, 8, 9, 15, 16, 17, 40])
def test_agrees_with_hmmlearn(states):
    pytest.importorskip("hmmlearn")
    rng = np.random.default_rng(states)
    dense = word_loop(rng, 8, 5) if states == 40 else random_transitions(rng, states, 0.2)
    mixtures = random_mixtures(rng, [3] * states, spread=0.3)
    peer = as_hmmlearn(*dense, mixtures)
    features = rng.standard_normal((39, 150)).astype(np.float32)
    scores = log_likelihoods(mixtures.gaussians, np.arange(states), features)

    for ours, theirs in [(viterbi, peer.decode), (forward_backward, peer.score_samples)]:
        likelihood, states_by_frame, *_ = ours(*as_graph(*dense), scores)
        expected = theirs(features.T.astype(float))
        assert likelihood == pytest.approx(expected[0], rel=1e-6)
        np.testing.assert_allclose(states_by_frame.T, expected[1], atol=1e-4)


def test_keeps_the_only_path_that_ends_however_unlikely():
    # As with a wrong transcript: at every frame the first state is far likelier than the rest.
    rng = np.random.default_rng(0)
    states, frames = 30, 200
    scores = (rng.standard_normal((states, frames)) - 900).astype(np.float32)
    scores[0] = 0
    scores[0, 100:] = -5000
    forward = np.full((frames, states + 1), -np.inf)
    backward = forward.copy()
    forward[0, 0], backward[-1, states - 1] = scores[0, 0], 0
    for t in range(1, frames):
        forward[t, :-1] = np.logaddexp(forward[t - 1], np.roll(forward[t - 1], 1))[:-1]
        forward[t, :-1] += scores[:, t]
        ahead = backward[-t] + np.append(scores[:, -t], 0)
        backward[-t - 1, :-1] = np.logaddexp(ahead[:-1], ahead[1:])
    total = forward[-1, states - 1]

    likelihood, posteriors, _ = forward_backward(chain(states), np.full(states, 0.5), scores)
    assert likelihood == pytest.approx(total + frames * np.log(0.5), abs=1e-4)
    np.testing.assert_allclose(posteriors, np.exp(forward + backward - total).T[:-1], atol=1e-5)


@pytest.mark.parametrize("recursion", [viterbi, forward_backward])
@pytest.mark.parametrize("frames", [0, 1, 4, 5])
def test_too_few_frames_have_no_path(recursion, frames):
    likelihood = recursion(chain(5), np.full(5, 0.5), np.zeros((5, frames), np.float32))[0]
    assert likelihood == pytest.approx(5 * np.log(0.5) if frames == 5 else -np.inf)
