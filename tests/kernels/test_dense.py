import numpy as np
import pytest

from fastsimi.kernels.models.dense import add_product, column_sums, pass_where_positive, rectify


@pytest.mark.parametrize("transposed", [False, True])
def test_products_agree_with_numpy_around_every_block_size(transposed):
    rng = np.random.default_rng(0)
    for rows in (1, 2, 3, 4, 5, 6, 7, 11, 12, 13, 61):
        for depth, width in ((1, 16), (7, 48), (130, 32), (9, 64), (3, 80)):
            left = rng.standard_normal((depth, rows) if transposed else (rows, depth), np.float32)
            right = rng.standard_normal((depth, width), np.float32)
            before = rng.standard_normal((rows + 2, width), np.float32)
            out = before.copy()
            add_product(left, right, out[1:-1], transposed)
            expected = before[1:-1] + (left.T if transposed else left).astype(float) @ right
            np.testing.assert_allclose(out[1:-1], expected, atol=5e-5)
            assert (out[[0, -1]] == before[[0, -1]]).all()


def test_rectifier_and_sums():
    values, gradient = np.random.default_rng(1).standard_normal((2, 5, 16), np.float32)
    np.testing.assert_allclose(column_sums(values)[0], values.sum(axis=0), atol=1e-5)
    expected = np.maximum(values, 0), gradient * (values > 0)
    rectify(values)
    pass_where_positive(values, gradient)
    np.testing.assert_array_equal((values, gradient), expected)
