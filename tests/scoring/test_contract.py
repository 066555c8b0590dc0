"""Trial metrics that use every part of the contract, through every interface."""

import csv
import io
import json
import pickle
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas
import pytest
import soundfile
from click.testing import CliRunner
from scipy.signal import resample_poly

import fastsimi
from fastsimi import InputError
from fastsimi.cli import main
from fastsimi.corpus import BatchScorer, PairScorer, find_pairs, score_corpus, score_stream
from fastsimi.scoring.metric import Metric, Scores, Takes
from tests.corpora import rows_of
from tests.speech import synthetic_pair

FS = 16000
X, Y = synthetic_pair(snr_db=-5)
TRUE_SNR = 10 * np.log10(np.sum(X**2) / np.sum((Y - X) ** 2))


def decibels(x):
    with np.errstate(divide="ignore"):
        return 10 * np.log10(np.sum(np.square(x, dtype=float)))


@dataclass(frozen=True)
class SnrOptions:
    offset_db: float = 0.0


def snr(pairs, options):
    pairs = pairs.at_lower_rate()
    both = list(zip(*pairs.at(pairs.clean.fs), strict=True))
    values = [decibels(x) - decibels(y - x) + options.offset_db for x, y in both]
    return Scores(values, outputs={"clean_db": [decibels(x) for x, _ in both]})


def level_difference(pairs, _):
    left, right = (pairs.at(FS, ear)[1] for ear in (0, 1))
    return Scores([decibels(a) - decibels(b) for a, b in zip(left, right, strict=True)])


def words_a_second(signals, _):
    return Scores([len(text.split()) for text in signals.transcripts] / signals.degraded.durations)


def entry(name, takes, compute, **facts):
    facts = {"low": -100, "high": 100, "silent": -100, "gain_matters": False} | facts
    return Metric(name=name, summary="A trial", takes=takes, compute=compute, **facts)


