"""Reading tables as people and spreadsheets save them: CSV, TSV, JSON Lines and Parquet."""

import gzip
import json
import os
import stat
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

from ...errors import InputError
from .columns import find_column, plain_name, require_column
from .parquet import parquet_columns, parquet_rows
from .separated import find_layout, split_rows

FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",  # NeMo's manifests
    ".parquet": "parquet",
}
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_HEAD_LINES = 200  # Enough to tell the separator and the header.

NumberedRows = Iterator[tuple[int, dict[str, Any]]]


class BadRow(dict[str, Any]):
    """A line that is no row of its table, with those of its cells that are beyond doubt."""

    def __init__(self, problem: str, /, **cells: str) -> None:
        super().__init__(cells)
        self.problem = problem


class Table:
    """A table on disk. `columns` holds its names as written; `rows()` streams it.

    `expect` lists names that the header may hold, which tells it from a title above it.
    """

    def __init__(self, path: str | os.PathLike[str], *, expect: Collection[str] = ()) -> None:
        self.path = os.fspath(path)
        if not stat.S_ISREG(Path(path).stat().st_mode):  # A pipe would lose the rows read first.
            raise InputError(f"{self.path} is not a plain file: save the table in one")
        if self.path.lower().endswith(WORKBOOKS):
            raise InputError(f"{self.path} is a workbook: save its sheet as 'CSV UTF-8'")
        self.format = table_format(path) or "csv"
        if self.format == "parquet":
            names = parquet_columns(self.path)
        elif self.format == "jsonl":
            head = [row for _, row in islice(self._json_rows(), _HEAD_LINES)]
            if 2 * sum(isinstance(row, BadRow) for row in head) > len(head):
                raise InputError(f"{self.path} is not JSON Lines: write one JSON object a line")
            names = list({name: None for row in head for name in row})
        else:
            expected = set(map(plain_name, expect))
            with open_text(self.path) as file:
                lines = list(islice(file, _HEAD_LINES))
            self._layout = find_layout(lines, lambda name: plain_name(name) in expected)
            names = [name for name in self._layout.names if name]
        if not names:
            raise InputError(f"{self.path} is empty")
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"{self.path} has two columns named {repeated[0]!r}: rename one")
        self.columns = tuple(names)

    def find(self, *names: str) -> str | None:
        """The column that bears the first of `names`, whatever its case, spaces or dashes."""
        found = (find_column(name, self.columns, self.path) for name in names)
        return next(filter(None, found), None)

    def require(self, name: str) -> str:
        """As `find`, for a column that has to be there."""
        return require_column(name, self.columns, self.path)

    def rows(self) -> NumberedRows:
        """Yield the line number and the cells of each row that is not blank.

        CSV cells are text without outer spaces. JSON Lines and Parquet keep their types, and a
        row of JSON may lack a column. A line that is no row raises `InputError`.
        """
        for line, row in self.rows_good_or_bad():
            if isinstance(row, BadRow):
                raise InputError(f"{self.path}, line {line}: {row.problem}")
            yield line, row

    def rows_good_or_bad(self, columns: Sequence[str] | None = None) -> NumberedRows:
        """As `rows`, with a `BadRow` for a bad line. Parquet reads only `columns`, if given."""
        if self.format == "parquet":
            return enumerate(parquet_rows(self.path, columns), 1)
        return self._json_rows() if self.format == "jsonl" else self._separated_rows()

    def _json_rows(self) -> NumberedRows:
        with open_text(self.path) as file:
            for number, line in enumerate(file, 1):
                if line.isspace():
                    continue
                try:
                    row = json.loads(line)
                except (ValueError, RecursionError):
                    row = None
                yield number, row if isinstance(row, dict) else BadRow("it is not a JSON object")

    def _separated_rows(self) -> NumberedRows:
        separator, header_line, names = self._layout
        width, unnamed = len(names), "" in names
        with open_text(self.path) as file:
            for line, cells in split_rows(islice(file, header_line, None), self._layout):
                if not any(cells) or cells == names:
                    continue
                if len(cells) != width:
                    if any(cells[width:]):
                        problem = (
                            f"{len(cells)} cells under {width} column names. "
                            f"Put quotes around cells that hold {separator!r}"
                        )
                        yield line, BadRow(problem, **{names[0]: cells[0]})
                        continue
                    cells += [""] * (width - len(cells))
                row = dict(zip(names, cells))  # noqa: B905 (a keyword slows this loop)
                if unnamed:
                    del row[""]
                yield line, row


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
