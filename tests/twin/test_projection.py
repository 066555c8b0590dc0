import numpy as np
import pytest
import scipy.linalg

from fastsimi.kernels.models.eigen import diagonalise
from fastsimi.twin.words.baum_welch import Aligned
from fastsimi.twin.words.projection import Projection, learn_projection


@pytest.mark.parametrize(("size", "rank"), [(1, 1), (2, 2), (9, 0), (17, 3), (60, 60)])
def test_eigenvectors_agree_with_lapack(size, rank):
    factor = np.random.default_rng(size).standard_normal((size, rank))
    matrix, diagonal = factor @ factor.T, factor @ factor.T
    vectors = diagonalise(diagonal)
    values = np.diag(diagonal)
    np.testing.assert_allclose(np.sort(values), scipy.linalg.eigvalsh(matrix), atol=1e-9)
    np.testing.assert_allclose(vectors.T * values @ vectors, matrix, atol=1e-9)


@pytest.mark.parametrize("frames", [1, 5, 6, 7, 17, 100])
def test_projects_each_frame_with_its_neighbours(frames):
    rng = np.random.default_rng(frames)
    features, matrix = (rng.standard_normal(shape, "f4") for shape in [(39, frames), (117, 39)])
    padded = np.pad(features, [(0, 0), (4, 4)], mode="edge")
    stacked = np.vstack([padded[:, start : start + frames] for start in (0, 4, 8)])
    np.testing.assert_allclose(Projection(matrix)(features), matrix.T @ stacked, atol=1e-4)


def test_finds_states_that_a_shared_noise_hides():
    rng = np.random.default_rng(0)
    states = rng.integers(2, size=20000)
    features = rng.standard_normal((39, len(states)), "f4") + 5 * rng.standard_normal(
        len(states), "f4"
    )
    features[0] += 6 * states  # 1.2 standard deviations, until the shared noise is cancelled
    aligned = Aligned(np.arange(2), features, np.array([1 - states, states], "f4"))
    best = learn_projection([aligned], np.ones(2, "f4"), 1)(features)[0]
    assert abs(np.diff([best[states == s].mean() for s in (0, 1)])) > 5.5 * best[states == 0].std()
