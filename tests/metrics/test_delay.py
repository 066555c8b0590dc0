import numpy as np
import pytest
from scipy import signal

import fastsimi
from tests.speech import add_noise, needs_data, read, real_pairs, synthetic_pair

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
    ):
        result = fastsimi.score(clean, degraded, FS, "stoi")
        assert not result["delay_ms"].any()
        assert result["stoi"].tolist() == fastsimi.stoi(clean, degraded, FS).tolist()


@needs_data
def test_vocoded_speech_is_aligned_by_its_envelopes():
    clean, _ = real_pairs(20)
    result = fastsimi.score(clean, [late(vocoded(x), 3200) for x in clean], FS, "stoi")
    np.testing.assert_allclose(result["delay_ms"], 200, atol=8)
