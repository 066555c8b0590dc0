import contextlib
import random

import numpy as np
import pytest

from fastsimi import InputError
from fastsimi.evaluation import evaluate

KEYS = list("abcdefgh")
SCORES = {"key": KEYS, "simi": np.linspace(0.02, 0.16, 8), "duration_s": np.arange(8)}
WORDS = [0, 0.125, 0.25, 0.5, 0.625, 0.75, 0.875, 1]


def comma(number):
    return f"{number:g}".replace(".", ",")


@pytest.fixture
def listeners(tmp_path):
    def write(header, row):
        lines = [header, *map(row, KEYS, WORDS)]
        (tmp_path / "listeners.csv").write_text("\n".join(lines), encoding="utf-8")
        return tmp_path / "listeners.csv"

    return write


@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ("key,score", lambda k, w: f"{k},{w}", {}),
        ("key,heard", lambda k, w: f"{k},{100 * w}", {}),
        ("key,listener,Heard (%)", lambda k, w: f"{k},3,{100 * w}", {}),
        ("KEY;Score", lambda k, w: f"{k};{comma(w)}", {}),
        ("key,score", lambda k, w: f'{k},"{w:.3f}"'.replace(".", ","), {}),
        ("\ufeffTest 1;\n;\nKey;Score", lambda k, w: f"{k};{comma(100 * w)}\xa0%\n;", {}),
        ("key\tscore", lambda k, w: f"{k}\t%{100 * w}", {}),
        ("key,Words correct,Words total", lambda k, w: f"{k},{8 * w:g},8", {}),
        ("key,correct,total", lambda k, w: f"{k},{w:.1%},8", {}),
        ("key,percent,total", lambda k, w: f"{k},{100 * w},200", {}),
        ("key,correct,total", lambda k, w: f"{k},{6 * w},6\n{k},0,0\n{k},,6", {}),
        ("key,score", lambda k, w: f"{k},{8 * w:g}/8\n{k},n/a", {}),
        (
            "key;correct;total",
            lambda k, w: f"{k.upper()};{8000 * w:,.0f};8 000".replace(",", " "),
            {},
        ),
        ("key,heard", lambda k, w: f"{k},{w}\nTotal,4", {}),
        ("file,correct", lambda k, w: f"{k},{40 * w}", {"out_of": 40}),
        (
            "name,x,y",
            lambda k, w: f"{k},{8 * w},8",
            {"on": "key=name", "correct": "x", "out_of": "y"},
        ),
    ],
)
def test_every_way_of_writing_results_gives_the_same_fractions(listeners, header, row, options):
    result = evaluate(SCORES, listeners(header, row), **options)
    assert result.conditions.listeners == pytest.approx(WORDS)
    assert list(result.conditions.scores) == ["simi"]


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("key,score", lambda k, w: f"{k},{8 * w:g}", "line 9: score is '8'.*count.*`out_of`"),
        ("key,words_correct", lambda k, w: f"{k},{80 * w:g}", "percentage or a count"),
        ("key,score", lambda k, w: f"{k},{w if w < 1 else 100}", "most rows hold fractions"),
        ("key,score", lambda k, w: f"{k},{w if k == 'c' else f'{w:%}'}", "line 4.*without the %"),
        ("key,percent", lambda k, w: f"{k},{w}", "look like fractions"),
        ("key,score", lambda k, w: f"{k},{120 * w:g}", "line 8.*outside 0 to 100"),
        ("key,score", lambda k, w: f"{k},{w - 0.1}", "outside 0 to 1"),
        ("key,correct,total", lambda k, w: f"{k},{8 * w:g},7", "outside 0 to 7"),
        ("key;correct;total", lambda k, w: f"{k};{800 * w:g};1.200", "thousands or decimals"),
        ("key;correct;total", lambda k, w: f"{k};1.{200 * w:03.0f};1200", "thousands or decimals"),
        ("key,score", lambda k, w: f"{k},{w or 'none heard'}", "line 2.*not a number"),
        ("key,young,old", lambda k, w: f"{k},{w},{w}", "young, old.*`correct`"),
        ("key,score", lambda k, w: f"{k}_1,{w}", "no row has a partner.*'a'.*'a_1'"),
        ("name,score", lambda k, w: f"{k},{w}", "`on`"),
        ("key,score", lambda k, w: f"{k},{w if k < 'd' else ''}", "too few.*unanswered: 5"),
    ],
)
def test_a_doubtful_table_gets_a_message_and_no_guess(listeners, header, row, message):
    with pytest.raises(InputError, match=message):
        evaluate(SCORES, listeners(header, row))


def test_rows_without_a_partner_or_a_score_are_reported():
    scores = {"key": [*KEYS, "extra"], "simi": range(9), "stoi": [np.nan, *range(8)]}
    result = evaluate(scores, {"key": [*KEYS, "Mean"], "score": [*WORDS, "see above"]})
    assert (result.unmatched_scores, result.unmatched_listeners) == (["extra"], ["Mean"])
    assert result.conditions.names == KEYS[1:]
    for note in ("partner: 1 ('extra')", "partner: 1 ('Mean')", "without stoi: 1 ('a')"):
        assert note in str(result)


def test_a_repeated_key_among_the_scores_is_refused():
    with pytest.raises(InputError, match="keys must differ"):
        evaluate({"key": KEYS * 2, "simi": range(16)}, {"key": KEYS, "score": WORDS})


