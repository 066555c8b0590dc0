"""Parquet for `tables`, through PyArrow, which is optional."""

import json
from bisect import bisect_right
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import accumulate, islice
from typing import Any

from ...errors import InputError
from ..files import open_bytes


def _arrow() -> Any:
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise InputError("Parquet needs PyArrow: pip install 'fastsimi[parquet]'") from error
    return pyarrow


@contextmanager
def _open(path: str) -> Iterator[Any]:
    arrow = _arrow()
    with open_bytes(path) as file:  # Given a name, PyArrow would follow URLs too.
        try:
            yield arrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        except (arrow.ArrowException, OSError, UnicodeDecodeError) as error:
            raise InputError(f"{path} is not a sound Parquet file: {error}".strip()) from error


def parquet_columns(path: str) -> list[str]:
    """The names of the top-level columns."""
    with _open(path) as file:
        return list(file.schema_arrow.names)


def parquet_rows(path: str, columns: Sequence[str] | None = None) -> Iterator[dict[str, Any]]:
    """Stream the rows. A name such as `audio.path` reads one field of a struct."""
    with _open(path) as file:
        for batch in file.iter_batches(256, columns=columns, use_threads=False):
            yield from batch.to_pylist()


def parquet_blobs(path: str) -> dict[str, bool]:
    """The columns that can hold encoded audio, and whether each has a `path` field beside it."""
    with _open(path) as file:
        fields = {
            column.name: [field.name for field in column.type] if column.type.num_fields else []
            for column in file.schema_arrow
            if "binary" in str(column.type) and "list" not in str(column.type)
        }
    return {name: "path" in inner for name, inner in fields.items()}


def parquet_cells(path: str, column: str) -> Generator[Any, int, None]:
    """A cursor: send it a row's number for that cell. Reading in order decodes each page once."""
    with _open(path) as file:
        sizes = (file.metadata.row_group(i).num_rows for i in range(file.num_row_groups))
        starts = [0, *accumulate(sizes)]
        row = yield None
        while True:
            group = min(bisect_right(starts, row), len(starts) - 1) - 1
            at = starts[group]
            for batch in file.iter_batches(8, [group], [column], use_threads=False):
                while at <= row < at + len(batch):
                    row = yield batch[0][row - at].as_py()
                at += len(batch)
                if not at <= row < starts[group + 1]:
                    break
            if row >= starts[-1]:
                raise InputError(f"{path} has no row {row + 1}")


def write_parquet(file: Any, columns: Mapping[str, type], rows: Iterable[Sequence[Any]]) -> None:
    """Stream rows into an open binary file."""
    arrow = _arrow()
    types = {float: arrow.float64(), int: arrow.int64(), bool: arrow.bool_()}
    schema = arrow.schema([(name, types.get(kind, "string")) for name, kind in columns.items()])
    rows = iter(rows)
    with arrow.parquet.ParquetWriter(file, schema) as writer:
        while block := list(islice(rows, 1 << 16)):
            arrays = [
                arrow.array(cells if kind in types else map(_text, cells), type, from_pandas=True)
                for cells, kind, type in zip(
                    zip(*block, strict=True), columns.values(), schema.types, strict=True
                )
            ]
            writer.write_table(arrow.table(arrays, schema=schema))


def _text(cell: object) -> bytes | None:
    if isinstance(cell, list | dict):
        cell = json.dumps(cell, default=str)
    return None if cell is None else str(cell).encode(errors="backslashreplace")
