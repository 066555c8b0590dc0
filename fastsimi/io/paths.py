"""One interface to local files and to objects in stores."""

import os
import posixpath
from contextlib import AbstractContextManager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import IO, Literal

from ..urls import is_remote, is_web, join_url, redacted, split_url, without_file_scheme
from . import stores
from .objects import open_object


@dataclass(frozen=True, repr=False)
class Url:
    """As much of `Path` as fastsimi needs. It prints without credentials: `os.fspath` has them."""

    _text: str

    def __fspath__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return redacted(self._text)

    def __truediv__(self, path: str) -> "Url":
        return Url(join_url(self._text, path))

    @property
    def parent(self) -> "Url":
        return self / ".."

    @property
    def name(self) -> str:
        return posixpath.basename(split_url(redacted(self._text))[1])

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    def with_name(self, name: str) -> "Url":
        return self.parent / name

    def resolve(self) -> "Url":
        return self

    def exists(self) -> bool:
        return stores.look_up(self._text) is not None

    def is_dir(self) -> bool:
        return stores.look_up(self._text) == stores.FOLDER

    def is_file(self) -> bool:
        return stores.look_up(self._text) not in (None, stores.FOLDER)

    def glob(self, pattern: str) -> list["Url"]:
        """The objects in this folder itself whose names match. A web server shows none."""
        names = () if is_web(self._text) else stores.list_objects(self._text)
        return [self / name for name in names if "/" not in name and fnmatchcase(name, pattern)]

    def open(self, mode: Literal["rb"]) -> AbstractContextManager[IO[bytes]]:
        return open_object(self._text)

    def unlink(self, missing_ok: bool = False) -> None:
        if not missing_ok or self.exists():
            stores.remove(self._text)


AnyPath = Path | Url


def as_path(path: str | os.PathLike[str]) -> AnyPath:
    """A `Url` for an object in a store, and else a `Path`."""
    text = os.fspath(path)
    if not is_remote(text):
        return Path(without_file_scheme(text))
    return Url(text if is_web(text) else text.rstrip("/"))


def folder_of(path: str | os.PathLike[str]) -> str:
    """The folder that a file or an object lies in."""
    return os.fspath(as_path(path).parent)
