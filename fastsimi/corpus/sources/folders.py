"""Folders of audio files."""

import os
import re
from collections.abc import Iterator

from ...io.audio.clips import AUDIO_NAME
from ..items import Item, Recording


def folder_items(root: str) -> Iterator[Item]:
    """An item for each audio file under `root`, whose key is its path there without extension."""
    for name in walk(root):
        if name.endswith("/"):
            yield Item(name, None, problem=("unreadable", f"{root}/{name} cannot be listed"))
        elif found := AUDIO_NAME.search(name):
            yield Item(name[: found.start()], Recording(f"{root}/{name}"))


def wildcard_items(wildcard: str, matches: list[str]) -> Iterator[Item]:
    """As `folder_items`, with keys that start at the wildcard's first folder that can vary."""
    # Brackets around one of *, ? and [ stand for that character itself.
    fixed = re.split(r"[*?[]", re.sub(r"\[[*?[]\]", "_", wildcard))[0]
    depth = fixed.count(os.sep)
    for path in matches:
        if AUDIO_NAME.search(path):
            name = path.split(os.sep, depth)[-1].replace(os.sep, "/")
            yield Item(AUDIO_NAME.sub("", name), Recording(path))


def walk(root: str, prefix: str = "", above: tuple[str, ...] = ()) -> Iterator[str]:
    """Relative paths in sorted order, through links but not round in circles, none hidden.

    A subfolder that cannot be listed, such as `lost+found`, is given with a slash at its end.
    """
    real = os.path.realpath(root)
    if real in above:
        return
    try:
        with os.scandir(root) as entries:
            found = sorted((entry.name, _is_folder(entry)) for entry in entries)
    except OSError:
        if not prefix:
            raise
        yield prefix
        return
    for name, is_folder in found:
        if name.startswith("."):
            continue
        if is_folder:
            yield from walk(f"{root}/{name}", f"{prefix}{name}/", (*above, real))
        else:
            yield prefix + name


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link that leads nowhere fails as its own row.
        return False
