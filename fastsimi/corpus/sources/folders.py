"""The files in a folder, and which of them are audio."""

import os
import re
from collections.abc import Iterable
from itertools import repeat

from ...io.audio.clips import AUDIO_NAME, looks_like_audio
from ...io.files import open_bytes
from ...io.paths import as_path
from ...io.stores import list_objects
from ...urls import is_remote, without_query

HEAD = 4096  # Bytes that tell whether a file is audio.

# Many corpora have such files beside each recording. Opening them all would be slow.
_NOT_AUDIO = re.compile(
    r"\.(txt|json|jsonl|csv|tsv|scp|md|lab|phn|wrd|textgrid|trans|xml|ya?ml|npy|pt|png|jpe?g|pdf)$",
    re.IGNORECASE,
)
_HIDDEN_FOLDER = re.compile(r"((?:^|/)\.[^/]*)/.*", re.DOTALL)
_EXTENSION = re.compile(r"(?<=[^/])\.[^\W\d_][^\W_]{0,7}$")


def may_be_audio(name: str) -> bool:
    """Whether a file's content is worth a look."""
    return not _NOT_AUDIO.search(name)


def is_audio(path: str) -> bool:
    """By its name, or else by its content. One that cannot be read gets a row that says why."""
    if AUDIO_NAME.search(name := without_query(path)):
        return True
    if not may_be_audio(name) or (as_path(path).exists() and not as_path(path).is_file()):
        return False
    try:
        with open_bytes(path) as file:
            return looks_like_audio(file.read(HEAD))
    except OSError:
        return True


def key_of(name: str) -> str:
    """A name without its extension. A number, as in `snr2.5`, is none."""
    found = AUDIO_NAME.search(name) or _EXTENSION.search(name)
    return name[: found.start()] if found else name


def keys_if_all_audio(names: list[str]) -> list[str] | None:
    """The keys, quickly, where all names have one audio extension and none is hidden."""
    found = AUDIO_NAME.search(names[0]) if names else None
    if not (found and all(map(str.endswith, names, repeat(found[0])))) or "/." in "/".join(
        ["", *names]
    ):
        return None
    return [*map(str.removesuffix, names, repeat(found[0]))]


def in_walking_order(names: Iterable[str]) -> list[str]:
    """The paths of objects, in the order that `walk` gives to the same files on a disk."""
    return sorted(names, key=lambda name: name.split("/"))


def walk(root: str, prefix: str = "", above: tuple[str, ...] = ()) -> list[str]:
    """Relative paths in sorted order, through links but not round in circles.

    A hidden folder is given like a file. One that cannot be listed, such as `lost+found`, is given
    with a slash at its end.
    """
    if is_remote(root):
        shown = {_HIDDEN_FOLDER.sub(r"\1", name) for name in list_objects(root)}
        return [prefix + name for name in in_walking_order(shown)]
    real = os.path.realpath(root)
    if real in above:
        return []
    names, folders = [], set()
    try:
        with os.scandir(root) as entries:
            for entry in entries:
                names.append(entry.name)
                try:
                    if entry.is_dir():
                        folders.add(entry.name)
                except OSError:  # A link that leads nowhere fails as its own row.
                    continue
    except OSError:
        if not prefix:
            raise
        return [prefix]
    names.sort()
    if not folders:
        return [prefix + name for name in names] if prefix else names
    paths = []
    for name in names:
        if name in folders and not name.startswith("."):
            paths += walk(f"{root}/{name}", f"{prefix}{name}/", (*above, real))
        else:
            paths.append(prefix + name)
    return paths
