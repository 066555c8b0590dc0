"""Feeding a pool: chunks sized by how long they take, few in flight, results in order."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, CancelledError, wait
from itertools import islice

from .job import Entry, Task
from .pools import Outcome, Pool

_LARGEST = 1024
_RUNNING = 3  # Chunks in flight for each worker.
_WAITING = 32  # Chunks for each worker that may finish ahead of a slow one.


def run_chunks(pool: Pool, tasks: Iterable[Task]) -> Generator[list[Entry], None, None]:
    """Yield the entries of all tasks, a chunk at a time, in order."""
    tasks, size = iter(tasks), 1
    pending: deque[tuple[list[Task], Outcome]] = deque()
    running: set[Outcome] = set()
    try:
        while True:
            workers = pool.workers()
            while len(running) < _RUNNING * workers and len(pending) < _WAITING * workers:
                if not (chunk := list(islice(tasks, size))):
                    break
                pending.append((chunk, pool.submit(chunk)))
                running.add(pending[-1][1])
            if not pending:
                return
            running = wait(running, return_when=FIRST_COMPLETED).not_done
            while pending and pending[0][1] not in running:
                chunk, outcome = pending.popleft()
                try:
                    entries, seconds = outcome.result()
                except pool.worker_lost:
                    pool.stop()
                    yield from ([_alone(pool, task)] for task in chunk)
                    pending = deque((later, pool.submit(later)) for later, _ in pending)
                    running = {outcome for _, outcome in pending}
                    break
                except CancelledError as error:
                    raise ConnectionError("the cluster has gone, or cancelled the work") from error
                fitting = len(entries) * pool.chunk_seconds / max(seconds, 1e-6)
                size = max(1, min(int(fitting), 4 * len(entries), _LARGEST))
                rest = chunk[len(entries) :]
                share = max(size, len(rest) // workers)
                parts = [rest[at : at + share] for at in range(0, len(rest), share)]
                resent = [(part, pool.submit(part)) for part in parts]
                pending.extendleft(reversed(resent))
                running.update(outcome for _, outcome in resent)
                yield entries
    finally:
        pool.stop()


def _alone(pool: Pool, task: Task) -> Entry:
    """Run a suspect with nothing beside it, so that only the item that kills its worker fails."""
    try:
        return pool.submit([task]).result()[0][0]
    except pool.worker_lost:
        pool.stop()
        return pool.job.crashed(task, "its worker died, perhaps for lack of memory")
