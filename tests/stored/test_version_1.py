"""What users stored still opens. Release 0.2.0 wrote the files in v1/, which never change.

The unit model's weights repeat a short random pattern, so that its file packs small.
"""

import csv
import json
import lzma
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import fastsimi
from fastsimi.corpus import Corpus, Item, PairScorer, merge_parts, score_corpus
from fastsimi.corpus.items import Recording
from fastsimi.evaluation import Logistic, MappedScorer, WordsMapping
from fastsimi.stimuli import demo_sentences

STORED = Path(__file__).with_name("v1")
SENTENCES = demo_sentences()[:3]


@pytest.fixture(autouse=True)
def _copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "v1"))
    Path("units.npz").write_bytes(lzma.decompress(Path("units.npz.xz").read_bytes()))
    for sentence in SENTENCES:
        os.utime(shutil.copy(sentence.path, "."), ns=(0, 10**18))


def resume(output, scorer=None):
    """Go on with the stored runs' command, and give its summary and the rows that it scored."""
    items = [
        Item(s.name, Recording(s.path.name), Recording(s.path.name), kept=[i % 2])
        for i, s in enumerate(SENTENCES)
    ]
    unpaired = ("unpaired", "no clean recording is named 'lost'")
    items.insert(1, Item("lost", None, kept=[1], problem=unpaired))
    corpus = Corpus(items, name="x", paired=True, kept=["group"])
    scorer = MappedScorer(scorer or PairScorer(("simi", "stoi")), WordsMapping.load("mapping.json"))
    before = Path(f"{output}.run").read_bytes()
    summary = score_corpus(corpus, scorer, output=output, resume=True)
    record = Path(f"{output}.run").read_bytes()
    assert record.startswith(before)
    return summary, record[len(before) :].count(b",[")


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


@pytest.mark.parametrize("kind", ["words", "units"])
def test_a_model_gives_the_scores_that_it_gave(kind):
    stored = json.loads(Path("model_scores.json").read_text())[kind]
    model = fastsimi.TwinHMM.load(f"{kind}.npz")
    assert model.fingerprint == stored.pop("fingerprint")
    found = fastsimi.blind([s.samples for s in SENTENCES], 16000, model, metrics=model.metrics)
    for name, values in stored.items():
        if isinstance(values[0], str):
            assert found[name].tolist() == values
        else:
            np.testing.assert_allclose(found[name], values, rtol=0, atol=1e-5, err_msg=name)


def test_a_mapping_has_its_curves():
    curves = WordsMapping.load("mapping.json").curves
    assert curves == {"stoi": Logistic(-13.5, 7.25), "simi": Logistic(-50, 4)}


def test_a_finished_run_merges():
    summary = merge_parts(["finished.csv"], "merged.csv", by="group")
    assert Path("merged.csv").read_bytes() == (STORED / "finished.csv").read_bytes()
    assert (summary.rows, summary.failures) == (4, {"unpaired": 1})
    assert summary.groups["0"]["stoi"].mean == 1


@pytest.mark.parametrize("output", ["stopped.csv", "finished.csv"])
def test_a_run_resumes_by_scoring_its_rows_under_todays_rules(output):
    assert resume(output)[1] == 4
    for found, stored in zip(rows(output), rows(STORED / "finished.csv"), strict=True):
        assert (found["key"], found["status"]) == (stored["key"], stored["status"])
        for name in ("simi", "stoi", "stoi_words_correct", "duration_s"):
            assert float(found[name] or 0) == pytest.approx(float(stored[name] or 0), abs=1e-6)
    assert resume(output)[1] == 0
    assert merge_parts([output], "merged.csv").rows == 4


def test_old_scores_are_neither_lost_nor_mixed_in_while_their_audio_is_away():
    Path("garden.flac").rename("away")
    for _ in range(2):
        with pytest.raises(fastsimi.InputError, match=r"1 rows of .* another release"):
            resume("finished.csv")
        assert Path("finished.csv").read_bytes() == (STORED / "finished.csv").read_bytes()
    Path("away").rename("garden.flac")
    summary, scored = resume("finished.csv")
    assert (summary.failures, scored) == ({"unpaired": 1}, 1)


def test_a_run_of_other_settings_is_still_refused():
    with pytest.raises(fastsimi.InputError, match=r"simi\.alpha: 0\.95, not 0\.9"):
        resume("stopped.csv", PairScorer(("simi", "stoi"), options={"simi": {"alpha": 0.9}}))