@pytest.fixture
def trials():
    """Scores of 2 noises x 4 SNRs x 7 files, each heard by three listeners."""
    pandas = pytest.importorskip("pandas")
    rng = np.random.default_rng(0)
    rows = [
        {"key": f"{noise}{snr}/{file}", "noise": noise, "snr_db": snr, "simi": rng.normal(snr)}
        for noise in ("babble", "white")
        for snr in (-6.0, -2.5, 0.0, 4.0)
        for file in range(7)
    ]
    scores = pandas.DataFrame(rows)
    heard = pandas.concat([scores] * 3)
    heard["total"] = rng.integers(3, 9, len(heard))
    heard["correct"] = rng.binomial(heard["total"], 1 / (1 + np.exp(-heard["simi"] / 2)))
    return scores, heard.drop(columns="simi")


def test_conditions_are_averaged_as_pandas_does(trials):
    scores, heard = trials
    sums = heard.groupby(["noise", "snr_db"])[["correct", "total"]].sum()
    means = scores.groupby(["noise", "snr_db"])["simi"].mean()
    expected = sorted(zip(means, sums["correct"] / sums["total"], strict=True))
    spelled = heard.drop(columns="key").assign(snr_db=heard["snr_db"].map(comma))
    folders = heard[["correct", "total"]].assign(condition=heard["key"].str[:-2].to_numpy())
    for result in (
        evaluate(scores, heard[["key", "correct", "total"]], by="noise,snr_db"),
        evaluate(scores[["key", "simi"]], heard, by=["noise", "snr_db"]),
        evaluate(scores, spelled),
        evaluate(scores, folders),
    ):
        found = sorted(zip(result.conditions.scores["simi"], result.conditions[2], strict=True))
        assert np.array(found) == pytest.approx(np.array(expected))


def test_groups_stay_within_a_condition_and_follow_the_seed_alone(trials):
    scores, heard = trials
    scores = scores.assign(level=scores["snr_db"])

    def grouped(table, seed):
        return evaluate(table, heard, by="noise,snr_db", group_size=3, seed=seed)

    result = grouped(scores, 0)
    assert sorted(result.conditions.scores["level"]) == sorted([-6, -2.5, 0, 4] * 4)
    assert "fill no group: 8" in str(result)
    assert str(result) == str(grouped(scores[::-1], 0)) != str(grouped(scores, 1))


def test_damaged_tables_only_ever_raise_input_errors(tmp_path):
    rng = random.Random(0)
    pieces = [*',;%/"-.\n\t e0919', "1e999", "nan", "total", "key", "1,234", "\N{MINUS SIGN}", "٣"]
    heard = "key,correct,total\n" + "".join(f"{k},{i},8\n" for i, k in enumerate(KEYS))
    scores = "key,simi\n" + "".join(f"{k},0.{i}\n" for i, k in enumerate(KEYS))
    read = 0
    for _ in range(250):
        texts = [list(scores), list(heard)]
        for text in rng.choices(texts, k=rng.randint(1, 5)):
            at = rng.randrange(len(text))
            text[at : at + rng.randint(0, 2)] = rng.choice(pieces)
        for name, text in zip("ab", texts, strict=True):
            (tmp_path / name).write_text("".join(text), encoding="utf-8")
        with contextlib.suppress(InputError):
            words = evaluate(tmp_path / "a", tmp_path / "b", folds=2).conditions.listeners
            assert ((words >= 0) & (words <= 1)).all()
            read += 1
    assert 0 < read < 250


def test_the_report_names_a_metric_that_points_the_other_way():
    heard = {"key": KEYS, "score": WORDS}
    assert "fewer words" not in str(evaluate(SCORES, heard))
    assert str(evaluate(SCORES | {"gap": -SCORES["simi"]}, heard)).endswith("correct: gap.")


def test_listeners_may_name_files_as_their_own_system_spells_them():
    scores = {"key": [f"café/{n}" for n in range(6)], "simi": [1, 2, 3, 4, 5, 6]}
    files = [f"Cafe\N{COMBINING ACUTE ACCENT}\\{n}.WAV" for n in range(6)]
    heard = {"file": files, "score": [0.1, 0.2, 0.4, 0.6, 0.8, 0.9]}
    assert evaluate(scores, heard).conditions.listeners.tolist() == heard["score"]


def test_a_column_that_the_tables_happen_to_share_does_not_blur_the_conditions():
    snrs, words = [-10, -5, 0, 5, 10, 15], [0.1, 0.2, 0.4, 0.6, 0.8, 0.9]
    scores = {"key": list("abcdef"), "noise": ["car"] * 6, "snr_db": snrs, "simi": snrs}
    heard = {"Noise": ["Car"] * 6, "score": words}
    for more in ({"Stimulus": list("abcdef")}, {"SNR (dB)": snrs}, {"SNR": snrs}):
        found = evaluate(scores, heard | more, by="noise,snr_db").conditions
        assert dict(zip(found.scores["simi"], found.listeners, strict=True)) == dict(
            zip(snrs, words, strict=True)
        )
    with pytest.raises(InputError, match="does not tell one snr_db from another"):
        evaluate(scores, heard | {"level": snrs}, by="noise,snr_db")
    with pytest.raises(InputError, match="does not tell one snr_db from another"):
        evaluate(scores, heard | {"S/N (dB)": snrs})


def test_what_blind_writes_besides_scores_is_not_judged():
    rising = [0.1, 0.2, 0.4, 0.6, 0.8, 0.9]
    scores = dict.fromkeys(("key", "blind_stoi", "speech_s", "start_s", "end_s"), rising)
    assert evaluate(scores, {"key": rising, "score": rising}).table["metric"] == ["blind_stoi"]
