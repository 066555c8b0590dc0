"""Tables as people and spreadsheets save them: CSV, TSV, JSON Lines and Parquet, streamed."""

import csv
import gzip
import io
import json
import math
import os
import re
import stat
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, BinaryIO, NamedTuple

from ..errors import InputError
from .atomic import write_atomically
from .parquet import parquet_columns, parquet_rows, write_parquet

FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",  # NeMo's manifests
    ".parquet": "parquet",
}
_END = "\ud800"  # No UTF-8 text holds this.
_HEAD_LINES = 200  # Enough to tell the separator and the header.
# A spreadsheet runs a cell that starts like this, unless an apostrophe goes first.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d*)?([eE][+-]?\d+)?")


class _Layout(NamedTuple):
    separator: str
    header_line: int
    names: list[str]


class Table:
    """A table on disk. `columns` holds its names as written; `rows()` streams it.

    `expect` lists names that the header may hold, which tells it from a title above it.
    """

    def __init__(self, path: str | os.PathLike[str], *, expect: Collection[str] = ()) -> None:
        self.path = os.fspath(path)
        if not stat.S_ISREG(Path(path).stat().st_mode):  # A pipe would lose the rows read first.
            raise InputError(f"{self.path} is not a plain file: save the table in one")
        self.format = table_format(path) or "csv"
        if self.format == "parquet":
            names = parquet_columns(self.path)
        elif self.format == "jsonl":
            head = islice(self._json_rows(), _HEAD_LINES)
            names = list({name: None for _, row in head for name in row})
        else:
            self._layout = _find_layout(self.path, {plain_name(name) for name in expect})
            names = [name for name in self._layout.names if name]
        if not names:
            raise InputError(f"{self.path} is empty")
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"{self.path} has two columns named {repeated[0]!r}: rename one")
        self.columns = tuple(names)

    def find(self, *names: str) -> str | None:
        """The column that bears the first of `names`, whatever its case, spaces or dashes."""
        for name in names:
            if name in self.columns:
                return name
            found = [column for column in self.columns if plain_name(column) == plain_name(name)]
            if len(found) > 1:
                raise InputError(f"{self.path}: {name!r} could be {found[0]!r} or {found[1]!r}")
            if found:
                return found[0]
        return None

    def require(self, name: str) -> str:
        """As `find`, for a column that has to be there."""
        if column := self.find(name):
            return column
        raise InputError(f"{self.path} has no column {name!r}, only {', '.join(self.columns)}")

    def rows(self, columns: Sequence[str] | None = None) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yield the line number and the cells of each row that is not blank.

        CSV cells are text without outer spaces. JSON Lines and Parquet keep their types, and a
        row of JSON may lack a column. `columns` spares a Parquet file from reading the others.
        """
        if self.format == "parquet":
            return enumerate(parquet_rows(self.path, columns), 1)
        return self._json_rows() if self.format == "jsonl" else self._separated_rows()

    def _json_rows(self) -> Iterator[tuple[int, dict[str, Any]]]:
        with open_text(self.path) as file:
            for number, line in enumerate(file, 1):
                if line.isspace():
                    continue
                try:
                    row = json.loads(line)
                except (ValueError, RecursionError):
                    row = None
                if not isinstance(row, dict):
                    raise InputError(f"{self.path}, line {number}: expected one JSON object a line")
                yield number, row

    def _separated_rows(self) -> Iterator[tuple[int, dict[str, Any]]]:
        separator, header_line, names = self._layout
        width = len(names)
        with open_text(self.path) as file:
            # A quote that never closes swallows all later rows, and this mark with them.
            reader = _split(chain(islice(file, header_line, None), [_END]), separator)
            ended = header_line
            try:
                for raw in reader:
                    line, ended = ended + 1, header_line + reader.line_num
                    whole = "".join(raw)
                    if _END in whole:
                        if raw == [_END]:
                            return
                        raise InputError(f"{self.path}, line {line}: a quote opens and never ends")
                    cells = [*map(_unguard if "'" in whole else str.strip, raw)]
                    if not any(cells) or cells == names:
                        continue
                    if len(cells) != width:
                        if any(cells[width:]):
                            raise InputError(
                                f"{self.path}, line {line}: {len(cells)} cells under {width} "
                                f"column names. Put quotes around cells that hold {separator!r}"
                            )
                        cells += [""] * (width - len(cells))
                    row = dict(zip(names, cells))  # noqa: B905 (a keyword slows this loop)
                    row.pop("", None)
                    yield line, row
            except csv.Error as error:
                raise InputError(f"{self.path}, line {ended + 1}: {error}") from error


def table_format(path: str | os.PathLike[str]) -> str | None:
    """The format that a file's name stands for, looking past `.gz`."""
    return FORMATS.get(Path(os.fspath(path).lower().removesuffix(".gz")).suffix)


