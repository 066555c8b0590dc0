"""Joining the parts of a sharded run."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

from ...errors import InputError
from ...io.files import local_copy
from ...io.paths import AnyPath, as_path
from ...io.tables.writing import Piece, output_format, save_pieces
from ...urls import is_remote
from ..sources.locating import locate, matches
from .job import RowFormat
from .journal import SUFFIX, Header, Journal, decode_entry, journal_path
from .output import claim_output
from .summary import Summary

_BLOCK = 1024  # Rows.


def merge_parts(
    parts: Iterable[str | os.PathLike[str]],
    output: str | os.PathLike[str],
    *,
    by: str | None = None,
    overwrite: bool = False,
) -> Summary:
    """Write the rows of all shards, in input order, as one unsharded run would have.

    Raises `InputError` if a part is missing, unfinished, repeated, edited, or from another run.
    """
    named = [name for part in parts for name in _expanded(os.fspath(part))]
    # A wildcard may bring a part's record along with it, or alone if the part is unfinished.
    owners = [name.removesuffix(SUFFIX) for name in named if name.endswith(SUFFIX)]
    named = [name for name in named if not name.endswith(SUFFIX)]
    paths = [as_path(name) for name in named + [name for name in owners if name not in named]]
    if as_path(output).resolve() in [path.resolve() for path in paths]:
        raise InputError(f"{output} is one of the parts: choose another name")
    header = _whole_run(paths)
    format = RowFormat(header, output_format(output), by)
    tally = format.tally()

    def pieces(merged: Journal) -> Iterator[Piece]:
        for start in range(0, header.total, _BLOCK):
            lines = merged.recorded(range(start, min(start + _BLOCK, header.total)))
            piece, counted = format([*map(decode_entry, lines)])
            tally.update(counted)
            yield piece

    with claim_output(as_path(output), header, resume=False, overwrite=overwrite) as merged:
        for path in paths:
            with _finished(path) as (part, _):
                positions = part.positions()
                for start in range(0, len(positions), _BLOCK):
                    merged.add(b"".join(part.recorded(positions[start : start + _BLOCK])))
        merged.load()
        if len(merged) != header.total:
            raise InputError(f"the parts hold {len(merged)} of {header.total} rows")
        save_pieces(output, header.types, pieces(merged))
        merged.finish()
    return tally.summary()


def _expanded(part: str) -> list[str]:
    """No shell expands the wildcards in a URL."""
    if not is_remote(part) or as_path(part).exists():
        return [part]
    names = []
    for path in locate(part):
        root, found = ("", []) if as_path(path).exists() else matches(path)
        names += [f"{root}/{name}" for name in found] or [path]
    return names


def _whole_run(paths: list[AnyPath]) -> Header:
    """The header of the run that these parts make up."""
    first: Header | None = None
    shards: dict[int, AnyPath] = {}
    for path in paths:
        with _finished(path) as (_, header):
            first = first or header
        number, count = header.shard
        if difference := first.difference(header):
            raise InputError(f"{path} does not go with {paths[0]}: it has {difference}")
        if count != first.shard[1]:
            raise InputError(f"{path} is one of {count} shards, {paths[0]} of {first.shard[1]}")
        if number in shards:
            raise InputError(f"shard {number}/{count} is there twice: {shards[number]} and {path}")
        shards[number] = path
    if first is None:
        raise InputError("there are no parts to merge")
    if len(shards) < count:
        missing = islice((n for n in range(1, count + 1) if n not in shards), 20)
        raise InputError(
            f"{count - len(shards)} of {count} shards missing or unfinished: "
            + ", ".join(f"{number}/{count}" for number in missing)
        )
    return first._replace(shard=[1, 1], rows=first.total)


@contextmanager
def _finished(path: AnyPath) -> Iterator[tuple[Journal, Header]]:
    record = journal_path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder: name the parts in it, as in {path / '*'}")
    if not record.exists():
        lack = f"has no {record.name} beside it" if path.exists() else "is missing"
        raise InputError(f"{path} {lack}")
    with local_copy(record) as file:
        journal = Journal(path, file)
        journal.load()
        header = journal.header
        if not (header and journal.digest and len(journal) == header.rows and path.exists()):
            raise InputError(f"{path} is unfinished: resume the run of its shard")
        if journal.output_was_edited():
            raise InputError(f"{path} has changed since it was written")
        yield journal, header
