"""Text for a terminal."""

from collections.abc import Sequence


def aligned(table: Sequence[Sequence[str]]) -> str:
    """A table whose columns line up. Empty columns take no room."""
    table = [list(map(printable, row)) for row in table]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(
        "  ".join(cell.ljust(n) for cell, n in zip(row, widths, strict=True) if n).rstrip()
        for row in table
    )


def printable(text: str) -> str:
    """Users' text, with nothing in it that a terminal would act on."""
    return text if text.isprintable() else repr(text)[1:-1]
