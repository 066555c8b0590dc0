"""What every source is asked for, what it gives back, and how its columns are chosen."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from ...errors import InputError
from ...io.tables.columns import plain_name, require_column
from ...metrics.registry import METRICS
from ...scoring.options import check_option_name, split_name
from ..items import Item

ALL_COLUMNS = "*"
_EMPTY = ("", "nan", "<NA>")


class Request(NamedTuple):
    """`role` is what an item's `degraded` is read as; `paired` asks for its `clean` as well."""

    role: str
    paired: bool
    columns: Mapping[str, str | None]
    keep: Sequence[str]
    transcripts: bool
    allow_commands: bool


class Listing(NamedTuple):
    """A source's items, and the names of what each holds in `kept`."""

    items: Iterable[Item]
    kept: Sequence[str] = ()


def _spellings(*stems: str) -> list[str]:
    forms = product(stems, ("", "audio", "wav", "speech"), ("", "path", "file", "filepath"))
    return ["".join(form) for form in forms]


_ANY_AUDIO = [*filter(None, _spellings("")), "filename"]
# The first tier that has a column decides. Two columns of one tier leave the choice to the user.
_TIERS = {
    "key": [["key"], ["id", "uttid", "utteranceid", "mixtureid"], ["utt", "utterance", "uid"]],
    "clean": [["clean"], [*_spellings("clean", "reference", "ref", "target"), "source1path"]],
    "degraded": [
        ["degraded"],
        ["processedaudiofilepath"],
        _spellings(
            "degraded", "deg", "enhanced", "processed", "estimate", "noisy", "mixture", "mix"
        ),
    ],
    "text": [["text"], ["txt", "transcript", "transcription", "sentence"]],
}
KNOWN_NAMES = [*_ANY_AUDIO, *(name for tiers in _TIERS.values() for t in tiers for name in t)]


def choose(role: str, available: Collection[str], request: Request, source: str) -> str | None:
    """The column for a role: the one that the user named, or one with a customary name."""
    if named := request.columns.get(role):
        return require_column(named, available, source)
    tiers = _TIERS[role]
    if role == request.role:
        tiers = [*tiers, ["audio", "audiofilepath"], _ANY_AUDIO]
    for tier in tiers:
        found = [column for column in available if plain_name(column) in tier]
        if len(found) > 1:
            raise InputError(
                f"{source}: the {role} column could be {' or '.join(map(repr, found))}. "
                f"Name it with {_option(role, request)}"
            )
        if found:
            return found[0]
    return None


def choose_audio(available: Collection[str], request: Request, source: str) -> list[str]:
    """The columns of the audio to score and, for pairs, of its clean reference."""
    chosen = []
    for role in (request.role, "clean")[: 1 + request.paired]:
        column = choose(role, available, request, source)
        if column is None:
            raise InputError(
                f"{source} has no column for the {role} audio, only {', '.join(available)}. "
                f"Name it with {_option(role, request)}"
            )
        if column in chosen:
            raise InputError(
                f"{source}: {column!r} would be both sides. "
                "Name two columns with `clean_column` and `degraded_column`"
            )
        chosen.append(column)
    return chosen


def choose_kept(
    available: Collection[str], used: Collection[str | None], request: Request, source: str
) -> list[str]:
    """The columns to carry through."""
    named = [
        require_column(name, available, source) for name in request.keep if name != ALL_COLUMNS
    ]
    others = [name for name in available if ALL_COLUMNS in request.keep and name not in used]
    return list(dict.fromkeys(others + named))


def option_columns(available: Iterable[object], source: str) -> list[str]:
    """The columns that give each row its own value of a metric's option, such as `simi.alpha`."""
    columns = [name for name in available if isinstance(name, str) and "." in name]
    columns = [
        name for name in columns if getattr(METRICS.get(split_name(name)[0]), "options", None)
    ]
    for column in columns:
        metric, option = split_name(column)
        try:
            check_option_name(METRICS[metric], option)
        except InputError as error:
            raise InputError(f"{source} has the column {column!r}, but {error}") from None
    return columns


def own_options(cells: Mapping[str, Any]) -> dict[str, object] | None:
    """A row's cells in those columns. An empty one leaves the option as the scorer has it."""
    plain = {
        name: cell.tolist() if hasattr(cell, "tolist") else cell for name, cell in cells.items()
    }
    return {name: c for name, c in plain.items() if c is not None and str(c) not in _EMPTY} or None


def _option(role: str, request: Request) -> str:
    """A call that reads one source has one argument for its audio."""
    alone = role == "clean" and "degraded" not in request.columns
    return "`degraded_column`" if alone else f"`{role}_column`"
