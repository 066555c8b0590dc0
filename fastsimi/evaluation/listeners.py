"""Listeners' results as fractions, whether written as such, as percentages or as counts."""

import math
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .logistic import Values
from .sheet import Sheet, as_decimal

COUNT_NAMES = ("words_correct", "correct_words", "n_correct", "num_correct", "correct", "hits")
TOTAL_NAMES = ["words_total", "total_words", "n_total", "total", "n_words", "num_words", "out_of"]
TOTAL_NAMES += ["words_presented", "presented", "words"]
RESULT_NAMES = (*COUNT_NAMES, "intelligibility", "wcs", "word_score", "score", "accuracy")

_PERCENT = re.compile(r"%|percent|pct", re.IGNORECASE)
_FRACTION = re.compile(r"fraction|proportion", re.IGNORECASE)
_NOT_RESULTS = re.compile(
    r"(listener|subject|participant|trial|session|block|age|snr|snr.?db|id|n)(.?id)?", re.IGNORECASE
)
_MOST_WORDS = 20  # Scores that stay below this look more like counts than like percentages.
_SAY_SCALE = "say what a perfect score is with `out_of` (1, 100, a number of words or a column)"


class Results(NamedTuple):
    """The fraction correct in each row, NaN if it has none, and the row's weight in a mean."""

    fractions: Values
    weights: Values
    reading: str


def read_results(
    sheet: Sheet,
    rows: Sequence[int],
    *,
    column: str | None,
    out_of: str | float | None,
    taken: Collection[str],
) -> Results:
    """Read the results in `rows`. `taken` lists the columns that serve as keys or groups."""
    column = sheet.require(column) if column else _result_column(sheet, rows, taken)
    cells = [sheet.cells[column][row] for row in rows]
    marked = np.array(["%" in cell for cell in cells])
    parts = [cell.strip("%").strip().partition("/") for cell in cells]
    if any(as_decimal(total) for _, _, total in parts):
        return _ratios(sheet, column, rows, parts)

    given = out_of is not None
    scale = as_decimal(str(out_of))
    totals = None if scale else sheet.require(str(out_of)) if given else sheet.find(*TOTAL_NAMES)
    totals = None if totals == column else totals
    weights = sheet.numbers(totals, rows, whole=True) if totals else np.ones(len(rows))
    # Below a thousand words, 1,234 and 1.234 can only be decimals.
    thousands = bool((weights >= 1000).any()) or float(scale or 0) >= 1000
    texts = [cell.strip("%").strip().replace(",", ".") for cell in cells]
    thousands &= not (marked.any() or _PERCENT.search(column) or _FRACTION.search(column))
    values = sheet.numbers(column, rows, texts=texts, whole=thousands)

    if scale and not 0 < float(scale) < math.inf:
        raise InputError(f"`out_of` must be a positive number or a column, not {out_of}")
    if totals and not marked.any() and (given or _are_counts(sheet, column, values)):
        reading = f"{column} out of {totals}"
        return _checked(sheet, column, rows, values, weights, weights, reading)
    perfect = float(scale) if scale else _perfect_score(sheet, column, rows, values, marked, totals)
    units = {1.0: "as fractions", 100.0: "as percentages"}.get(perfect, f"out of {perfect:g}")
    perfects = np.where(marked, 100.0, perfect)
    return _checked(sheet, column, rows, values, perfects, weights, f"{column} {units}")


def _result_column(sheet: Sheet, rows: Sequence[int], taken: Collection[str]) -> str:
    totals = sheet.find(*TOTAL_NAMES)
    if totals and (counts := sheet.find(*COUNT_NAMES)):
        return counts
    free = [name for name in sheet.columns if name not in {*taken, totals}]
    known = {sheet.find(name) for name in RESULT_NAMES}
    named = [n for n in free if n in known or _PERCENT.search(n) or _FRACTION.search(n)]
    numeric = [n for n in free if sheet.holds_numbers(n, rows) and not _NOT_RESULTS.fullmatch(n)]
    if len(candidates := named or numeric) == 1:
        return candidates[0]
    raise InputError(
        f"{sheet.path}: cannot tell which of {', '.join(candidates or sheet.columns)} holds the "
        "listeners' scores: name it with `correct`"
    )


def _are_counts(sheet: Sheet, column: str, values: Values) -> bool:
    """Whether the values beside a column of totals are counts, which may be means of listeners."""
    if _PERCENT.search(column) or _FRACTION.search(column):
        return False
    whole = not np.nansum(values % 1)
    return column == sheet.find(*COUNT_NAMES) and bool(whole or (values > 1).any())


def _perfect_score(
    sheet: Sheet,
    column: str,
    rows: Sequence[int],
    values: Values,
    marked: Values,
    totals: str | None,
) -> float:
    """1 or 100, where the header and the values leave no doubt."""
    bare = np.where(marked, 0, np.nan_to_num(values))
    largest, small = int(bare.argmax()), (bare > 0) & (bare <= 1)
    doubt = None
    if marked.any():
        if small.any():
            largest, doubt = int(small.argmax()), "without the % sign that other rows have"
    elif _PERCENT.search(column):
        if 0 < bare[largest] <= 1:
            doubt = "and no score is larger, so these percentages look like fractions"
    elif _FRACTION.search(column) or bare[largest] <= 1:
        if not totals or _FRACTION.search(column) or np.nansum(values % 1):
            return 1
        doubt = f"which may be a fraction or a count out of {totals}"
    elif 2 * small.sum() > (bare > 0).sum():
        doubt = "though most rows hold fractions"
    elif totals or column == sheet.find(*COUNT_NAMES) or bare[largest] <= _MOST_WORDS:
        doubt = "which may be a percentage or a count of words"
    if doubt:
        raise sheet.mistake(column, rows[largest], f"{doubt}: {_SAY_SCALE}")
    return 100


def _ratios(
    sheet: Sheet, column: str, rows: Sequence[int], parts: list[tuple[str, str, str]]
) -> Results:
    """Cells such as 4/5."""
    parts = [part if as_decimal(part[2]) else ("".join(part), "", "") for part in parts]
    counts = sheet.numbers(column, rows, texts=[count for count, _, _ in parts], whole=True)
    totals = sheet.numbers(column, rows, texts=[total for _, _, total in parts], whole=True)
    if (lone := np.isfinite(counts) & np.isnan(totals)).any():
        raise sheet.mistake(column, rows[int(lone.argmax())], "where other rows read like 4/5")
    return _checked(sheet, column, rows, counts, totals, totals, f"{column} as correct/total")


def _checked(
    sheet: Sheet,
    column: str,
    rows: Sequence[int],
    values: Values,
    perfects: Values,
    weights: Values,
    reading: str,
) -> Results:
    if (wrong := (values < 0) | (values > perfects)).any():
        first = int(wrong.argmax())
        raise sheet.mistake(column, rows[first], f"outside 0 to {perfects[first]:g}")
    answered = weights > 0
    return Results(values / np.where(answered, perfects, np.nan), weights, reading)
