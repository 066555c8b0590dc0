import dataclasses
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
import soundfile

import fastsimi
from fastsimi import InputError
from fastsimi.corpus import (
    PairScorer,
    Workers,
    find_pairs,
    find_recordings,
    reading,
    score_corpus,
)
from fastsimi.corpus.budget import MemoryBudget
from fastsimi.corpus.run import job
from fastsimi.corpus.run.journal import Entry
from fastsimi.corpus.run.summary import Tally, _student_975
from fastsimi.io.tables.reading import Table
from tests.corpora import (
    FS,
    KEYS,
    encode,
    expected,
    outcomes,
    pair,
    rows_of,
    stoi,
    write,
    write_manifest,
)
from tests.speech import DATA, needs_data

pytestmark = pytest.mark.usefixtures("here")


@pytest.mark.parametrize(
    "workers", [Workers(count=1), Workers(count=3), Workers(count=2, processes=True)]
)
def test_rows_are_the_in_memory_scores_in_input_order(here, workers):
    write_manifest(here / "m.csv", 200)
    rows = rows_of(find_pairs("m.csv"), workers=workers)
    assert (
        ",".join(rows[0])
        == "key,simi,stoi,estoi,status,reason,duration_s,delay_ms,channel,clean_channel"
    )
    direct = fastsimi.score(*zip(*map(pair, KEYS), strict=True), FS)
    assert [row["key"] for row in rows] == [f"{7 * n % 200}-{n}" for n in range(200)]
    for metric in ("simi", "stoi", "estoi"):
        assert [row[metric] for row in rows] == np.resize(direct[metric], 200).tolist()


def test_a_chunk_that_proves_slow_is_shared_out_again(here, monkeypatch):
    write_manifest(here / "m.csv", 100)
    corpus, heard = find_pairs("m.csv"), []
    whole = rows_of(corpus)
    monkeypatch.setattr(job, "_LONGEST_TASK", 0)
    rows = rows_of(corpus, workers=Workers(count=3), progress=lambda done, _: heard.append(done))
    assert (rows, heard) == (whole, list(range(1, 101)))


@needs_data
def test_real_folders_agree_with_pystoi():
    pystoi = pytest.importorskip("pystoi")
    clean, noisy = DATA / "voicebank/clean", DATA / "voicebank/noisy"
    rows = rows_of(find_pairs(clean, noisy))
    assert len(rows) == 25
    for row in rows[::5]:
        x, y = (soundfile.read(next(side.glob(row["key"] + ".*")))[0] for side in (clean, noisy))
        assert row["stoi"] == pytest.approx(pystoi.stoi(x, y, 16000), abs=1e-5)


def test_every_input_has_a_row_and_only_scores_enter_the_mean(here):
    clean, noisy = pair("a")
    cases = {
        "late": (clean, np.r_[np.zeros(480, np.int16), noisy]),
        "short": (clean[:100], noisy[:100]),
        "silent": (clean, noisy * 0),
        "silent_reference": (clean * 0, noisy),
        "stereo": (clean, np.c_[noisy, clean]),
    }
    for key, (x, y) in cases.items():
        write(here / f"clean/{key}.wav", x)
        write(here / f"noisy/{key}.wav", y)
    (here / "noisy/b.wav").write_bytes(encode(pair("b")[1], "FLAC")[:9000])
    write(here / "noisy/c.wav", noisy, fs=4000)
    corpus = find_pairs("clean", "noisy")
    found = dict(outcomes(corpus))
    assert found == {
        "a": stoi("a"),
        "b": "unreadable",
        "c": "bad_rate",
        "late": pytest.approx(stoi("a"), abs=0.01),
        "short": "too_short",
        "silent": 0,
        "silent_reference": "silent_clean",
        "stereo": stoi("a"),
    }
    summary = score_corpus(corpus)
    assert (summary.rows, summary.failed, summary.realigned, summary.multichannel) == (8, 4, 1, 1)
    scores = [score for score in found.values() if not isinstance(score, str)]
    mean = summary.means["stoi"]
    assert (mean.mean, mean.scored) == (pytest.approx(np.mean(scores)), 4)
    low, high = scipy.stats.ttest_1samp(scores, 0).confidence_interval()
    assert (mean.low, mean.high) == pytest.approx((low, min(high, 1)), abs=1e-6)
    assert mean.failures == {"unreadable": 1, "bad_rate": 1, "too_short": 1, "silent_clean": 1}
    assert dict(outcomes(corpus, channel=1))["stereo"] == pytest.approx(1)
    assert stoi("a") < dict(outcomes(corpus, channel="mean"))["stereo"] < 1


def test_students_t_agrees_with_scipy():
    for freedom in (*range(1, 40), 100, 10**6):
        assert _student_975(freedom) == pytest.approx(scipy.stats.t.ppf(0.975, freedom), abs=1e-4)


