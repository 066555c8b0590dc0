import itertools

import numpy as np
import pytest

from fastsimi.errors import Unscorable
from fastsimi.kernels.dsp.resampling.polyphase import STRETCHES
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
    (24000, 16000),
    (44100, 16000),
    (16000, 20000),
    (20000, 8000),
    (14000, 10000),
    (48000, 44100),
]


def noise(length, dtype="f4"):
    samples = np.random.default_rng(length).uniform(-1, 1, length)
    return (samples * 32767).astype(dtype) if dtype == "i2" else samples.astype(dtype)


def assert_matches_scipy(samples, fs, rate):
    expected = resample(samples / 32768 if samples.dtype == "i2" else samples, fs, rate)
    np.testing.assert_allclose(Signal(samples, fs).at(rate), expected, atol=2e-6)


@pytest.mark.parametrize(("fs", "rate"), CHANGES)
def test_lengths_around_every_boundary_agree_with_scipy(fs, rate):
    if fs == rate:
        for length in range(1, 140):
            assert_matches_scipy(noise(length, ["f4", "f8", "i2"][length % 3]), fs, rate)
        return
    plan = plan_resampling(fs, rate)
    group, lead, cycle = plan.inputs, plan.tables.lead, plan.tables.cycle
    # The last group's stretches grow a cycle at a time, and are convolved once they are long.
    shortened = STRETCHES * cycle * np.array([1, 2, 3, 2 * plan.tables.cycles // 5 + 1])
    edges = [8, 32, group // STRETCHES, *shortened, group - lead, group, group + lead]
    edges += [group + shortened[-1], 2 * group + plan.lookahead]
    for i, length in enumerate(edge + offset for edge in edges for offset in (-1, 0, 1)):
        assert_matches_scipy(noise(length, ["f4", "f8", "i2", "f8"][i % 4]), fs, rate)


ODD_RATES = [8001, 9999, 10001, 44056, 44101, 191999]


@pytest.mark.parametrize("fs", [*ODD_RATES, *np.random.default_rng(0).integers(320, 7680, 12) * 25])
def test_odd_rates_agree_with_scipy(fs):
    assert_matches_scipy(noise(int(fs) // 2), int(fs), 10000)


@pytest.mark.parametrize(("fs", "rate"), [(8001, 10000), (11026, 8000), (22052, 10000)])
def test_lengths_around_the_parts_of_a_long_cycle_agree_with_scipy(fs, rate):
    knots = plan_resampling(fs, rate).tables
    edges = [2, knots.lead, *knots.first_inputs[1:], 2 * knots.cycle + knots.first_inputs[1]]
    for i, length in enumerate(edge + offset for edge in edges for offset in (-1, 0, 2)):
        assert_matches_scipy(noise(length, ["f4", "f8", "i2", "f8"][i % 4]), fs, rate)


@pytest.mark.parametrize("fs", [11025, 22050, 44100, 44101, 88200])
def test_every_tap_is_right_down_to_the_last(fs):
    """Noise would hide an error in the faint taps, which summaries and knots approximate."""
    samples = np.zeros(4 * fs, "f4")
    samples[:: fs // 97] = 1
    found, expected = Signal(samples, fs).at(10000), resample(samples, fs, 10000)
    np.testing.assert_allclose(found, expected, atol=6e-7 * expected.max())
    np.testing.assert_array_equal(found[np.abs(expected) > 1e-9] == 0, False)


@pytest.mark.parametrize("fs", [8000, 16000, 22050, 44100, 44101, 48000])
def test_digital_silence_stays_exactly_silent(fs):
    samples = noise(2 * fs)
    samples[fs // 2 : fs] = 0
    silent = resample(samples, fs, 10000) == 0
    assert silent.sum() > 4800
    assert not Signal(samples, fs).at(10000)[silent].any()


@pytest.mark.parametrize("rate", [None, 10000, 10001, 11025, 16000])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_one_bad_sample_is_found_wherever_it_lies(rate, bad):
    for position in [*range(40), 4095, 4096, 6271, 6272, *range(12960, 13001)]:
        samples = noise(13001)
        samples[position] = bad
        signal = Signal(samples, 16000)
        if rate:
            signal.at(rate)
        assert not signal.finite


def in_blocks(samples, fs, seed):
    edges = np.sort(np.random.default_rng(seed).integers(len(samples), size=9))
    return StreamedSignal(lambda: np.split(samples, [0, 3, *(edges + 3)]), fs)


@pytest.mark.parametrize("fs", [8000, 10000, 16000, 22050, 44100, 44101, 48000])
@pytest.mark.parametrize("dtype", ["i2", "f8"])
def test_streaming_gives_the_same_bits(fs, dtype):
    samples = noise(3 * fs + 17, dtype)
    samples[fs : fs + fs // 4] = 0
    whole, blocks = Signal(samples, fs), in_blocks(samples, fs, fs)
    assert (blocks.length, blocks.finite, blocks.silent) == (len(samples), True, False)
    for span in [(0, len(samples)), (100, 2 * fs), (fs, 4 * fs)]:
        for rate in (10000, fs):
            cuts = [s.alone.cut(*np.array(span)[:, None]).at(rate)[0] for s in (blocks, whole)]
            np.testing.assert_array_equal(*cuts)


@pytest.mark.parametrize("expected", [0, 5, 900_000, 999_999, 1_000_000, 1_000_002, 3_000_000])
def test_a_wrong_expected_length_changes_nothing(expected):
    samples = noise(1_000_000)
    signal = StreamedSignal(lambda: np.split(samples, 20), 16000, expected)
    np.testing.assert_array_equal(signal.at(10000), Signal(samples, 16000).at(10000))
    assert signal.length == len(samples)


def test_streaming_notices_nan_silence_and_endless_input(monkeypatch):
    samples = np.ones(50000)
    assert in_blocks(samples, 16000, 0).silent
    samples[30000] = np.nan
    assert not in_blocks(samples, 16000, 0).finite
    monkeypatch.setattr(streamed, "MAX_SECONDS", 5)
    with pytest.raises(Unscorable, match="too_long"):
        StreamedSignal(lambda: itertools.repeat(np.ones(9000)), 16000).at(10000)