@contextmanager
def open_text(path: str | os.PathLike[str]) -> Iterator[IO[str]]:
    """Open a UTF-8 list or table, gzipped or not."""
    opener: Any = gzip.open if os.fspath(path).lower().endswith(".gz") else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8 ('CSV UTF-8')") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file: {error}") from error


def plain_name(name: str) -> str:
    """A column's name without what people vary: case, spaces, dashes and underscores."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def _split(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _find_layout(path: str, expected: set[str]) -> _Layout:
    """The separator and header under which most of the first rows make one table."""
    with open_text(path) as file:
        head = list(islice(file, _HEAD_LINES))
    best, best_fit = _Layout(",", 0, []), (0, False, 0)
    for separator in "\t;,|":
        reader, rows = _split(head, separator), []
        with suppress(csv.Error):  # Reading the rows reports it, with its line.
            for cells in reader:
                if any(names := [_unguard(cell) for cell in cells]):
                    rows.append(_Layout(separator, reader.line_num, names))
        filled = [sum(map(bool, row.names)) for row in rows]
        usual = max(Counter(filled).most_common(1), default=(0, 0))[0]
        for index, row in enumerate(rows[:20]):
            if filled[index] <= usual / 2:
                continue  # A title fills few of the table's columns.
            known = len(expected.intersection(map(plain_name, row.names)))
            alike = sum(len(below.names) == len(row.names) for below in rows[index:])
            fit = (known, filled[index] > 1 and 2 * alike > len(rows) - index, alike)
            if fit > best_fit:
                best, best_fit = row, fit
    return best


def _unguard(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _guard(cell: object) -> object:
    if isinstance(cell, str):
        return f"'{cell}" if _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell) else cell
    if isinstance(cell, list | dict):
        return json.dumps(cell, default=str)
    return None if cell != cell else cell


def output_format(path: str | os.PathLike[str]) -> str:
    """The format in which `write_table` would write `path`. Ask before any long work."""
    found = table_format(path)
    if found is None or os.fspath(path).lower().endswith(".parquet.gz"):
        raise InputError(f"{path}: end the name in .csv, .tsv, .jsonl or .parquet")
    if found == "parquet":
        write_parquet(io.BytesIO(), {}, [])  # Fails now if PyArrow is missing.
    return found


def write_table(
    path: str | os.PathLike[str], columns: Mapping[str, type], rows: Iterable[Sequence[Any]]
) -> None:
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
    file: BinaryIO | gzip.GzipFile,
    columns: Mapping[str, type],
    rows: Iterable[Sequence[Any]],
    *,
    format: str = "csv",
) -> None:
    """Stream rows to an open binary file. NaN becomes an empty cell, or null in JSON."""
    if format == "parquet":
        write_parquet(file, columns, rows)
        return
    text = _Utf8(file)
    if format == "jsonl":
        encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
        for row in rows:
            cells = (None if isinstance(c, float) and not math.isfinite(c) else c for c in row)
            text.write(encode(dict(zip(columns, cells, strict=True))) + "\n")
    else:
        writer = csv.writer(text, delimiter="\t" if format == "tsv" else ",")
        writer.writerows(map(_guard, row) for row in chain([list(columns)], rows))


class _Utf8(NamedTuple):
    file: BinaryIO | gzip.GzipFile

    def write(self, line: str) -> None:
        # The CSV writer quotes a cell with a bare CR only if its own lines end in CR LF.
        if line.endswith("\r\n"):
            line = line[:-2] + "\n"
        self.file.write(line.encode(errors="backslashreplace"))