def test_an_interval_stays_within_the_range_of_its_metric():
    ranges = {"simi": (0, 0.2), "thmm_stoi": (-1, 1), "blind_stoi": (0, 1)}
    ranges |= {"stoi_words_correct": (0, 1)}
    tally = Tally(["key", *ranges, "status", "reason"], ranges, None)
    for score in (0.0, 0.2):
        tally.add(Entry(0, 0, 0, ["a", *[score] * 4, "ok", ""]))
    assert {name: mean[1:3] for name, mean in tally.summary().means.items()} == ranges


def test_the_summary_groups_by_a_column(here):
    write_manifest(here / "m.csv", 9)
    groups = score_corpus(find_pairs("m.csv", keep=["group"]), by="Group").groups
    assert {name: means["stoi"].mean for name, means in groups.items()} == pytest.approx(
        dict(expected("012"))
    )
    with pytest.raises(InputError, match="the output has no column 'group'"):
        score_corpus(find_pairs("m.csv"), by="group")


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "jsonl.gz", "parquet"])
def test_output_formats_hold_the_exact_scores(here, suffix):
    if suffix == "parquet":
        pytest.importorskip("pyarrow")
    write(here / "noisy/=z.wav", pair("a")[1])
    score_corpus(find_pairs("clean", "noisy"), output=f"out.{suffix}")
    failed, *rows = (row for _, row in Table(f"out.{suffix}").rows())
    assert (failed["key"], failed["stoi"] or None, failed["status"]) == ("=z", None, "unpaired")
    assert [(row["key"], float(row["stoi"])) for row in rows] == expected()


def test_a_shared_clean_file_is_decoded_once(here, monkeypatch):
    write_manifest(here / "m.csv", 30)
    read = []

    def load(clip, *arguments, **options):
        read.append(Path(clip.source).parent.name)
        return reading.load(clip, *arguments, **options)

    monkeypatch.setattr("fastsimi.corpus.rows.load", load)
    score_corpus(find_pairs("m.csv"), workers=Workers(count=1))
    assert (read.count("clean"), read.count("noisy")) == (3, 30)


def test_long_files_are_streamed_to_the_same_scores(here, monkeypatch):
    write(here / "noisy/b.wav", np.r_[np.zeros(480, np.int16), pair("b")[1]])
    write(here / "noisy/c.wav", np.r_[np.zeros(2 * FS, np.int16), pair("c")[1]])
    whole = rows_of(find_pairs("clean", "noisy"))
    assert [row["delay_ms"] for row in whole] == [0, 30, 2000]
    monkeypatch.setattr(reading, "LONG", 1000)
    monkeypatch.setattr(reading, "Signal", None)
    monkeypatch.setattr("fastsimi.io.audio.decoder._BLOCK", 5000)
    assert rows_of(find_pairs("clean", "noisy"), workers=Workers(memory_gb=0.1)) == whole


def test_a_pair_that_fails_for_its_delay_does_not_count_as_realigned(here):
    write(here / "noisy/c.wav", np.r_[np.zeros(12800, np.int16), pair("c")[1][:-12800]])
    summary = score_corpus(find_pairs("clean", "noisy"))
    assert (summary.failures, summary.realigned) == ({"long_delay": 1}, 0)
    assert "0.800 s late" in str(summary)


def test_a_file_past_the_limit_is_refused_from_its_header(here):
    with (here / "noisy/a.wav").open("r+b") as file:
        file.seek(40)
        file.write(b"\xff" * 4)
        file.truncate(7 * 3600 * 2 * FS)
    assert outcomes(find_pairs("clean", "noisy"))[0] == ("a", "too_long")


def test_long_files_wait_for_room_in_the_budget():
    budget, lock, inside, peaks = MemoryBudget(1.2), threading.Lock(), [], []

    def work(hours):
        with budget.reserve(3600 * hours * 10_000):
            with lock:
                inside.append(hours)
                peaks.append(sorted(inside))
            time.sleep(0.05)
            with lock:
                inside.remove(hours)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, [1, 1, 1, 6, 1, 1]))
    assert {tuple(peak) for peak in peaks} <= {(1,), (1, 1), (6,)}
    assert len(peaks) == 6


@dataclasses.dataclass(frozen=True)
class Fragile(PairScorer):
    def __call__(self, chunk):
        if 1.75 in chunk.degraded.durations:
            os._exit(9)
        if 2 in chunk.degraded.durations:
            raise MemoryError("no room")
        super().__call__(chunk)


def test_an_item_that_kills_its_worker_costs_its_own_row(here):
    write_manifest(here / "m.csv", 9)
    rows = rows_of(find_pairs("m.csv"), Fragile(), workers=Workers(count=2, processes=True))
    assert [row["status"] for row in rows] == ["ok", "crashed", "crashed"] * 3
    assert "no room" in rows[2]["reason"]


def test_a_scorer_of_the_wrong_kind_is_refused():
    folder = fastsimi.stimuli.demo_sentences()[0].path.parent
    with pytest.raises(InputError, match="takes no clean references"):
        score_corpus(find_pairs(folder, folder), fastsimi.BlindScorer())
    with pytest.raises(InputError, match="needs a blind scorer"):
        score_corpus(find_recordings(folder), PairScorer())
    with pytest.raises(TypeError, match="scorer must be"):
        score_corpus(find_pairs(folder, folder), ["stoi"])
