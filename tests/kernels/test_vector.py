import numba
import numpy as np
import pytest

from fastsimi.kernels.runtime import vector
from fastsimi.kernels.runtime.elementary import exp, log
from fastsimi.kernels.runtime.tiles import load_runs, store_runs, store_tile
from fastsimi.kernels.runtime.vector import FULL, load, store


@numba.njit
def elementwise(x, logs, exps):
    for i in range(0, x.size, 8):
        store(logs, i, log(vector.absolute(load(x, i))))
        store(exps, i, exp(load(x, i)))


def test_log_and_exp_agree_with_numpy():
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.uniform(-87, 87, 4000), 10 ** rng.uniform(-37, 0, 4000)]).astype("f4")
    logs, exps = np.empty_like(x), np.empty_like(x)
    elementwise(x, logs, exps)
    np.testing.assert_allclose(logs, np.log(np.abs(x.astype(float))), rtol=4e-7, atol=1e-7)
    np.testing.assert_allclose(exps, np.exp(x.astype(float)), rtol=4e-7)


@numba.njit
def turned_and_back(runs, stride, columns, again):
    tile = load_runs(runs, 0, stride)
    store_tile(columns, 0, FULL, tile)
    store_runs(again, 0, 8, tile)
    return vector.total(tile[0]), vector.greatest(tile[1])


@pytest.mark.parametrize(("dtype", "scale"), [("f4", 1), ("f8", 1), ("i2", 2**-15)])
def test_runs_become_lanes_and_back(dtype, scale):
    runs = np.random.default_rng(0).integers(-99, 99, (FULL, 11)).astype(dtype)
    columns, again = np.empty((8, FULL), "f4"), np.empty((FULL, 8), "f4")
    expected = runs[:, :8] * scale
    assert turned_and_back(runs, 11, columns, again) == (expected[:, 0].sum(), expected[:, 1].max())
    np.testing.assert_array_equal(columns, expected.T)
    np.testing.assert_array_equal(again, expected)


def test_bounds_checks_cover_every_lane():
    last_eight = numba.njit(boundscheck=True)(lambda x: vector.total(load(x, 4)))
    assert last_eight(np.ones(12, "f4")) == 8
    with pytest.raises(IndexError):
        last_eight(np.ones(11, "f4"))
