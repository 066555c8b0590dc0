import numpy as np
import pytest
from scipy import signal

import fastsimi
from fastsimi import stimuli
from tests.speech import DATA, add_noise, needs_data, read, real_pairs, synthetic_pair

FS = 16000


def late(samples, count):
    """Delayed, or advanced, at the same length."""
    return np.pad(samples, abs(count))[abs(count) - count :][: len(samples)]


def vocoded(samples):
    """The same short-time amplitudes with random phases."""
    spectra = np.abs(signal.stft(samples, nperseg=256)[2])
    phases = np.exp(2j * np.pi * np.random.default_rng(0).random(spectra.shape))
    return signal.istft(spectra * phases, nperseg=256)[1][: len(samples)]


@pytest.mark.parametrize("fs", [8000, 16000, 44100])
@pytest.mark.parametrize("milliseconds", [-500, -123.4, -3, 2, 30, 333.3, 500])
def test_delays_either_way_are_found_to_the_sample(fs, milliseconds):
    clean, degraded = synthetic_pair(3, fs)
    count = round(milliseconds * fs / 1000)
    result = fastsimi.score(clean, -late(degraded, count), fs, "stoi")
    assert result["delay_ms"][0] == pytest.approx(1000 * count / fs, abs=0.03)
    kept = slice(max(-count, 0), len(clean) - max(count, 0))
    assert result["stoi"][0] == pytest.approx(
        fastsimi.stoi(clean[kept], degraded[kept], fs), abs=1e-3
    )


def test_lengths_are_judged_once_the_delay_is_removed():
    clean, degraded = synthetic_pair(3)
    longer = np.pad(degraded, (4800, 0))
    result = fastsimi.score(clean, [longer, np.pad(degraded, (0, 4800))], FS, "stoi")
    assert result["status"].tolist() == ["ok", "length_mismatch"]
    assert result["stoi"][0] == fastsimi.stoi(clean, degraded, FS)
    assert fastsimi.score(clean, longer, FS, align=False)["status"][0] == "length_mismatch"


@pytest.mark.parametrize("fs", [8000, 44100])
@pytest.mark.parametrize("milliseconds", [500.3, 501, 503, 504, 510, 530, 777.7, 2000, 45000])
def test_a_long_lead_in_is_removed(fs, milliseconds):
    clean, degraded = synthetic_pair(3, fs)
    count = round(milliseconds * fs / 1000)
    hiss = 0.01 * np.random.default_rng(9).standard_normal(count)
    result = fastsimi.score(clean, np.append(hiss, degraded), fs, "stoi")
    assert result["delay_ms"][0] == pytest.approx(1000 * count / fs, abs=0.03)
    assert result["stoi"][0] == pytest.approx(fastsimi.stoi(clean, degraded, fs), abs=1e-3)


@pytest.mark.parametrize("milliseconds", [-1500, -700, 700, 2000])
def test_a_delay_that_costs_much_of_the_speech_is_named(milliseconds):
    clean, degraded = synthetic_pair(3)
    count = milliseconds * FS // 1000
    strict, trimmed = (
        fastsimi.score(clean, late(degraded, count), FS, "stoi", length=rule)
        for rule in ("strict", "trim")
    )
    assert (strict["status"][0], strict["delay_ms"][0]) == ("long_delay", milliseconds)
    assert np.isnan(strict["stoi"][0])
    kept = slice(max(-count, 0), len(clean) - max(count, 0))
    assert trimmed["stoi"][0] == fastsimi.stoi(clean[kept], degraded[kept], FS)


def test_unrelated_signals_of_any_lengths_are_not_moved():
    rng = np.random.default_rng(0)
    for seed in range(40):
        seconds = rng.choice([0.05, 0.39, 0.4, 0.41, 0.6, 1.49, 1.5, 1.51, 4], 2)
        clean, degraded = (synthetic_pair(s, seed=2 * seed + i)[i] for i, s in enumerate(seconds))
        result = fastsimi.score(clean, [degraded, 0 * degraded], FS, "stoi", length="pad")
        assert (np.abs(result["delay_ms"]) <= 500).all()


