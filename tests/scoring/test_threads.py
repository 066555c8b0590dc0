import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastsimi
from fastsimi.scoring import threads
from tests.speech import synthetic_pair

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/job/step", {"job/step/cpu.max": "max 100000", "job/cpu.max": "250000 100000"}, 2.5),
        ("0::/outside", {"cpu.max": "100000 100000\n"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, np.inf),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "1000"}, np.inf),
        (
            "4:memory:/a\n3:cpu,cpuacct:/a",
            {"cpu,cpuacct/a/cpu.cfs_quota_us": "3000\n", "cpu,cpuacct/a/cpu.cfs_period_us": "1000"},
            3,
        ),
        *[
            (
                "3:cpuacct,cpu:/docker/a",
                {f"{mount}/cpu.cfs_quota_us": "2000", f"{mount}/cpu.cfs_period_us": "1000"},
                2,
            )
            for mount in ("cpu", "cpu,cpuacct", "cpuacct,cpu")
        ],
    ],
)
def test_control_group_quotas(tmp_path, membership, files, cores):
    for name, text in (files | {"cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert threads._quota_cores(tmp_path / "cgroup", tmp_path) == cores


@pytest.mark.parametrize(
    ("quota", "omp", "expected"),
    [(np.inf, "", 6), (2.5, "", 3), (4, "2,1", 2), (9, "64", 6), (9, "x", 6)],
)
def test_the_tightest_limit_wins(monkeypatch, quota, omp, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(6)), raising=False)
    monkeypatch.setattr(threads, "_quota_cores", lambda: quota)
    monkeypatch.setenv("OMP_NUM_THREADS", omp)
    assert threads.usable_threads() == expected


def test_items_really_run_side_by_side_and_errors_surface():
    barrier = threading.Barrier(3, timeout=60)
    assert threads.map_threads(lambda i: (barrier.wait(), i)[1], range(9), 3) == list(range(9))
    with pytest.raises(ZeroDivisionError):
        threads.map_threads(lambda i: 1 / (i - 5), range(99), 3)


def test_scores_are_bit_identical_alone_in_batches_and_across_calling_threads():
    clean, degraded = zip(*[synthetic_pair(1 + i / 7, seed=i) for i in range(12)], strict=True)
    alone = [fastsimi.score(x, y, 16000) for x, y in zip(clean, degraded, strict=True)]
    with ThreadPoolExecutor(4) as pool:
        batches = pool.map(
            lambda n: fastsimi.score(clean, degraded, 16000, threads=n), [1, 2, 3, 8]
        )
    for batch in batches:
        for name, column in batch.items():
            assert column.tolist() == [row[name][0] for row in alone]


def start_python(code):
    command = [sys.executable, "-W", "ignore", "-c", code]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


FORKS = """
import os, threading, time, numpy as np, fastsimi
from fastsimi.kernels.models.dense import column_sums, in_strips

x = np.random.default_rng(0).standard_normal((6, 16000))
def work():
    return fastsimi.stoi(x, x + x[::-1], 16000, threads=2).tolist()
def in_child(check):
    if (pid := os.fork()) == 0:
        os._exit(0 if check() else 1)
    print(os.waitpid(pid, 0)[1])

expected = work()
in_child(lambda: work() == expected)
print(int(work() != expected))

# A new kernel and no cache: the fork meets another thread in the middle of compiling.
os.environ["FASTSIMI_CACHE_DIR"] = os.devnull
threading.Thread(target=in_strips, args=(np.ones((3, 16), "f4"),)).start()
time.sleep(0.05)
in_child(lambda: column_sums(np.ones((3, 8), "f4")).sum() == 24)
"""


@posix
def test_scoring_works_before_and_after_a_fork_even_during_a_compilation():
    process = start_python(FORKS)
    try:
        assert process.communicate(timeout=240)[0].split() == ["0", "0", "0"]
    finally:
        process.kill()


INTERRUPTED = """
import signal, threading, numpy as np, fastsimi
from fastsimi.scoring.scorer import MetricScorer

signal.signal(signal.SIGINT, signal.default_int_handler)
x = np.random.default_rng(0).standard_normal(160000)
done, score_chunk = [], MetricScorer.__call__
def counted(*arguments):
    done.append(None)
    if len(done) == 20:
        print("running", flush=True)
    return score_chunk(*arguments)
MetricScorer.__call__ = counted
try:
    fastsimi.stoi([x] * 200000, [x] * 200000, 16000, threads=2)
except KeyboardInterrupt:
    at_interrupt = len(done)
    for thread in set(threading.enumerate()) - {threading.current_thread()}:
        thread.join()
    print(at_interrupt, len(done))
"""


@posix
def test_ctrl_c_stops_every_thread_after_its_current_chunk():
    process = start_python(INTERRUPTED)
    assert process.stdout.readline() == "running\n"
    process.send_signal(signal.SIGINT)
    at_interrupt, at_end = map(int, process.communicate(timeout=240)[0].split())
    assert at_interrupt < 5000
    assert at_end <= at_interrupt + 1
