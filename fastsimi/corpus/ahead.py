"""Finding the files of items, with many requests in flight for those that are in stores."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from typing import Literal

from ..io.objects import SMALLEST_RANGE
from ..urls import is_remote
from .items import Item, Recording
from .reading import Found, find_file

Sides = list[tuple[Recording, Found]]
#: A row that is "done" stands unless its files have changed. One to "retry" is read in any case.
Earlier = Literal["done", "retry"] | None

_ROWS = 64  # That are fetched ahead of the one being scored.
_MOST = 1 << 20  # Bytes that are fetched ahead of one recording. The rest follows as it is read.
_IN_ARK = 1 << 18  # Bytes, where only the audio's own header tells its size.


class Finder:
    """Finds the files of one task."""

    def __init__(self, cwd: str) -> None:
        self._cwd, self._waited = cwd, 0.0

    def clock(self) -> float:
        """Seconds, without those spent waiting for stores.

        Tasks are sized by their time. Were waiting counted, they would be too small to read ahead.
        """
        return time.perf_counter() - self._waited

    def __call__(self, rows: Iterable[tuple[Item, Earlier]]) -> Iterator[tuple[Item, Sides]]:
        """Each item with its files. It comes with what an earlier run made of it."""
        rows = iter(rows)
        for item, earlier in rows:
            sides = [side for side in (item.degraded, item.clean) if side]
            if sides and ("://" in sides[0].path or "://" in sides[-1].path):
                yield from self._ahead([(item, earlier), *rows])
                return
            yield item, [(side, find_file(side, self._cwd)) for side in sides]

    def _ahead(self, rows: list[tuple[Item, Earlier]]) -> Iterator[tuple[Item, Sides]]:
        pool = ThreadPoolExecutor(_ROWS, "fastsimi-ahead")
        pending: deque[tuple[Item, list[tuple[Recording, Future[Found]]]]] = deque()

        @lru_cache(2 * _ROWS)  # Rows that share a file share its requests.
        def start(file: Recording, size: int) -> Future[Found]:
            return pool.submit(find_file, file, self._cwd, size)

        try:
            for item, earlier in rows:
                sides = filter(None, (item.degraded, item.clean))
                pending.append((item, [(side, start(*_wanted(side, earlier))) for side in sides]))
                if len(pending) > _ROWS:
                    yield self._arrived(*pending.popleft())
            while pending:
                yield self._arrived(*pending.popleft())
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _arrived(
        self, item: Item, sides: list[tuple[Recording, Future[Found]]]
    ) -> tuple[Item, Sides]:
        started = time.perf_counter()
        found = [(side, outcome.result()) for side, outcome in sides]
        self._waited += time.perf_counter() - started
        return item, found


def _wanted(side: Recording, earlier: Earlier) -> tuple[Recording, int]:
    """A recording's file, and how many of its bytes are worth fetching ahead."""
    file = side._replace(start=0.0, end=None, channel=None)
    if side.kind != "file":
        return file._replace(offset=0, size=None), 0
    if earlier:
        file = file._replace(stamp=None)  # The listing may be older than the row.
    if earlier == "done" or not is_remote(side.path):
        return file, 0
    if side.start or side.end is not None:
        return file, SMALLEST_RANGE
    return file, min(side.size or (_IN_ARK if side.offset else _MOST), _MOST)
