"""Lhotse's manifests of recordings and of cuts."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ...errors import InputError, Unscorable
from ...io.paths import folder_of
from ...io.tables.reading import BadRow, Table
from ..cutting import Place
from ..items import Item, Recording, bad_line
from .listing import (
    Listing,
    Request,
    choose,
    choose_audio,
    choose_kept,
    refuse_other_audio,
    unknown_columns,
)

_OWN = "recording"
_FILES = {"file", "url"}
_WIDE_BAND = 16000  # Hz. Resampling to this rate or above loses nothing that the metrics need.
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, OverflowError)


def is_lhotse(table: Table) -> bool:
    """Whether it holds recordings, cuts or supervisions."""
    marks = [{"sources", "sampling_rate"}, {"type", "supervisions"}, {"type", "tracks"}]
    return table.format == "jsonl" and (
        any(mark <= {*table.columns} for mark in marks) or holds_supervisions(table)
    )


def holds_supervisions(table: Table) -> bool:
    known = {"channel", "text", "language", "speaker", "gender", "custom", "alignment"}
    return {*table.columns} - known == {"id", "recording_id", "start", "duration"}


def lhotse_listing(table: Table, request: Request) -> Listing:
    """An item for each line. A cut's custom recordings are its further columns of audio."""
    path, folder = table.path, folder_of(table.path)
    files = partial(request.files, origin=path, folder=folder)
    if holds_supervisions(table):
        raise InputError(f"{path} names no audio: name the recordings, and this as `segments`")
    audio, plain = {_OWN: None}, dict[str, None]()
    for _, row in table.rows_good_or_bad():
        for name, cell in _fields(row).items():
            (audio if _is_recording(cell) else plain)[name] = None
    heeded = request.heeded(audio)
    columns = choose_audio(heeded, request, path)
    refuse_other_audio(unknown_columns(heeded, columns, request), columns, path)
    key = choose("key", request.heeded(plain), request, path) or "id"
    text = choose("text", request.heeded(plain), request, path) if request.transcripts else None
    kept = choose_kept(plain, request, path)
    request.report.used({key: "key"} | dict(zip(columns, (request.role, "clean"), strict=False)))

    def item(line: int, row: dict[str, Any]) -> Item:
        fields = _fields(row)
        name, cells = str(fields.get(key) or ""), [*map(fields.get, kept)]
        problem = (
            row.problem if isinstance(row, BadRow) else "it is no recording or cut of Lhotse's"
        )
        try:
            if name:
                sides = [_recording(row, fields, column, files, request) for column in columns]
                words = str(fields.get(text or "") or "") or None
                return Item(name, sides[0], sides[1] if request.paired else None, words, cells)
        except Unscorable as failure:
            return Item(name, None, kept=cells, problem=(failure.status, failure.reason))
        except InputError:
            raise
        except _MALFORMED:
            pass
        return bad_line(path, line, problem, name)._replace(kept=cells)

    def items() -> Iterator[Item]:
        return (item(line, row) for line, row in table.rows_good_or_bad())

    return Listing(items, kept, [*plain])


def _fields(row: dict[str, Any]) -> dict[str, Any]:
    """A line's own fields, its custom ones, and what its supervisions say."""
    said: dict[str, list[Any]] = {}
    supervisions = row.get("supervisions")
    for one in supervisions if isinstance(supervisions, list) else ():
        for name, cell in _with_custom(one).items():
            said.setdefault(name, []).append(cell)
    fields = {}
    for name, cells in said.items():
        if name == "text" or cells.count(cells[0]) < len(cells):
            words = [*map(str, cells)]
            fields[name] = " ".join(words if name == "text" else dict.fromkeys(words))
        else:
            fields[name] = cells[0]
    return fields | _with_custom(row)


def _with_custom(row: object) -> dict[str, Any]:
    if not isinstance(row, dict):
        return {}
    custom = row.get("custom")
    own = {name: cell for name, cell in row.items() if name != "custom"}
    return (custom if isinstance(custom, dict) else {}) | own


def _is_recording(cell: object) -> bool:
    return isinstance(cell, dict) and "sources" in cell


def _unsupported(what: str) -> Unscorable:
    return Unscorable(
        "unreadable", f"{what}, which only Lhotse can load: use its save_audios first"
    )


def _recording(
    row: dict[str, Any],
    fields: dict[str, Any],
    column: str,
    files: Callable[[list[str]], Recording],
    request: Request,
) -> Recording:
    if (kind := row.get("type")) in ("MixedCut", "PaddingCut"):
        raise _unsupported(f"it is a {kind}")
    is_cut = "sources" not in row
    if not (recording := fields.get(column) if is_cut or column != _OWN else row):
        raise Unscorable("unpaired" if request.paired else "unreadable", f"it has no {column!r}")
    for transform in recording.get("transforms") or ():
        rate = transform.get("kwargs", {}).get("target_sampling_rate", 0)
        if transform["name"] != "Resample" or rate < min(
            _WIDE_BAND, transform["kwargs"]["source_sampling_rate"]
        ):
            raise _unsupported(f"it has the transform {transform['name']}")
    wanted = row.get("channel") if column == _OWN else fields.get(f"{column}_channel_selector")
    sources, channel = _sources(recording["sources"], wanted)
    place = Place(channel=channel)
    if is_cut and not fields.get(f"{column}_unaligned"):
        start, duration = float(row["start"]), float(row["duration"])
        if start or duration != recording["duration"]:
            place = Place(start, start + duration, channel).checked()
    if place.problem:
        raise Unscorable(*place.problem)
    kinds = {source["type"] for source in sources}
    first, *more = (source["source"] + "" for source in sources)
    if kinds == {"command"} and not more:
        found = request.command(first, f"the source of {row.get('id')!r}")
    elif kinds <= _FILES:
        found = files([first, *more])
    else:
        raise _unsupported(f"its source is of the type {min(kinds - _FILES)!r}")
    return found._replace(start=place.start, end=place.end, channel=place.channel)


def _sources(sources: list[Any], wanted: Any) -> tuple[list[Any], str | None]:
    """The sources that hold the wanted channels, and which of theirs it is, if it is just one."""
    if wanted is None:
        return sources, None
    wanted = wanted if isinstance(wanted, list) else [wanted]
    sources = [source for source in sources if {*source["channels"]} & {*wanted}]
    held = [channel for source in sources for channel in source["channels"]]
    if not {*wanted} <= {*held}:
        raise Unscorable("no_such_channel", f"its recording lacks the channels {wanted}")
    if len(wanted) == 1:
        return sources, str(held.index(wanted[0]) if len(held) > 1 else wanted[0])
    if {*wanted} != {*held}:
        raise _unsupported("it takes several of a file's channels, but not all")
    return sources, None
