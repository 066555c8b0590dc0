"""From what a user names (files, folders, lists, manifests, archives) to a `Corpus`."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from ...errors import InputError
from ...files.audio import AUDIO_NAME
from ...files.tables import WORKBOOKS, table_format
from ..items import Corpus, Item, Recording
from .folders import folder_items, walk
from .kaldi import cut_into_segments, read_segments, read_text, scp_items
from .listing import Listing, Request, choose_kept
from .manifests import manifest_listing
from .pairing import Pairing
from .tars import tar_listing

Source = str | os.PathLike[str]

_TAR = re.compile(r"\.(tar|tgz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
_LIST = re.compile(r"(\.(scp|txt|lst|list)|\.gz)$", re.IGNORECASE)


def find_pairs(
    clean: Source,
    degraded: Source | None = None,
    *,
    pattern: str | None = None,
    segments: Source | None = None,
    key_column: str | None = None,
    clean_column: str | None = None,
    degraded_column: str | None = None,
    keep: Sequence[str] = (),
    allow_commands: bool = False,
) -> Corpus:
    """List the pairs in two sources, or in one manifest, Parquet file or tar that holds both sides.

    `pattern` is a regular expression that finds, in the keys of both sources, what to pair by.
    `keep` names columns to carry through to the rows, or is `["*"]` for all. No audio is read.
    Raises `InputError` for a repeated key or an ambiguous pair.

    >>> from fastsimi.stimuli import demo_sentences
    >>> folder = demo_sentences()[0].path.parent
    >>> [item.key for item in find_pairs(folder, folder)][:2]
    ['ferry', 'garden']
    """
    columns = {"key": key_column, "clean": clean_column, "degraded": degraded_column}
    request = Request("degraded", degraded is None, columns, _names(keep), False, allow_commands)
    if degraded is None:
        if pattern or segments:
            raise InputError("--pattern and --segments need two sources, CLEAN and DEGRADED")
        items, kept = _listing(_locate(clean), request, Pairing(None))
        return Corpus(items, name=os.fspath(clean), paired=True, kept=kept)

    pairing, paths = Pairing(pattern), [_locate(clean), _locate(degraded)]
    cleans = _listing(paths[0], request._replace(role="clean", keep=()), pairing).items
    items, kept = _listing(paths[1], request, pairing)
    cleans, items = _segmented([cleans, items], paths, segments)
    if _kind(paths[0]) == "audio" and not (segments or _own_list(paths[1], "segments")):
        items = (item._replace(clean=Recording(paths[0])) for item in items)
    else:
        items = pairing.pair(cleans, items)
    corpus = Corpus(items, name=os.fspath(degraded), paired=True, kept=kept)
    if pairing.unused and _kind(paths[1]) != "audio":
        example = next(iter(pairing.unused.values())).key
        corpus.notes.append(
            f"Clean recordings with no degraded partner: {len(pairing.unused)}, such as {example!r}"
        )
    return corpus


def find_recordings(
    source: Source,
    *,
    text: Source | bool | None = None,
    segments: Source | None = None,
    key_column: str | None = None,
    degraded_column: str | None = None,
    text_column: str | None = None,
    keep: Sequence[str] = (),
    allow_commands: bool = False,
) -> Corpus:
    """List recordings that have no clean reference, for blind scoring or for training.

    Items have transcripts only on request: `text` is a Kaldi `text` file, or True for the
    source's own if it has any (the `text` beside a `wav.scp`, or a column). An item that then
    lacks one fails with the status `no_transcript`.

    >>> from fastsimi.stimuli import demo_sentences
    >>> len(find_recordings(demo_sentences()[0].path.parent))
    6
    """
    path = _locate(source)
    columns = {"key": key_column, "degraded": degraded_column, "text": text_column}
    own = text is True or bool(text_column)
    request = Request("degraded", False, columns, _names(keep), own, allow_commands)
    items, kept = _listing(path, request, Pairing(None))
    (items,) = _segmented([items], [path], segments)
    text_file = _own_list(path, "text") if text is True else text
    if text_file:
        words = read_text(os.fspath(text_file))
        items = _demand_transcripts(
            item._replace(transcript=words.get(item.key) or words.get(item.key.rpartition("/")[2]))
            for item in items
        )
    elif own:
        items = list(items)
        if text_column or any(item.transcript for item in items):
            items = _demand_transcripts(items)
    return Corpus(items, name=os.fspath(source), paired=False, kept=kept)


def _names(keep: Sequence[str]) -> Sequence[str]:
    return [keep] if isinstance(keep, str) else keep


def _demand_transcripts(items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        fine = item.transcript or item.problem
        yield item if fine else item._replace(problem=("no_transcript", "it has no transcript"))


def _locate(source: Source) -> str:
    """An absolute path, so that workers elsewhere find it. A Kaldi folder stands for its list."""
    path = Path(source).absolute()
    if not path.exists():
        wildcard = str(Path(glob.escape(str(Path.cwd())), source))
        if not any(glob.iglob(wildcard)):  # noqa: PTH207
            raise InputError(f"{source}: no such file or folder")
        return wildcard
    if (path / "wav.scp").is_file():
        path /= "wav.scp"
    return str(path.resolve() if path.is_dir() else path.parent.resolve() / path.name)


def _kind(path: str) -> str:
    if not Path(path).exists():
        return "glob"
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


def _own_list(path: str, name: str) -> str | None:
    beside = Path(path).with_name(name) if _kind(path) == "list" else None
    return str(beside) if beside and beside.is_file() else None


def _segmented(
    sides: list[Iterable[Item]], paths: list[str], segments: Source | None
) -> list[Iterable[Item]]:
    """Cut each side by the given `segments`, else by its own, else by the other side's."""
    own = [_own_list(path, "segments") for path in paths]
    files = [segments or mine or own[0] or own[-1] for mine in own]
    lines = {file: read_segments(os.fspath(file)) for file in set(files) if file}
    results = [
        cut_into_segments(items, lines[file]) if file else (items, False)
        for items, file in zip(sides, files, strict=True)
    ]
    if segments and not any(was_cut for _, was_cut in results):
        raise InputError(f"{segments} names none of the recordings")
    return [items for items, _ in results]


def _listing(path: str, request: Request, pairing: Pairing) -> Listing:
    kind = _kind(path)
    if kind == "glob":
        return _shards(sorted(glob.glob(path)), request)  # noqa: PTH207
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
    elif kind == "list":
        items = scp_items(path, allow_commands=request.allow_commands)
    else:
        items = iter([Item(Path(path).stem, Recording(path))])
    kept = choose_kept(["folder"] * (kind == "folder") + pairing.columns, (), request, path)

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
        raise InputError(f"{path}: a wildcard may match only tars and manifests. Name the folder")

    def rest(kept: Sequence[str]) -> Iterator[Item]:
        for path in paths[1:]:
            listing = read(path)
            if list(listing.kept) != list(kept):
                raise InputError(f"{path} and {paths[0]} have different columns")
            yield from listing.items

    first = read(paths[0]) if paths else Listing(())
    return Listing(chain(first.items, rest(first.kept)), first.kept)
