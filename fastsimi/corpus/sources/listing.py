"""What every source is asked for, what it gives back, and how its columns are chosen."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from ...errors import InputError
from ...io.tables.columns import plain_name, require_column
from ..items import Item

ALL_COLUMNS = "*"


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
                "Name two columns with --clean-column and --degraded-column"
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


def _option(role: str, request: Request) -> str:
    """Commands that read one source have one option for its audio."""
    alone = role == "clean" and "degraded" not in request.columns
    return "--audio-column" if alone else f"--{role}-column"
