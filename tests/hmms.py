"""Random HMMs in the textbook's dense form, and the same models for the kernels and hmmlearn."""

import numpy as np

from fastsimi.twin.words.graph import START, GraphBuilder
from fastsimi.twin.words.mixtures import Mixtures


def random_mixtures(rng, sizes, features=39, spread=1.0):
    sizes = np.asarray(sizes, np.int64)
    weights = np.concatenate([rng.dirichlet(np.full(size, 3.0)) for size in sizes])
    means = spread * rng.standard_normal((len(weights), features))
    variances = rng.uniform(0.5, 2.0, means.shape)
    return Mixtures(sizes, *(a.astype(np.float32) for a in (weights, means, variances)))


def random_transitions(rng, states, density):
    """Start probabilities and a transition matrix with about this fraction of arcs."""
    matrix = rng.uniform(0.1, 1, (states, states)) * (rng.random((states, states)) < density)
    matrix[np.arange(states), (np.arange(states) + 1) % states] += 0.3
    return rng.dirichlet(np.ones(states)), matrix / matrix.sum(axis=1, keepdims=True)


def word_loop(rng, words, length):
    """Left-to-right words, any of which may follow any other."""
    states = words * length
    loops = rng.uniform(0.3, 0.8, states)
    start = (np.arange(states) % length == 0) / words
    matrix = np.diag(loops) + np.diag(1 - loops[:-1], 1)
    for last in range(length - 1, states, length):
        matrix[last] = (1 - loops[last]) * start
        matrix[last, last] = loops[last]
    return start, matrix


def as_graph(start, matrix):
    """The graph and self-loops of a dense HMM that may end in any state."""
    loops = np.diag(matrix).copy()
    builder = GraphBuilder()
    for state in range(len(start)):
        builder.chain([state])
    joined = {}  # States that are reached in the same ways share a junction.
    for state in range(len(start)):
        sources = [int(i) for i in np.flatnonzero(matrix[:, state]) if i != state]
        arcs = [(i, round(np.log(matrix[i, state] / (1 - loops[i])), 12)) for i in sources]
        arcs += [(START, np.log(start[state]))] if start[state] else []
        if tuple(arcs) not in joined:
            joined[tuple(arcs)] = builder.join(arcs)
        builder.connect(joined[tuple(arcs)], state)
    return builder.build(enumerate(-np.log1p(-loops))), loops


def as_hmmlearn(start, matrix, mixtures, **options):
    from hmmlearn.hmm import GMMHMM

    shape = len(start), mixtures.sizes[0]
    model = GMMHMM(*shape, covariance_type="diag", init_params="", **options)
    weights = mixtures.weights.astype(float).reshape(shape)
    model.startprob_, model.transmat_ = start, matrix
    model.weights_ = weights / weights.sum(axis=1, keepdims=True)
    model.means_ = mixtures.means.astype(float).reshape(*shape, -1)
    model.covars_ = mixtures.variances.astype(float).reshape(*shape, -1)
    return model
