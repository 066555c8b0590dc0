"""Batches, and input that is awkward or wrong."""

import array

import numpy as np
import pandas
import pytest

import fastsimi
from fastsimi.scoring import framing
from tests.speech import synthetic_pair

FS = 16000
NAMES = ["simi", "stoi", "estoi"]
X, Y = synthetic_pair()


def scores(clean, degraded, **options):
    result = fastsimi.score(clean, degraded, FS, **options)
    return [result[name][0] for name in NAMES], result["status"][0]


def with_sample(samples, value):
    return np.concatenate([samples[:-1], [value]])


@pytest.mark.parametrize("align", [False, True])
@pytest.mark.parametrize(
    ("clean", "degraded", "status"),
    [
        (with_sample(X, np.nan), Y, "non_finite"),
        (X, with_sample(Y, np.inf), "non_finite"),
        (X[:-50], with_sample(Y, np.nan), "non_finite"),
        (X[:100], with_sample(Y, np.nan), "non_finite"),
        (X[:6399], Y[:6399], "too_short"),
        (X[:0], Y[:0], "too_short"),
        (np.zeros(100), Y, "too_short"),
        (np.zeros_like(X), Y, "silent_clean"),
        (np.full(9000, 0.3), Y, "silent_clean"),
        (X, Y[:-1601], "length_mismatch"),
        (X[:-1601], Y, "length_mismatch"),
        (X, Y[:0], "length_mismatch"),
        (X, np.zeros(9000), "length_mismatch"),
    ],
)
def test_the_first_rule_that_applies_sets_the_status(clean, degraded, status, align):
    found, found_status = scores(clean, degraded, align=align)
    assert found_status == status
    assert np.isnan(found).all()


def test_lengths_are_cut_or_padded():
    assert scores(X, Y[:-1600]) == scores(X[:-1600], Y) == scores(X[:-1600], Y[:-1600])
    assert scores(X, Y[:20000], length="trim") == scores(X[:20000], Y[:20000])
    assert scores(X, Y[:20000], length="pad") == scores(X, np.pad(Y[:20000], (0, 12000)))
    assert scores(X, Y[:100], length="trim")[1] == "too_short"


def test_too_few_active_frames_fail_one_metric_alone():
    clean = np.random.default_rng(0).standard_normal(FS)
    clean[3000:] *= 10 ** (-35 / 20)  # Active for STOI, which looks 40 dB down, but not for SIMI.
    found, status = scores(clean, clean)
    assert status == "too_short"
    np.testing.assert_allclose(found, [np.nan, 1, 1])


@pytest.mark.parametrize("silence", [np.zeros_like(Y), np.full_like(Y, 0.5), np.ones(31000, "i2")])
def test_a_silent_output_scores_zero(silence):
    assert scores(X, silence) == ([0, 0, 0], "ok")


@pytest.mark.parametrize("seed", range(20))
def test_an_exact_copy_scores_the_maximum(seed):
    clean, _ = synthetic_pair(1 + seed / 3, seed=seed)
    assert scores(clean, clean) == ([0.2, 1, 1], "ok")


@pytest.mark.parametrize(
    ("gain", "dtype"),
    [(1e-20, "f4"), (1e20, "f4"), (1e-20, "f8"), (1e20, "f8"), (1e-250, "f8"), (-1e250, "f8")],
)
def test_gain_changes_nothing(gain, dtype):
    expected, _ = scores(X, Y)
    for pair in [
        ((X * gain).astype(dtype), Y),
        ((X * gain).astype(dtype), (Y / gain).astype(dtype)),
    ]:
        np.testing.assert_allclose(scores(*pair)[0], expected, atol=1e-6)


@pytest.mark.parametrize(
    "dtype", ["i1", "u1", "<i2", ">i2", "u2", "i4", "i8", "f2", ">f4", ">f8", "g"]
)
def test_every_sample_type_scores_as_its_float_values(dtype):
    x, y = np.round(X * 150), np.round(Y * 150)
    zero = 2 ** (8 * np.dtype(dtype).itemsize - 1) if dtype[0] == "u" else 0
    found, _ = scores((x + zero).astype(dtype), (y + zero).astype(dtype))
    np.testing.assert_allclose(found, scores(x, y)[0], atol=1e-6)


class Tensor:
    def __array__(self, dtype=None, copy=None):
        return Y


def test_anything_that_numpy_can_view_is_scored_and_left_unchanged():
    before = Y.copy()
    forms = [
        np.repeat(Y, 2)[::2],
        Y[::-1].copy()[::-1],
        np.frombuffer(Y.tobytes()),
        np.frombuffer(b"." + Y.tobytes(), offset=1),
        Y[:, None],
        Y.tolist(),
        array.array("d", Y),
        pandas.Series(Y),
        Tensor(),
    ]
    expected = fastsimi.stoi(X, Y, FS)
    assert isinstance(expected, float)
    assert [fastsimi.stoi(X, form, np.float32(FS)) for form in forms] == [expected] * len(forms)
    assert Y.flags.writeable
    np.testing.assert_array_equal(Y, before)


