"""Results: a row for each item, and named columns for a batch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

OK = "ok"

#: A scorer's columns for one item, and `reason`, which puts a failed `status` into words.
Row = dict[str, float | str]
Columns = dict[str, NDArray[Any]]


def to_columns(rows: Sequence[Row], columns: Mapping[str, type]) -> Columns:
    """One array for each of `columns`, which maps names to `float` or `str`."""
    return {name: np.array([row[name] for row in rows], kind) for name, kind in columns.items()}
