import numpy as np
import pytest
from pystoi import stoi
from scipy.signal import correlate, welch

from fastsimi.twin.units.clips import channels, soundscapes
from fastsimi.twin.units.clips.degradation import LONGEST_SECONDS, Material, degraded_pair
from fastsimi.twin.units.clips.enhancers import enhanced
from tests.speech import speech_like

FS = 10000
SPEECH = speech_like(6, FS).astype(np.float32)


def excerpt(rng, length):
    return SPEECH[rng.integers(FS) :][:length]


@pytest.mark.parametrize("source", [*soundscapes.SOURCES, soundscapes.soundscape])
def test_noises_are_seeded_finite_and_as_long_as_asked(source):
    for seed, length in enumerate([4000, 4001, 8191, 12800, 30011] * 3):
        noise = source(np.random.default_rng(seed), length, FS)
        assert (noise.shape, noise.dtype) == ((length,), np.float32)
        assert 0 < noise.std() < np.inf
        assert (noise == source(np.random.default_rng(seed), length, FS)).all()


@pytest.mark.parametrize("codec", channels.CODECS)
def test_codecs_distort_without_delay(codec, monkeypatch):
    monkeypatch.setattr(channels, "CODECS", {codec: 1.0})
    speech = SPEECH[:15000]
    coded = channels.through_codec(np.random.default_rng(0), speech, FS)
    assert abs(correlate(coded, speech).argmax() - (len(speech) - 1)) <= 1
    assert 0.5 < np.corrcoef(coded, speech)[0, 1] < 0.9999


def test_a_narrow_line_removes_what_8_khz_cannot_hold_without_delay():
    rng = np.random.default_rng(0)
    noise = rng.standard_normal(3 * FS, np.float32)
    for _ in range(20):
        carried = channels.narrow_line(rng, FS)(noise)
        assert carried.shape == noise.shape
        assert correlate(carried, noise).argmax() == len(noise) - 1
        hertz, powers = welch(carried, FS)
        assert powers[hertz > 4400].mean() < 1e-3 * powers[(hertz > 600) & (hertz < 1100)].mean()


def test_companding_widens_or_narrows_the_range_of_levels_and_keeps_the_waveform():
    def spread(x):
        return np.log(x.reshape(-1, FS // 10).std(axis=1)).std()

    outputs = [channels.companded(np.random.default_rng(seed), SPEECH, FS) for seed in range(20)]
    ratios = [spread(output) / spread(SPEECH) for output in outputs]
    assert min(ratios) < 0.9 < 1.1 < max(ratios)
    assert all((np.sign(output) == np.sign(SPEECH)).all() for output in outputs)


def test_enhancers_raise_the_snr():
    rng = np.random.default_rng(0)
    noise = rng.standard_normal(len(SPEECH), np.float32) * SPEECH.std()
    outputs = [enhanced(rng, SPEECH, noise, FS) for _ in range(40)]
    likeness = [np.corrcoef(output, SPEECH)[0, 1] for output in outputs]
    assert np.percentile(likeness, 10) > np.corrcoef(SPEECH + noise, SPEECH)[0, 1] + 0.05


@pytest.mark.filterwarnings("ignore:Not enough STFT frames")
def test_pairs_cover_the_scale_of_stoi_and_some_hold_no_speech():
    material = Material(FS, excerpt, [np.sin(np.arange(5000, dtype=np.float32))])
    pairs = [degraded_pair(np.random.default_rng(seed), material) for seed in range(200)]
    for clean, degraded in pairs:
        assert degraded.dtype == np.float32
        assert np.isfinite(degraded).all()
        assert len(degraded) <= LONGEST_SECONDS * FS
        assert clean is None or clean.shape == degraded.shape
    assert 0 < sum(clean is None for clean, _ in pairs) < 20
    scores = [stoi(clean, degraded, FS) for clean, degraded in pairs[:50] if clean is not None]
    assert np.histogram(scores, [0, 0.5, 0.7, 0.9, 1.01])[0].min() >= 2
