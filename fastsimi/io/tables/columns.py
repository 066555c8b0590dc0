"""The names of columns as people write them, in headers and in options."""

import re
from collections.abc import Collection, Iterable

from ...errors import InputError


def plain_name(name: str) -> str:
    """A column's name without what people vary: case, spaces, brackets and joining marks."""
    return re.sub(r"[\s_.()\[\]-]+", "", name).casefold()


def split_names(names: str | Iterable[str] | None) -> list[str]:
    """A list of names from one that may be written 'a,b'."""
    parts = names.split(",") if isinstance(names, str) else names or ()
    return [name.strip() for name in parts if name.strip()]


def find_column(name: str, columns: Collection[str], source: str) -> str | None:
    """The column of this name, or else the one of this plain name. `source` is for a message."""
    if name in columns:
        return name
    found = [column for column in columns if plain_name(column) == plain_name(name)]
    if len(found) > 1:
        raise InputError(f"{source}: {name!r} could be {found[0]!r} or {found[1]!r}")
    return found[0] if found else None


def require_column(name: str, columns: Collection[str], source: str) -> str:
    """As `find_column`, for a column that has to be there."""
    if column := find_column(name, columns, source):
        return column
    others = f", only {', '.join(columns)}" if columns else ""
    raise InputError(f"{source} has no column {name!r}{others}")
