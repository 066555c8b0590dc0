"""Telling what kind of source a path is, and listing its items."""

import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from ...errors import InputError
from ...io.archives import ARCHIVE_NAME
from ...io.audio.clips import AUDIO_NAME, looks_like_audio
from ...io.files import compression_of, open_bytes
from ...io.paths import as_path
from ...io.stores import look_up
from ...io.tables.parquet import parquet_blobs
from ...io.tables.reading import WORKBOOKS, table_format
from ...urls import is_remote, join_url, split_url, without_query
from ..items import Files, Item, Recording
from .archives import archive_listing
from .folders import HEAD, is_audio, key_of, keys_if_all_audio, walk
from .kaldi import scp_items
from .listing import ONE_SIDE, Listing, Request
from .locating import matches
from .manifests import manifest_listing
from .report import Report

_LIST = re.compile(r"\.(scp|txt|lst|list)$", re.IGNORECASE)


def kind_of(path: str) -> str:
    """`wildcard`, `folder`, `archive`, `manifest`, `list` (Kaldi's) or `audio`."""
    place, name = as_path(path), without_query(path)
    if not place.exists():
        return "wildcard"
    if place.is_dir():
        return "folder"
    if ARCHIVE_NAME.search(name):
        return "archive"
    if table_format(path) or name.lower().endswith(WORKBOOKS):
        return "manifest"
    if AUDIO_NAME.search(name):
        return "audio"
    # Only a list can come through a pipe.
    if _LIST.search(name) or compression_of(path) or not place.is_file():
        return "list"
    with open_bytes(path) as file:
        head = file.read(HEAD)
    return "audio" if b"\0" in head[:1024] or looks_like_audio(head) else "list"


def list_sources(paths: list[str], request: Request) -> Listing:
    """The items of located sources. With several, files' keys start below a common folder."""
    if len(paths) == 1:
        return _list_source(paths[0], request)
    root = _common_folder(paths)
    names: list[str] = []
    tables: list[str] = []
    kinds = {path: kind_of(path) for path in paths}
    has_files = not {"audio", "folder"}.isdisjoint(kinds.values())
    for path, kind in kinds.items():
        name = Path(path).relative_to(root).as_posix()
        # A manifest beside audio files usually lists them, and they would be scored twice.
        if kind == "list" or (kind == "manifest" and has_files and not _is_shard(name)):
            raise InputError(
                f"{path} is no audio file or folder, so it cannot go with others: name it alone"
            )
        if kind == "wildcard":
            below, found = _expanded(path)
            names += [Path(below, one).relative_to(root).as_posix() for one in found]
        elif kind == "folder":
            names += (inside := walk(path, f"{name}/"))
            if not any(is_audio(f"{root}/{one}") or _is_shard(one) for one in inside):
                raise InputError(f"{path} holds no audio")
        else:
            (tables if kind == "manifest" else names).append(name)
    named = {Path(path).relative_to(root).as_posix() for path in paths}
    return _files(root.rstrip("/"), [*dict.fromkeys(names + tables)], request, named)


def _common_folder(paths: list[str]) -> str:
    if not any(map(is_remote, paths)):
        return os.path.commonpath([Path(path).parent for path in paths])
    stores, inside = zip(*map(split_url, paths), strict=True)
    if len(set(stores)) > 1 or any(path != without_query(path) for path in paths):
        raise InputError(
            "sources that go together must be in one store, and have no query in their URLs: "
            "name others in a list, with `allow_urls=True`"
        )
    return join_url(stores[0], posixpath.commonpath([*map(posixpath.dirname, inside)]))


def _list_source(path: str, request: Request) -> Listing:
    kind = kind_of(path)
    if kind == "folder":
        return _files(path, walk(path), request)
    if kind == "wildcard":
        root, names = _expanded(path)
        has_audio = any(AUDIO_NAME.search(name) or ARCHIVE_NAME.search(name) for name in names)
        tables = [name for name in names if table_format(name) == "parquet"]
        return _files(
            root, names, request, () if has_audio else {*(tables or filter(table_format, names))}
        )
    if kind == "archive":
        return archive_listing(path, request)
    if kind == "manifest" or (
        request.paired and kind == "list" and ".scp" not in as_path(path).name
    ):
        return manifest_listing(path, request)
    if request.paired:
        raise InputError(f"{path} holds one side only: {ONE_SIDE}")
    if kind == "list":
        return Listing(partial(scp_items, path, request))
    return Listing(lambda: [Item(as_path(path).stem, whole_file(path))])


