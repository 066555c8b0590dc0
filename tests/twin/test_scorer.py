import pickle

import numpy as np
import pytest
from scipy.signal import resample_poly

import fastsimi
from fastsimi.scorers.blind import BlindScorer
from fastsimi.signals.signal import Signal
from fastsimi.stimuli import add_noise, white_noise
from tests.corpora import row_of
from tests.twin import toy
from tests.twin.toy import FS

METRICS = ["thmm_stoi", "thmm_estoi", "thmm_simi"]
SPEECH, TEXTS = toy.corpus(8, seed=1)
NOISE = white_noise(10 * FS, seed=5)


def blind(degraded, transcripts=None, fs=FS, **options):
    return fastsimi.blind(degraded, fs, toy.model(), transcripts, metrics=METRICS, **options)


def scores(result):
    return np.array([result[name] for name in METRICS])


def test_gives_the_documented_columns():
    result = fastsimi.blind(SPEECH[0], FS, model=toy.model())
    assert list(result) == ["thmm_stoi", "transcript", "condition", "status", "reason"]
    assert [column[0] for column in result.values()][1:] == [TEXTS[0], "clean", "ok", ""]
    assert all(len(column) == 0 for column in fastsimi.blind([], FS, toy.model()).values())


def test_each_metric_follows_its_intrusive_one():
    clean = SPEECH * 4
    snrs = np.repeat([-18, -12, -6, 0], len(SPEECH))
    noisy = [
        add_noise(x, NOISE, snr, seed=i) for i, (x, snr) in enumerate(zip(clean, snrs, strict=True))
    ]
    result, true = blind(noisy), fastsimi.score(clean, noisy, FS, align=False)
    assert set(result["condition"]) == {"white"}
    assert result["transcript"][-len(TEXTS) :].tolist() == TEXTS
    for name in METRICS:
        assert np.corrcoef(result[name], true[name.removeprefix("thmm_")])[0, 1] > 0.9


def test_the_right_transcript_scores_as_recognition_does_and_a_wrong_one_lower():
    free = blind(SPEECH)
    oracle = blind(SPEECH, [f'"{text.upper()}." ...' for text in TEXTS])
    np.testing.assert_array_equal(scores(oracle), scores(free))
    assert oracle["transcript"].tolist() == TEXTS
    assert (scores(blind(SPEECH, ["Dip fall cafe\u0301"] * len(SPEECH))) < scores(free)).all()


@pytest.mark.parametrize("gain", [1e-20, 1e-3, 0.7, -3, 1e20])
@pytest.mark.parametrize("snr", [100, -5])
def test_gain_does_not_matter(gain, snr):
    noisy = [add_noise(x, NOISE, snr).astype(float) for x in SPEECH]
    scaled = blind([gain * x for x in noisy])
    np.testing.assert_allclose(scores(scaled), scores(blind(noisy)), atol=1e-5)


def test_type_and_rate_do_not_matter():
    integers = (SPEECH[0] * 30000).astype(np.int16)
    np.testing.assert_allclose(scores(blind(integers)), scores(blind(integers / 9.0)), atol=1e-5)
    faster = blind(resample_poly(SPEECH[0], 441, 100), fs=44100)
    np.testing.assert_allclose(scores(faster), scores(blind(SPEECH[0])), atol=0.01)


def test_a_score_is_the_same_alone_in_a_batch_padded_or_in_another_process():
    alone = np.hstack([scores(blind(x)) for x in SPEECH])
    lengths = list(map(len, SPEECH))
    padded = np.array([np.pad(x, (0, max(lengths) - len(x))) for x in SPEECH])
    np.testing.assert_array_equal(scores(blind(SPEECH, threads=3)), alone)
    np.testing.assert_array_equal(scores(blind(padded, lengths=lengths)), alone)
    scorer = BlindScorer(toy.model(), METRICS)
    travelled = pickle.loads(pickle.dumps(scorer))
    assert travelled.settings == scorer.settings
    assert row_of(travelled, Signal(SPEECH[0], FS))["thmm_simi"] == alone[2, 0]


@pytest.mark.parametrize(
    ("samples", "text", "status", "reason"),
    [
        (np.append(SPEECH[0], np.nan), None, "non_finite", "NaN"),
        (SPEECH[0][:3999], None, "too_short", "0.4 s"),
        (np.zeros(0), None, "too_short", "0.4 s"),
        (np.zeros(121 * FS, np.int16), None, "too_long", "120 s"),
        (SPEECH[0], "rise blue peak", "unknown_word", "'blue'"),
        (SPEECH[0], "rise " * 50, "too_short", "transcript"),
        (SPEECH[0], " ", "no_transcript", "no words"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_item_fails_alone_with_its_reason(samples, text, status, reason):
    result = blind([SPEECH[1], samples, SPEECH[1]], [None, text, None])
    assert result["status"].tolist() == ["ok", status, "ok"]
    assert np.isnan(scores(result)[:, 1]).all()
    np.testing.assert_array_equal(scores(result)[:, [2]], scores(blind(SPEECH[1])))
    assert reason in result["reason"][1]
    with pytest.raises(fastsimi.InputError, match=reason):
        toy.model().synthesise(samples, FS, text)


@pytest.mark.parametrize("level", [0, 0.25])
def test_silence_scores_zero(level):
    result = blind(np.full(FS, level))
    assert (result["status"][0], scores(result).tolist()) == ("ok", [[0], [0], [0]])


def test_odd_signals_get_a_score_or_a_status():
    click = np.zeros(2 * FS)
    click[-1] = 1
    odd = [click, click[::-1], NOISE, np.sin(np.arange(FS)), np.pad(SPEECH[0], FS), 5 + SPEECH[0]]
    result = blind(odd + [NOISE[:length] for length in range(4000, 7200, 128)])
    assert (np.isfinite(scores(result)).all(axis=0) == (result["status"] == "ok")).all()
    assert result["thmm_stoi"][2] < blind(add_noise(SPEECH[0], NOISE, -10))["thmm_stoi"][0]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"transcripts": ["rise"]}, ValueError, "1 transcripts came with 8"),
        ({"transcripts": [["rise"]] * 8}, TypeError, r"transcripts\[0\]"),
        ({"transcripts": {"a": "rise"}}, TypeError, "list of strings"),
        ({"metrics": "stoi"}, ValueError, "thmm_stoi"),
        ({"model": 3}, TypeError, "TwinHMM"),
    ],
)
def test_wrong_arguments_are_named(options, error, message):
    with pytest.raises(error, match=message):
        fastsimi.blind(SPEECH, FS, **{"model": toy.model(), **options})


def test_the_model_exposes_words_posteriors_and_envelopes():
    model, noisy = toy.model(), add_noise(SPEECH[0], NOISE, 0)
    clean = fastsimi.simi_detail(SPEECH[0], SPEECH[0], FS).clean_envelopes
    alignment, synthesised = model.align(noisy, FS), model.synthesise(noisy, FS)
    assert model.recognise(noisy, FS) == alignment.transcript == TEXTS[0]
    assert alignment.posteriors.shape == (len(alignment.states), clean.shape[1])
    np.testing.assert_allclose(alignment.posteriors.sum(axis=0), 1, atol=1e-5)
    assert np.corrcoef(synthesised.ravel(), clean.ravel())[0, 1] > 0.85
