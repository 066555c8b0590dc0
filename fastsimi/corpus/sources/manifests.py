"""Manifests, a row an item: CSV, TSV, JSON Lines, and Parquet with or without the audio in it."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

from ...errors import InputError, Unscorable
from ...io.audio.clips import AUDIO_NAME, Clip
from ...io.paths import as_path, folder_of
from ...io.tables.parquet import parquet_blobs
from ...io.tables.reading import Block, Table
from ...io.tables.separated import is_common_voice
from ...urls import redacted, without_query
from ..cutting import Place, count_channels
from ..items import FileParts, Files, Item, Recording, bad_line
from ..reading import Found, find_file
from .folders import is_audio
from .lhotse import is_lhotse, lhotse_listing
from .listing import (
    IGNORE_IT,
    KNOWN_NAMES,
    Listing,
    Request,
    choose,
    choose_audio,
    choose_kept,
    option_columns,
    own_options,
    refuse_other_audio,
    unknown_columns,
)
from .places import PlaceColumns

_ROOT = re.compile(r"(?:\$\w+|\$?\{\w+\})/")  # SpeechBrain's $data_root/ and {data_root}/.
_TRIED = 20  # Cells of a column that are looked at, to tell whether it holds audio.


def manifest_listing(path: str, request: Request) -> Listing:
    """The rows of one manifest."""
    named = [*filter(None, request.columns.values()), *request.keep]
    table = Table(path, expect=KNOWN_NAMES + named)
    if is_lhotse(table):
        return lhotse_listing(table, request)
    manifest = _Manifest(table, request)
    return Listing(manifest.items, manifest.kept, manifest.plain)


class _Senseless(Exception):
    """What is wrong with a row."""


class _Manifest:
    def __init__(self, table: Table, request: Request) -> None:
        self.table, self.request, path = table, request, table.path
        self.folder = request.audio_root or folder_of(path)
        if is_common_voice(table.columns) and (clips := as_path(self.folder) / "clips").is_dir():
            self.folder = os.fspath(clips)
        self.blobs = parquet_blobs(path) if table.format == "parquet" else {}
        self.plain = [name for name in table.columns if name not in self.blobs]
        heeded = request.heeded(table.columns)
        self.audio = choose_audio(heeded, request, path)
        plain = [name for name in heeded if name not in self.blobs]
        self.key = choose("key", plain, request, path)
        self.text = choose("text", plain, request, path) if request.transcripts else None
        self.kept = choose_kept(self.plain, request, path)
        self.options = option_columns(plain, path)
        others = [name for name in plain if name not in (self.key, *self.audio)]
        self.placing = PlaceColumns(others, self.audio, path)
        unknown = unknown_columns(
            [name for name in heeded if name != self.key], self.audio, request
        )
        refuse_other_audio(self._holding_audio(unknown), self.audio, path)
        # Early versions of SpeechBrain put a stretch in `wav_opts`.
        if (opts := f"{self.audio[0]}_opts") in plain and any(
            "start:" in str(cell) for cell in table.read([opts]).cells[opts]
        ):
            raise InputError(f"{path}: give {opts!r} as the columns start and stop. {IGNORE_IT}")

    def _holding_audio(self, columns: list[str]) -> Iterator[str]:
        yield from (name for name in columns if name in self.blobs)
        waiting = [name for name in columns if name not in self.blobs]
        for block in self.table.blocks(waiting) if waiting else ():
            for name in [name for name in waiting if any(block.cells[name])]:
                waiting.remove(name)
                if any(map(self._names_audio, islice(filter(None, block.cells[name]), _TRIED))):
                    yield name
            if not waiting:
                return

    def _names_audio(self, cell: object) -> bool:
        path = _path(cell[0] if isinstance(cell, list) else cell)
        if not isinstance(path, str):
            return False
        with suppress(Unscorable):
            if (found := self._found(path)).stamp:
                return as_path(found.path).is_file() and is_audio(found.path)
        return bool(AUDIO_NAME.search(without_query(path)) and re.search(r"[/\\]", path))

    def _found(self, path: str) -> Found:
        return find_file(Recording(self._rooted(path), self.folder), str(Path.cwd()))

    def items(self) -> Iterable[Item]:
        # Only names are read here. The audio in a Parquet file is left for the workers.
        wanted = [self.key, *self.placing.columns, *self.audio]
        columns = [*filter(None, dict.fromkeys(wanted))]
        kept = self._cells(self.kept)
        # With no stretch to settle and no other list to pair with, it need not be held whole.
        alone = self.request.paired and not (self.placing.columns or self.blobs)
        if alone and all(map(self._has_whole_files, self.table.blocks(columns))):
            self._report(Block([], {}, {}))
            return FileParts(self._files(block, kept) for block in self.table.blocks(columns))
        lines, cells, problems = whole = self._read(columns)
        paths = self._paths(whole)
        files = [
            [None if name in self.blobs else str(path) for path in own]
            if self.placing.columns
            else own
            for name, own in zip(self.audio, paths, strict=True)
        ]
        places = self.placing.places(cells, files)
        self._report(whole)
        if self._has_whole_files(whole):
            return self._files(whole, kept)
        keys = cells[self.key] if self.key else None
        extras = self._cells([*self.kept, *self.options, *filter(None, [self.text])])
        rows = zip(*paths, strict=True)
        return map(
            self._item, lines, keys or repeat(None), rows, places, extras, map(problems.get, lines)
        )

    def _paths(self, block: Block) -> list[list[Any]]:
        nested = self.table.format in ("jsonl", "parquet")
        columns = (block.cells[name] for name in self.audio)
        return [[*map(_path, cells)] if nested else cells for cells in columns]

    def _has_whole_files(self, block: Block) -> bool:
        """Whether the rows name whole local files, and say nothing more."""
        if block.problems or self.placing.meanings or self.text or self.options or self.blobs:
            return False
        paths, keys = self._paths(block), [block.cells[self.key]] if self.key else []
        return all(map(_all_text, [*keys, *paths])) and not self._has_urls(paths)

    def _files(self, block: Block, kept: Iterator[Sequence[Any]]) -> Files:
        paths = self._paths(block)
        keys = block.cells[self.key] if self.key else [AUDIO_NAME.sub("", p) for p in paths[0]]
        return Files(keys, [(self._all_rooted(own), self.folder) for own in paths], kept)

    def _has_urls(self, paths: list[list[str]]) -> bool:
        """Any row may then be refused, so each needs a look."""
        return any("://" in "".join(own) for own in [[self.table.path, self.folder], *paths])

    def _read(self, columns: list[str]) -> Block:
        named = [f"{c}.path" if c in self.blobs else c for c in columns if self.blobs.get(c, True)]
        whole = self.table.read(named)
        for name in columns:
            whole.cells.setdefault(name, [None] * len(whole.lines))
        return whole

    def _cells(self, columns: list[str]) -> Iterator[Sequence[Any]]:
        """Each row's cells in columns that may be large, and so are not held."""
        if not columns:
            return repeat(())
        blocks = self.table.blocks([*dict.fromkeys(columns)])
        return chain.from_iterable(
            zip(*[b.cells[name] for name in columns], strict=True) for b in blocks
        )

    def _report(self, whole: Block) -> None:
        columns = [self.key, self.text, *self.audio]
        roles = zip(columns, ("key", "transcript", self.request.role, "clean"), strict=False)
        meanings = {name: role for name, role in roles if name} | self.placing.meanings
        self.request.report.used(meanings | dict.fromkeys(self.options, "option"))
        for name, meaning in self.placing.meanings.items():
            if meaning == "channel":
                self._refuse_channels_from_1(name, whole)

    def _refuse_channels_from_1(self, name: str, whole: Block) -> None:
        """Channels 1 and 2 of a stereo file: all rows but the last channel's would pass unseen."""
        cells = [str(cell) for cell in whole.cells[name]]
        numbers = {int(cell) for cell in set(cells) if re.fullmatch("[0-9]{1,2}", cell)}
        if len(numbers) < 2 or 0 in numbers:
            return
        last = next(row for row, cell in enumerate(cells) if cell.lstrip("0") == str(max(numbers)))
        path = whole.cells[self.audio[0]][last]
        with suppress(Unscorable):
            if count_channels(Clip(self._found(str(path)).path)) == max(numbers):
                raise InputError(
                    f"{self.table.path}: {name!r} seems to count from 1, since {path} has only "
                    f"{max(numbers)} channels. Count from 0. {IGNORE_IT}"
                )

    def _item(
        self,
        line: int,
        key: object,
        paths: Sequence[object],
        places: Sequence[Place],
        extras: Sequence[Any],
        bad: str | None,
    ) -> Item:
        kept, paired = extras[: len(self.kept)], len(paths) > 1
        key = _text(key) or self._key_from_audio(paths[0], places[0], line)
        problem = places[0].problem or places[-1].problem
        try:
            if bad or (problem and problem[0] == "bad_line"):
                raise _Senseless(bad or (problem and problem[1]))
            sides = [*map(self._recording, self.audio, paths, places, repeat(line))]
        except _Senseless as error:
            return bad_line(self.table.path, line, str(error), key)._replace(kept=kept)
        except Unscorable as refusal:
            return Item(key, None, kept=kept, problem=(refusal.status, refusal.reason))
        if None in sides:
            empty = self.audio[sides.index(None)]
            problem = ("unpaired" if paired else "unreadable", f"{empty!r} is empty")
        transcript = _text(extras[-1]) or None if self.text else None
        options = None
        if self.options:
            options = own_options(dict(zip(self.options, extras[len(kept) :], strict=False)))
        return Item(key, sides[0], sides[1] if paired else None, transcript, kept, problem, options)

    def _recording(self, column: str, path: object, place: Place, line: int) -> Recording | None:
        if column in self.blobs:
            cell = self.table.path, self.folder, "parquet", column, line - 1, None
            return Recording(*cell, *place[:-1], allow_urls=self.request.allow_urls)
        if isinstance(path, str | None) and not path:
            return None
        if isinstance(path, str):
            return Recording(self._rooted(path), self.folder, "file", "", 0, None, *place[:-1])
        if not (isinstance(path, list) and _all_text(path)):
            raise _Senseless(f"{column!r} should hold a path, not {redacted(repr(path)):.60}")
        first, *more = map(self._rooted, path)
        return Recording(first, self.folder, "file", "", 0, None, *place[:-1], tuple(more))

    def _rooted(self, path: str) -> str:
        if path[:1] in "${":
            path = _ROOT.sub("", path, 1) if _ROOT.match(path) else path
        return self.request.resolve(path, self.table.path, self.folder)

    def _all_rooted(self, paths: list[str]) -> list[str]:
        text = "".join(paths)
        changes = self.request.audio_root or "$" in text or "{" in text
        return [*map(self._rooted, paths)] if changes else paths

    def _key_from_audio(self, path: object, place: Place, line: int) -> str:
        if isinstance(path, list) and path:
            path = path[0]
        if not (path and isinstance(path, str)):
            return f"{as_path(self.table.path).name}:{line}"
        key = AUDIO_NAME.sub("", redacted(path))
        return f"{key}@{place.start}" if place.start else key


def _all_text(cells: list[Any]) -> bool:
    return all(cells) and set(map(type, cells)) == {str}


def _path(cell: object) -> object:
    return cell.get("path", cell) if isinstance(cell, dict) else cell


def _text(cell: object) -> str:
    return "" if cell is None else str(cell)
