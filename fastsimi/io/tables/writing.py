"""Writing tables, streamed: CSV, TSV, JSON Lines and Parquet."""

import gzip
import io
import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import call
from typing import Any, BinaryIO

from ...errors import InputError
from ..atomic import write_atomically
from .parquet import write_parquet
from .reading import table_format
from .separated import spell, spell_key

Rows = Iterable[Sequence[Any]]


def output_format(path: str | os.PathLike[str]) -> str:
    """The format in which `write_table` would write `path`. Ask before any long work."""
    found = table_format(path)
    if found is None or os.fspath(path).lower().endswith(".parquet.gz"):
        raise InputError(f"{path}: end the name in .csv, .tsv, .jsonl or .parquet")
    if found == "parquet":
        write_parquet(io.BytesIO(), {}, [])  # Fails now if PyArrow is missing.
    return found


def write_table(path: str | os.PathLike[str], columns: Mapping[str, type], rows: Rows) -> None:
    """Write rows, whole or not at all, in the format that the name asks for.

    `columns` maps each name to float, int, bool or str, in the order of a row's cells.
    """
    format = output_format(path)
    with write_atomically(path) as file:
        if os.fspath(path).lower().endswith(".gz"):
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                write_rows(packed, columns, rows, format=format)
        else:
            write_rows(file, columns, rows, format=format)


def write_rows(
    file: BinaryIO | gzip.GzipFile, columns: Mapping[str, type], rows: Rows, *, format: str = "csv"
) -> None:
    """Stream rows to an open binary file. NaN becomes an empty cell, or null in JSON."""
    if format == "parquet":
        write_parquet(file, columns, rows)
        return
    if format == "jsonl":
        lines = _json_lines(list(columns), rows)
    else:
        lines = _separated_lines(list(columns), rows, "\t" if format == "tsv" else ",")
    for line in lines:
        file.write(f"{line}\n".encode(errors="backslashreplace"))


def _json_lines(names: list[str], rows: Rows) -> Iterator[str]:
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    for row in rows:
        cells = (None if isinstance(c, float) and not math.isfinite(c) else c for c in row)
        yield encode(dict(zip(names, cells, strict=True)))


def _separated_lines(names: list[str], rows: Rows, separator: str) -> Iterator[str]:
    yield separator.join(map(spell, names))
    spellings = [spell_key if name == "key" else spell for name in names]
    for row in rows:
        yield separator.join(map(call, spellings, row))
