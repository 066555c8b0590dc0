"""The cells of CSV and its relatives: where the table starts, and how cells are spelled."""

import csv
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import repeat
from typing import NamedTuple

from .columns import plain_name

# A spreadsheet runs a cell that starts like this, unless an apostrophe goes first.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_GUARDED = re.compile(r"'\s*[=+\-@]")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d*)?([eE][+-]?\d+)?")
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]')
_LIKE_A_NUMBER = re.compile(r"[+-]?[\d.][\d.:/eE+-]*")  # Or a date or a time.
_LONGEST_CELL = 200  # Lines.


class TableHead(NamedTuple):
    """How cells are separated, the line on which the header ends, and its cells."""

    separator: str
    header_line: int
    names: list[str]
    #: Whether quotes enclose cells. If not, they are text like any other.
    quoting: bool = True


def find_layout(head: list[str], is_expected: Callable[[str], bool]) -> TableHead:
    """The separator and header under which most of the first lines make one table."""
    best, best_fit = TableHead(",", 0, []), (0, False, 0)
    for separator in "\t;,|":
        reader, rows = csv.reader(head, delimiter=separator, skipinitialspace=True), []
        with suppress(csv.Error):
            for cells in reader:
                if any(names := [_unguard(cell) for cell in cells]):
                    rows.append(TableHead(separator, reader.line_num, names))
        filled = [sum(map(bool, row.names)) for row in rows]
        usual = max(Counter(filled).most_common(1), default=(0, 0))[0]
        for index, row in enumerate(rows[:20]):
            if filled[index] <= usual / 2:
                continue  # A title fills few of the table's columns.
            expected = sum(map(is_expected, set(row.names)))
            alike = sum(len(below.names) == len(row.names) for below in rows[index:])
            fit = (expected, filled[index] > 1 and 2 * alike > len(rows) - index, alike)
            if fit > best_fit:
                best, best_fit = row, fit
    if best.separator == "\t" and is_common_voice(best.names):
        # A spreadsheet that has saved the table again may have added quotes, in the header too.
        return best._replace(quoting='"' in head[best.header_line - 1])
    return best


def is_common_voice(names: Iterable[str]) -> bool:
    """Whether these are the columns of a table of Common Voice, which has no quoting."""
    return {"clientid", "path"} <= set(map(plain_name, names))


def split_columns(lines: list[str], layout: TableHead) -> list[list[str]] | None:
    """The stripped cells of each column, quickly. None unless every line is a plain, full row."""
    separator, width = layout.separator, len(layout.names)
    if set(map(str.count, lines, repeat(separator))) != {width - 1}:
        return None
    text = separator.join(lines)
    if '"' in text or ("'" in text and _GUARDED.search(text)):
        return None
    cells = [*map(str.strip, text.split(separator))]
    first = cells[::width]
    if "" in first or layout.names[0] in first:  # A row may be blank, or the header again.
        return None
    return [cells[at::width] for at in range(width)]


def split_rows(lines: Iterable[str], layout: TableHead) -> Iterator[tuple[int, list[str]]]:
    """The line number and the stripped cells of each row in the lines below the header."""
    separator, number, _, quoting = layout
    lines = iter(lines)
    ahead: list[str] = []  # Lines that were read in search of a closing quote.
    while line := ahead.pop(0) if ahead else next(lines, ""):
        quoted = quoting and '"' in line
        cells, taken = _quoted(line, ahead, lines, layout) if quoted else (None, 0)
        cells = cells or line.split(separator)
        yield number + 1, [*map(_unguard if taken or "'" in line else str.strip, cells)]
        number += 1 + taken


def _quoted(
    line: str, ahead: list[str], lines: Iterator[str], layout: TableHead
) -> tuple[list[str] | None, int]:
    """The cells of a row with quotes, and how many further lines it takes. None for a stray quote.

    Transcripts often hold a lone quote, which must not swallow the rows below it.
    """

    def onward() -> Iterator[str]:
        yield line
        for index in range(_LONGEST_CELL):
            if index == len(ahead):
                if not (further := next(lines, "")):
                    return
                ahead.append(further)
            yield ahead[index]

    separator = layout.separator
    with suppress(csv.Error):
        reader = csv.reader((line, ""), delimiter=separator, skipinitialspace=True)
        next(reader)
        if reader.line_num == 1:
            return _with_inner_quotes(line, separator), 0
        reader = csv.reader(onward(), delimiter=separator, skipinitialspace=True, strict=True)
        cells, taken = next(reader), reader.line_num - 1
        spanned = [text for text in (line, *ahead[:taken]) if not text.isspace()]
        if any(text.count(separator) + 1 != len(layout.names) for text in spanned):
            del ahead[:taken]
            return cells, taken
    return None, 0


def _with_inner_quotes(line: str, separator: str) -> list[str]:
    """Quotes that do not enclose a whole cell stay, as in: "Yes" it is."""
    mark = re.escape(separator)
    cells = re.findall(
        rf'(?: *"((?:[^"]|"")*+)" *|([^{mark}]*)){mark}', line.rstrip("\r\n") + separator
    )
    return [enclosed.replace('""', '"') or bare for enclosed, bare in cells]


def _unguard(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def spell(cell: object) -> str:
    """A cell as it is written. NaN is empty, and text cannot run as a formula."""
    if isinstance(cell, list | dict):
        cell = json.dumps(cell, default=str)
    if not isinstance(cell, str):
        return "" if cell is None or cell != cell else str(cell)
    if _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell):
        cell = f"'{cell}"
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell


def spell_key(key: object) -> str:
    """As `spell`. Quotes are CSV's only mark of text that leaves a key such as 007 unchanged."""
    text = spell(key)
    return f'"{text}"' if _LIKE_A_NUMBER.fullmatch(text) else text
