"""What a corpus is: an ordered list of items, each of which becomes one row."""

import hashlib
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from ..errors import InputError

_BLOCK = 64  # Items. So few that they are gone before the garbage collector looks at them.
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


class Item(NamedTuple):
    """One row to be. `problem` is the status and reason of an item that is known to fail."""

    key: str
    degraded: Recording | None
    clean: Recording | None = None
    transcript: str | None = None
    kept: Sequence[Any] = ()
    problem: tuple[str, str] | None = None


class Corpus:
    """The items to score, checked and in order. Make one with `find_pairs` or `find_recordings`.

    Items are held compressed, so that a million take tens of megabytes, and a list that is
    edited during a run changes nothing.
    """

    def __init__(
        self, items: Iterable[Item], *, name: str, paired: bool, kept: Sequence[str] = ()
    ) -> None:
        self.paired = paired
        self.notes: list[str] = []
        """What the summary should mention."""
        self._blocks: list[bytes] = []
        self._shared: set[int] = set()
        keys: set[str] = set()
        cleans: set[int] = set()
        types: list[set[type]] = [set() for _ in kept]
        digest, items = hashlib.sha256(), iter(items)
        while block := list(islice(items, _BLOCK)):
            for key, _, clean, _, _, _ in block:
                if key in keys:
                    raise InputError(f"{name} holds the key {key!r} twice: keys must differ")
                keys.add(key)
                (self._shared if (known := hash(clean)) in cleans else cleans).add(known)
            for column, seen in enumerate(types):
                seen.update(type(item.kept[column]) for item in block)
            text = _encode(block).encode()
            digest.update(text)
            self._blocks.append(zlib.compress(text, 1))
        if not keys:
            raise InputError(f"{name} holds no audio")
        self._count = len(keys)
        self.fingerprint = digest.hexdigest()
        """Equal for equal items in equal order."""
        self.kept = dict(zip(kept, map(_column_type, types), strict=True))
        """The names and types of the columns that are carried through."""

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Item]:
        recording = Recording._make
        for key, degraded, clean, *rest in self._fields():
            yield Item(key, degraded and recording(degraded), clean and recording(clean), *rest)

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
        keys = [fields[0] for fields in self._fields()]
        return sorted(sorted(range(len(keys)), key=keys.__getitem__)[number - 1 :: count])

    def _fields(self) -> Iterator[list[Any]]:
        for block in self._blocks:
            yield from json.loads(zlib.decompress(block))


def _column_type(seen: set[type]) -> type:
    seen = seen - {type(None)}
    if seen == {int, float}:
        return float
    return seen.pop() if seen in ({int}, {float}, {bool}) else str
