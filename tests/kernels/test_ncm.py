import itertools

import numpy as np
import pytest
from scipy.signal import hilbert

from fastsimi.kernels.dsp.hilbert import plan_shifter, shift_phases, shifted_impulses
from fastsimi.kernels.metrics.ncm import hilbert_envelopes
from fastsimi.kernels.runtime.ragged import Ragged
from fastsimi.metrics.ncm import filterbank
from fastsimi.reference.ncm import envelope
from tests.kernels.calling import on_one


@pytest.mark.parametrize("length", [3200, 3201, 3202, 3203, 7919, 100_003])
def test_the_shifted_impulse_is_that_of_a_dft_of_the_same_length(length):
    expected = hilbert(np.arange(length) == 0).imag
    found = on_one(shifted_impulses, np.empty(length, "f4"), 1000)
    np.testing.assert_allclose(
        found, expected[np.arange(-1000, length + 2) % length], 1e-6, 1e-6 / length
    )


@pytest.mark.parametrize("length", [3200, 7191, 7192, 7193, 16384, 30011])
def test_the_shifter_turns_a_repeating_cosine_into_a_sine(length):
    for cycles in (length // 100, length // 3, length * 49 // 100):
        phase = 2 * np.pi * cycles / length * np.arange(-1000, length) + 1
        signal = np.cos(phase[1000:]).astype(np.float32)
        found = on_one(shift_phases, signal, 1000, plan_shifter(256))
        np.testing.assert_allclose(found[: len(phase)], np.sin(phase), atol=2e-5)


@pytest.mark.parametrize(("rate", "length"), [(8000, 3200), (8000, 7919), (16000, 12001)])
def test_envelopes_are_exact_where_a_loud_end_wraps_onto_a_silent_start(rate, length):
    signal = np.random.default_rng(length).standard_normal(length).astype(np.float32) + 1
    signal[: length // 2] = 0
    edges = np.geomspace(465, rate / 2 - 435, 21) - 165
    groups = hilbert_envelopes(Ragged.of([signal]), filterbank(rate))[0].reshape(3, -1, 8)
    for found, band in zip(
        groups.swapaxes(1, 2).reshape(24, -1)[:20], itertools.pairwise(edges), strict=True
    ):
        expected = envelope(signal.astype(float), band, rate)
        np.testing.assert_allclose(found / found.max(), expected / expected.max(), atol=3e-5)
