"""Opening the lists, tables and archives that users name, compressed or not."""

import bz2
import gzip
import io
import lzma
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, Any

from ..errors import InputError
from .paths import AnyPath, as_path

COMPRESSIONS = {".gz": "gzip", ".bz2": "bzip2", ".xz": "xz", ".zst": "zstd", ".zstd": "zstd"}


def open_bytes(path: str | os.PathLike[str]) -> AbstractContextManager[IO[bytes]]:
    """The one place where a list, a table or an archive is opened."""
    return as_path(path).open("rb")


@contextmanager
def local_copy(path: AnyPath) -> Iterator[IO[bytes]]:
    """A file with a descriptor: the file itself, or a download of an object."""
    if isinstance(path, Path):
        with path.open("rb") as file:
            yield file
        return
    with tempfile.TemporaryFile() as copy:
        with path.open("rb") as stored:
            shutil.copyfileobj(stored, copy)
        copy.flush()
        yield copy


def compression_of(path: str | os.PathLike[str]) -> str | None:
    """The compression that a file's name stands for."""
    return COMPRESSIONS.get(as_path(path).suffix.lower())


@contextmanager
def open_unpacked(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file's content, decompressed as its name says."""
    with open_bytes(path) as file:
        if not (compression := compression_of(path)):
            yield file
            return
        library, damage = _library(compression)
        try:
            with library.open(file) as unpacked:
                yield unpacked
        except (damage, EOFError, OSError) as error:
            raise InputError(f"{path} is a damaged {compression} file: {error}") from error


@contextmanager
def open_text(path: str | os.PathLike[str]) -> Iterator[IO[str]]:
    """Open a UTF-8 list or table."""
    try:
        with open_unpacked(path) as file, io.TextIOWrapper(file, "utf-8-sig", newline="") as text:
            yield text
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8 ('CSV UTF-8')") from error


def _library(name: str) -> tuple[Any, type[Exception]]:
    """The module that reads a compression, and its error for damaged data."""
    if name == "zstd":
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
        return zstd, zstd.ZstdError
    others = {"gzip": (gzip, zlib.error), "bzip2": (bz2, OSError), "xz": (lzma, lzma.LZMAError)}
    return others[name]