def _expanded(wildcard: str) -> tuple[str, list[str]]:
    """As `matches`, with the files of each folder in place of it."""
    root, found = matches(wildcard)
    names: list[str] = []
    for name in found:
        is_folder = not AUDIO_NAME.search(name) and as_path(f"{root}/{name}").is_dir()
        names += walk(f"{root}/{name}", name and f"{name}/") if is_folder else [name]
    return root, [*dict.fromkeys(names)]


def _is_shard(name: str) -> bool:
    return bool(ARCHIVE_NAME.search(name)) or name.lower().endswith(".parquet")


def _sort_out(
    root: str, names: list[str], named: Collection[str], report: Report
) -> tuple[list[str], list[str], list[Item]]:
    """The audio files, the shards, and failed rows for what cannot be looked into."""
    loose, shards, failed = [], [], []
    for name in names:
        path = f"{root}/{name}"
        if name.endswith("/"):
            failed.append(Item(name, None, problem=("unreadable", f"{path} cannot be listed")))
        elif name not in named and name.rpartition("/")[2].startswith("."):
            report.passed_over(name)
        elif AUDIO_NAME.search(name):
            loose.append(name)
        elif _is_shard(name) or (name in named and kind_of(path) == "manifest"):
            shards.append(name)
        elif name in named or is_audio(path):
            loose.append(name)
        else:
            report.passed_over(name)
    tables = [name for name in shards if name not in named and not ARCHIVE_NAME.search(name)]
    # Beside other audio, a Parquet file with none of its own holds scores or metadata.
    for name in tables if loose or len(tables) < len(shards) else ():
        try:
            if parquet_blobs(f"{root}/{name}"):
                continue
            report.passed_over(name)
        except InputError as error:
            failed.append(Item(name, None, problem=("unreadable", str(error))))
        shards.remove(name)
    return loose, shards, failed


def _files(root: str, names: list[str], request: Request, named: Collection[str] = ()) -> Listing:
    """Files of any kinds: loose audio, and then shards. Those that are `named` are all read."""
    shards: list[str] = []
    unlisted: list[Item] = []
    if (keys := keys_if_all_audio(names)) is None:
        names, shards, unlisted = _sort_out(root, names, named, request.report)
        keys = [*map(key_of, names)]
    if request.paired and not shards:
        raise InputError(f"{root} holds one side only: {ONE_SIDE}")
    files = Files(keys, [([f"{root}/{name}" for name in names], "")])
    items: Iterable[Item] = chain(files, unlisted) if unlisted else files
    if is_remote(root):
        items = (i._replace(degraded=i.degraded and whole_file(i.degraded.path)) for i in items)
    if request.paired:
        alone = ("unpaired", "it is a single file among sources of pairs")
        items = (item._replace(problem=item.problem or alone) for item in items)
    own = Listing(lambda: items, folders=bool(keys))
    if not shards:
        return own
    return _joined(
        [lambda: own, *[partial(_list_source, f"{root}/{n}", request) for n in shards]], request
    )


def whole_file(path: str) -> Recording:
    """For an object, with what its store has said of it, which saves a worker a request."""
    return Recording(path, stamp=look_up(path) if is_remote(path) else None)


def _joined(sources: list[Callable[[], Listing]], request: Request) -> Listing:
    """One source after another. A column that some of them lack is empty in their rows."""
    if not request.keep:  # Each is then let go before the next is opened.
        return Listing(lambda: chain.from_iterable(source().items() for source in sources))
    listings = [source() for source in sources]
    kept = [*dict.fromkeys(name for listing in listings for name in listing.kept)]

    def items() -> Iterator[Item]:
        for listing in listings:
            for item in listing.items():
                cells = dict(zip(listing.kept, item.kept, strict=False))
                yield item._replace(kept=[*map(cells.get, kept)])

    available = [*dict.fromkeys(name for listing in listings for name in listing.available)]
    return Listing(items, kept, available, listings[0].folders)
