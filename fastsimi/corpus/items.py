"""What a corpus is: an ordered list of items, each of which becomes one row."""

import hashlib
import json
import zlib
from array import array
from collections import Counter
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice, repeat, starmap
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..io.paths import as_path
from ..urls import has_credentials, redacted
from .keys import distinct_keys

_BLOCK = 128  # Items. So few that they are gone before the garbage collector looks at them.
# The fingerprints of stored runs hold this many fields of an item after its recordings, and of a
# recording. Any later field is left out where no item uses it, so that those runs can be resumed.
_FIRST_FIELDS, _FIRST_RECORDING_FIELDS = 3, 8
_encode = json.JSONEncoder(default=str, check_circular=False, separators=(",", ":")).encode


class Recording(NamedTuple):
    """Where audio is to be found. Whoever scores it reads it."""

    path: str
    folder: str = ""
    """Where a relative path is looked for first: the folder of its list."""
    kind: str = "file"
    """`file`, `command` (`path` is a shell command), `parquet`, or `packed` (in an archive)."""
    member: str = ""
    """The column of a Parquet file, or the member of a tar."""
    offset: int = 0
    """A byte of an ark or tar, a member of a zip, or a row of a Parquet file."""
    size: int | None = None
    start: float = 0.0
    end: float | None = None
    channel: str | None = None
    """As its list words it, such as `1` or `B`."""
    in_samples: bool = False
    """Whether `start` and `end` count samples, and not seconds."""
    maybe_cut: bool = False
    """Whether the file may hold just this stretch already. Its length will tell."""
    more: tuple[str, ...] = ()
    """The files of its further channels."""
    allow_urls: bool = False
    """Whether its cell of a Parquet file may name a URL of any store."""
    stamp: tuple[int, int] | None = None
    """Its object's size and version, if a listing gave them."""


_NO_RECORDING = (None,) * len(Recording._fields)
_MORE, _STAMP = map(Recording._fields.index, ("more", "stamp"))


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
    place = f"{as_path(path).name}:{line}"
    return Item(
        key or place, None, problem=("bad_line", redacted(f"{path}, line {line}: {problem}"))
    )


@dataclass(frozen=True)
class Files:
    """Items that are whole files and nothing more. Columns are much quicker to list than items."""

    keys: list[str]
    #: For the degraded side, and for any clean one: the paths, and the folder of their list.
    sides: Sequence[tuple[list[str], str]]
    kept: Iterable[Sequence[Any]] = repeat(())

    def __iter__(self) -> Iterator[Item]:
        sides = [map(Recording, paths, repeat(folder)) for paths, folder in self.sides]
        degraded, clean, *_ = *sides, repeat(None)
        return map(Item, self.keys, degraded, clean, repeat(None), self.kept)


@dataclass(frozen=True)
class FileParts:
    """`Files` that come a part at a time. All parts but the last fill whole blocks of a corpus."""

    parts: Iterable[Files]

    def __iter__(self) -> Iterator[Item]:
        return chain.from_iterable(self.parts)


class _Block(NamedTuple):
    """Items as columns. One that holds the same value throughout may hold it just once."""

    keys: Sequence[str]
    degraded: list[Sequence[Any]]
    clean: list[Sequence[Any]]
    rest: list[Sequence[Any]]
    #: Equal where the clean recordings are.
    cleans: Iterable[Hashable]


class Corpus:
    """The items to score, checked and in order. Make one with `find_pairs` or `find_recordings`.

    Items are held compressed, so that a million take tens of megabytes, and a list that is
    edited during a run changes nothing. A repeated key is refused, or with `rename` made distinct.
    """

    def __init__(
        self,
        items: Iterable[Item],
        *,
        name: str,
        paired: bool,
        kept: Sequence[str] = (),
        sources: Sequence[str] = (),
        rename: bool = False,
    ) -> None:
        self.paired = paired
        self.notes: list[str] = []
        """What the summary should mention."""
        self.sources = sources
        """The files and folders that were named, which no output may replace."""
        twice = self._fill(items, kept)
        if not self._count:
            raise InputError(f"{name} holds no audio")
        if twice and not rename:
            cause = "keys must differ, and a file's extension is no part of its key"
            raise InputError(f"{name} holds the key {twice[0]!r} twice: {cause}")
        if twice:
            keys = distinct_keys(self, set(twice))
            self._fill((Item(keys.get(n, i.key), *i[1:]) for n, i in enumerate(self)), kept)
            self.notes.append(f"Repeated keys made distinct: {len(twice)}, such as {twice[0]!r}")

    def _fill(self, items: Iterable[Item], kept: Sequence[str]) -> list[str]:
        """Pack the items, and give the keys that repeat."""
        packed, digest = [], hashlib.sha256()
        key_hashes, clean_hashes = array("q"), array("q")
        types: list[set[type]] = [set() for _ in kept]
        for keys, degraded, clean, rest, cleans in _blocks_of(items):
            assert len(key_hashes) % _BLOCK == 0
            clean_hashes.fromlist([*map(hash, cleans)])
            for column, seen in enumerate(types):
                seen.update(_cell_type(cells[column]) for cells in rest[1])
            rest = _without_unused([c if any(c) else c[:1] for c in rest], _FIRST_FIELDS)
            text = lasting = _encode_block(keys, degraded, clean, rest)
            if b"://" in text:
                paths = {*degraded[0], *clean[0]}
                keys, rest[1] = _shown(keys, paths), _shown(rest[1], paths)
                text = _encode_block(keys, degraded, clean, rest)
                lasting = _encode_block(keys, _lasting(degraded), _lasting(clean), rest)
            key_hashes.fromlist([*map(hash, keys)])
            digest.update(lasting)
            packed.append(zlib.compress(text, 1))
        self._blocks, self._count = packed, len(key_hashes)
        self._shared = _repeated(clean_hashes)
        self._sharing = np.isin(clean_hashes, np.fromiter(self._shared, np.int64))
        self.fingerprint = digest.hexdigest()
        """Equal for equal items in equal order."""
        self.kept = dict(zip(kept, map(_column_type, types), strict=True))
        """The names and types of the columns that are carried through."""
        if not (suspects := _repeated(key_hashes)):
            return []
        counts = Counter(key for key in self._keys() if hash(key) in suspects)
        return [key for key, count in counts.items() if count > 1]

    def _with(self, items: Iterable[Item], kept: Sequence[str]) -> "Corpus":
        """A corpus of parts of these items, such as their windows."""
        parts = Corpus(
            items,
            name="the corpus",
            paired=self.paired,
            kept=kept,
            sources=self.sources,
            rename=True,
        )
        parts.notes = self.notes
        return parts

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
        path = item.clean and item.clean.path  # Whole files go by their paths.
        return not self._shared.isdisjoint(map(hash, (item.clean, path)))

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


