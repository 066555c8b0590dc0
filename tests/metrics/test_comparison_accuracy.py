"""CSII, NCM and NSEC against stored scores and their plain references."""

import numpy as np
import pytest
from scipy.signal import butter, sosfilt

import fastsimi
from fastsimi.metrics import csii
from tests.comparison import NAMES, STORED, golden_pairs, references, scores
from tests.speech import needs_data, real_pairs, synthetic_pair


def assert_agree(clean, degraded, fs, names=NAMES):
    expected = references(clean, degraded, fs, names)
    np.testing.assert_allclose(scores(clean, degraded, fs, names), expected, rtol=0, atol=2e-5)


@needs_data
@pytest.mark.parametrize("score", [scores, references])
def test_scores_and_references_match_those_stored_from_pysepm(score):
    golden = golden_pairs()
    assert len(golden) == 7
    for pair, expected in golden:
        assert score(*pair, STORED) == pytest.approx(expected, abs=2e-6)


@needs_data
@pytest.mark.parametrize("fs", [8000, 11025, 16000, 22050, 44100, 48000])
def test_real_speech_matches_the_references(fs):
    for clean, degraded in zip(*real_pairs(2, fs, seed=fs), strict=True):
        assert_agree(clean[: 3 * fs], degraded[: 3 * fs], fs)


@pytest.mark.parametrize("fs", [8000, 12000, 15999, 16000, 20000, 32000, 96000])
def test_any_rate_matches_the_references(fs):
    assert_agree(*synthetic_pair(1.0, fs, seed=1), fs)


# Around the shortest signal, whole frames, hops and blocks, and a prime.
@pytest.mark.parametrize(
    "length", [3200, 3201, 3207, 3249, 3250, 3251, 3519, 3520, 3521, 4079, 4080, 4081, 7919]
)
def test_any_length_matches_the_references(length):
    clean, degraded = synthetic_pair(1.0, 8000, seed=length)
    assert_agree(clean[:length], degraded[:length], 8000)


def _filtered(signal, order, hertz, kind):
    return sosfilt(butter(order, hertz, kind, fs=16000, output="sos"), signal)


def _as_pcm(signal):
    """With the noise floor of a 16-bit file. Float32 cannot follow a band cut by 150 dB."""
    return np.round(signal * 2**15)


TIME = np.arange(24001) / 16000
GATE = TIME % 0.7 < 0.4


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda x, y: (x + 0.02, y - 0.5), id="offsets"),
        pytest.param(lambda x, y: (x, y + np.sin(2 * np.pi * 30 * TIME)), id="rumble"),
        pytest.param(lambda x, y: (x, y + np.sin(2 * np.pi * 7970 * TIME)), id="whistle"),
        pytest.param(lambda x, y: (x, np.sign(y)), id="clipped"),
        pytest.param(lambda x, y: (x, _as_pcm(_filtered(y, 6, 1000, "low"))), id="low-passed"),
        pytest.param(lambda x, y: (x, _as_pcm(_filtered(y, 4, 2000, "high"))), id="high-passed"),
        pytest.param(lambda x, y: (x * GATE, y), id="digital silence in clean"),
        pytest.param(lambda x, y: (x, y * GATE), id="digital silence in degraded"),
        pytest.param(lambda x, y: (x * GATE[::-1], y * GATE[::-1]), id="digital silence in both"),
        pytest.param(
            lambda x, y: (_filtered(x * GATE, 2, 3000, "low"), _filtered(y * GATE, 2, 900, "low")),
            id="tails that underflow",
        ),
    ],
)
def test_hard_signals_match_the_references(spoil):
    assert_agree(*spoil(*synthetic_pair(len(TIME) / 16000, snr_db=10)), 16000)


def test_csii_is_the_same_where_it_recomputes_spectra(monkeypatch):
    plan = csii._plan(8000)._replace(kept_powers=0)
    monkeypatch.setattr(csii, "_plan", lambda _: plan)
    clean, degraded = synthetic_pair(150, 8000)
    clean *= np.where(np.arange(len(clean)) < 8000, 100, 1)  # Nearly every frame is low.
    assert_agree(clean, degraded * np.abs(clean) ** 0.1, 8000, ["csii_low"])


@pytest.mark.parametrize("seconds", [0.5, 1, 4])
def test_nsec_of_unrelated_signals_is_near_zero_at_every_length(seconds):
    clean = [synthetic_pair(seconds, seed=seed)[0] for seed in range(60)]
    noise = np.random.default_rng(0).standard_normal((60, len(clean[0])))
    assert abs(fastsimi.nsec(clean, noise, 16000).mean()) < 0.05
