"""Distinct keys for items whose names repeat."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ..io.paths import as_path

if TYPE_CHECKING:
    from .items import Item


def distinct_keys(items: Iterable["Item"], repeated: set[str]) -> dict[int, str]:
    """New keys by position: with the extension, the shard, the channel or the row's number."""
    groups: dict[str, list[tuple[int, str, str, str]]] = defaultdict(list)
    taken: set[str] = set()
    for position, item in enumerate(items):
        if item.key in repeated:
            groups[item.key].append((position, *_marks(item)))
        else:
            taken.add(item.key)
    keys: dict[int, str] = {}
    for key, group in groups.items():
        positions, *marks = zip(*group, strict=True)
        for form, column in zip(("{0}{1}", "{1}/{0}", "{0}#ch{1}"), marks, strict=True):
            names = [form.format(key, mark) if mark else key for mark in column]
            if len(set(names)) == len(names) and taken.isdisjoint(names):
                break
        else:
            names = [f"{key}#{position + 1}" for position in positions]
            while not taken.isdisjoint(names):
                names = [f"{name}#" for name in names]
        taken.update(names)
        keys.update(zip(positions, names, strict=True))
    return keys


def _marks(item: "Item") -> tuple[str, str, str]:
    if not (audio := item.degraded) or audio.kind == "command":
        return "", "", ""
    path, channel = as_path(audio.path), audio.channel or ""
    return ("", path.name, channel) if audio.member else (path.suffix, "", channel)