def _encode_block(
    keys: Sequence[str],
    degraded: list[Sequence[Any]],
    clean: list[Sequence[Any]],
    rest: list[Sequence[Any]],
) -> bytes:
    return _encode([keys, _shortened(degraded), _shortened(clean), *rest]).encode()


def _shown(cell: Any, paths: Container[str] | None = None) -> Any:
    """Cells without the credentials in these paths, or in any URL that plainly has some."""
    if isinstance(cell, list | tuple):
        return [_shown(one, paths) for one in cell]
    if isinstance(cell, dict):
        return {name: _shown(one, paths) for name, one in cell.items()}
    if isinstance(cell, str) and (paths is None or cell in paths or has_credentials(cell)):
        return redacted(cell)
    return cell


def _lasting(columns: list[Sequence[Any]]) -> list[Sequence[Any]]:
    """Recordings without what may change before a run is resumed: credentials and stamps."""
    return _without_unused(_shown(columns[:_STAMP]), _FIRST_RECORDING_FIELDS)


def _unpack(block: bytes) -> list[Item]:
    keys, degraded, clean, *rest = json.loads(zlib.decompress(block))
    sides = _from_columns(degraded, len(keys)), _from_columns(clean, len(keys))
    return list(starmap(Item, _rows([keys, *sides, *rest], len(keys))))


def _repeated(hashes: Sequence[int]) -> set[int]:
    ordered = np.sort(hashes)
    return set(ordered[1:][ordered[1:] == ordered[:-1]].tolist())


def _blocks_of(items: Iterable[Item]) -> Iterator[_Block]:
    if isinstance(items, FileParts):
        return chain.from_iterable(map(_blocks_of_files, items.parts))
    return _blocks_of_files(items) if isinstance(items, Files) else _blocks_of_items(iter(items))


def _blocks_of_items(items: Iterator[Item]) -> Iterator[_Block]:
    while block := list(islice(items, _BLOCK)):
        keys, degraded, clean, *rest = zip(*block, strict=True)
        yield _Block(keys, _as_columns(degraded), _as_columns(clean), rest, clean)


def _blocks_of_files(files: Files) -> Iterator[_Block]:
    kept, absent = iter(files.kept), _as_columns([None])
    others = [_as_columns([Recording("", folder)])[1:] for _, folder in files.sides]
    for at in range(0, len(files.keys), _BLOCK):
        keys = files.keys[at : at + _BLOCK]
        paths = [side[at : at + _BLOCK] for side, _ in files.sides]
        degraded, clean, *_ = (
            *[[own, *rest] for own, rest in zip(paths, others, strict=True)],
            absent,
        )
        yield _Block(keys, degraded, clean, [[None], [*islice(kept, len(keys))], [None]], paths[-1])


def _as_columns(recordings: Sequence[Recording | None]) -> list[Sequence[Any]]:
    columns = zip(*[recording or _NO_RECORDING for recording in recordings], strict=True)
    return _without_unused([*columns], _FIRST_RECORDING_FIELDS)


def _without_unused(columns: list[Sequence[Any]], first: int) -> list[Sequence[Any]]:
    while len(columns) > first and not any(columns[-1]):
        columns.pop()
    return columns


def _shortened(columns: list[Sequence[Any]]) -> list[Sequence[Any]]:
    """Most fields hold one value throughout, which is then stored once."""
    return [c[:1] if c[0] == c[-1] and c.count(c[0]) == len(c) else c for c in columns]


def _from_columns(columns: list[list[Any]], count: int) -> list[Recording | None]:
    if len(columns) > _MORE:  # JSON has made lists of the tuples.
        columns[_MORE] = [tuple(more or ()) for more in columns[_MORE]]
    if len(columns) > _STAMP:
        columns[_STAMP] = [stamp and tuple(stamp) for stamp in columns[_STAMP]]
    return [None if row[0] is None else Recording(*row) for row in _rows(columns, count)]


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
