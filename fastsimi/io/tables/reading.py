"""Reading tables as people and spreadsheets save them: CSV, TSV, JSON Lines and Parquet."""

import json
import os
import stat
from array import array
from collections import Counter
from collections.abc import Collection, Generator, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import InputError
from ...urls import is_remote, without_file_scheme, without_query
from ..files import compression_of, open_text
from ..paths import as_path
from .columns import find_column, plain_name, require_column
from .parquet import parquet_columns, parquet_rows
from .separated import find_layout, split_columns, split_rows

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
_BLOCK = 512  # Rows.

NumberedRows = Iterator[tuple[int, dict[str, Any]]]


class BadRow(dict[str, Any]):
    """A line that is no row of its table, with those of its cells that are beyond doubt."""

    def __init__(self, problem: str, /, **cells: str) -> None:
        super().__init__(cells)
        self.problem = problem


class Block(NamedTuple):
    """Rows of a table, as a list of cells for each column."""

    lines: Sequence[int]
    cells: dict[str, list[Any]]
    #: What is wrong with each line that is no row.
    problems: dict[int, str]


class Table:
    """A table on disk. `columns` holds its names as written; `rows()` streams it.

    `expect` lists names that the header may hold, which tells it from a title above it.
    """

    def __init__(self, path: str | os.PathLike[str], *, expect: Collection[str] = ()) -> None:
        self.path = without_file_scheme(os.fspath(path))
        # A pipe would lose the rows read first.
        if not (is_remote(self.path) or stat.S_ISREG(Path(self.path).stat().st_mode)):
            raise InputError(f"{self.path} is not a plain file: save the table in one")
        if without_query(self.path).lower().endswith(WORKBOOKS):
            raise InputError(f"{self.path} is a workbook: save its sheet as 'CSV UTF-8'")
        self.format = table_format(path) or "csv"
        if self.format == "parquet":
            names = parquet_columns(self.path)
        elif self.format == "jsonl":
            head = [row for _, row in islice(self._json_rows(), _HEAD_LINES)]
            if 2 * sum(isinstance(row, BadRow) for row in head) > len(head):
                raise InputError(f"{self.path} is not JSON Lines: write one JSON object a line")
            # A row far below the first may be the only one with a field.
            names = list({name: None for _, row in self._json_rows() for name in row})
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

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        """As `rows_good_or_bad`, in blocks. In Parquet, `audio.path` names a field of a struct."""
        if self.format in ("csv", "tsv"):
            rows = yield from self._plain_blocks(columns)
        else:
            rows = self.rows_good_or_bad(columns)
        owners = [name if name in self.columns else name.rpartition(".")[0] for name in columns]
        while part := list(islice(rows, _BLOCK)):
            cells = {name: [row.get(name) for _, row in part] for name in owners}
            problems = {line: row.problem for line, row in part if isinstance(row, BadRow)}
            yield Block([line for line, _ in part], cells, problems)

    def read(self, columns: Sequence[str]) -> Block:
        """These columns, whole."""
        lines = array("q")
        whole = Block(lines, {}, {})
        for block in self.blocks(columns):
            lines.extend(block.lines)
            whole.problems.update(block.problems)
            for name, cells in block.cells.items():
                whole.cells.setdefault(name, []).extend(cells)
        return whole if lines else whole._replace(cells={name: [] for name in columns})

    def _plain_blocks(self, columns: Sequence[str]) -> Generator[Block, None, NumberedRows]:
        """The blocks that are quick to split. It returns the rows from the first that is not."""
        done, names = self._layout.header_line, self._layout.names
        with open_text(self.path) as file:
            below = islice(file, done, None)
            while lines := list(islice(below, _BLOCK)):
                if not (split := split_columns(lines, self._layout)):
                    return self._separated_rows(done)
                cells = {name: split[names.index(name)] for name in columns}
                yield Block(range(done + 1, done + 1 + len(lines)), cells, {})
                done += len(lines)
        return iter(())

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

    def _separated_rows(self, after: int = 0) -> NumberedRows:
        layout = self._layout._replace(header_line=after or self._layout.header_line)
        separator, header_line, names, _ = layout
        width, unnamed = len(names), "" in names
        with open_text(self.path) as file:
            for line, cells in split_rows(islice(file, header_line, None), layout):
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
    """The format that a file's name stands for, looking past `.gz` and the like."""
    name = Path(as_path(path).stem) if compression_of(path) else as_path(path)
    return FORMATS.get(name.suffix.lower())
