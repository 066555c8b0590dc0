"""The rules for awkward input, for CSII, NCM and NSEC."""

import pickle

import numpy as np
import pytest

import fastsimi
from fastsimi import reference
from fastsimi.corpus import PairScorer
from fastsimi.reference.resampling import resample
from fastsimi.signals.signal import Signal
from fastsimi.signals.streamed import StreamedSignal
from tests.comparison import NAMES
from tests.corpora import row_of
from tests.speech import synthetic_pair

FS = 16000
X, Y = synthetic_pair(2.0, FS)

pytestmark = pytest.mark.filterwarnings("error")
every_metric = pytest.mark.parametrize("name", NAMES)


def score(name, clean, degraded, **options):
    result = fastsimi.score(clean, degraded, FS, [name], align=False, **options)
    return result[name][0], result["status"][0]


def spoilt(signal, value):
    return np.where(np.arange(len(signal)) == 9000, value, signal)


@every_metric
@pytest.mark.parametrize(
    ("clean", "degraded", "status"),
    [
        (spoilt(X, np.nan), Y, "non_finite"),
        (X, spoilt(Y, -np.inf), "non_finite"),
        (X[:100], spoilt(Y, np.nan), "non_finite"),
        (X[:6399], Y[:6399], "too_short"),
        (X[:0], Y[:0], "too_short"),
        (0 * X, Y, "silent_clean"),
        (0 * X + 0.5, 0 * Y, "silent_clean"),
        (X, Y[:-1601], "length_mismatch"),
        (X[:-1601], Y, "length_mismatch"),
    ],
)
def test_an_undefined_score_is_nan_with_a_status(name, clean, degraded, status):
    value, found = score(name, clean, degraded)
    assert np.isnan(value)
    assert found == status


@every_metric
def test_unequal_lengths_are_cut_or_padded(name):
    assert score(name, X, Y[:-1600]) == score(name, X[:-1600], Y[:-1600])
    assert score(name, X[:20000], Y, length="trim") == score(name, X[:20000], Y[:20000])
    assert score(name, X, Y[:20000], length="pad") == score(name, X, np.pad(Y[:20000], (0, 12000)))


def test_a_class_without_frames_fails_alone():
    steady, noise = np.random.default_rng(0).standard_normal((2, FS))
    result = fastsimi.score(steady, steady + noise, FS, NAMES)
    assert [name for name in NAMES if np.isnan(result[name][0])] == ["csii_low"]
    assert result["status"][0] == "too_short"
    with pytest.warns(fastsimi.ScoreWarning, match="2 frames of low level, and there are 0"):
        assert np.isnan(fastsimi.csii_low(steady, noise, FS))


@every_metric
@pytest.mark.parametrize("level", [0.0, 0.5])
def test_silent_degraded_scores_zero(name, level):
    assert score(name, X, np.full_like(Y, level)) == (0.0, "ok")


@every_metric
def test_a_copy_scores_the_maximum(name):
    gated = X * (np.arange(len(X)) % 12000 < 7000)
    fading = X * np.geomspace(1, 1e-60, len(X))
    for clean in (X, gated, np.append(X, fading)):
        assert score(name, clean, clean) == (fastsimi.METRICS[name].high, "ok")


@every_metric
def test_gain_and_type_do_not_matter(name):
    x, y = np.round(X * 100), np.round(Y * 100)
    expected = pytest.approx(score(name, x / 128, y / 128)[0], abs=1e-5)
    for gain in (1e-20, 1e-7, 0.01, 0.2, 3e4, 1e20):
        for kind in (np.float32, np.float64):
            assert score(name, (x * gain).astype(kind), (y / gain).astype(kind))[0] == expected
    for kind in (np.int8, np.int16, np.int32, np.int64, np.float16, np.longdouble, ">f4"):
        assert score(name, x.astype(kind), y.astype(kind))[0] == expected
    assert score(name, (x + 128).astype(np.uint8), (y + 128).astype(np.uint8))[0] == expected


@every_metric
@pytest.mark.parametrize("rates", [(16000, 8000), (11025, 48000), (48000, 22050)])
def test_of_two_rates_the_higher_is_brought_to_the_lower(name, rates):
    lower = min(rates)
    pair = [resample(s, 48000, fs) for s, fs in zip(synthetic_pair(1, 48000), rates, strict=True)]
    row = fastsimi.score(*pair, rates, name, align=False)
    lowered = [resample(s, fs, lower) for s, fs in zip(pair, rates, strict=True)]
    assert row[name][0] == pytest.approx(getattr(reference, name)(*lowered, lower), abs=2e-5)


def test_a_delay_is_removed_first():
    result = fastsimi.score(X, np.pad(Y, (480, 0)), FS, NAMES)
    assert [result[name][0] for name in NAMES] == [score(name, X, Y)[0] for name in NAMES]


def test_batches_threads_and_company_change_no_bit():
    degraded = [Y, spoilt(Y, np.nan), X + 3 * (Y - X), 0 * Y, Y[:-77]]
    for clean, threads in ((X, 1), (X, 3), ([X] * 5, 2)):
        result = fastsimi.score(clean, degraded, FS, NAMES, align=False, threads=threads)
        for name in NAMES:
            np.testing.assert_array_equal(result[name], [score(name, X, y)[0] for y in degraded])


def test_streamed_signals_change_no_bit():
    scorer = PairScorer(tuple(NAMES))
    streamed = [StreamedSignal(lambda s=s: np.array_split(s, 7), 22050) for s in (X, Y)]
    assert row_of(scorer, *streamed) == row_of(scorer, Signal(X, 22050), Signal(Y, 22050))


@every_metric
def test_each_has_a_function_that_names_bad_arguments(name):
    function = pickle.loads(pickle.dumps(getattr(fastsimi, name)))
    assert function(X[:, None], Y[:, None], FS) == score(name, X, Y)[0]
    assert function(X, np.stack([Y, X]), FS).tolist() == [score(name, X, Y)[0], 1.0]
    with pytest.raises(ValueError, match="stereo"):
        function(np.stack([X, X], axis=1), Y, FS)
    with pytest.raises(ValueError, match="fs must"):
        function(X, Y, 16)
    with pytest.raises(TypeError, match="degraded"):
        function(X, Y.astype(complex), FS)
    with pytest.raises(ValueError, match="length must"):
        function(X, Y, FS, length="cut")
