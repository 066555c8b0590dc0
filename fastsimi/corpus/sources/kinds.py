"""Telling what kind of source a path is, and listing its items."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from ...errors import InputError
from ...io.audio.clips import AUDIO_NAME
from ...io.tables.reading import WORKBOOKS, table_format
from ..items import Item, Recording
from .folders import folder_items, walk, wildcard_items
from .kaldi import scp_items
from .listing import Listing, Request, choose_kept
from .manifests import manifest_listing
from .pairing import Pairing
from .tars import tar_listing

Source = str | os.PathLike[str]

_TAR = re.compile(r"\.(tar|tgz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
_LIST = re.compile(r"\.(scp|txt|lst|list|gz)$", re.IGNORECASE)


def locate(source: Source) -> str:
    """An absolute path, so that workers elsewhere find it. A Kaldi folder stands for its list."""
    path = Path(source).absolute()
    if not path.exists():
        wildcard = str(Path(glob.escape(str(Path.cwd())), source))
        if not any(glob.iglob(wildcard, recursive=True)):  # noqa: PTH207
            raise InputError(f"{source}: no such file or folder")
        return wildcard
    if (path / "wav.scp").is_file():
        path /= "wav.scp"
    return str(path.resolve() if path.is_dir() else path.parent.resolve() / path.name)


def kind_of(path: str) -> str:
    """`wildcard`, `folder`, `tar`, `manifest`, `list` (Kaldi's) or `audio`."""
    if not Path(path).exists():
        return "wildcard"
    if Path(path).is_dir():
        return "folder"
    if _TAR.search(path):
        return "tar"
    if table_format(path) or path.lower().endswith(WORKBOOKS):
        return "manifest"
    if AUDIO_NAME.search(path):
        return "audio"
    if _LIST.search(path) or not Path(path).is_file():  # Only a list can come through a pipe.
        return "list"
    with Path(path).open("rb") as file:
        return "audio" if b"\0" in file.read(1024) else "list"


def list_source(path: str, request: Request, pairing: Pairing) -> Listing:
    """The items of a located source. `pairing` offers the columns that its pattern finds."""
    kind = kind_of(path)
    matches = sorted(glob.glob(path, recursive=True)) if kind == "wildcard" else []  # noqa: PTH207
    if matches and not any(map(AUDIO_NAME.search, matches)):
        return _shards(matches, request)
    if kind == "folder" and not any(item.degraded for item in folder_items(path)):
        names = [n for n in walk(path) if _TAR.search(n) or table_format(n) == "parquet"]
        return _shards([f"{path}/{name}" for name in names], request)
    if kind == "tar":
        return _shards([path], request)
    if kind == "manifest" or (request.paired and kind == "list" and ".scp" not in Path(path).name):
        return manifest_listing(path, request)
    if request.paired:
        raise InputError(f"{path} holds one side only: give CLEAN and DEGRADED, or a manifest")
    if kind == "folder":
        items = folder_items(path)
    elif kind == "wildcard":
        items = wildcard_items(path, matches)
    elif kind == "list":
        items = scp_items(path, allow_commands=request.allow_commands)
    else:
        items = iter([Item(Path(path).stem, Recording(path))])
    folder = ["folder"] if kind in ("folder", "wildcard") else []
    return _with_cells(items, choose_kept(folder + pairing.columns, (), request, path), pairing)


def list_sources(paths: list[str], request: Request) -> Listing:
    """The items of several located sources. Files' keys are their paths below a common folder."""
    if len(paths) == 1:
        return list_source(paths[0], request, Pairing(None))
    kinds = {path: kind_of(path) for path in paths}
    if {*kinds.values()} <= {"tar", "manifest"}:
        return _shards(paths, request)
    if odd := [path for path in paths if kinds[path] not in ("audio", "folder")]:
        raise InputError(
            f"{odd[0]} is no audio file or folder, so it cannot go with others: name it alone"
        )
    root = Path(os.path.commonpath([Path(path).parent for path in paths]))

    def items(path: str) -> Iterator[Item]:
        name = Path(path).relative_to(root).as_posix()
        if kinds[path] == "audio":
            yield Item(AUDIO_NAME.sub("", name), Recording(path))
        elif found := list(folder_items(path)):
            yield from (item._replace(key=f"{name}/{item.key}") for item in found)
        else:
            raise InputError(f"{path} holds no audio")

    kept = choose_kept(["folder"], (), request, "the input")
    return _with_cells(chain.from_iterable(map(items, paths)), kept, Pairing(None))


def _with_cells(items: Iterator[Item], kept: list[str], pairing: Pairing) -> Listing:
    """Fill the kept columns from each key: with its folder, or with what the pattern finds."""

    def cell(name: str, key: str) -> str | None:
        return pairing.column(name, key) if name in pairing.columns else key.rpartition("/")[0]

    if kept:
        items = (item._replace(kept=[cell(name, item.key) for name in kept]) for item in items)
    return Listing(items, kept)


def _shards(paths: list[str], request: Request) -> Listing:
    """Several tars or manifests, one after another."""

    def read(path: str) -> Listing:
        if _TAR.search(path):
            choose_kept((), (), request, path)
            return tar_listing(path, request)
        if table_format(path):
            return manifest_listing(path, request)
        raise InputError(f"{path}: a wildcard should match audio files, tars or manifests")

    def rest(kept: Sequence[str]) -> Iterator[Item]:
        for path in paths[1:]:
            listing = read(path)
            if list(listing.kept) != list(kept):
                raise InputError(f"{path} and {paths[0]} have different columns")
            yield from listing.items

    first = read(paths[0]) if paths else Listing(())
    return Listing(chain(first.items, rest(first.kept)), first.kept)
