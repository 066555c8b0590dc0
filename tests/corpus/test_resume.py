import contextlib
import dataclasses
import errno
import os
import random
import re
import signal
import subprocess
import sys
import time
import zlib
from pathlib import Path

import pytest

from fastsimi import METRICS, InputError, __version__, train
from fastsimi.corpus import PairScorer, find_pairs, find_recordings, merge_parts, score_corpus
from fastsimi.corpus.run.journal import lock_journal
from fastsimi.io.tables.reading import Table
from fastsimi.scorers.blind import BlindScorer
from tests.corpora import FASTSIMI, pair, stoi, write, write_manifest

pytestmark = pytest.mark.usefixtures("here")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
COMMAND = [*FASTSIMI, "score", "m.csv", "-o", "out.csv", "--resume", "-j", "2"]


def run(output="out.csv", *, corpus=None, scorer=None, **options):
    """Score, and return the positions of the rows that were added to the record."""
    record = Path(f"{output}.run")
    before = len(record.read_bytes()) if record.exists() and options.get("resume") else 0
    score_corpus(corpus or find_pairs("clean", "noisy"), scorer, output=output, **options)
    return [int(found) for found in re.findall(rb"(?m)^\w+ \[(\d+)", record.read_bytes()[before:])]


def content(name="out.csv"):
    return Path(name).read_bytes()


def recorded():
    return content("out.csv.run").count(b"\n") if Path("out.csv.run").exists() else 0


@posix_only
def test_real_kills_lose_nothing(here):
    write_manifest(here / "m.csv", 3000)
    for number, code in [(signal.SIGKILL, -9), (signal.SIGTERM, -15), (signal.SIGINT, 130)]:
        before = recorded()
        with subprocess.Popen(COMMAND, stderr=subprocess.PIPE, start_new_session=True) as process:
            while recorded() < before + 50 and process.poll() is None:
                time.sleep(0.005)
            (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
            said = process.communicate(timeout=60)[1]  # Returns once the workers have gone too.
        assert process.returncode == code
        assert b"Traceback" not in said
        assert (b" of 3000 rows (" in said) == (number != signal.SIGKILL)
        assert not Path("out.csv").exists()
    with pytest.raises(InputError, match="unfinished run"):
        run(corpus=find_pairs("m.csv"))
    run(corpus=find_pairs("m.csv"), resume=True)
    assert recorded() == 3002  # No row was scored twice.
    run("unbroken.csv", corpus=find_pairs("m.csv"))
    assert content() == content("unbroken.csv")


@posix_only
def test_a_full_disk_loses_nothing(here):
    write_manifest(here / "m.csv", 200)
    limited = ["sh", "-c", 'ulimit -f 16; exec "$@"', "sh", *COMMAND]
    run("unbroken.csv", corpus=find_pairs("m.csv"))
    done = subprocess.run(limited, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "out.csv.run" in done.stderr
    run(corpus=find_pairs("m.csv"), resume=True)
    assert content() == content("unbroken.csv")


def test_a_record_cut_at_any_byte_resumes_to_the_same_rows():
    run()
    output, record = content(), content("out.csv.run")
    for cut in range(0, len(record), 13):
        Path("out.csv").unlink()
        Path("out.csv.run").write_bytes(record[:cut])
        Path(".out.csv.0123abcd.tmp").touch()
        run(resume=True)
        assert content() == output
        assert not list(Path().glob(".out*"))


def test_a_damaged_record_resumes_or_is_refused():
    run()
    record, rng, resumed = content("out.csv.run"), random.Random(0), 0
    for _ in range(150):
        damaged = bytearray(record)
        damaged[rng.randrange(len(record))] = rng.choice(b'\0\n"[]{,-19e')
        Path("out.csv").unlink(missing_ok=True)
        Path("out.csv.run").write_bytes(damaged)
        with contextlib.suppress(InputError):
            run(resume=True)
            resumed += 1
            assert [(row["key"], float(row["stoi"])) for _, row in Table("out.csv").rows()] == [
                (key, stoi(key)) for key in "abc"
            ]
    assert resumed > 20


def test_resume_scores_only_what_failed_or_changed(here):
    (here / "noisy/a.wav").write_bytes(b"?")
    run()
    assert run(resume=True) == [0]  # The unreadable file is tried again.
    write(here / "noisy/a.wav", pair("a")[1])
    write(here / "noisy/b.wav", pair("b")[0])
    assert run(resume=True) == [0, 1]
    assert run(resume=True) == []
    run("fresh.csv")
    assert content() == content("fresh.csv")


def test_audio_that_cannot_be_read_costs_no_finished_score(here):
    corpus = find_pairs("clean", "noisy")
    run()
    finished = content()
    (here / "noisy").rename("away")
    summary = score_corpus(corpus, output="out.csv", resume=True)
    assert (content(), summary.failed) == (finished, 0)
    assert "cannot be read now: 3" in str(summary)
    (here / "away").rename("noisy")
    assert run(resume=True) == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scorer": PairScorer(("stoi",))}, "other settings .metrics"),
        ({"scorer": PairScorer(align=False)}, "other settings .align"),
        ({"channel": "mean"}, "other settings .channel"),
        ({"shard": (1, 2)}, "another shard"),
        ({"folders": ("clean", "clean")}, "other inputs"),
        ({"overwrite": True}, "either"),
    ],
)
def test_resume_refuses_to_mix(change, message):
    run()
    before, change = (content(), content("out.csv.run")), dict(change)
    corpus = find_pairs(*change.pop("folders", ("clean", "noisy")))
    with pytest.raises(InputError, match=message):
        run(corpus=corpus, resume=True, **change)
    assert (content(), content("out.csv.run")) == before


