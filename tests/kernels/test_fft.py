import numba
import numpy as np
import pytest

from fastsimi.kernels.dsp.fft import (
    POINT,
    finish_padded,
    load_point,
    plan_fft,
    start_padded,
    transform,
)


@numba.njit
def run(data, plan, padded):
    if padded:
        quarter = plan.slots.size // 4
        for i in range(quarter):
            early, late = load_point(data, i * POINT), load_point(data, (i + quarter) * POINT)
            start_padded(data, plan, i, early, late)
        finish_padded(data, plan)
    else:
        transform(data, 0, plan)


@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("bits", range(4, 15))
def test_every_size_agrees_with_numpy(bits, padded):
    size = 2**bits
    data = np.random.default_rng(bits).standard_normal((size, 2, POINT // 2)).astype("f4")
    expected = np.fft.fft((data[:, 0] + 1j * data[:, 1].astype("f8"))[: size >> padded], size, 0)
    run(data.ravel(), plan_fft(size), padded)
    found = data[plan_fft(size).slots // POINT]
    np.testing.assert_allclose(found[:, 0] + 1j * found[:, 1], expected, atol=2e-6 * size**0.5)
