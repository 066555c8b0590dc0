"""What a corpus is: an ordered list of items, each of which becomes one row."""

import hashlib
import json
import zlib
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice, starmap
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError

_BLOCK = 128  # Items. So few that they are gone before the garbage collector looks at them.
# The fingerprints of stored runs hold this many fields after the recordings. Any later field is
# left out where no item uses it, so that those runs can be resumed.
_FIRST_FIELDS = 3
_encode = json.JSONEncoder(default=str, check_circular=False, separators=(",", ":")).encode


class Recording(NamedTuple):
    """Where audio is to be found. Whoever scores it reads it."""

    path: str
    folder: str = ""
    """Where a relative path is looked for first: the folder of its list."""
    kind: str = "file"
    """`file`, `command` (`path` is a shell command), `parquet`, or `packed` (a compressed tar)."""
    member: str = ""
    """The column of a Parquet file, or the member of a tar."""
    offset: int = 0
    """A byte of an ark or tar, or a row of a Parquet file."""
    size: int | None = None
    start: float = 0.0
    end: float | None = None


_NO_RECORDING = (None,) * len(Recording._fields)


class Item(NamedTuple):
    """One recording to score, with its key and its clean reference.

    `problem` is the status and reason of an item that is known to fail. `options` are its own, by
    names such as `simi.alpha`.
    """

    key: str
    degraded: Recording | None
    clean: Recording | None = None
    transcript: str | None = None
    kept: Sequence[Any] = ()
    problem: tuple[str, str] | None = None
    options: Mapping[str, object] | None = None


def bad_line(path: str, line: int, problem: str, key: str = "") -> Item:
    """The item of a line that makes no sense, which costs its own row and not the whole list."""
    place = f"{Path(path).name}:{line}"
    return Item(key or place, None, problem=("bad_line", f"{path}, line {line}: {problem}"))


class Corpus:
    """The items to score, checked and in order. Make one with `find_pairs` or `find_recordings`.

    Items are held compressed, so that a million take tens of megabytes, and a list that is
    edited during a run changes nothing.
    """

    def __init__(
        self,
        items: Iterable[Item],
        *,
        name: str,
        paired: bool,
        kept: Sequence[str] = (),
        sources: Sequence[str] = (),
    ) -> None:
        self.paired = paired
        self.notes: list[str] = []
        """What the summary should mention."""
        self.sources = sources
        """The files and folders that were named, which no output may replace."""
        self._blocks: list[bytes] = []
        key_hashes, clean_hashes = array("q"), array("q")
        types: list[set[type]] = [set() for _ in kept]
        digest, items = hashlib.sha256(), iter(items)
        while block := list(islice(items, _BLOCK)):
            keys, degraded, clean, *rest = zip(*block, strict=True)
            key_hashes.extend([*map(hash, keys)])
            clean_hashes.extend([*map(hash, clean)])
            for column, seen in enumerate(types):
                seen.update(_cell_type(item.kept[column]) for item in block)
            rest = [column if any(column) else column[:1] for column in rest]
            while len(rest) > _FIRST_FIELDS and not any(rest[-1]):
                rest.pop()
            text = _encode([keys, _as_columns(degraded), _as_columns(clean), *rest]).encode()
            digest.update(text)
            self._blocks.append(zlib.compress(text, 1))
        if not key_hashes:
            raise InputError(f"{name} holds no audio")
        if suspects := _repeated(key_hashes):
            counts = Counter(key for key in self._keys() if hash(key) in suspects)
            if twice := [key for key, count in counts.items() if count > 1]:
                cause = "keys must differ, and a file's extension is no part of its key"
                raise InputError(f"{name} holds the key {twice[0]!r} twice: {cause}")
        self._count, self._shared = len(key_hashes), _repeated(clean_hashes)
        self._sharing = np.isin(clean_hashes, np.fromiter(self._shared, np.int64))
        self.fingerprint = digest.hexdigest()
        """Equal for equal items in equal order."""
        self.kept = dict(zip(kept, map(_column_type, types), strict=True))
        """The names and types of the columns that are carried through."""

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Item]:
        return chain.from_iterable(map(_unpack, self._blocks))

    def _excerpt(self, positions: Sequence[int]) -> "Excerpt":
        chosen = np.asarray(positions)
        blocks = {number: self._blocks[number] for number in set((chosen // _BLOCK).tolist())}
        return Excerpt(positions, blocks, self._sharing[chosen].tobytes())

    def shares_clean(self, item: Item) -> bool:
        """Whether this item's clean recording serves others too."""
        return hash(item.clean) in self._shared

    def shard(self, number: int, count: int) -> list[int]:
        """The positions in shard `number` (from 1) of `count`.

        Keys are dealt out in sorted order: shards differ by one item at most, and an item's shard
        depends neither on its line nor on what is already scored.
        """
        if not 1 <= number <= count:
            raise InputError(f"there is no shard {number}/{count}: shards count from 1")
        keys = list(self._keys())
        return sorted(sorted(range(len(keys)), key=keys.__getitem__)[number - 1 :: count])

    def _keys(self) -> Iterator[str]:
        return (key for block in self._blocks for key in json.loads(zlib.decompress(block))[0])


@dataclass(frozen=True)
class Excerpt:
    """Some items of a corpus, which stay packed until they reach the worker that scores them."""

    positions: Sequence[int]
    _blocks: dict[int, bytes]
    #: For each item, whether its clean recording serves others too.
    sharing: bytes

    def __iter__(self) -> Iterator[Item]:
        for number, positions in groupby(self.positions, lambda position: position // _BLOCK):
            items = _unpack(self._blocks[number])
            yield from (items[position % _BLOCK] for position in positions)


def _unpack(block: bytes) -> list[Item]:
    keys, degraded, clean, *rest = json.loads(zlib.decompress(block))
    sides = _from_columns(degraded, len(keys)), _from_columns(clean, len(keys))
    return list(starmap(Item, _rows([keys, *sides, *rest], len(keys))))


def _repeated(hashes: Sequence[int]) -> set[int]:
    ordered = np.sort(hashes)
    return set(ordered[1:][ordered[1:] == ordered[:-1]].tolist())


def _as_columns(recordings: Sequence[Recording | None]) -> list[Sequence[Any]]:
    """A column for each field. Most hold one value throughout, which is then stored once."""
    columns = zip(*[recording or _NO_RECORDING for recording in recordings], strict=True)
    return [column[:1] if column.count(column[0]) == len(column) else column for column in columns]


def _from_columns(columns: list[list[Any]], count: int) -> list[Recording | None]:
    return [None if row[0] is None else Recording._make(row) for row in _rows(columns, count)]


def _rows(columns: list[list[Any]], count: int) -> Iterator[tuple[Any, ...]]:
    return zip(*(column * count if len(column) == 1 else column for column in columns), strict=True)


def _cell_type(cell: object) -> type:
    # Parquet's integers have 64 bits. Longer ones, such as hashes, go as text.
    return str if isinstance(cell, int) and cell.bit_length() > 63 else type(cell)


def _column_type(seen: set[type]) -> type:
    seen = seen - {type(None)}
    if seen == {int, float}:
        return float
    return seen.pop() if seen in ({int}, {float}, {bool}) else str