def test_without_alignment_the_samples_are_scored_as_given():
    clean, degraded = synthetic_pair()
    result = fastsimi.score(clean, late(degraded, 480), FS, align=False)
    assert result["stoi"][0] == fastsimi.stoi(clean, late(degraded, 480), FS)
    assert result["delay_ms"][0] == 0


def test_periodic_and_filtered_signals_stay_put():
    clean, _ = synthetic_pair()
    tone, loop = np.sin(np.arange(len(clean)) * 0.2), np.tile(clean[:2000], 16)
    telephone = signal.sosfilt(signal.butter(4, [300, 3400], "band", fs=FS, output="sos"), clean)
    echo = 0.5 * clean + late(clean, 800)
    result = fastsimi.score([tone, loop, clean, clean], [tone, loop, telephone, echo], FS, "stoi")
    assert not result["delay_ms"].any()


@pytest.mark.parametrize("seed", [1, 2])
def test_a_repeat_that_fits_no_better_than_lag_zero_is_no_long_delay(seed):
    once, _ = synthetic_pair(2.048, seed=seed)
    noise = once.std() * np.random.default_rng(seed).standard_normal(len(once))
    clean, heard = np.append(1.7 * once, once), vocoded(np.append(noise, once))
    assert not fastsimi.score(clean, heard, FS, "stoi")["delay_ms"].any()


@needs_data
def test_real_speech_30_ms_late_regains_its_score():
    clean, degraded = real_pairs(40, snrs=(-5, 0, 10))
    result = fastsimi.score(clean, [late(y, 480) for y in degraded], FS, "stoi")
    np.testing.assert_allclose(result["delay_ms"], 30, atol=0.07)
    np.testing.assert_allclose(result["stoi"], fastsimi.stoi(clean, degraded, FS), atol=0.01)


@needs_data
def test_aligned_real_speech_is_never_moved():
    rng = np.random.default_rng(0)
    clean, noisy = real_pairs(60, snrs=(-40, -20, -15))
    babble, decay = read("noise/babble4.flac"), np.geomspace(1, 1e-3, FS)
    for degraded in (
        noisy,
        [add_noise(x, babble, -20, rng) for x in clean],
        [signal.fftconvolve(x, rng.standard_normal(FS) * decay)[: len(x)] for x in clean],
        [vocoded(x) for x in clean],
        [np.resize(clean[i - 1], len(x)) for i, x in enumerate(clean)],
    ):
        result = fastsimi.score(clean, degraded, FS, "stoi")
        assert not result["delay_ms"].any()
        assert result["stoi"].tolist() == fastsimi.stoi(clean, degraded, FS).tolist()


@needs_data
def test_real_speech_over_a_second_late_regains_its_score():
    clean, degraded = real_pairs(40, snrs=(0, 10))
    result = fastsimi.score(clean, [np.pad(y, (20001, 0)) for y in degraded], FS, "stoi")
    np.testing.assert_allclose(result["stoi"], fastsimi.stoi(clean, degraded, FS), atol=1e-3)


@needs_data
def test_a_copy_of_the_speech_in_its_own_babble_is_no_delay():
    clean = [read(path) for path in sorted(DATA.glob("librispeech/flac/*.flac"))[:6]] * 20
    babble = stimuli.make_noise("babble", clean[:6], 60 * FS)
    noisy = [stimuli.add_noise(x, babble, -20, seed=seed) for seed, x in enumerate(clean)]
    assert not fastsimi.score(clean, noisy, FS, "stoi")["delay_ms"].any()


@needs_data
@pytest.mark.parametrize("milliseconds", [200, 900])
def test_vocoded_speech_is_aligned_by_its_envelopes(milliseconds):
    clean, _ = real_pairs(20)
    degraded = [np.pad(vocoded(x), (16 * milliseconds, 0)) for x in clean]
    result = fastsimi.score(clean, degraded, FS, "stoi")
    np.testing.assert_allclose(result["delay_ms"], milliseconds, atol=8)
