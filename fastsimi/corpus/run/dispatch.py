"""Feeding a pool: tasks sized by how long they take, few in flight, results in order."""

import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, wait

from .job import Done, Task
from .pools import CHECK_SECONDS, Outcome, Pool

_LARGEST = 1024
_RUNNING = 3  # Tasks in flight for each worker.
_WAITING = 32  # Tasks for each worker that may finish ahead of a slow one.

Positions = Sequence[int]


def run_tasks(
    pool: Pool,
    positions: Positions,
    task_of: Callable[[Positions], Task],
    idle: Callable[[], object],
) -> Generator[Done, None, None]:
    """Yield the rows of these positions in a corpus, a task at a time, in order.

    It calls `idle` about once a second while there is nothing to yield.
    """
    sent, size, since = 0, 1, time.monotonic()
    pending: deque[tuple[Positions, Outcome]] = deque()
    running: set[Outcome] = set()

    def submit(part: Positions) -> tuple[Positions, Outcome]:
        running.add(outcome := pool.submit(task_of(part)))
        return part, outcome

    try:
        while sent < len(positions) or pending:
            workers, left = pool.workers(), len(positions) - sent
            while left and len(running) < _RUNNING * workers and len(pending) < _WAITING * workers:
                # The last tasks are smaller, so that the workers finish together.
                count = min(size, left, max(left // (2 * workers), size // 8, 1))
                pending.append(submit(positions[sent : sent + count]))
                sent, left = sent + count, left - count
            running -= wait(running, CHECK_SECONDS, FIRST_COMPLETED).done
            pool.check()
            if pending[0][1] in running and time.monotonic() - since >= CHECK_SECONDS:
                since = time.monotonic()
                idle()
            while pending and pending[0][1] not in running:
                part, outcome = pending.popleft()
                try:
                    done = pool.result(outcome)
                except pool.worker_lost:
                    pool.stop()
                    yield from (_alone(pool, task_of([position])) for position in part)
                    running.clear()
                    pending = deque(submit(later) for later, _ in pending)
                    break
                fitting = done.rows * pool.task_seconds / max(done.seconds, 1e-6)
                size = max(1, min(int(fitting), 4 * done.rows, _LARGEST))
                rest = part[done.rows :]
                share = max(size, len(rest) // workers)
                again = [submit(rest[at : at + share]) for at in range(0, len(rest), share)]
                pending.extendleft(reversed(again))
                yield done
    finally:
        pool.stop()


def _alone(pool: Pool, task: Task) -> Done:
    """Run a suspect with nothing beside it, so that only the item that kills its worker fails."""
    try:
        return pool.result(pool.submit(task))
    except pool.worker_lost:
        pool.stop()
        return pool.job.run(task, "its worker died, perhaps for lack of memory")
