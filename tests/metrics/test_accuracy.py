"""SIMI, STOI and ESTOI against pystoi, published values and the plain reference."""

import json

import numpy as np
import pystoi
import pytest
import soundfile
from scipy.signal import resample_poly

import fastsimi
from fastsimi import reference
from fastsimi.metrics import simi
from tests.speech import DATA, needs_data, read, real_pairs, synthetic_pair

NAMES = ("simi", "stoi", "estoi")
RATES = [8000, 10000, 11025, 16000, 22050, 24000, 44100, 48000]


def assert_match_references(clean, degraded, fs, names=NAMES):
    found = fastsimi.score(clean, degraded, fs, names, align=False)
    for name in names:
        expected = [
            getattr(reference, name)(x, y, fs) for x, y in zip(clean, degraded, strict=True)
        ]
        assert np.isfinite(expected).all()
        np.testing.assert_allclose(found[name], expected, atol=1e-5, rtol=0, err_msg=name)


@needs_data
@pytest.mark.parametrize("fs", RATES)
def test_real_speech_in_noise(fs):
    assert_match_references(*real_pairs(6, fs, seed=fs), fs)


@needs_data
def test_real_enhanced_speech():
    files = sorted(path.name for path in (DATA / "voicebank/clean").iterdir())[:8]
    clean, enhanced = ([read(f"voicebank/{k}/{f}") for f in files] for k in ("clean", "enhanced"))
    assert_match_references(clean, enhanced, 16000)


@needs_data
def test_published_stoi_values():
    values = json.loads((DATA / "golden/values.json").read_text())
    published = {name: scores["stoi"] for name, scores in values.items() if "stoi" in scores}
    assert len(published) == 6
    for name, expected in published.items():
        clean, fs = soundfile.read(DATA / f"golden/{name}_clean.wav")
        found = fastsimi.stoi(clean, read(f"golden/{name}_degraded.wav"), fs, length="trim")
        assert found == pytest.approx(expected, abs=1e-5), name


@pytest.mark.parametrize("fs", [*RATES, 192000])
def test_synthetic_speech(fs):
    clean, degraded = synthetic_pair(1.5, fs, seed=fs)
    assert_match_references([clean], [degraded], fs)


def test_every_count_of_frames_around_the_vector_width():
    clean, noise = np.random.default_rng(0).standard_normal((2, 8000))
    lengths = [128 * frames + extra for frames in range(33, 51) for extra in (0, 1)]
    assert_match_references(
        [clean[:n] for n in lengths], [(clean + noise)[:n] for n in lengths], 10000
    )


@pytest.mark.parametrize("fs", [8000, 16000, 44100, 48000])
def test_digital_dropouts(fs):
    clean, degraded = synthetic_pair(3, fs)
    degraded[fs : 2 * fs] = 0
    assert_match_references([clean], [degraded], fs, ["simi", "stoi"])
    noisy_runs = [pystoi.stoi(clean, degraded, fs, extended=True) for _ in range(12)]
    found = fastsimi.estoi(clean, degraded, fs)
    assert found == pytest.approx(np.mean(noisy_runs), abs=0.005)
    assert found == fastsimi.estoi(clean, degraded, fs)


def test_each_signal_of_a_pair_may_have_its_own_rate():
    clean, degraded = synthetic_pair(2, 48000)
    degraded = resample_poly(degraded, 8000, 48000)[:-1]
    row = fastsimi.score(clean, degraded, (48000, 8000))
    x = reference.resampling.resample(clean[:-6], 48000, 10000)
    y = reference.resampling.resample(degraded, 8000, 10000)
    for name in NAMES:
        assert row[name][0] == pytest.approx(getattr(reference, name)(x, y, 10000), abs=1e-5)


@pytest.mark.parametrize(
    "options", [{"alpha": 0.8}, {"dynamic_range_db": 15}, {"cap": 1.5}, {"start": "zero"}]
)
def test_simi_options(options):
    pair = (*synthetic_pair(snr_db=0), 16000)
    found = fastsimi.simi(*pair, **options)
    assert found == pytest.approx(reference.simi(*pair, **options), abs=1e-5)
    assert abs(found - fastsimi.simi(*pair)) > 1e-4


def test_simi_entropy_terms_have_their_known_values():
    known = {0: -0.0539924360, 2: -0.0175906850, 9: -0.0034682175, 14: -0.0009939976}
    for band, value in known.items():
        assert simi._OFFSETS[band] == pytest.approx(value, rel=1e-6)


@pytest.mark.parametrize("seconds", [0.7, 3])
def test_simi_of_pure_noise_is_low_at_any_length(seconds):
    clean, degraded = zip(*[synthetic_pair(seconds, 16000, -60, i) for i in range(10)], strict=True)
    assert np.mean(fastsimi.simi(clean, degraded, 16000)) < 0.02


def test_simi_detail_adds_up_to_the_score():
    clean, degraded = synthetic_pair(3)
    degraded[16000:24000] = 0
    detail = fastsimi.simi_detail(clean, degraded, 16000)
    assert detail.score == fastsimi.simi(clean, degraded, 16000)
    assert detail.information.sum() / (15 * detail.clean_active.sum()) == pytest.approx(
        detail.score
    )
    gap = (detail.times > 1.02) & (detail.times < 1.48)
    assert detail.clean_active[gap].any()
    assert not detail.degraded_active[gap].any()
    assert not detail.information[:, gap].any()
    assert detail.clean_envelopes.shape == detail.information.shape == (15, len(detail.times))


@pytest.mark.parametrize("extended", [False, True])
def test_compat_takes_the_place_of_pystoi(extended):
    x, y = synthetic_pair()
    found = fastsimi.compat.stoi(x=x, y=y, fs_sig=16000, extended=extended)
    assert found == pytest.approx(pystoi.stoi(x, y, 16000, extended), abs=1e-5)
