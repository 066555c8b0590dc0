"""Running tasks on a Dask cluster, any part of which may vanish or have another installation."""

import logging
import operator
import pickle
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ... import __version__
from ...errors import InputError
from .job import Done, Job, Task
from .pools import Outcome, Pool, reuse_freed_memory

PATIENCE = 18.0
"""Seconds. A scheduler that is silent for this long is taken for lost."""
_LOST = "the Dask scheduler has gone, or has cancelled the work"


class DaskPool(Pool):
    """The workers of a `distributed.Client`. Dask itself reruns the tasks of a lost worker.

    A call that waits for a lost scheduler may never return, so only helper threads make them.
    """

    task_seconds = 0.5

    def __init__(self, job: Job, client: Any) -> None:
        from distributed import KilledWorker

        super().__init__(job, 2)
        self.worker_lost = (KilledWorker,)
        self._client, self._heard = client, time.monotonic()
        # A task rather than scattered data, so that it outlives the workers that hold it. Tasks
        # name only Python's own functions and bytes, so the scheduler needs no fastsimi.
        sent = pickle.dumps(_Sent(job))
        self._job_there = self._send(lambda: client.submit(pickle.loads, sent, pure=False))

    def submit(self, task: Task) -> Outcome:
        if self._executor is None:
            self._executor = self._client.get_executor(pure=False)
            self._stopped = threading.Event()
            threading.Thread(target=self._watch, args=[self._stopped], daemon=True).start()
        there = (operator.call, self._job_there, pickle.dumps(task))
        outcome: Outcome = self._send(lambda: self._executor.submit(*there))
        return outcome

    def check(self) -> None:
        if self._job_there.cancelled() or time.monotonic() - self._heard > PATIENCE:
            raise ConnectionError(_LOST)

    def result(self, outcome: Outcome) -> Done:
        try:
            return super().result(outcome)
        except CancelledError as error:
            raise ConnectionError(_LOST) from error
        except Exception as error:
            if isinstance(error, (InputError, *self.worker_lost)):
                raise
            self.check()
            raise InputError(
                f"a Dask worker could not run the job ({type(error).__name__}: {error}): "
                f"install fastsimi {__version__} for every worker"
            ) from error

    def stop(self) -> None:
        if executor := self._executor:
            self._stopped.set()
            briefly(lambda: executor.shutdown(wait=False))
        self._executor = None

    def _send(self, submit: Callable[[], Any]) -> Any:
        try:
            return submit()
        except Exception as error:  # Its type depends on how far the client has closed.
            raise ConnectionError(_LOST) from error

    def _watch(self, stopped: threading.Event) -> None:
        """Follow the size of the cluster, and thereby that its scheduler still answers."""
        threads = None
        while not stopped.is_set():
            with suppress(Exception):  # `check` goes by the silence.
                before, threads = threads, sum(self._client.nthreads().values())
                self._workers, self._heard = max(2, threads), time.monotonic()
                if not threads and before != 0:
                    logging.getLogger("fastsimi").warning("Waiting for the cluster's workers.")
            stopped.wait(1)


def briefly(call: Callable[[], object]) -> None:
    """Tidy up on a cluster, without waiting long for one that is lost."""

    def quietly() -> None:
        with suppress(Exception):
            call()

    thread = threading.Thread(target=quietly, daemon=True)
    thread.start()
    thread.join(3)


@dataclass(frozen=True)
class _Sent:
    """The job as a function of a pickled task. Dask would search a plain one for futures."""

    job: Job

    def __call__(self, task: bytes) -> Done:
        reuse_freed_memory()
        return self.job.run(pickle.loads(task))
