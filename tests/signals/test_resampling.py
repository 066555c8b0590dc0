import itertools

import numpy as np
import pytest

from fastsimi.errors import Unscorable
from fastsimi.kernels.resample import STRETCHES
from fastsimi.reference.resampling import resample
from fastsimi.signals import streamed
from fastsimi.signals.resampling import plan_resampling
from fastsimi.signals.signal import Signal
from fastsimi.signals.streamed import StreamedSignal

RATES = [8000, 10000, 11025, 12000, 16000, 20000, 22050, 32000, 44100, 48000, 96000, 192000]
CHANGES = [(fs, 10000) for fs in RATES] + [
    (8000, 20000),
    (48000, 16000),
    (11025, 8000),
    (8040, 8000),
]


def noise(length, dtype="f4"):
    samples = np.random.default_rng(length).uniform(-1, 1, length)
    return (samples * 32767).astype(dtype) if dtype == "i2" else samples.astype(dtype)


def assert_matches_scipy(samples, fs, rate):
    expected = resample(samples / 32768 if samples.dtype == "i2" else samples, fs, rate)
    np.testing.assert_allclose(Signal(samples, fs).at(rate), expected, atol=2e-6)


@pytest.mark.parametrize(("fs", "rate"), CHANGES)
def test_lengths_around_every_boundary_agree_with_scipy(fs, rate):
    plan = plan_resampling(fs, rate)
    group = STRETCHES * plan.input_step
    edges = [
        8,
        32,
        plan.input_step,
        group // 4,
        group // 2,
        group - plan.lead,
        group,
        group + plan.lead,
        2 * group,
    ]
    for i, length in enumerate(edge + offset for edge in edges for offset in (-1, 0, 1)):
        assert_matches_scipy(noise(length, ["f4", "f8", "i2", "f8"][i % 4]), fs, rate)


@pytest.mark.parametrize("fs", [8001, 44101, *np.random.default_rng(0).integers(320, 7680, 8) * 25])
def test_odd_rates_agree_with_scipy(fs):
    for seconds in (0.5, 4.1, 9) if fs == 8001 else (0.5,):
        assert_matches_scipy(noise(int(fs * seconds)), int(fs), 10000)


@pytest.mark.parametrize("fs", [8000, 16000, 44100, 48000])
def test_digital_silence_stays_exactly_silent(fs):
    samples = noise(2 * fs)
    samples[fs // 2 : fs] = 0
    silent = resample(samples, fs, 10000) == 0
    assert silent.sum() > 4800
    assert not Signal(samples, fs).at(10000)[silent].any()


@pytest.mark.parametrize("rate", [None, 10000, 16000])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_one_bad_sample_is_found_wherever_it_lies(rate, bad):
    for position in [*range(40), 4095, 4096, 6271, 6272, *range(12960, 13001)]:
        samples = noise(13001)
        samples[position] = bad
        with pytest.raises(Unscorable, match="non_finite"):
            Signal(samples, 16000).check("it", rate)


def in_blocks(samples, fs, seed):
    edges = np.sort(np.random.default_rng(seed).integers(len(samples), size=9))
    return StreamedSignal(lambda: np.split(samples, [0, 3, *(edges + 3)]), fs)


@pytest.mark.parametrize("fs", [8000, 10000, 16000, 44100, 48000])
@pytest.mark.parametrize("dtype", ["i2", "f8"])
def test_streaming_gives_the_same_bits(fs, dtype):
    samples = noise(3 * fs + 17, dtype)
    samples[fs : fs + fs // 4] = 0
    whole, blocks = Signal(samples, fs), in_blocks(samples, fs, fs)
    assert (blocks.length, blocks.finite, blocks.silent) == (len(samples), True, False)
    for span in [(0, len(samples)), (100, 2 * fs), (fs, 4 * fs)]:
        for rate in (10000, fs):
            np.testing.assert_array_equal(blocks.cut(*span).at(rate), whole.cut(*span).at(rate))


def test_streaming_notices_nan_silence_and_endless_input(monkeypatch):
    samples = np.ones(50000)
    assert in_blocks(samples, 16000, 0).silent
    samples[30000] = np.nan
    assert not in_blocks(samples, 16000, 0).finite
    monkeypatch.setattr(streamed, "MAX_SECONDS", 5)
    with pytest.raises(Unscorable, match="too_long"):
        StreamedSignal(lambda: itertools.repeat(np.ones(9000)), 16000).check("it")
