"""The record of a run, `OUTPUT.run`: what lets it be resumed, checked and merged.

It is lines of JSON, and only ever appended to: a `Header`, then an `Entry` for each row as it is
scored (a later one replaces an earlier), then a digest of the output once that is written. Each
line starts with the CRC-32 of its JSON, in eight hex digits, and a space.

A run that is resumed under other rules gets a second header, and all its rows are scored again.
"""

import hashlib
import io
import json
import os
import sys
import time
import zlib
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO, NamedTuple, cast

from ...errors import InputError
from ...io.paths import AnyPath
from ...metrics.registry import METRICS

SUFFIX = ".run"
_VERSION = 2
_JSON_AT = 9
_HEADER_START = b'{"fastsimi_run":'
#: In place of a row's line: the row has a score, but from other rules.
OUTDATED = b"outdated"
_TYPES = {kind.__name__: kind for kind in (str, float, int, bool)}
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Entry(NamedTuple):
    """A finished row. `stamp` tells whether its files have changed since."""

    position: int
    stamp: int
    multichannel: int
    cells: list[Any]


class Header(NamedTuple):
    """What a run is. Rows belong together only if all of this but the last three is equal."""

    #: The revision of each part of fastsimi that decides a row.
    rules: dict[str, int]
    settings: dict[str, Any]
    inputs: str
    columns: dict[str, str]
    #: The columns that a summary averages, each with its least and greatest value.
    ranges: dict[str, Any]
    total: int
    shard: list[int]
    rows: int
    #: The version of fastsimi that began it.
    release: str

    @property
    def types(self) -> dict[str, type]:
        return {name: _TYPES[kind] for name, kind in self.columns.items()}

    def difference(self, other: "Header") -> str | None:
        """How the other run differs from this one, in words."""
        if changed := [
            name for name, mine in self.rules.items() if other.rules.get(name, mine) != mine
        ]:
            releases = f"fastsimi {other.release}, not {self.release}"
            return f"other rules for {', '.join(changed)} ({releases})"
        for name in self.settings | other.settings:
            mine, theirs = self.settings.get(name), other.settings.get(name)
            if mine != theirs:
                return f"other settings ({name}: {theirs!s:.80}, not {mine!s:.80})"
        if list(self.columns) != list(other.columns):
            return f"other columns ({', '.join(other.columns)})"
        return "other inputs" if self.inputs != other.inputs else None

    def under_rules_of(self, later: "Header") -> "Header":
        """The header that the same call would get where `later` was made."""
        if self.rules["reading"] == 1 and (self.settings["channel"], later.settings["channel"]) == (
            0,
            "auto",
        ):
            return self._replace(
                rules=later.rules,
                columns=later.columns,
                settings=self.settings | {"channel": "auto"},
            )
        return self._replace(rules=later.rules, columns=later.columns)

    def holds_a_score(self, entry: Entry) -> bool:
        row = dict(zip(self.columns, entry.cells, strict=True))
        return any(row[name] == row[name] for name in self.ranges)


