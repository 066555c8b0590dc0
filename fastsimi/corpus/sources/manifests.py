"""Manifests, a row an item: CSV, TSV, JSON Lines, and Parquet with or without the audio in it."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ...io.audio.clips import AUDIO_NAME
from ...io.tables.parquet import parquet_blobs
from ...io.tables.reading import BadRow, Table
from ..items import Item, Recording, bad_line
from .kaldi import cut, seconds
from .listing import (
    KNOWN_NAMES,
    Listing,
    Request,
    choose,
    choose_audio,
    choose_kept,
    option_columns,
    own_options,
)


def manifest_listing(path: str, request: Request) -> Listing:
    """The rows of one manifest."""
    manifest = _Manifest(path, request)
    return Listing(manifest.items(), manifest.kept)


class _Senseless(Exception):
    """What is wrong with a row."""


class _Manifest:
    def __init__(self, path: str, request: Request) -> None:
        self.path, self.folder = path, str(Path(path).parent)
        named = [*filter(None, request.columns.values()), *request.keep]
        self.table = table = Table(path, expect=KNOWN_NAMES + named)
        self.blobs = parquet_blobs(path) if table.format == "parquet" else {}
        self.audio = choose_audio(table.columns, request, path)
        plain = [name for name in table.columns if name not in self.blobs]
        self.key = choose("key", plain, request, path)
        self.text = choose("text", plain, request, path) if request.transcripts else None
        self.kept = choose_kept(plain, [self.key, *self.audio], request, path)
        self.options = option_columns(plain, path)
        self.offset, self.duration = table.find("offset"), table.find("duration")
        if self.audio[0].lower().endswith("filepath"):
            if table.format == "jsonl":  # Only some rows may have them, far below the first.
                self.offset, self.duration = self.offset or "offset", self.duration or "duration"
        elif not (self.offset and self.duration):
            # Outside NeMo's manifests, either column alone is likely to mean something else.
            self.offset = self.duration = None

    def items(self) -> Iterator[Item]:
        # Only names are read here. The audio in a Parquet file is left for the workers.
        wanted = [self.key, self.text, self.offset, self.duration, *self.kept, *self.audio]
        wanted += self.options
        columns = [
            f"{name}.path" if name in self.blobs else name
            for name in dict.fromkeys(wanted)
            if name and self.blobs.get(name, True)
        ]
        for line, row in self.table.rows_good_or_bad(columns):
            key = row.get(self.key) if self.key else None
            if not (key and isinstance(key, str)):
                key = _text(key) or self._key_from_audio(row, line)
            kept = [*map(row.get, self.kept)] if self.kept else ()
            try:
                item = self._item(key, row, line, kept)
            except _Senseless as error:
                item = bad_line(self.path, line, str(error), key)._replace(kept=kept)
            yield item

    def _item(self, key: str, row: dict[str, Any], line: int, kept: Sequence[Any]) -> Item:
        if isinstance(row, BadRow):
            raise _Senseless(row.problem)
        audio, paired = self.audio, len(self.audio) > 1
        degraded = self._recording(row, audio[0], line)
        clean = self._recording(row, audio[1], line) if paired else None
        problem = None
        if degraded is None or (paired and clean is None):
            empty = audio[1] if degraded else audio[0]
            problem = ("unpaired" if paired else "unreadable", f"{empty!r} is empty")
        transcript = _text(row.get(self.text)) or None if self.text else None
        # In JSON Lines, a row far below the first may be the only one with an option.
        named = option_columns(row, self.path) if self.table.format == "jsonl" else self.options
        options = own_options({name: row.get(name) for name in named}) if named else None
        item = Item(key, degraded, clean, transcript, kept, problem, options)
        return self._cut(item, row) if self.offset or self.duration else item

    def _recording(self, row: dict[str, Any], column: str, line: int) -> Recording | None:
        if column in self.blobs:
            return Recording(self.path, self.folder, "parquet", column, line - 1)
        path = row.get(column)
        if isinstance(path, str) or isinstance(path := _path(path), str | None):
            return Recording(path, self.folder) if path else None
        raise _Senseless(f"{column!r} should hold a path, not {path!r:.60}")

    def _key_from_audio(self, row: dict[str, Any], line: int) -> str:
        path = _path(row.get(self.audio[0]))
        if not (path and isinstance(path, str)):
            return f"{Path(self.path).name}:{line}"
        key, offset = AUDIO_NAME.sub("", path), self.offset and seconds(row.get(self.offset))
        return f"{key}@{offset}" if offset and offset > 0 else key

    def _cut(self, item: Item, row: dict[str, Any]) -> Item:
        cells = [_text(row.get(column or "")) or "0" for column in (self.offset, self.duration)]
        offset, duration = map(seconds, cells)
        if math.isnan(offset + duration):
            raise _Senseless(
                "offset and duration should be seconds, not {!r} and {!r}".format(*cells)
            )
        return cut(item, offset, offset + duration if duration else None)


def _path(cell: object) -> object:
    return cell.get("path", cell) if isinstance(cell, dict) else cell


def _text(cell: object) -> str:
    return "" if cell is None else str(cell)
