import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from fastsimi import InputError
from fastsimi.corpus import Workers, find_pairs, score_corpus
from fastsimi.corpus.run.cluster import PATIENCE, DaskPool
from fastsimi.corpus.run.job import Job
from tests.corpora import FASTSIMI, write_manifest

distributed = pytest.importorskip("distributed")
pytestmark = [
    pytest.mark.usefixtures("here"),
    pytest.mark.skipif(os.name != "posix", reason="needs signals"),
]
WITHOUT_FASTSIMI = "sys.modules['fastsimi'] = None"


def test_dask_gives_the_same_rows_though_a_worker_is_killed(here, monkeypatch):
    write_manifest(here / "m.csv", 600)
    corpus = find_pairs("m.csv")
    score_corpus(corpus, output="local.csv")
    monkeypatch.setattr(DaskPool, "task_seconds", 0.02)
    pickled = []
    monkeypatch.setattr(Job, "__reduce__", _counted(Job.__reduce__, pickled))
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with (
        # Dask would call on the killed worker for half a minute.
        pytest.importorskip("dask").config.set({"distributed.comm.timeouts.connect": "5s"}),
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        cluster.get_client() as client,
    ):
        victims, known = list(client.run(os.getpid).values())[:1], []

        def kill_one(done, total):
            known.append(len(cluster.scheduler.tasks))
            if done > total / 4 and victims:
                os.kill(victims.pop(), signal.SIGKILL)

        score_corpus(corpus, output="dask.csv", workers=Workers(client=client), progress=kill_one)
        command = [*FASTSIMI, "score", "m.csv", "--scheduler", cluster.scheduler_address]
        printed = subprocess.run(command, capture_output=True, check=True).stdout
    assert not victims
    assert Path("dask.csv").read_bytes() == printed == Path("local.csv").read_bytes()
    assert len(pickled) == 1  # The scorer left this process once.
    assert max(known) <= 70


def _counted(function, calls):
    def counting(*arguments):
        calls.append(None)
        return function(*arguments)

    return counting


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def dask_program(name, *arguments, prelude=""):
    code = f"import sys\n{prelude}\nfrom distributed.cli.dask_{name} import main\nmain()"
    own = ["--no-nanny", "--nthreads", "1"] if name == "worker" else ["--port", "0"]
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    command = [sys.executable, "-c", code, *arguments, *own, *shared]
    return running(command, stderr=subprocess.DEVNULL)


@contextmanager
def scheduler():
    """A scheduler in a process of its own, where fastsimi cannot be imported, and its address."""
    file = Path("scheduler.json")
    with dask_program("scheduler", "--scheduler-file", file, prelude=WITHOUT_FASTSIMI) as process:
        until(lambda: file.exists() and file.read_text().strip().endswith("}"))
        yield process, json.loads(file.read_text())["address"]


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def scoring(address, patience=PATIENCE):
    code = (
        f"import fastsimi.corpus.run.cluster as c; c.PATIENCE = {patience}\n"
        "from fastsimi.cli import main; main()"
    )
    arguments = ["score", "m.csv", "-o", "out.csv", "--resume", "--scheduler", address]
    return running([sys.executable, "-c", code, *arguments], stderr=subprocess.PIPE)


@pytest.mark.parametrize("number", ["SIGKILL", "SIGTERM", "SIGSTOP"])
def test_a_lost_scheduler_ends_the_run_and_frees_its_record(here, number):
    write_manifest(here / "m.csv", 20000)
    with scheduler() as (lost, address), scoring(address, patience=6) as run:
        assert "Waiting for the cluster's workers" in run.stderr.readline()
        with dask_program("worker", address):
            until(lambda: Path("out.csv.run").read_bytes().count(b"\n") > 20)
            lost.send_signal(getattr(signal, number))
            said = run.communicate(timeout=120)[1]
    assert run.returncode == 2
    assert said.endswith("Error: the Dask scheduler has gone, or has cancelled the work\n")
    assert "Traceback" not in said
    with pytest.raises(InputError, match="unfinished run"):  # Not "in use".
        score_corpus(find_pairs("m.csv"), output="out.csv")


@pytest.mark.parametrize(
    ("prelude", "cause"),
    [
        (WITHOUT_FASTSIMI, "a Dask worker could not run the job (ModuleNotFoundError"),
        ("import fastsimi.scoring.checks as c; c.REVISION += 1", "whose rules differ"),
    ],
)
def test_a_worker_with_another_installation_is_named(here, prelude, cause):
    write_manifest(here / "m.csv", 5)
    with (
        scheduler() as (_, address),
        dask_program("worker", address, prelude=prelude),
        scoring(address) as run,
    ):
        said = run.communicate(timeout=120)[1]
    assert run.returncode == 2
    assert cause in said
    assert "Traceback" not in said
