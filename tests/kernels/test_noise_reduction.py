import numpy as np
import pytest
from scipy.special import exp1

from fastsimi.kernels.dsp.noise_reduction import decision_directed


@pytest.mark.parametrize(("log_mmse", "tolerance"), [(False, 1e-4), (True, 0.02)])
def test_gains_follow_the_published_formulas(log_mmse, tolerance):
    rng = np.random.default_rng(0)
    ratios = (rng.exponential(size=(50, 16)) * rng.choice([1, 30], (50, 1))).astype(np.float32)
    gains = decision_directed(ratios, 0.95, log_mmse)
    previous = np.vstack([np.ones(16), (gains**2 * ratios)[:-1]])
    snr = np.maximum(0.95 * previous + 0.05 * np.maximum(ratios - 1, 0), 0.003)
    expected = snr / (1 + snr)
    if log_mmse:
        expected = np.minimum(expected * np.exp(exp1(expected * ratios) / 2), 1)
    np.testing.assert_allclose(gains, expected, rtol=tolerance)
