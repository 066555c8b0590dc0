"""Pairing the rows of a table of scores with those of a listening test."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import permutations
from typing import TypeAlias

from ..errors import InputError
from ..io.audio.clips import AUDIO_NAME
from .listeners import RESULT_NAMES
from .sheet import Sheet, as_decimal

Key: TypeAlias = tuple[str, ...]
Rows: TypeAlias = dict[Key, list[int]]

FOLDER = "folder"
SNR_NAMES = ("snr_db", "snr")
_FILE_NAMES = ("key", "file", "filename", "utterance", "stimulus", "audio", "wav", "path")
KEY_NAMES = (*_FILE_NAMES, "id", "condition")


@dataclass(frozen=True)
class Join:
    """The rows of each table under each key, and the columns that the keys come from."""

    scores: Rows
    listeners: Rows
    score_columns: list[str]
    listener_columns: list[str]

    @cached_property
    def shared(self) -> list[Key]:
        """The keys that both tables have, in an order that does not depend on their rows'."""
        return sorted(key for key in self.scores.keys() & self.listeners.keys() if all(key))

    def __str__(self) -> str:
        pairs = zip(self.score_columns, self.listener_columns, strict=True)
        return ", ".join(a if a.casefold() == b.casefold() else f"{a}={b}" for a, b in pairs)


def add_folders(scores: Sheet) -> None:
    """Offer the folder in each key as a column, since files are often sorted by condition."""
    if (key := scores.find("key")) and not scores.find(FOLDER):
        folders = [cell.rpartition("/")[0] for cell in scores.cells[key]]
        if any(folders):
            scores.cells[FOLDER] = folders
            scores.columns += (FOLDER,)


def join(scores: Sheet, listeners: Sheet, on: Sequence[str]) -> Join:
    """Join on columns given as NAME or SCORES_NAME=LISTENERS_NAME, or else on the usual ones."""
    if on:
        sides = [name.partition("=") for name in on]
        attempts = [[(scores.require(a), listeners.require(b or a)) for a, _, b in sides]]
    else:
        attempts = _usual_columns(scores, listeners)
    if not attempts:
        raise InputError(
            f"{scores.path} has the columns {', '.join(scores.columns)} and {listeners.path} has "
            f"{', '.join(listeners.columns)}: say which to join with `on`, as NAME=NAME"
        )
    joins = (_join_on(scores, listeners, pairs) for pairs in attempts)
    first = next(joins)
    found = first if first.shared else next((other for other in joins if other.shared), None)
    if found is None:
        raise InputError(
            f"no row has a partner on {first}: {scores.path} has {examples(first.scores, 3)}, but "
            f"{listeners.path} has {examples(first.listeners, 3)}. Choose columns with `on`"
        )
    if (key := scores.find("key")) and found.score_columns == [key]:
        for rows in map(found.scores.__getitem__, found.shared):
            if len(rows) > 1:
                raise scores.mistake(key, rows[1], "as in an earlier row: keys must differ")
    return found


def check_conditions(scores: Sheet, joined: Join, by: Sequence[str]) -> None:
    """Refuse a join that would give files of different conditions the same listeners' results."""
    for column in filter(None, map(scores.find, by)):
        cells = labels(scores.cells[column])
        if any(len({cells[row] for row in joined.scores[key]}) > 1 for key in joined.shared):
            raise InputError(
                f"the tables join on {joined}, which does not tell one {column} from another: "
                "name all the columns to join with `on`, each as SCORES_NAME=LISTENERS_NAME"
            )


def labels(cells: list[str]) -> list[str]:
    """Cells in their first spelling, so that -5 and -5,0, or Car and car, are one condition."""
    first: dict[str, str] = {}
    spellings = {cell: first.setdefault(_meaning(cell), cell) for cell in dict.fromkeys(cells)}
    return [spellings[cell] for cell in cells]


def examples(keys: Sequence[Key] | Rows, most: int = 12) -> str:
    """The first few keys, for a message."""
    shown = [repr(" ".join(key)[:60]) for key in list(keys)[:most]]
    return ", ".join([*shown, "..."] if len(keys) > most else shown)


def _usual_columns(scores: Sheet, listeners: Sheet) -> list[list[tuple[str, str]]]:
    """Lists of columns to try joining on, the likeliest first."""
    results = set(map(scores.find, RESULT_NAMES))
    common = [(name, name) for name in scores.columns if name not in results]
    common += [(a, b) for a, b in permutations(SNR_NAMES) if not listeners.find(a)]
    attempts = [*([("key", name)] for name in _FILE_NAMES), common]
    attempts += [[("key", "id")], [("key", "condition")]]
    attempts += [[("condition", "condition")], [(FOLDER, "condition")]]
    found = (
        [(a, b) for x, y in attempt if (a := scores.find(x)) and (b := listeners.find(y))]
        for attempt in attempts
    )
    return list(filter(None, found))


def _join_on(scores: Sheet, listeners: Sheet, pairs: list[tuple[str, str]]) -> Join:
    ours, theirs = [], []
    for score_column, listener_column in pairs:
        a, b = scores.cells[score_column], listeners.cells[listener_column]
        known = set(a)
        if not any(map(AUDIO_NAME.search, known)):
            b = list(map(_as_key, b))
        # Unless spelling is what tells two files apart, such as 1.1 and 1.10.
        if not known.issuperset(b) and (respelled := labels(a + b))[: len(a)] == a:
            b = respelled[len(a) :]
        ours.append(a)
        theirs.append(b)
    return Join(_rows(ours), _rows(theirs), [a for a, _ in pairs], [b for _, b in pairs])


def _as_key(cell: str) -> str:
    """Listening tests log a file's name, where scores have its key."""
    return AUDIO_NAME.sub("", cell.replace("\\", "/")) if AUDIO_NAME.search(cell) else cell


def _rows(columns: list[list[str]]) -> Rows:
    rows = defaultdict(list)
    for row, key in enumerate(zip(*columns, strict=True)):
        rows[key].append(row)
    return dict(rows)


def _meaning(cell: str) -> str:
    decimal = as_decimal(cell)
    if decimal is None or len(decimal) > 24:  # Longer ones are identifiers.
        return unicodedata.normalize("NFC", cell).casefold()
    return str((Decimal(decimal) + 0).normalize())
