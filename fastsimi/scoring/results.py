"""The results of a batch, into which each chunk writes its own rows."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import Unscorable
from ..kernels.runtime.arrays import Indices

OK = "ok"

Columns = dict[str, NDArray[Any]]
#: The same for one recording.
Row = dict[str, float | str]


class _Failed(NamedTuple):
    rows: Indices
    status: str
    reason: str
    details: tuple[NDArray[Any], ...]


class Results:
    """Columns of `float` or `str`, which start as NaN or empty, with `status` and `reason`.

    Threads may write to different rows at once.
    """

    def __init__(self, count: int, types: Mapping[str, type]) -> None:
        self.count, self._types = count, types
        #: Every column but `status` and `reason`.
        self.values: Columns = {
            name: np.full(count, "", object) if kind is str else np.full(count, np.nan)
            for name, kind in types.items()
            if name not in ("status", "reason")
        }
        self.failures: list[_Failed] = []

    def put(self, name: str, rows: Indices, values: ArrayLike) -> None:
        self.values[name][rows] = values

    def fail(self, rows: Indices, status: str, reason: str, *details: NDArray[Any]) -> None:
        """Give rows a status, unless they have one. `details` fill the braces of `reason`."""
        self.failures.append(_Failed(rows, status, reason, details))

    def raise_failure(self) -> None:
        """For a batch of one that should have a score."""
        if self.failures:
            status, reason = self.causes()
            raise Unscorable(str(status[0]), str(reason[0]))

    def causes(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The columns `status` and `reason`."""
        causes, numbers = [(OK, "")], np.zeros(self.count, np.int64)

        @functools.cache  # Thousands of short clips fail for a few reasons.
        def number(status: str, reason: str, *details: object) -> int:
            causes.append((status, reason.format(*details) if details else reason))
            return len(causes) - 1

        for rows, status, reason, details in reversed(self.failures):
            cause = functools.partial(number, status, reason)
            numbers[rows] = [*map(cause, *[d.tolist() for d in details])] if details else cause()
        statuses, reasons = zip(*causes, strict=True)
        return np.array(statuses)[numbers], np.array(reasons)[numbers]

    def columns(self) -> Columns:
        found = dict(zip(("status", "reason"), self.causes(), strict=True))
        for name, values in self.values.items():
            found[name] = values.astype(str) if values.dtype == object else values
        return {name: found[name] for name in self._types}
