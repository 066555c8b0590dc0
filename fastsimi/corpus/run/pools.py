"""Where tasks run on one machine: in threads or in processes."""

import ctypes
import functools
import multiprocessing
import os
import platform
import signal
import sys
import threading
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

from ..budget import MemoryBudget
from .job import Done, Job, Task

Outcome = Future[Done]
CHECK_SECONDS = 1
_MOST_ON_WINDOWS = 61  # Processes that `ProcessPoolExecutor` can wait for.


class Pool:
    """Threads of this process, and the interface of the other pools."""

    task_seconds = 0.1
    """Long enough to hide the cost of sending a task, short enough to stop and finish promptly."""
    worker_lost: tuple[type[BaseException], ...] = ()
    """What a task raises when its worker died."""

    def __init__(self, job: Job, workers: int) -> None:
        self.job, self._workers = job, workers
        self._executor: Any = None

    def workers(self) -> int:
        return self._workers

    def submit(self, task: Task) -> Outcome:
        self._executor = self._executor or ThreadPoolExecutor(self._workers, "fastsimi")
        outcome: Outcome = self._executor.submit(self.job.run, task)
        return outcome

    def check(self) -> None:
        """Raise if the tasks in flight will never finish."""

    def result(self, outcome: Outcome) -> Done:
        while not wait([outcome], CHECK_SECONDS).done:
            self.check()
        return outcome.result()

    def stop(self) -> None:
        """Drop all work. A later `submit` starts afresh."""
        if self._executor:
            self._executor.shutdown(wait=False, cancel_futures=True)
        self._executor = None


class ProcessPool(Pool):
    """Processes: they share no GIL, and a decoder that crashes takes only its worker down."""

    task_seconds = 0.25  # They can be stopped in the middle of a task, which threads cannot.
    worker_lost = (BrokenExecutor,)

    def __init__(self, job: Job, workers: int) -> None:
        super().__init__(
            job, min(workers, _MOST_ON_WINDOWS) if sys.platform == "win32" else workers
        )

    def submit(self, task: Task) -> Outcome:
        if self._executor is None:
            self.job.warm_up()
            context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
            self._lifeline = context.Pipe(duplex=False)
            setup = (self.job, MemoryBudget(self.job.memory_gb, context), *self._lifeline)
            self._executor = ProcessPoolExecutor(self._workers, context, _become_worker, setup)
        try:
            outcome: Outcome = self._executor.submit(_run_in_worker, task)
        except BrokenExecutor as error:
            outcome = Future()
            outcome.set_exception(error)
        return outcome

    def stop(self) -> None:
        if self._executor:
            for end in self._lifeline:
                end.close()
            self._executor.shutdown()
        self._executor = None


_job: Job  # Of this worker process.


def _become_worker(job: Job, budget: MemoryBudget, lifeline: Any, parents_end: Any) -> None:
    global _job
    _job, job.budget = job, budget
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    parents_end.close()
    reuse_freed_memory()

    def end_with_parent() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()  # Returns when the parent lets go or dies, even by kill -9.
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _run_in_worker(task: Task) -> Done:
    return _job.run(task)


@functools.cache
def reuse_freed_memory() -> None:
    """Stop glibc from returning each row's arrays to the system, to fault them in again.

    Dask starts its workers with a trim threshold of 64 kB. These are the highest thresholds that
    glibc would choose by itself.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, mallopt = -1, -3, ctypes.CDLL(None).mallopt
        mallopt(mmap_threshold, 32 << 20)
        mallopt(trim_threshold, 64 << 20)
