"""Results: a row for each item, and named columns for a batch."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..errors import Unscorable

OK = "ok"

Subject = TypeVar("Subject")

#: A scorer's columns for one item, and `reason`, which puts a failed `status` into words.
Row = dict[str, float | str]
Columns = dict[str, NDArray[Any]]


def metric_row(metrics: Mapping[str, Callable[[Subject], float]], subject: Subject) -> Row:
    """Each metric of `subject`, or NaN. The first that is `Unscorable` sets the status."""
    row: Row = {"status": OK, "reason": ""}
    for name, compute in metrics.items():
        try:
            row[name] = compute(subject)
        except Unscorable as failure:
            row[name] = math.nan
            if row["status"] == OK:
                row.update(status=failure.status, reason=failure.reason)
    return row


def to_columns(rows: Sequence[Row], columns: Mapping[str, type]) -> Columns:
    """One array for each of `columns`, which maps names to `float` or `str`."""
    return {name: np.array([row[name] for row in rows], kind) for name, kind in columns.items()}
