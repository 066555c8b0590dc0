"""Rows as a table on a terminal."""

from collections.abc import Callable, Collection, Iterable
from itertools import islice, starmap
from typing import TYPE_CHECKING, Any

import click

from ..io.screen import printable

if TYPE_CHECKING:
    from ..corpus import Corpus

_STYLES = {"s": ".2f", "ms": ".1f"}  # By the unit that ends the name of a column.


def row_printer(corpus: "Corpus", metrics: Collection[str]) -> Callable[[dict[str, Any]], None]:
    """Prints rows for the eye: lined up, rounded, and with the reason last."""
    widths: list[int] = []

    def show(row: dict[str, Any]) -> None:
        row["reason"] = row.pop("reason")
        if not widths:
            widths.append(max(3, *(len(item.key) for item in islice(corpus, 1000))))
            widths.extend(max(len(name), 15 if name == "status" else 7) for name in list(row)[1:])
            line(row)
        line(starmap(text, row.items()))

    def text(name: str, cell: object) -> str:
        if isinstance(cell, float):
            style = ".4f" if name in metrics else _STYLES.get(name.rpartition("_")[2], "g")
            return format(cell, style) if cell == cell else "-"
        return printable("" if cell is None else str(cell))

    def line(cells: Iterable[str]) -> None:
        click.echo("  ".join(map(str.ljust, cells, widths)).rstrip())

    return show
