"""Tars and zips: plain ones, or WebDataset's, where `utt7.clean.wav` is in the column `clean`."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from typing import Any, NamedTuple

from ...errors import InputError
from ...io.archives import ARCHIVE_NAME, DAMAGE, Member, members
from ...io.audio.clips import AUDIO_NAME, looks_like_audio
from ...io.tables.columns import plain_name
from ...urls import redacted
from ..items import Item, Recording
from .folders import HEAD, key_of, may_be_audio
from .listing import (
    AUDIO_COLUMNS,
    PATH,
    Listing,
    Request,
    choose,
    choose_audio,
    choose_kept,
    refuse_other_audio,
    unknown_columns,
)

_BARE = "audio"  # The column of `utt7.wav`.
_LONGEST_TEXT = 1 << 24  # Bytes of a .json or .txt member.
_NESTED = "it is an archive or a Parquet file inside an archive: unpack the outer one"


class _Audio(NamedTuple):
    name: str
    kind: str
    offset: int
    size: int
    problem: str | None


def archive_listing(path: str, request: Request) -> Listing:
    """The audio of one archive. Its `.json` members hold further columns."""
    named = {role: name and AUDIO_NAME.sub("", name) for role, name in request.columns.items()}
    request = request._replace(columns=named)
    audio, fields, words = _contents(path, request)
    available = [*{name: None for own in fields.values() for name in own} | {PATH: None}]
    kept = choose_kept(available, request, path)
    text = None
    if request.transcripts and fields and not words:
        text = choose("text", available, request, path)
    samples, columns = _samples(audio, request, path) if audio else ([], [])

    def item(key: str, sides: list[_Audio | None]) -> Item:
        own = _of_sample(fields, key) or {}
        transcript = _of_sample(words, key) or (str(own.get(text) or "") or None if text else None)
        own = {PATH: sides[0] and f"{redacted(path)}/{sides[0].name}"} | own
        problem = next((("unreadable", s.problem) for s in sides if s and s.problem), None)
        if None in sides:
            status = "unpaired" if request.paired else "unreadable"
            problem = problem or (
                status,
                f"the sample has no {columns[sides.index(None)]!r} member",
            )
        found = [
            side and Recording(path, "", side.kind, column, side.offset, side.size)
            for side, column in zip(sides, columns, strict=True)
        ]
        cells = [*map(own.get, kept)] if kept else ()
        return Item(key, found[0], found[1] if request.paired else None, transcript, cells, problem)

    return Listing(lambda: (item(*sample) for sample in samples), kept, available)


def _of_sample(sidecars: dict[str, Any], key: str) -> Any:
    """`utt7.json` also describes `utt7.mic1.wav`."""
    folder, slash, name = key.rpartition("/")
    return sidecars.get(key) or sidecars.get(folder + slash + name.partition(".")[0])


def _contents(
    path: str, request: Request
) -> tuple[list[_Audio], dict[str, dict[str, Any]], dict[str, str]]:
    """The audio members and, by key and only if they are asked for, fields and transcripts."""
    audio, fields, words = [], {}, {}
    text = re.escape((request.columns.get("text") or "txt").removesuffix(".txt"))
    transcript = re.compile(rf"(.+?)\.{text}(\.txt)?")
    for member in members(path):
        name, problem = member.name, member.problem
        if name.rpartition("/")[2].startswith("."):
            request.report.passed_over(name)
            continue
        if ARCHIVE_NAME.search(name) or name.endswith(".parquet"):
            problem = _NESTED
        if problem == _NESTED or _is_audio(member):
            kind = "file" if member.in_place else "packed"
            audio.append(_Audio(name, kind, member.offset, member.size, problem))
            continue
        request.report.passed_over(name)
        with suppress(*DAMAGE):  # The sample then lacks its fields or words.
            if name.lower().endswith(".json") and (request.keep or request.transcripts):
                if isinstance(own := json.loads(member.read(_LONGEST_TEXT)), dict):
                    fields[name[:-5]] = own
            elif request.transcripts and (found := transcript.fullmatch(name)):
                words[found[1]] = " ".join(member.read(_LONGEST_TEXT).decode("utf-8-sig").split())
    return audio, fields, words


def _is_audio(member: Member) -> bool:
    if AUDIO_NAME.search(member.name):
        return True
    try:
        return may_be_audio(member.name) and looks_like_audio(member.read(HEAD))
    except DAMAGE:
        return True  # Its row will say why it cannot be read.


def _samples(
    audio: list[_Audio], request: Request, path: str
) -> tuple[list[tuple[str, list[_Audio | None]]], list[str]]:
    """Each row's key and members, and the columns that those are in."""
    named = [name for role in (request.role, "clean") if (name := request.columns.get(role))]
    split = [_split(key_of(one.name), named) for one in audio]
    counts = Counter(column for _, column in split)
    known = any(plain_name(column) in AUDIO_COLUMNS for column in counts.keys() - {_BARE})
    if not (request.paired or named or known):  # Dots are just parts of the names.
        return [(key_of(one.name), [one]) for one in audio], [_BARE]
    heeded = request.heeded(counts)
    columns = choose_audio(heeded, request, path)
    refuse_other_audio(unknown_columns(heeded, columns, request), columns, path)
    request.report.used(dict(zip(columns, (request.role, "clean"), strict=False)))
    request.report.other_audio.update({c: n for c, n in counts.items() if c not in columns})
    samples: dict[str, list[list[_Audio]]] = {}
    for one, (key, column) in zip(audio, split, strict=True):
        sides = samples.setdefault(key, [[] for _ in columns])
        if column in columns:
            sides[columns.index(column)].append(one)
    return [
        (key, row) for key, sides in samples.items() for row in _rows(key, sides, path)
    ], columns


def _split(stem: str, named: list[str]) -> tuple[str, str]:
    """A member's key and column. What starts with a digit, as in `snr2.5`, is no column."""
    for column in named:
        if stem.endswith(f".{column}"):
            return stem[: -len(column) - 1], column
    key, dot, column = stem.rpartition(".")
    return (key, column) if dot and column[:1].isalpha() and "/" not in column else (stem, _BARE)


def _rows(key: str, sides: list[list[_Audio]], path: str) -> Iterator[list[_Audio | None]]:
    """One row, unless the sample's name repeats."""
    degraded, *cleans = sides
    if cleans and len(cleans[0]) > 1:
        if len(cleans[0]) != len(degraded) or len({one.name for one in cleans[0]}) > 1:
            raise InputError(f"{path} holds two clean members for {key!r}: remove one")
        return map(list, zip_longest(*sides))
    rest = [side[0] if side else None for side in cleans]
    return ([one, *rest] for one in degraded or [None])  # type: ignore[list-item]
