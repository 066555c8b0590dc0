"""Kaldi's lists: `wav.scp`, `segments` and `text`."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ...io.tables.reading import open_text
from ..items import Item, Recording, bad_line

_IN_ARK = re.compile(r"(.+):(\d{1,18})")


def scp_items(path: str, *, allow_commands: bool) -> Iterator[Item]:
    """An item for each line: a path, `file.ark:offset`, or a command that ends in a bar."""
    folder, any_path = str(Path(path).parent), False
    for line, key, rest in _lines(path):
        any_path = any_path or bool(rest)
        if not rest:
            yield bad_line(path, line, "expected an id, a space and a path", key)
        elif rest.endswith("|"):
            if not allow_commands:
                raise InputError(
                    f"{path}, line {line} is a shell command. If you trust the list, "
                    "let it run with `allow_commands=True`"
                )
            yield Item(key, Recording(rest[:-1], kind="command"))
        elif in_ark := _IN_ARK.fullmatch(rest):
            yield Item(key, Recording(in_ark[1], folder, offset=int(in_ark[2])))
        else:
            yield Item(key, Recording(rest, folder))
    if not any_path:
        raise InputError(
            f"{path} has no line with an id, a space and a path. "
            "For a table, or bare paths under the header 'audio', end the name in .csv"
        )


def read_text(path: str) -> dict[str, str]:
    """The words of each id."""
    words: dict[str, str] = {}
    for line, key, rest in _lines(path):
        if key in words:
            raise InputError(f"{path}, line {line}: the id {key!r} is there twice")
        words[key] = " ".join(rest.split())
    return words


class Segment(NamedTuple):
    """An utterance's place in a recording. `item` has its key, and the problem of a bad line."""

    item: Item
    recording: str = ""
    start: float = 0.0
    end: float | None = None


def read_segments(path: str) -> list[Segment]:
    """The lines of a `segments` file."""
    expected, segments = "expected an utterance, a recording, a start and an end", []
    for line, key, rest in _lines(path):
        recording, *times = rest.split() or [""]
        start, end = map(seconds, times) if len(times) == 2 else (math.nan, math.nan)
        if math.isnan(start + end):
            segments.append(Segment(bad_line(path, line, expected, key)))
        else:
            segments.append(Segment(Item(key, None), recording, start, None if end == -1 else end))
    if all(segment.item.problem for segment in segments):
        raise InputError(f"{path}: {expected} on each line")
    return segments


def cut_into_segments(
    items: Iterable[Item], segments: list[Segment]
) -> tuple[Iterable[Item], bool]:
    """The utterances that the segments cut from the items, and whether they cut any.

    If they name none of the items, these stay whole, as they are utterances already.
    """
    recordings: dict[str, Item] = {}
    for item in items:
        if recordings.setdefault(item.key, item) is not item:
            raise InputError(f"the recording {item.key!r} is listed twice: ids must differ")
    if not any(segment.recording in recordings for segment in segments):
        return recordings.values(), False
    return _utterances(recordings, segments), True


def _utterances(recordings: dict[str, Item], segments: list[Segment]) -> Iterator[Item]:
    blank = [None] * len(next(iter(recordings.values())).kept)
    for utterance, recording, start, end in segments:
        if item := recordings.get(recording):
            yield cut(item._replace(key=utterance.key), start, end)
        else:
            unlisted = ("unreadable", f"the recording {recording!r} is not listed")
            yield utterance._replace(kept=blank, problem=utterance.problem or unlisted)


def cut(item: Item, start: float, end: float | None) -> Item:
    """The item between two times in seconds."""
    if not 0 <= start < 1e9 or (end is not None and not start < end < 1e9):
        return item._replace(problem=("bad_segment", f"nothing lies from {start} s to {end} s"))
    degraded, clean = (r and r._replace(start=start, end=end) for r in (item.degraded, item.clean))
    return item._replace(degraded=degraded, clean=clean)


def seconds(cell: object) -> float:
    """A time as lists write it, with a decimal point or comma. NaN if it is none."""
    try:
        return float(str(cell).replace(",", "."))
    except ValueError:
        return math.nan


def _lines(path: str) -> Iterator[tuple[int, str, str]]:
    with open_text(path) as file:
        if b"\0" in file.buffer.peek(64)[:64] and not Path(path).is_file():  # type: ignore[attr-defined]
            raise InputError(f"{path} is a pipe, which can bring a list but not audio")
        for number, line in enumerate(file, 1):
            if (fields := line.split(maxsplit=1)) and fields[0].strip("#"):
                yield number, fields[0], fields[1].strip() if len(fields) > 1 else ""
