import numba
import numpy as np
import pytest

from fastsimi.kernels.runtime import vector
from fastsimi.kernels.runtime.elementary import exp, log
from fastsimi.kernels.runtime.tiles import load_tile, store_tile
from fastsimi.kernels.runtime.vector import load, store, transpose


@numba.njit
def elementwise(x, logs, exps):
    for i in range(0, x.size, 8):
        store(logs, i, log(vector.absolute(load(x, i))))
        store(exps, i, exp(load(x, i)))


@numba.njit
def transposed(square, out):
    store_tile(out, 0, 8, transpose(load_tile(square, 0, 8)))
    return vector.total(load(square, 0)), vector.greatest(load(square, 8))


def test_log_and_exp_agree_with_numpy():
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.uniform(-87, 87, 4000), 10 ** rng.uniform(-37, 0, 4000)]).astype("f4")
    logs, exps = np.empty_like(x), np.empty_like(x)
    elementwise(x, logs, exps)
    np.testing.assert_allclose(logs, np.log(np.abs(x.astype(float))), rtol=4e-7, atol=1e-7)
    np.testing.assert_allclose(exps, np.exp(x.astype(float)), rtol=4e-7)


def test_transpose_and_reductions():
    square = np.random.default_rng(0).integers(-99, 99, (8, 8)).astype("f4")
    out = np.empty_like(square)
    assert transposed(square, out) == (square[0].sum(), square[1].max())
    np.testing.assert_array_equal(out, square.T)


@numba.njit(boundscheck=True)
def swapped(x, read, out, written):
    low, high = vector.halves(vector.load_wide(x, read) * 2.0)
    store(out, written, vector.join(high, low))


def test_wide_vectors_keep_their_lanes_and_are_checked_to_the_last():
    x, out = np.arange(17, dtype="f4"), np.zeros(17, "f4")
    swapped(x, 1, out, 1)
    np.testing.assert_array_equal(out[1:], 2 * np.roll(x[1:], 8))
    for read, written in ((2, 0), (0, 2)):
        with pytest.raises(IndexError):
            swapped(x, read, out, written)