def test_every_form_of_batch():
    short = len(X) - 9000
    expected = [fastsimi.stoi(X, Y, FS), fastsimi.stoi(X[:short], Y[:short], FS)]
    clean, degraded = np.stack([X, X]), np.stack([Y, Y])
    degraded[1, short:] = np.nan
    ragged = pandas.Series([Y, Y[:short]])
    assert fastsimi.stoi(clean, degraded, FS, lengths=[len(X), short]).tolist() == expected
    assert fastsimi.stoi(X, degraded, FS, lengths=[len(X), short]).tolist() == expected
    assert fastsimi.stoi([X, X[:short, None]], ragged, FS).tolist() == expected
    assert fastsimi.stoi(X[None], Y[None], FS).tolist() == expected[:1]
    assert fastsimi.stoi([], [], FS).shape == (0,)
    table = pandas.DataFrame(fastsimi.score(X, [Y, Y], FS, "STOI, simi"))
    assert list(table) == ["stoi", "simi", "status", "reason", "delay_ms"]
    assert table["stoi"].tolist() == expected[:1] * 2


@pytest.mark.parametrize("missing", [0, 200])
def test_one_clean_signal_is_analysed_once(monkeypatch, missing):
    calls, analyse = [], framing._clean_envelopes
    monkeypatch.setattr(framing, "_clean_envelopes", lambda *x: calls.append(x) or analyse(*x))
    fastsimi.score(X, [Y[: len(Y) - missing]] * 200, FS, "stoi", threads=3)
    assert len(calls) == 1


def test_bad_items_keep_their_places_and_warn_once():
    with pytest.warns(fastsimi.ScoreWarning, match="1 non_finite, 1 length_mismatch") as caught:
        found = fastsimi.stoi(X, [Y, Y * np.nan, Y, Y[:99]], FS)
    assert [warning.filename for warning in caught] == [__file__]
    np.testing.assert_array_equal(found, [fastsimi.stoi(X, Y, FS), np.nan] * 2)


def test_audio_past_the_limit_is_refused_without_being_read():
    endless = np.broadcast_to(np.int16(1), (FS * 7 * 3600,))
    assert scores(endless, endless)[1] == "too_long"


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"clean": np.stack([X, X], 1)}, ValueError, r"clean has shape \(32000, 2\).*stereo"),
        ({"clean": np.stack([X, X], 1).tolist()}, ValueError, "stereo"),
        ({"degraded": [Y, np.stack([Y, Y], 1)]}, ValueError, r"degraded\[1\].*stereo"),
        ({"clean": X[None, None]}, ValueError, r"\(batch, samples\)"),
        ({"clean": (X, FS)}, ValueError, "samples alone"),
        ({"clean": 3.0}, ValueError, r"clean has shape \(\)"),
        ({"clean": [X] * 3, "degraded": [Y] * 2}, ValueError, "3 signals and degraded 2"),
        ({"degraded": "a.wav"}, TypeError, "degraded.*a.wav"),
        ({"degraded": None}, TypeError, "degraded.*None"),
        ({"degraded": Y * 1j}, TypeError, "complex"),
        ({"fs": 16}, ValueError, "fs must be from 8000 to 192000 Hz; got 16"),
        ({"fs": 16000.5}, ValueError, "whole number"),
        ({"fs": np.nan}, ValueError, "whole number"),
        ({"fs": "16000"}, TypeError, "fs must be"),
        ({"metrics": ["pesq"]}, ValueError, "no metric 'pesq'.*stoi"),
        ({"metrics": []}, ValueError, "choose metrics"),
        ({"length": "cut"}, ValueError, "length must be"),
        ({"lengths": [1, 2]}, ValueError, "one length for each"),
        ({"lengths": [99999]}, ValueError, r"lengths\[0\] is 99999"),
        ({"lengths": [0.5]}, TypeError, "whole numbers"),
        ({"threads": 0}, ValueError, "threads"),
        ({"align": "no"}, TypeError, "align"),
    ],
)
def test_wrong_arguments_are_named(change, error, words):
    with pytest.raises(error, match=words):
        fastsimi.score(**{"clean": X, "degraded": Y, "fs": FS} | change)


@pytest.mark.parametrize("options", [{"alpha": 1}, {"cap": 0}, {"cap": np.nan}, {"start": "first"}])
def test_wrong_simi_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        fastsimi.simi(X, Y, FS, **options)
