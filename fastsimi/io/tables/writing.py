"""Writing tables, streamed: CSV, TSV, JSON Lines and Parquet."""

import gzip
import io
import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from operator import call
from typing import Any

from ...errors import InputError
from ..atomic import write_atomically
from ..files import compression_of
from .parquet import write_parquet
from .reading import table_format
from .separated import spell, spell_key

Rows = Iterable[Sequence[Any]]
#: Some rows of a table: their text or, for Parquet, their cells.
Piece = bytes | list[Sequence[Any]]

_SEPARATORS = {"csv": ",", "tsv": "\t"}
_BLOCK = 256  # Rows.


def output_format(path: str | os.PathLike[str]) -> str:
    """The format in which `write_table` would write `path`. Ask before any long work."""
    found = table_format(path)
    if found is None or compression_of(path) not in (None, found != "parquet" and "gzip"):
        raise InputError(f"{path}: end the name in .csv, .tsv, .jsonl or .parquet")
    if found == "parquet":
        write_parquet(io.BytesIO(), {}, [])  # Fails now if PyArrow is missing.
    return found


def write_table(path: str | os.PathLike[str], columns: Mapping[str, type], rows: Rows) -> None:
    """Write rows, whole or not at all, in the format that the name asks for.

    `columns` maps each name to float, int, bool or str, in the order of a row's cells.
    """
    format, rows = output_format(path), iter(rows)
    blocks = iter(lambda: list(islice(rows, _BLOCK)), [])
    save_pieces(path, columns, (format_rows(format, columns, block) for block in blocks))


def format_rows(format: str | None, names: Iterable[str], rows: list[Sequence[Any]]) -> Piece:
    """Rows, ready to be written by any process. NaN becomes an empty cell, or null in JSON."""
    if format is None or format == "parquet":
        return rows
    if format == "jsonl":
        return _encoded(_json_lines(list(names), rows))
    spellings = [spell_key if name == "key" else spell for name in names]
    return _encoded(_SEPARATORS[format].join(map(call, spellings, row)) for row in rows)


def save_pieces(
    path: str | os.PathLike[str], columns: Mapping[str, type], pieces: Iterable[Piece]
) -> None:
    """`write_table` for rows that `format_rows` has prepared."""
    format = output_format(path)
    with write_atomically(path) as file:
        if compression_of(path):
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                write_pieces(packed, columns, pieces, format)
        else:
            write_pieces(file, columns, pieces, format)


def write_pieces(
    file: Any, columns: Mapping[str, type], pieces: Iterable[Any], format: str
) -> None:
    """Stream prepared rows to an open binary file."""
    if format == "parquet":
        write_parquet(file, columns, chain.from_iterable(pieces))
        return
    if format in _SEPARATORS:
        file.write(_encoded([_SEPARATORS[format].join(map(spell, columns))]))
    for piece in pieces:
        file.write(piece)


def _encoded(lines: Iterable[str]) -> bytes:
    return "".join([f"{line}\n" for line in lines]).encode(errors="backslashreplace")


def _json_lines(names: list[str], rows: Rows) -> Iterator[str]:
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    for row in rows:
        cells = (None if isinstance(c, float) and not math.isfinite(c) else c for c in row)
        yield encode(dict(zip(names, cells, strict=True)))
