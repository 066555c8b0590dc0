import os
import subprocess
import time

import click
import pytest
from click.testing import CliRunner

from fastsimi import corpus
from fastsimi.cli import main, progress
from fastsimi.corpus.run import dispatch, pools
from fastsimi.corpus.run.job import Job
from fastsimi.stimuli import demo_sentences
from tests.corpora import FASTSIMI

CLIP = str(demo_sentences()[0].path)


@pytest.mark.parametrize(
    ("error", "code"), [(KeyError("x"), 2), (MemoryError(), 2), (KeyboardInterrupt(), 130)]
)
def test_a_run_that_does_not_finish_never_gives_code_1(monkeypatch, error, code):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(corpus, "score_corpus", fail)
    assert CliRunner().invoke(main, ["score", CLIP, CLIP]).exit_code == code


@pytest.mark.skipif(os.name != "posix", reason="needs pipes")
def test_a_reader_that_leaves_ends_the_run_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*FASTSIMI, "score", CLIP, CLIP], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_log_gets_lines_though_no_row_finishes(monkeypatch):
    run = Job.run

    def slowly(*arguments):
        time.sleep(0.3)
        return run(*arguments)

    monkeypatch.setattr(Job, "run", slowly)
    monkeypatch.setattr(dispatch, "CHECK_SECONDS", 0.01)
    assert "Done so far" not in CliRunner().invoke(main, ["score", CLIP, CLIP]).stderr
    monkeypatch.setattr(progress, "LOG_SECONDS", 0.01)
    result = CliRunner().invoke(main, ["score", CLIP, CLIP])
    assert "Done so far: 0 of 1 rows (0 %) in 0:00:0" in result.stderr
    assert "Done so far" not in result.stdout


def test_click_leaves_wildcards_alone_on_windows(monkeypatch):
    asked = {}
    monkeypatch.setattr(click.Group, "main", lambda _, **options: asked.update(options))
    main()
    assert asked == {"windows_expand_args": False}


@pytest.mark.parametrize(("platform", "workers"), [("win32", 61), ("linux", 128)])
def test_windows_gets_no_more_processes_than_it_can_wait_for(monkeypatch, platform, workers):
    monkeypatch.setattr(pools.sys, "platform", platform)
    assert pools.ProcessPool(None, 128).workers() == workers
