"""Keeping the long recordings that are being scored at one time within a memory budget."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..errors import InputError

_SHARE_GB = 0.1
_BYTES_A_SAMPLE = 13.5  # Both sides as float32, and their analyses: 0.5 GB an hour at 10 kHz.


class MemoryBudget:
    """Shares of memory. `sharing` is `threading`, or a multiprocessing context."""

    def __init__(self, gigabytes: float, sharing: Any = threading) -> None:
        if not 0 < gigabytes < 3000:
            raise InputError(f"the memory budget should be 0 to 3000 GB, not {gigabytes}")
        self._total = max(1, round(gigabytes / _SHARE_GB))
        self._shares = sharing.Semaphore(self._total)
        self._turn = sharing.Lock()

    @contextmanager
    def reserve(self, samples: float) -> Iterator[None]:
        """Wait for room for a pair of this length as analysed. One over the budget runs alone."""
        count = min(self._total, math.ceil(samples * _BYTES_A_SAMPLE / 1e9 / _SHARE_GB))
        with self._turn:
            for _ in range(count):
                self._shares.acquire()
        try:
            yield
        finally:
            for _ in range(count):
                self._shares.release()
