"""The members of tar and zip files."""

import io
import lzma
import posixpath
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from ..errors import InputError
from ..urls import without_query
from .files import compression_of, open_bytes, open_unpacked

ARCHIVE_NAME = re.compile(r"\.(zip|tar|t[gx]z|tbz2?|tar\.(gz|bz2|xz|zstd?))$", re.IGNORECASE)
MAX_UNPACKED = 4 << 30  # Bytes of a member that has to be unpacked, which happens in memory.

DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, LookupError, ValueError, OverflowError),
    RuntimeError,  # A zip's member is encrypted, or packed by an unknown method.
)


class Member(NamedTuple):
    """A file in an archive. `read(size)` gives its start, until the next member is listed."""

    name: str
    #: Its first byte in a tar, or its number in a zip.
    offset: int
    size: int
    #: Whether its bytes lie in the archive's file as they are.
    in_place: bool
    read: Callable[[int], bytes]
    problem: str | None = None


def members(path: str) -> Iterator[Member]:
    """All but the folders, in the archive's order."""
    with _open(path) as archive:
        yield from _of_zip(archive) if _is_zip(path) else _of_tar(archive, path)


def packed_members(path: str) -> Generator[bytes, tuple[int, int], None]:
    """A cursor: send it a member's offset and size. In order, a tar is unpacked only once."""
    with _open(path) as archive:
        offset, size = yield b""
        while True:
            if size > MAX_UNPACKED:
                raise InputError(f"it is over {MAX_UNPACKED >> 30} GiB: unpack {path} first")
            if _is_zip(path):
                offset, size = yield _read_zip(archive, archive.infolist()[offset], size + 1)
            else:
                offset, size = yield _read_tar(archive, offset, size, size)


def _is_zip(path: str) -> bool:
    return without_query(path).lower().endswith(".zip")


def _of_zip(archive: zipfile.ZipFile) -> Iterator[Member]:
    for number, info in enumerate(archive.infolist()):
        if not (name := info.filename.replace("\\", "/")).endswith("/"):
            problem = "it is encrypted" if info.flag_bits & 1 else None
            read = partial(_read_zip, archive, info)
            yield Member(name, number, info.file_size, False, read, problem)


def _read_zip(archive: zipfile.ZipFile, info: zipfile.ZipInfo, size: int) -> bytes:
    with archive.open(info) as file:
        return file.read(size)


def _of_tar(tar: Any, path: str) -> Iterator[Member]:
    in_place = isinstance(tar.fileobj, io.BufferedReader)
    places: dict[str, tuple[int, int]] = {}
    links: list[tuple[str, str]] = []

    def member(name: str, place: tuple[int, int] | None) -> Member:
        problem = None if place else "it is a sparse file, a device or a link to nothing here"
        place = place or (0, 0)
        return Member(name, *place, in_place, partial(_read_tar, tar, *place), problem)

    while info := tar.next():
        tar.members.clear()  # It would keep them all.
        name = info.name.removeprefix("./")
        if info.issym():  # It may lead to a later member.
            links.append((name, posixpath.join(posixpath.dirname(name), info.linkname)))
        elif info.islnk():  # tar stores a file that it meets again as a link to the first.
            yield member(name, places.get(info.linkname.removeprefix("./")))
        elif info.isreg() and not info.issparse():
            places[name] = info.offset_data, info.size
            yield member(name, places[name])
        elif not info.isdir():
            yield member(name, None)
    # tarfile stops without a word at a damaged header. A true end is blocks of zeros.
    if set(tar.fileobj.read(1 << 20)) != {0}:
        raise InputError(
            f"{path} breaks off at byte {tar.offset}: it is cut short, damaged, "
            "or several tars joined end to end"
        )
    for name, target in links:
        yield member(name, places.get(posixpath.normpath(target)))


def _read_tar(tar: Any, offset: int, size: int, most: int) -> bytes:
    tar.fileobj.seek(offset)
    content: bytes = tar.fileobj.read(min(size, most))
    return content


@contextmanager
def _open(path: str) -> Iterator[Any]:
    kind = "zip" if _is_zip(path) else "tar"
    # tarfile tells the other compressions by their content.
    with (open_unpacked if compression_of(path) == "zstd" else open_bytes)(path) as file:
        try:
            with zipfile.ZipFile(file) if kind == "zip" else tarfile.open(fileobj=file) as archive:
                yield archive
        except InputError:
            raise
        except DAMAGE as error:
            cause = str(error).partition("\n")[0].rstrip(":")
            raise InputError(f"{path} is not a sound {kind} file: {cause}") from error
