"""From what a user names (files, folders, lists, manifests, archives) to a `Corpus`."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ...errors import InputError
from ...io.audio.clips import AUDIO_NAME
from ...io.paths import as_path
from ...io.stores import remembering
from ...urls import is_web
from ..items import Corpus, Item
from .folders import walk
from .kaldi import numbered_lines, read_text
from .kept import with_kept
from .kinds import kind_of, list_sources, whole_file
from .listing import Request
from .locating import Source, list_in, locate
from .pairing import Pairing
from .report import Report
from .segments import cut_into_segments, read_segments


@remembering()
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
    ignore_columns: Sequence[str] = (),
    audio_root: Source | None = None,
    allow_commands: bool = False,
    allow_urls: bool = False,
) -> Corpus:
    """List the pairs in two sources, or in one manifest, Parquet file or archive that holds both.

    `pattern` is a regular expression that finds, in the keys of both sources, what to pair by.
    `keep` names columns to carry through to the rows, or is `["*"]` for all. `ignore_columns` are
    not taken for audio, stretches or channels. Relative paths in lists start at `audio_root`.
    Sources may be URLs. A URL in a list from elsewhere is fetched only with `allow_urls`.
    No audio is decoded. Raises `InputError` for an ambiguous column or pair.

    >>> from fastsimi.stimuli import demo_sentences
    >>> folder = demo_sentences()[0].path.parent
    >>> [item.key for item in find_pairs(folder, folder)][:2]
    ['ferry', 'garden']
    """
    columns = {"key": key_column, "clean": clean_column, "degraded": degraded_column}
    choices = _names(keep), False, allow_commands, _root(audio_root), _names(ignore_columns)
    request, pairing = (
        Request("degraded", degraded is None, columns, *choices, Report(), allow_urls),
        Pairing(pattern),
    )
    given = [clean] if degraded is None else [clean, degraded]
    if degraded is None and (pattern or segments):
        raise InputError("`pattern` and `segments` need two sources, clean and degraded")
    paths, name = [*map(locate, given)], os.fspath(given[-1])
    listing = list_sources(paths[-1], request)
    items, by_key = listing.items(), degraded is not None
    if by_key:
        cleans = list_sources(paths[0], request._replace(role="clean", keep=())).items()
        cleans, items = _segmented([cleans, items], paths, segments, request.report)
        is_one_file = len(paths[0]) == 1 and kind_of(paths[0][0]) == "audio"
        if is_one_file and not (segments or _own_list(paths[1], "segments")):
            reference = whole_file(paths[0][0])
            items, by_key = (item._replace(clean=reference) for item in items), False
        else:
            items = pairing.pair(cleans, items)
    lists = [side[0] for side in paths[::-1] if kind_of(side[0]) == "list"]
    items, kept = with_kept(items, listing, request, pairing, lists, name)
    sources = [path for side in paths for path in side]
    corpus = Corpus(items, name=name, paired=True, kept=kept, sources=sources, rename=not by_key)
    corpus.notes += [*request.report.notes(), *filter(None, map(_unlisted_audio, given))]
    if pairing.unused and kind_of(paths[-1][0]) != "audio":
        example = next(iter(pairing.unused.values())).key
        corpus.notes.append(
            f"Clean recordings with no degraded partner: {len(pairing.unused)}, such as {example!r}"
        )
    return corpus


@remembering()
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
    ignore_columns: Sequence[str] = (),
    audio_root: Source | None = None,
    allow_commands: bool = False,
    allow_urls: bool = False,
) -> Corpus:
    """List recordings that have no clean reference, for blind scoring, training or mixing.

    `source` may be a list of files, folders, manifests and archives.
    Of a manifest or archive with both sides, it takes the degraded one, or else the `clean` one.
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
    paths = list(dict.fromkeys(path for one in given for path in locate(one)))
    name = os.fspath(given[0]) if len(given) == 1 else "the input"
    role, own = "clean" if clean else "degraded", text is True or bool(text_column)
    columns = {"key": key_column, role: degraded_column, "text": text_column}
    choices = _names(keep), own, allow_commands, _root(audio_root), _names(ignore_columns)
    request = Request(role, False, columns, *choices, Report(), allow_urls)
    listing = list_sources(paths, request)
    (items,) = _segmented([listing.items()], [paths], segments, request.report)
    lists = paths[:1] if kind_of(paths[0]) == "list" else []
    items, kept = with_kept(items, listing, request, Pairing(None), lists, name)
    text_file = _own_list(paths, "text") if text is True else text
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
    # Transcripts and Kaldi's tables are found by key, so with them a key must not repeat.
    by_key = bool(text_file or (lists and {*kept} - {"path"}))
    corpus = Corpus(items, name=name, paired=False, kept=kept, sources=paths, rename=not by_key)
    corpus.notes += [*request.report.notes(), *filter(None, map(_unlisted_audio, given))]
    return corpus


def _root(folder: Source | None) -> str | None:
    if folder is None:
        return None
    if not (is_web(os.fspath(folder)) or as_path(folder).is_dir()):
        raise InputError(f"`audio_root` {folder} is not a folder")
    return os.fspath(as_path(folder).resolve())


def _unlisted_audio(source: Source) -> str | None:
    """A note on the audio in a Kaldi folder that its list leaves out."""
    if not (as_path(source).is_dir() and (scp := list_in(as_path(source), "wav.scp"))):
        return None
    if names := [name for name in walk(os.fspath(as_path(source))) if AUDIO_NAME.search(name)]:
        listed = {
            Path(word).name for *_, rest in numbered_lines(scp) for word in (rest, *rest.split())
        }
        names = [name for name in names if Path(name).name not in listed]
    if not names:
        return None
    return f"Audio files that {as_path(scp)} leaves out: {len(names)}, such as {names[0]!r}"


def _names(keep: Sequence[str]) -> Sequence[str]:
    return [keep] if isinstance(keep, str) else keep


def _demand_transcripts(items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        fine = item.transcript or item.problem
        yield item if fine else item._replace(problem=("no_transcript", "it has no transcript"))


def _own_list(paths: list[str], name: str) -> str | None:
    return list_in(as_path(paths[0]).parent, name) if kind_of(paths[0]) == "list" else None


def _segmented(
    sides: list[Iterable[Item]], paths: list[list[str]], segments: Source | None, report: Report
) -> list[Iterable[Item]]:
    """Cut each side by the given `segments`, else by its own, else by the other side's."""
    own = [_own_list(side, "segments") for side in paths]
    files = [segments or mine or own[0] or own[-1] for mine in own]
    lines = {file: read_segments(os.fspath(file)) for file in set(files) if file}
    results = [
        cut_into_segments(items, lines[file], report, own=bool(segments or mine))
        if file
        else (items, False)
        for items, file, mine in zip(sides, files, own, strict=True)
    ]
    if segments and not any(was_cut for _, was_cut in results):
        raise InputError(f"{segments} names none of the recordings")
    return [items for items, _ in results]