@pytest.fixture(autouse=True)
def _trial_metrics(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for metric in (
        entry(
            "snr",
            Takes.PAIR,
            snr,
            options=SnrOptions,
            outputs={"clean_db": float},
            gain_matters=True,
        ),
        entry("ild", Takes.PAIR | Takes.TWO_EARS, level_difference),
        entry("pace", Takes.ONE_SIGNAL | Takes.TRANSCRIPT, words_a_second, higher_is_better=False),
    ):
        monkeypatch.setitem(fastsimi.METRICS, metric.name, metric)
    soundfile.write("x.wav", X, FS, "DOUBLE")
    soundfile.write("y.wav", Y, FS, "DOUBLE")


def command(*words, code=0):
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return list(csv.DictReader(io.StringIO(result.stdout))) if code < 2 else result.stderr


@pytest.mark.parametrize("gain", [1, 1e-3, 1 / 150, 25, 3e4, 1e-28, 1e28])
def test_a_metric_that_depends_on_gain_sees_the_true_scale(gain):
    late = np.r_[np.zeros(300), Y]
    found = fastsimi.score(gain * X, [gain * Y, gain * late], FS, ["stoi", "snr"])
    np.testing.assert_allclose(found["snr"], TRUE_SNR, atol=1e-3)
    np.testing.assert_allclose(found["clean_db"], decibels(gain * X), atol=1e-3)
    np.testing.assert_allclose(found["stoi"], fastsimi.stoi(X, Y, FS), atol=1e-6)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", ">i2", "u2", "i4"])
def test_integers_have_a_full_scale_of_one(dtype):
    half = 2 ** (8 * np.dtype(dtype).itemsize - 1)
    whole = np.round(Y * half)
    found = fastsimi.score(X, (whole + half * (dtype[0] == "u")).astype(dtype), FS, "snr")
    assert found["snr"][0] == pytest.approx(decibels(X) - decibels(whole / half - X), abs=1e-3)


def test_the_true_scale_outlasts_a_change_of_rate():
    high = resample_poly(1e-3 * X, 3, 1)
    found = fastsimi.score(high, 1e-3 * Y, (3 * FS, FS), "snr")
    assert found["snr"][0] == pytest.approx(TRUE_SNR, abs=0.1)


def test_silence_gets_the_declared_score_and_no_finite_value_is_a_failure():
    found = fastsimi.score(X, [0 * X, X, Y], FS, ["snr", "stoi"])
    np.testing.assert_allclose(found["snr"], [-100, np.nan, TRUE_SNR], atol=1e-3)
    assert found["stoi"][:2].tolist() == [0, 1]
    assert found["status"].tolist() == ["ok", "undefined", "ok"]
    assert found["reason"].tolist() == ["", "snr has no finite value", ""]


def test_two_ears_keep_their_levels_and_move_together():
    clean, heard = np.stack([X, X]), np.roll([Y, Y / 1000], 200, axis=1)
    soundfile.write("clean.wav", clean.T, FS, "DOUBLE")
    soundfile.write("heard.wav", heard.T, FS, "DOUBLE")
    scorer = PairScorer(("ild", "stoi"))
    found = [
        fastsimi.score(clean, heard, FS, scorer.metrics),
        fastsimi.score(clean, np.stack([heard] * 3), FS, scorer.metrics),
        fastsimi.score([clean] * 2, [heard] * 2, FS, scorer.metrics),
        BatchScorer(scorer, fs=FS)([clean, "clean.wav"], ["heard.wav", heard]),
        *rows_of(find_pairs("clean.wav", "heard.wav"), scorer),
    ]
    for columns in found:
        np.testing.assert_allclose(columns["ild"], 60, atol=1e-3)
        np.testing.assert_allclose(columns["delay_ms"], 12.5)
        np.testing.assert_allclose(columns["stoi"], fastsimi.stoi(X[:-200], Y[:-200], FS))


def test_one_ear_fails_only_the_metric_that_needs_two():
    (row,) = command("score", "x.wav", "y.wav", "-m", "ild,stoi", code=1)
    assert (row["ild"], row["status"]) == ("", "needs_two_ears")
    assert float(row["stoi"]) == fastsimi.stoi(X, Y, FS)
    assert fastsimi.score(X, Y, FS, "ild")["status"] == "needs_two_ears"
    with pytest.raises(InputError, match=r"\(2, samples\)"):
        fastsimi.score(np.c_[X, X], np.c_[Y, Y], FS, "ild")


def test_a_blind_metric_needs_no_model_and_can_take_transcripts():
    found = fastsimi.blind([X, Y[:FS]], FS, transcripts=["a b c", "d e"], metrics="pace")
    assert list(found) == ["pace", "status", "reason"]
    assert found["pace"].tolist() == [1.5, 2]
    assert "lower is better" in CliRunner().invoke(main, ["metrics"]).stdout.split("pace")[1]


def test_score_gives_blind_metrics_as_blind_does():
    found = fastsimi.score(X, [Y, Y[:9000]], FS, ["stoi", "blind_stoi"])
    alone = fastsimi.blind([Y, Y[:9000]], FS)
    assert found["blind_stoi"].tolist() == alone["blind_stoi"].tolist()
    assert found["status"].tolist() == ["ok", "length_mismatch"]
    with pytest.raises(InputError, match="no metric 'stoi'"):
        fastsimi.blind(Y, FS, metrics="stoi")


def test_options_reach_a_metric_through_every_interface():
    options = {"simi": {"alpha": 0.9, "start": "zero"}}
    expected = fastsimi.simi(X, Y, FS, **options["simi"])
    assert expected == pytest.approx(fastsimi.reference.simi(X, Y, FS, **options["simi"]), abs=1e-6)
    assert abs(expected - fastsimi.simi(X, Y, FS)) > 1e-3
    scorer, flags = PairScorer(options=options), ["--set", "SIMI.alpha=.9", "--set=simi.start=zero"]
    assert fastsimi.score(X, Y, FS, options=options)["simi"] == expected
    assert BatchScorer(scorer)(["x.wav"], ["y.wav"])["simi"] == expected
    assert next(score_stream([(X, Y)], scorer, fs=FS))["simi"] == expected
    assert float(command("score", "x.wav", "y.wav", *flags)[0]["simi"]) == expected


@pytest.mark.parametrize("form", ["csv", "semicolons", "jsonl", "frame"])
def test_a_column_gives_each_row_its_own_option(form):
    cells = [0.9, None, 0.8, 7, 0.9]
    table = pandas.DataFrame({"key": list("abcde"), "clean": "x.wav", "degraded": "y.wav"})
    table["SIMI.alpha"] = cells
    scorer = PairScorer(("simi", "stoi"), options={"simi": {"alpha": 0.7}})
    if form == "frame":
        found = BatchScorer(scorer)(table)
    else:
        table.to_csv("csv.csv", index=False)
        table.to_csv("semicolons.csv", index=False, sep=";", decimal=",")
        table.to_json("jsonl.jsonl", orient="records", lines=True)
        found = pandas.DataFrame(rows_of(find_pairs(next(Path().glob(f"{form}.*"))), scorer))
    expected = [fastsimi.simi(X, Y, FS, alpha=alpha) for alpha in (0.9, 0.7, 0.8)]
    np.testing.assert_array_equal(found["simi"], [*expected, np.nan, expected[0]])
    assert list(found["status"]) == ["ok", "ok", "ok", "bad_option", "ok"]
    assert "alpha must lie above 0 and below 1" in found["reason"][3]
    assert set(found["stoi"]) == {fastsimi.stoi(X, Y, FS)}


def test_a_run_remembers_its_options():
    words = ["score", "x.wav", "y.wav", "-o", "out.csv", "--resume"]
    command(*words, "--set", "simi.alpha=0.9")
    header = json.loads(Path("out.csv.run").read_text().splitlines()[0][9:])
    assert header["settings"]["simi.alpha"] == 0.9
    assert "simi.alpha: 0.9, not 0.95" in command(*words, code=2)
    command(*words, "--set", "simi.alpha=0.90", "--set", "simi.cap=0.2")


def test_a_summarys_interval_keeps_to_the_range_that_the_options_give():
    Path("m.csv").write_text("key,clean,degraded\na,x.wav,x.wav\nb,x.wav,y.wav\n")
    for cap in (0.2, 0.05, 0.9):
        scorer = PairScorer(("simi",), options={"simi": {"cap": cap}})
        assert score_corpus(find_pairs("m.csv"), scorer).means["simi"].high == cap


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("simi.alfa=1", "no option 'alfa', only alpha"),
        ("stoi.alpha=1", "stoi has no option"),
        ("ncm.alpha=1", "options for 'ncm', but the metrics are"),
        ("simi.alpha=high", "simi.alpha cannot be 'high'"),
        ("simi.alpha=true", "alpha must be a number"),
        ("simi.alpha=[1]", "alpha must be a number"),
        ("simi.alpha=2", "below 1"),
        ("alpha=0.9", "METRIC.OPTION=VALUE"),
    ],
)
def test_a_wrong_option_is_named(setting, words):
    assert words in command("score", "x.wav", "y.wav", "--set", setting, code=2)


