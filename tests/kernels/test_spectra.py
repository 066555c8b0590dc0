import numpy as np
import pytest

from fastsimi.kernels.dsp.activity import active_starts, shared_positions
from fastsimi.kernels.dsp.spectra import band_envelopes, plan_bands, plan_real_fft
from fastsimi.signals.frames import SQUARED_WINDOW, WINDOW, third_octave_weights
from tests.kernels.calling import from_python, on_one


def envelopes(signal, starts, window, size, weights, rejoin):
    plans = plan_real_fft(window, size), plan_bands(weights)
    found = on_one(band_envelopes, signal, starts, *plans, rejoin, arrays=2)
    return found.reshape(len(weights), -1)


def plain_envelopes(frames, size, weights):
    return np.sqrt(weights @ (np.abs(np.fft.rfft(frames, size)) ** 2).T)


@pytest.mark.parametrize(
    ("length", "size"),
    [(24, 32), (32, 64), (64, 64), (256, 256), (256, 512), (480, 1024), (480, 2048), (2904, 4096)],
)
@pytest.mark.parametrize("count", [0, 1, 7, 8, 9, 15, 16, 17])
def test_every_bin_agrees_with_numpy(length, size, count):
    rng = np.random.default_rng(count)
    signal, window = rng.standard_normal(3000).astype("f4"), rng.uniform(size=length)
    starts = rng.integers(len(signal) - length + 1, size=count)
    weights = np.vstack([np.eye(size // 2 + 1), rng.uniform(size=size // 2 + 1)])
    found = envelopes(signal, starts, window, size, weights, False)
    frames = signal[starts[:, None] + np.arange(length)] * window
    np.testing.assert_allclose(found, plain_envelopes(frames, size, weights), atol=2e-5, rtol=1e-6)


@pytest.mark.parametrize("count", [1, 2, 8, 9, 10, 16, 17, 18, 25, 26, 32, 33, 34, 49, 50, 60])
@pytest.mark.parametrize("dropped", [0, 2, 20])
def test_rejoined_frames_agree_with_an_explicit_overlap_add(count, dropped):
    rng = np.random.default_rng([count, dropped])
    starts = 128 * np.sort(rng.permutation(count + dropped)[:count])
    signal = rng.standard_normal(starts[-1] + 256).astype("f4")
    joined = np.zeros(128 * (count + 1))
    for i, start in enumerate(starts):
        joined[128 * i : 128 * i + 256] += WINDOW * signal[start : start + 256]
    frames = joined[128 * np.arange(count - 1)[:, None] + np.arange(256)] * WINDOW
    weights = third_octave_weights(512)
    found = envelopes(signal, starts, WINDOW, 512, weights, True)
    np.testing.assert_allclose(found, plain_envelopes(frames, 512, weights), rtol=2e-5)


@pytest.mark.parametrize("length", [0, 256, 257, 384, 385, 5000])
def test_active_frames_are_those_near_the_loudest(length):
    rng = np.random.default_rng(length)
    signal = (rng.standard_normal(length) * np.geomspace(1, 1e-3, length)).astype("f4")
    energies = {s: np.sum((WINDOW * signal[s : s + 256]) ** 2) for s in range(0, length - 256, 128)}
    expected = [s for s, energy in energies.items() if energy > max(energies.values()) / 1000]
    assert on_one(active_starts, signal, SQUARED_WINDOW, 30.0).tolist() == expected


def test_shared_positions():
    first, second = np.array([1, 3, 5, 8, 9]), np.array([0, 3, 4, 8])
    assert from_python(shared_positions)(first, second).tolist() == [1, 3]
    assert from_python(shared_positions)(first, second[:0]).tolist() == []
