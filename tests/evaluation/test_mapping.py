import contextlib
import random

import numpy as np
import pytest

from fastsimi import InputError
from fastsimi.evaluation import Logistic, WordsMapping

VERSION_1 = '{"format": "fastsimi-mapping", "version": 1, "curves": {"simi": {"a": -50, "b": 4.0}}}'


def load(tmp_path, text):
    (tmp_path / "mapping.json").write_bytes(text.encode("latin-1"))
    return WordsMapping.load(tmp_path / "mapping.json")


def test_a_version_1_file_opens(tmp_path):
    columns = load(tmp_path, VERSION_1).apply({"simi": np.array([0.08, np.nan]), "stoi": [1, 1]})
    assert list(columns) == ["simi", "stoi", "simi_words_correct"]
    assert columns["simi_words_correct"] == pytest.approx([0.5, np.nan], nan_ok=True)


def test_a_metric_finds_its_curve_in_any_case(tmp_path):
    columns = load(tmp_path, VERSION_1).apply({"SIMI": [0.08]})
    assert columns["SIMI_words_correct"] == pytest.approx([0.5])


def test_a_mapping_comes_back_to_the_bit(tmp_path):
    mapping = WordsMapping({"simi": Logistic(-np.pi, 1e-300), "stoi": Logistic(1 / 3, 7)})
    mapping.save(tmp_path / "mapping.json")
    assert WordsMapping.load(tmp_path / "mapping.json") == mapping


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VERSION_1.replace('"version": 1', '"version": 2'), "upgrade"),
        (VERSION_1.replace("4.0", "NaN"), "'simi' needs"),
        (VERSION_1.replace("4.0", "9" * 5000), "'simi' needs"),
        (VERSION_1[:-3], "not a mapping.*line 1"),
        ("[" * 100000, "not a mapping"),
    ],
    ids=["newer", "nan", "huge", "cut", "deep"],
)
def test_a_file_that_is_not_ours_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


def test_damaged_files_only_ever_raise_input_errors(tmp_path):
    rng = random.Random(0)
    for _ in range(400):
        at = rng.randrange(len(VERSION_1))
        piece = rng.choice(["", "null", "[]", "{}", "true", '"', "1e999", chr(rng.randrange(256))])
        with contextlib.suppress(InputError):
            mapping = load(tmp_path, VERSION_1[:at] + piece + VERSION_1[at + rng.randrange(5) :])
            assert np.isfinite(list(mapping.curves.values())).all()


def test_a_mapping_of_other_metrics_is_refused(tmp_path):
    with pytest.raises(InputError, match="is for simi"):
        load(tmp_path, VERSION_1).apply({"stoi": [0.5]})