def test_resume_refuses_another_model_under_the_same_name():
    def blind(words):
        train([pair(key)[0] for key in "abc"], 16000, [words] * 3, noises=["white"]).save("m.npz")
        return run(corpus=find_recordings("noisy"), scorer=BlindScorer("m.npz"), resume=True)

    assert blind("one two") == [0, 1, 2]
    assert blind("one two") == []
    with pytest.raises(InputError, match=r"other settings \(model"):
        blind("one two three")


@pytest.mark.parametrize("resume", [False, True])
def test_nothing_is_overwritten_unasked(resume):
    Path("out.csv").write_text("mine")
    with pytest.raises(InputError, match="overwrite=True"):
        run(resume=resume)
    assert not Path("out.csv.run").exists()
    run(overwrite=True)
    Path("out.csv").write_text("edited")
    with pytest.raises(InputError, match="overwrite=True"):
        run(resume=resume)
    assert content() == b"edited"


def test_two_runs_cannot_write_one_output(here):
    write_manifest(here / "m.csv", 3)
    with lock_journal(Path("out.csv")):
        done = subprocess.run(COMMAND, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (2, "Error: another run is writing out.csv\n")


def test_a_record_of_version_1_still_merges():
    Path("old.csv").write_bytes(b"key,stoi,status,reason\na,0.5,ok,\n")
    Path("old.csv.run").write_bytes(Path(__file__).with_name("version1.csv.run").read_bytes())
    assert merge_parts(["old.csv"], "out.csv").means["stoi"].mean == 0.5
    newer = b'{"fastsimi_run":99}'
    Path("old.csv.run").write_bytes(b"%08x %s\n" % (zlib.crc32(newer), newer))
    with pytest.raises(InputError, match="newer fastsimi"):
        merge_parts(["old.csv"], "new.csv")


def test_rows_of_other_rules_are_never_mixed(monkeypatch):
    run("one.csv", shard=(1, 2))
    monkeypatch.setitem(METRICS, "stoi", dataclasses.replace(METRICS["stoi"], revision=99))
    run("two.csv", shard=(2, 2))
    with pytest.raises(InputError, match="other rules for stoi"):
        merge_parts(["one.csv", "two.csv"], "all.csv")
    assert run("one.csv", shard=(1, 2), resume=True) == [0, 2]
    assert merge_parts(["one.csv", "two.csv"], "all.csv").rows == 3
    assert f'"release":"{__version__}"'.encode() in content("all.csv.run")


@pytest.mark.parametrize("lines", [[0, 0, 1, 2], [0, 1, 2, 0, 1, 2], [0, 1, 1, 2, 3, 4, 4, 0]])
def test_repeated_lines_in_a_record_change_nothing(lines):
    run()
    finished, record = content(), content("out.csv.run").splitlines(keepends=True)
    Path("out.csv.run").write_bytes(b"".join(record[line] for line in lines))
    assert run(resume=True) == [2] * (3 not in lines)
    assert content() == finished


@posix_only
def test_a_file_system_without_locks_is_named(monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", flock)
    with pytest.raises(InputError, match=r"cannot be locked \(Function not implemented\)"):
        run()