class Journal:
    """An open record. `header` is None while it is empty."""

    def __init__(self, output: AnyPath, file: IO[bytes]) -> None:
        self.output, self._file = output, file
        self.header: Header | None = None
        self.digest: str | None = None
        """That of the output, if the run has finished."""
        self._offsets = array("q")
        #: The headers before the last, each with the places of its rows.
        self._earlier: list[tuple[Header, array[int]]] = []
        self._size, self._loaded = 0, False

    def load(self) -> None:
        """Read the record, up to its last whole line."""
        self.header, self._earlier, self._size, self._loaded = None, [], 0, True
        with self._reading() as file:
            file.seek(0)
            self._read_lines(file)

    def _read_lines(self, file: BinaryIO) -> None:
        for line in file:
            if not line.endswith(b"\n"):
                break
            text, self.digest = line[_JSON_AT:], None
            sound = line == _line(text[:-1])
            if self.header is None or (sound and text.startswith(_HEADER_START)):
                self._adopt(self._parse_header(text if sound else b""))
            # A node that lost power can leave a hole, whose rows are simply scored again.
            elif sound and text.startswith(b"["):
                self._offsets[int(text[1 : text.index(b",")])] = self._size
            elif sound:
                self.digest = json.loads(text)["finished"]
            self._size += len(line)

    def _parse_header(self, text: bytes) -> Header:
        if not text.startswith(_HEADER_START):
            raise InputError(
                f"{journal_path(self.output)} is not the record of a run, or is damaged"
            )
        fields = json.loads(text)
        if (version := fields.pop("fastsimi_run")) > _VERSION:
            raise InputError(
                f"{journal_path(self.output)} is from a newer fastsimi: upgrade to read it"
            )
        return Header(**(_from_version_1(fields) if version == 1 else fields))

    def _adopt(self, header: Header) -> None:
        if header == self.header:  # A line that was written twice.
            return
        if self.header:
            self._earlier.append((self.header, self._offsets))
        self.header, self._offsets = header, array("q", [0]) * header.total

    def start(self, header: Header) -> None:
        """Forget all rows, and begin a run."""
        self.header, self._earlier, self._size, self._loaded = None, [], 0, False
        self.change_rules(header)

    def change_rules(self, header: Header) -> None:
        """Go on under another header. The rows so far are kept, but no longer count."""
        self._append(_line(_encode({"fastsimi_run": _VERSION, **header._asdict()}).encode()))
        self._adopt(header)

    def add(self, lines: bytes) -> None:
        """Keep these encoded entries, whatever happens to this process next."""
        if lines:
            self._append(lines)

    def finish(self) -> None:
        """Note that the output is written."""
        digest = self._output_digest()
        self._append(_line(_encode({"finished": digest}).encode()))
        self.digest = digest

    def _append(self, text: bytes) -> None:
        self.digest, data = None, memoryview(text)
        descriptor = self._file.fileno()
        try:
            os.ftruncate(descriptor, self._size)  # Drops a line that a kill cut short.
            while data:
                data = data[os.write(descriptor, data) :]
        except OSError as error:
            raise OSError(error.errno, error.strerror, self._file.name) from error
        self._size += len(text)

    def __len__(self) -> int:
        return len(self._offsets) - self._offsets.count(0)

    def positions(self) -> list[int]:
        """Those of the rows that `load` found."""
        return [position for position, offset in enumerate(self._offsets) if offset]

    def recorded(self, positions: Sequence[int]) -> list[bytes]:
        """For each position, the latest line that `load` found, `OUTDATED`, or nothing."""
        lines = [b""] * len(positions)
        if self._loaded:
            with self._reading() as file:
                for index, position in enumerate(positions):
                    if offset := self._offsets[position]:
                        lines[index] = _line_at(file, offset)
                    elif any(
                        header.holds_a_score(decode_entry(_line_at(file, offsets[position])))
                        for header, offsets in self._earlier
                        if offsets[position]
                    ):
                        lines[index] = OUTDATED
        return lines

    def _reading(self) -> BinaryIO:
        # A fresh buffer on the same descriptor: some file systems lock out any other.
        return open(self._file.fileno(), "rb", closefd=False)

    def output_was_edited(self) -> bool:
        """Whether the output is no longer the one that the finished run wrote."""
        return bool(self.digest) and self.output.exists() and self.digest != self._output_digest()

    def _output_digest(self) -> str:
        with self.output.open("rb") as file:
            return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()


def encode_entries(entries: Iterable[Entry]) -> bytes:
    return b"".join([_line(_encode(entry).encode()) for entry in entries])


def decode_entry(line: bytes) -> Entry:
    return Entry(*json.loads(line[_JSON_AT:].decode()))


def _from_version_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Version 1 names no rules, release or ranges, and no options, since runs had none."""
    if "simi" in (metrics := fields.pop("metrics")):
        simi = {"alpha": 0.95, "dynamic_range_db": 30.0, "cap": 0.2, "start": "mean"}
        fields["settings"] |= {f"simi.{option}": value for option, value in simi.items()}
    # Its only other columns of scores are fractions of words correct.
    ranges = {name: METRICS[name].range(None) if name in METRICS else (0, 1) for name in metrics}
    rules = dict.fromkeys(["reading", "checks", *(name for name in metrics if name in METRICS)], 1)
    return fields | {"ranges": ranges, "rules": rules, "release": "0.2.0 or earlier"}


def _line_at(file: BinaryIO, offset: int) -> bytes:
    file.seek(offset)
    return file.readline()


def _line(text: bytes) -> bytes:
    return b"%08x %s\n" % (zlib.crc32(text), text)


def journal_path(output: AnyPath) -> AnyPath:
    """Where the record of this output is."""
    return output.with_name(output.name + SUFFIX)


@contextmanager
def lock_journal(output: Path) -> Iterator[Journal]:
    """Open an output's record for writing, as the only run to do so."""
    with Path(journal_path(output)).open("a+b") as file:
        for _ in range(20):  # The workers of a run that was just killed take a moment to go.
            if _try_lock(file):
                yield Journal(output, file)
                return
            time.sleep(0.05)
    raise InputError(f"another run is writing {output}")


def _try_lock(file: BinaryIO) -> bool:
    # The system drops these locks when their holder dies, so none is ever stale.
    try:
        if sys.platform == "win32":
            import msvcrt

            file.seek(0)
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError as error:
        raise InputError(
            f"{file.name} cannot be locked ({error.strerror}), so two runs could spoil it: "
            "write the output to another file system, or mount this one with locks "
            "(on Lustre, with flock)"
        ) from error
    return True
