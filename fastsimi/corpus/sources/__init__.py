"""From what a user names (files, folders, lists, manifests, archives) to a `Corpus`."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ...errors import InputError
from ..items import Corpus, Item, Recording
from .kaldi import cut_into_segments, read_segments, read_text
from .kinds import Source, kind_of, list_source, list_sources, locate
from .listing import Request
from .pairing import Pairing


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
            raise InputError("`pattern` and `segments` need two sources, clean and degraded")
        paths = [locate(clean)]
        items, kept = list_source(paths[0], request, Pairing(None))
        return Corpus(items, name=os.fspath(clean), paired=True, kept=kept, sources=paths)

    pairing, paths = Pairing(pattern), [locate(clean), locate(degraded)]
    cleans = list_source(paths[0], request._replace(role="clean", keep=()), pairing).items
    items, kept = list_source(paths[1], request, pairing)
    cleans, items = _segmented([cleans, items], paths, segments)
    if kind_of(paths[0]) == "audio" and not (segments or _own_list(paths[1], "segments")):
        items = (item._replace(clean=Recording(paths[0])) for item in items)
    else:
        items = pairing.pair(cleans, items)
    corpus = Corpus(items, name=os.fspath(degraded), paired=True, kept=kept, sources=paths)
    if pairing.unused and kind_of(paths[1]) != "audio":
        example = next(iter(pairing.unused.values())).key
        corpus.notes.append(
            f"Clean recordings with no degraded partner: {len(pairing.unused)}, such as {example!r}"
        )
    return corpus


def find_recordings(
    source: Source | Iterable[Source],
    *,
    clean: bool = False,
    text: Source | bool | None = None,
    segments: Source | None = None,
    key_column: str | None = None,
    degraded_column: str | None = None,
    text_column: str | None = None,
    keep: Sequence[str] = (),
    allow_commands: bool = False,
) -> Corpus:
    """List recordings that have no clean reference, for blind scoring, training or mixing.

    `source` may be a list of files and folders, or of manifests or tars.
    Of a manifest or tar with both sides, it takes the degraded one, or else the `clean` one.
    Items have transcripts only on request: `text` is a Kaldi `text` file, or True for the
    source's own if it has any (the `text` beside a `wav.scp`, or a column). An item that then
    lacks one fails with the status `no_transcript`.

    >>> from fastsimi.stimuli import demo_sentences
    >>> len(find_recordings(demo_sentences()[0].path.parent))
    6
    """
    given = [source] if isinstance(source, str | os.PathLike) else list(source)
    if not given:
        raise InputError("the list of recordings is empty")
    paths = list(dict.fromkeys(map(locate, given)))
    path, name = paths[0], os.fspath(given[0]) if len(paths) == 1 else "the input"
    role, own = "clean" if clean else "degraded", text is True or bool(text_column)
    columns = {"key": key_column, role: degraded_column, "text": text_column}
    request = Request(role, False, columns, _names(keep), own, allow_commands)
    items, kept = list_sources(paths, request)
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
    return Corpus(items, name=name, paired=False, kept=kept, sources=paths)


def _names(keep: Sequence[str]) -> Sequence[str]:
    return [keep] if isinstance(keep, str) else keep


def _demand_transcripts(items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        fine = item.transcript or item.problem
        yield item if fine else item._replace(problem=("no_transcript", "it has no transcript"))


def _own_list(path: str, name: str) -> str | None:
    beside = Path(path).with_name(name) if kind_of(path) == "list" else None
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
