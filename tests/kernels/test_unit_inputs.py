import numpy as np
import pytest

from fastsimi.kernels.models.unit_inputs import (
    band_levels,
    calibration_inputs,
    relative_envelopes,
    relative_spectrum,
)
from tests.kernels.calling import from_python


def plain_levels(amplitudes):
    means = amplitudes.mean(axis=1, keepdims=True, dtype=float)
    return means + 3e-4 * means.mean() + 1e-30


@pytest.mark.parametrize("given", [*range(1, 19), *range(29, 35), 47, 48, 625])
@pytest.mark.parametrize("bands", [8, 80])
def test_the_recogniser_sees_what_plain_numpy_computes(given, bands):
    rng = np.random.default_rng([given, bands])
    powers = np.exp(6 * rng.standard_normal((bands, given), np.float32))
    powers[3] = 0
    amplitudes, frames = np.sqrt(powers), given + -given % 4
    levels = plain_levels(amplitudes)
    relative = np.pad(amplitudes / levels, ((0, 0), (0, frames - given)), "edge")
    np.testing.assert_allclose(band_levels(amplitudes), levels, rtol=1e-5)
    np.testing.assert_allclose(
        from_python(relative_envelopes)(amplitudes, frames), relative, rtol=1e-5
    )

    logs = np.log(relative + 0.01) + 0.5
    floors = np.sort(logs[:, ::2], axis=1)[:, frames // 16]
    shape = np.log(levels[:, 0] / levels.mean())
    spectrum, summary = from_python(relative_spectrum)(powers, frames)
    np.testing.assert_allclose(spectrum, logs.T, atol=1e-5)
    np.testing.assert_allclose(summary, [[*0.2 * (shape + 1), *0.4 * (floors + 1.5), 1]], atol=1e-5)


def test_silence_gives_finite_inputs():
    assert all(
        np.isfinite(x).all()
        for x in from_python(relative_spectrum)(np.zeros((80, 30), np.float32), 32)
    )


@pytest.mark.parametrize("frames", [8, 12, 16, 32, 36, 628])
def test_the_calibration_sees_what_plain_numpy_computes(frames):
    rng = np.random.default_rng(frames)
    state, posteriors = rng.random((frames // 2, 16), "f4"), rng.random((7, frames), "f4")
    correlations, synthesis = rng.random((2, 15, frames), "f4")
    fits = np.exp(4 * rng.standard_normal(frames, "f4"))
    evidence = np.vstack(
        [
            3 * (correlations - 0.6),
            np.log(synthesis + 0.05),
            3 * posteriors.max(axis=0) - 1,
            np.minimum(-np.log(fits), 3) + 1,
        ]
    )
    expected = np.hstack([(state[::2] + state[1::2]) / 4, evidence.reshape(32, -1, 4).mean(2).T])
    inputs = from_python(calibration_inputs)(state, correlations, synthesis, posteriors, fits)
    np.testing.assert_allclose(inputs, expected, atol=1e-5)