def test_a_misspelt_column_of_options_is_refused():
    Path("m.csv").write_text("clean,degraded,simi.alfa\nx.wav,y.wav,0.9\n")
    assert "'simi.alfa', but simi has no option" in command("score", "m.csv", code=2)


def test_each_side_may_have_its_own_rate():
    low = resample_poly(Y, 1, 2)
    soundfile.write("low.wav", low, FS // 2, "DOUBLE")
    names = ["simi", "stoi", "csii_mid", "ncm", "nsec"]
    (row,) = command("score", "x.wav", "low.wav", "-m", ",".join(names))
    padded = [np.pad(low, (0, 999))] * 2
    for found in (
        fastsimi.score(X, low, (FS, FS // 2), names),
        fastsimi.score([np.pad(X, (0, 4000))] * 2, padded, [FS, FS // 2], names, lengths=[FS] * 2),
    ):
        assert [found[name][0] for name in names] == [float(row[name]) for name in names]
    with pytest.raises(InputError, match=r"fs\[1\] must be"):
        fastsimi.score(X, low, (FS, 8))


@pytest.mark.parametrize("name", ["estoi", "csii_mid", "ncm", "nsec"])
def test_a_metrics_function_can_be_sent_to_another_process(name):
    function = pickle.loads(pickle.dumps(getattr(fastsimi, name)))
    assert function(X, Y, FS) == fastsimi.score(X, Y, FS, name, align=False)[name][0]
