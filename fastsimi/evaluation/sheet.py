"""A table of results held in memory, and its numbers as spreadsheets spell them."""

import math
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, TypeAlias

import numpy as np

from ..errors import InputError
from ..io.tables.reading import Table
from .logistic import Values

TableLike: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]

_MISSING = {"", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", "."}
_MISSING |= {"nan", "na", "n/a", "#n/a", "#div/0!", "<na>", "null", "none", "inf", "-inf"}
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,3})?")
_THOUSANDS_SPACE = re.compile(r"(?<=\d)\s(?=\d{3}\b)")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


class Sheet(Table):
    """A file, or named columns such as a DataFrame's, with every cell as text.

    Methods take `rows`, the indices of the rows to read, so that a stray row such as a total
    under the table spoils nothing.
    """

    def __init__(self, table: TableLike, role: str, expect: Collection[str]) -> None:
        self.role = role
        if isinstance(table, str | os.PathLike):
            super().__init__(table, expect=expect)
            numbered = list(self.rows())
            self._places = [line for line, _ in numbered]
            self._unit = "row" if self.format == "parquet" else "line"
            columns = {name: [row.get(name) for _, row in numbered] for name in self.columns}
        else:
            self.path, self._unit = f"the table of {role}", "row"
            columns = self._named_columns(table)
            self.columns = tuple(columns)
            self._places = list(range(max(map(len, columns.values()))))
        if not self._places:
            raise InputError(f"{self.path} has no rows")
        self.cells = {name: list(map(_text, column)) for name, column in columns.items()}

    def __len__(self) -> int:
        return len(self._places)

    def mistake(self, column: str, row: int, problem: str) -> InputError:
        """An error that names a cell, its place and its `problem`."""
        cell = self.cells[column][row][:40]
        return InputError(
            f"{self.path}, {self._unit} {self._places[row]}: {column} is {cell!r}, {problem}"
        )

    def holds_numbers(self, column: str, rows: Iterable[int]) -> bool:
        """Whether a column is meant to hold numbers, even if a few are mistyped."""
        filled = (cell for row in rows if not is_missing(cell := self.cells[column][row]))
        cells = list(islice(filled, 1000))
        numbers = sum(as_decimal(re.split("[%/]", cell)[0]) is not None for cell in cells)
        return 2 * numbers > len(cells)

    def numbers(
        self, column: str, rows: Sequence[int], *, texts: Sequence[str] = (), whole: bool = False
    ) -> Values:
        """A column's numbers, NaN where there is none. `texts` stand in for the rows' cells.

        1,234 is refused unless another cell shows that the comma is a decimal mark; among `whole`
        numbers, so is 1.234.
        """
        texts = texts or [self.cells[column][row] for row in rows]
        doubtful = [bool(_MAYBE_THOUSANDS.fullmatch(text)) for text in texts]
        settled = any("," in text for text, doubt in zip(texts, doubtful, strict=True) if not doubt)
        values = np.full(len(rows), math.nan)
        for index, (row, text) in enumerate(zip(rows, texts, strict=True)):
            if is_missing(text):
                continue
            if (decimal := as_decimal(text)) is None or math.isinf(float(decimal)):
                raise self.mistake(column, row, "which is not a number")
            if doubtful[index] and (whole or ("," in text and not settled)):
                raise self.mistake(
                    column, row, "which may be thousands or decimals: write 1234 or 1.2340"
                )
            values[index] = float(decimal)
        return values

    def _named_columns(self, table: Mapping[str, Any]) -> dict[str, list[Any]]:
        if not hasattr(table, "keys") or getattr(table, "ndim", 2) == 1:  # A Series has keys too.
            raise TypeError(
                f"{self.role} must be a path or named columns, not {type(table).__name__}; "
                "for bare arrays, use rank_metrics"
            )
        columns = {str(name): list(np.atleast_1d(table[name])) for name in table}
        if len({len(column) for column in columns.values()}) != 1:
            raise InputError(f"{self.path} needs columns of one length")
        return columns


def is_missing(cell: str) -> bool:
    """Whether a cell says that there is no value."""
    return cell.casefold() in _MISSING


def as_decimal(cell: str) -> str | None:
    """The number in a cell as Python spells it, or None if it holds something else."""
    text = _THOUSANDS_SPACE.sub("", cell.strip().replace("\N{MINUS SIGN}", "-"))
    return text.replace(",", ".") if _NUMBER.fullmatch(text) else None


def _text(cell: object) -> str:
    if isinstance(cell, bool | np.bool_):
        return str(int(cell))
    return "" if cell is None else str(cell).strip()
