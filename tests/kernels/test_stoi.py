import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from fastsimi.kernels.metrics.stoi import (
    CHUNK,
    SEGMENT,
    centred_correlations,
    estoi_scores,
    stoi_scores,
)
from tests.kernels.calling import on_one


def segment_correlations(clean, degraded):
    centred = centred_correlations(clean, degraded)
    terms = centred[:, SEGMENT // 2 : 1 - SEGMENT // 2]
    np.testing.assert_array_equal(centred, np.pad(terms, ((0, 0), (15, 14)), "edge"))
    return terms


def stoi_correlation(*pair):
    return on_one(stoi_scores, *pair, arrays=2)


def estoi_correlation(*pair):
    return on_one(estoi_scores, *pair, arrays=2)


def normalised(values, axis):
    centred = values - values.mean(axis, keepdims=True)
    return centred / np.linalg.norm(centred, axis=axis, keepdims=True)


def envelopes(segments, floor=0.0):
    rng = np.random.default_rng(segments)
    clean, noise = rng.exponential(size=(2, 15, segments + SEGMENT - 1)) ** 2
    return (floor + clean).astype("f4"), (floor + clean + noise).astype("f4")


@pytest.mark.parametrize("floor", [0, 1000])
@pytest.mark.parametrize(
    "segments", [edge + i for edge in (2, 8, 16, CHUNK, CHUNK + 8, 2 * CHUNK) for i in (-1, 0, 1)]
)
def test_lengths_around_every_boundary_agree_with_the_definitions(segments, floor):
    pair = envelopes(segments, floor)
    x, y = (sliding_window_view(side.astype("f8"), SEGMENT, axis=1) for side in pair)
    gains = np.linalg.norm(x, axis=2, keepdims=True) / np.linalg.norm(y, axis=2, keepdims=True)
    clipped = np.minimum(y * gains, x * (1 + 10 ** (15 / 20)))
    terms = (normalised(x, 2) * normalised(clipped, 2)).sum(axis=2)
    columns = normalised(normalised(x, 2), 0) * normalised(normalised(y, 2), 0)
    np.testing.assert_allclose(segment_correlations(*pair), terms, atol=5e-5)
    assert stoi_correlation(*pair) == pytest.approx(terms.mean(), abs=2e-6)
    assert estoi_correlation(*pair) == pytest.approx(columns.sum(axis=0).mean(), abs=2e-6)


def test_every_term_of_an_exact_copy_is_exactly_one():
    clean = envelopes(500)[0]
    assert (segment_correlations(clean, clean) == 1).all()
    assert estoi_correlation(clean, clean) == 1


@pytest.mark.parametrize("level", [0, 0.1])
def test_a_constant_correlates_with_nothing(level):
    varying = envelopes(20)[0]
    constant = np.full_like(varying, level)
    assert not segment_correlations(constant, constant).any()
    assert estoi_correlation(constant, varying) == estoi_correlation(varying, constant) == 0
