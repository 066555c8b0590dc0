"""Kaldi's lists: `wav.scp`, `segments` and `text`."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...errors import InputError
from ...files.tables import open_text
from ..items import Item, Recording

_IN_ARK = re.compile(r"(.+):(\d{1,18})")


def scp_items(path: str, *, allow_commands: bool) -> Iterator[Item]:
    """An item for each line: a path, `file.ark:offset`, or a command that ends in a bar."""
    folder = str(Path(path).parent)
    for line, key, rest in _lines(path):
        if not rest:
            raise InputError(f"{path}, line {line}: expected an id, a space and a path")
        if rest.endswith("|"):
            if not allow_commands:
                raise InputError(
                    f"{path}, line {line} is a shell command. If you trust the list, "
                    "let it run with --allow-commands"
                )
            yield Item(key, Recording(rest[:-1], kind="command"))
        elif in_ark := _IN_ARK.fullmatch(rest):
            yield Item(key, Recording(in_ark[1], folder, offset=int(in_ark[2])))
        else:
            yield Item(key, Recording(rest, folder))


def read_text(path: str) -> dict[str, str]:
    """The words of each id."""
    words: dict[str, str] = {}
    for line, key, rest in _lines(path):
        if key in words:
            raise InputError(f"{path}, line {line}: the id {key!r} is there twice")
        words[key] = " ".join(rest.split())
    return words


def cut_into_segments(items: Iterable[Item], path: str) -> tuple[Iterable[Item], bool]:
    """The utterances that `segments` cuts from the items, and whether it cuts any.

    If it names none of them they stay whole, as they are utterances already.
    """
    recordings: dict[str, Item] = {}
    for item in items:
        if recordings.setdefault(item.key, item) is not item:
            raise InputError(f"the recording {item.key!r} is listed twice: ids must differ")
    if not any(recording in recordings for _, recording, _, _ in _segments(path)):
        return recordings.values(), False
    return _utterances(recordings, path), True


def _utterances(recordings: dict[str, Item], path: str) -> Iterator[Item]:
    blank = [None] * len(next(iter(recordings.values())).kept)
    for key, recording, start, end in _segments(path):
        item = recordings.get(recording)
        if item is None or item.degraded is None:
            problem = ("unreadable", f"the recording {recording!r} is not listed")
            yield Item(key, None, kept=blank, problem=problem)
        else:
            yield cut(item._replace(key=key), start, None if end == -1 else end)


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


def _segments(path: str) -> Iterator[tuple[str, str, float, float]]:
    for line, key, rest in _lines(path):
        fields = rest.split()
        if len(fields) != 3 or math.isnan(seconds(fields[1]) + seconds(fields[2])):
            raise InputError(f"{path}, line {line}: expected an utterance, a recording, start, end")
        yield key, fields[0], seconds(fields[1]), seconds(fields[2])


def _lines(path: str) -> Iterator[tuple[int, str, str]]:
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if fields := line.split(maxsplit=1):
                yield number, fields[0], fields[1].strip() if len(fields) > 1 else ""
