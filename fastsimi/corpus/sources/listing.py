"""What every source is asked for, what it gives back, and how its columns are chosen."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from ...errors import InputError
from ...io.tables.columns import find_column, plain_name, require_column
from ...metrics.registry import METRICS
from ...scoring.options import check_option_name, split_name
from ...urls import is_remote
from ..items import Item, Recording
from ..links import follow
from .report import Report

ALL_COLUMNS = "*"
PATH = "path"
IGNORE_IT = "If a column says nothing about what to score, name it in `ignore_columns`"
ONE_SIDE = "give CLEAN and DEGRADED, or a manifest. With no clean side, use `find_recordings`"
_EMPTY = ("", "nan", "<NA>")


class Request(NamedTuple):
    """`role` is what an item's `degraded` is read as; `paired` asks for its `clean` as well."""

    role: str
    paired: bool
    columns: Mapping[str, str | None]
    keep: Sequence[str]
    transcripts: bool
    allow_commands: bool
    audio_root: str | None
    ignored: Sequence[str]
    report: Report
    allow_urls: bool

    def heeded(self, columns: Iterable[str]) -> list[str]:
        """The columns that the user has not asked to ignore."""
        ignored = {*map(plain_name, self.ignored)}
        return [name for name in columns if plain_name(name) not in ignored]

    def files(self, paths: Sequence[str], origin: str, folder: str) -> Recording:
        """A recording in a file, or in one for each channel, of the list `origin` in `folder`."""
        first, *more = [self.resolve(path, origin, self.audio_root or folder) for path in paths]
        return Recording(first, folder, more=tuple(more))

    def resolve(self, path: str, origin: str, folder: str) -> str:
        """What a path in a list stands for. Raises `Unscorable` if it must not be read."""
        if "://" in path or "://" in origin or "://" in folder:
            path = follow(path, origin, folder, allow_urls=self.allow_urls)
        # With a root, a file of the same name in the working directory must not stand in.
        if self.audio_root and not is_remote(path):
            return os.path.join(folder, path)  # noqa: PTH118
        return path

    def command(self, command: str, where: str) -> Recording:
        if not self.allow_commands:
            raise InputError(
                f"{where} is a shell command. If you trust the list, "
                "let it run with `allow_commands=True`"
            )
        return Recording(command, kind="command")


class Listing(NamedTuple):
    """A source's items, the names of what each holds in `kept`, and of all that it could hold."""

    items: Callable[[], Iterable[Item]]
    kept: Sequence[str] = ()
    available: Sequence[str] = ()
    #: Whether its keys are paths, which have a folder.
    folders: bool = False


def _spellings(*stems: str) -> list[str]:
    forms = product(
        stems, ("", "audio", "wav", "speech", "recording"), ("", "path", "file", "filepath")
    )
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


AUDIO_COLUMNS = {name for role in ("clean", "degraded") for tier in _TIERS[role] for name in tier}

_INPUTS = _spellings("noisy", "mixture", "mix")
# What a mixture is made of, as in LibriMix, cannot be a system's output.
_INGREDIENT = re.compile(r"(source|src|s)\d+|noise\d*|rir\d*|interferer|interference")
_AUDIO_ENDING = re.compile("(audio|wav|speech|recording)?(path|file|filepath)?$")


def audio_stem(column: str) -> str:
    """`noisy` for `noisy_wav_path`, and `wav` for `wav`."""
    return _AUDIO_ENDING.sub("", plain_name(column), 1) or plain_name(column)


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
    chosen: list[str] = []
    for role in (request.role, "clean")[: 1 + request.paired]:
        column = choose(role, available, request, source)
        if column is None:
            raise InputError(
                f"{source} has no column for the {role} audio, only {', '.join(available)}. "
                f"Name it with {_option(role, request)}"
                + ". With no clean side, use `find_recordings`"
                * len(chosen)
            )
        if column in chosen:
            raise InputError(
                f"{source}: {column!r} would be both sides. "
                "Name two columns with `clean_column` and `degraded_column`"
            )
        chosen.append(column)
    return chosen


def unknown_columns(available: Iterable[str], audio: Sequence[str], request: Request) -> list[str]:
    """The columns that could hold a system's output, if the one chosen looks like its input."""
    name = plain_name(audio[0])
    is_input = name in _INPUTS or (request.paired and name in _ANY_AUDIO)
    if request.columns.get(request.role) or request.role == "clean" or not is_input:
        return []
    return [
        column
        for column in available
        if column not in audio and plain_name(column) not in AUDIO_COLUMNS
        if not _INGREDIENT.fullmatch(audio_stem(column))
    ]


def refuse_other_audio(others: Iterable[str], audio: Sequence[str], source: str) -> None:
    """`others` are the `unknown_columns` that hold audio."""
    for other in others:
        raise InputError(
            f"{source}: {audio[0]!r} looks like a system's input, and {other!r} holds audio too. "
            "Name the one to score with `degraded_column`"
        )


def choose_kept(available: Collection[str], request: Request, source: str) -> list[str]:
    """The columns to carry through. Another source may have those that this one lacks."""
    named = [find_column(name, available, source) for name in request.keep if name != ALL_COLUMNS]
    others = [name for name in available if ALL_COLUMNS in request.keep and name != "key"]
    return list(dict.fromkeys([*others, *filter(None, named)]))


def cell_text(cell: object) -> str:
    """A cell as text, which is empty for every mark of a missing value."""
    text = "" if cell is None else str(cell)
    return "" if text in _EMPTY else text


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
    return {name: c for name, c in plain.items() if cell_text(c)} or None


def _option(role: str, request: Request) -> str:
    """A call that reads one source has one argument for its audio."""
    alone = role == "clean" and "degraded" not in request.columns
    return "`degraded_column`" if alone else f"`{role}_column`"
