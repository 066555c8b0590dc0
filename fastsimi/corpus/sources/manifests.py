"""Manifests, a row an item: CSV, TSV, JSON Lines, and Parquet with or without the audio in it."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...files.audio import AUDIO_NAME
from ...files.parquet import parquet_blobs
from ...files.tables import Table
from ..items import Item, Recording
from .kaldi import cut, seconds
from .listing import KNOWN_NAMES, Listing, Request, choose, choose_audio, choose_kept


def manifest_listing(path: str, request: Request) -> Listing:
    """The rows of one manifest."""
    manifest = _Manifest(path, request)
    return Listing(manifest.items(), manifest.kept)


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
        self.offset, self.duration = table.find("offset"), table.find("duration")
        # Outside NeMo's manifests, either column alone is likely to mean something else.
        if not (self.audio[0].lower().endswith("filepath") or (self.offset and self.duration)):
            self.offset = self.duration = None

    def items(self) -> Iterator[Item]:
        # Only names are read here. The audio in a Parquet file is left for the workers.
        wanted = [self.key, self.text, self.offset, self.duration, *self.kept, *self.audio]
        columns = [
            f"{name}.path" if name in self.blobs else name
            for name in dict.fromkeys(wanted)
            if name and self.blobs.get(name, True)
        ]
        degraded_column, *clean_column = self.audio
        for line, row in self.table.rows(columns):
            degraded = self._recording(row, degraded_column, line)
            clean = self._recording(row, clean_column[0], line) if clean_column else None
            problem = None
            if degraded is None or (clean_column and clean is None):
                empty = clean_column[0] if degraded else degraded_column
                problem = ("unpaired" if clean_column else "unreadable", f"{empty!r} is empty")
            key = self._key(row, line)
            transcript = _text(row.get(self.text)) or None if self.text else None
            kept = [*map(row.get, self.kept)] if self.kept else ()
            item = Item(key, degraded, clean, transcript, kept, problem)
            yield self._cut(item, row, line) if self.offset or self.duration else item

    def _recording(self, row: dict[str, Any], column: str, line: int) -> Recording | None:
        if column in self.blobs:
            return Recording(self.path, self.folder, "parquet", column, line - 1)
        path = row.get(column)
        if isinstance(path, str) or isinstance(path := _path(path), str | None):
            return Recording(path, self.folder) if path else None
        raise InputError(
            f"{self.path}, line {line}: {column!r} should hold a path, not {path!r:.60}"
        )

    def _key(self, row: dict[str, Any], line: int) -> str:
        if self.key and (key := _text(row.get(self.key))):
            return key
        path = _text(_path(row.get(self.audio[0])))
        key = AUDIO_NAME.sub("", path) or f"{Path(self.path).name}:{line}"
        offset = seconds(row.get(self.offset)) if self.offset else 0
        return f"{key}@{offset}" if offset > 0 else key

    def _cut(self, item: Item, row: dict[str, Any], line: int) -> Item:
        cells = [_text(row.get(column or "")) or "0" for column in (self.offset, self.duration)]
        offset, duration = map(seconds, cells)
        if math.isnan(offset + duration):
            raise InputError(
                f"{self.path}, line {line}: offset and duration should be seconds, not "
                f"{cells[0]!r} and {cells[1]!r}"
            )
        return cut(item, offset, offset + duration if duration else None)


def _path(cell: object) -> object:
    return cell.get("path", cell) if isinstance(cell, dict) else cell


def _text(cell: object) -> str:
    return "" if cell is None else str(cell)
