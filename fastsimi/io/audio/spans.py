"""A range of bytes as a file, whether it lies on disk, in memory or behind a file object."""

import hashlib
import io
import os
from collections.abc import Hashable
from contextlib import suppress
from typing import Any, BinaryIO, NoReturn
from weakref import WeakKeyDictionary

from ..objects import StoredObject

_PAGE = 1 << 19  # Bytes asked of a file object at a time, since each read may be a request.
_PAGES = 6
_digests: WeakKeyDictionary[Any, bytes] = WeakKeyDictionary()


class Source:
    """A local file, which is cheap to read in small pieces."""

    def __init__(self, file: Any) -> None:
        self.file = file
        self.size: int = file.seek(0, os.SEEK_END)
        self.failure: BaseException | None = None

    def read(self, at: int, size: int) -> bytes:
        self.file.seek(at)
        found: bytes = self.file.read(size)
        return found

    def read_into(self, view: memoryview, at: int) -> int:
        self.file.seek(at)
        count: int = self.file.readinto(view)
        return count

    def identity(self) -> Hashable:
        """A value that changes when the content does."""
        if isinstance(self.file, io.BytesIO):
            return hash(self.file.getvalue())  # Python computes it once for each bytes object.
        status = os.fstat(self.file.fileno())
        return status.st_dev, status.st_ino, status.st_mtime_ns, status.st_ctime_ns

    def check(self) -> None:
        """Raise the error of a read that failed."""
        if self.failure is None:
            return
        if isinstance(self.failure, Exception) and not isinstance(self.failure, OSError):
            raise OSError(f"{type(self.failure).__name__}: {self.failure}") from self.failure
        raise self.failure

    def confirm(self) -> None:
        """Raise if what was read may be of several versions. Call it after the last read."""


class _Indirect(Source):
    """A source that cannot read straight into a buffer."""

    def read_into(self, view: memoryview, at: int) -> int:
        piece = self.read(at, len(view))
        view[: len(piece)] = piece
        return len(piece)


class StoredSource(_Indirect):
    """An object in a store, which is read by ranges."""

    def __init__(self, stored: StoredObject) -> None:
        self.file, self.size, self.failure = stored, stored.stamp().size, None

    def read(self, at: int, size: int) -> bytes:
        found: bytes = self.file.read(at, size)
        return found

    def identity(self) -> Hashable:
        return self.file.url, self.file.stamp()

    def confirm(self) -> None:
        self.file.confirm()


class ObjectSource(_Indirect):
    """A caller's file object, which is read in large pages."""

    def __init__(self, file: BinaryIO, version: Hashable) -> None:
        file.seek(0, os.SEEK_END)
        self.file, self.size, self.failure = file, file.tell(), None
        self._version = version
        self._pages: dict[int, bytes] = {}

    def read(self, at: int, size: int) -> bytes:
        number, skip = divmod(at, _PAGE)
        return self._page(number)[skip : skip + size]

    def _page(self, number: int) -> bytes:
        page = self._pages.pop(number, b"")
        if not page:
            self.file.seek(number * _PAGE)
            size = min(_PAGE, self.size - number * _PAGE)
            while len(page) < size and (more := self.file.read(size - len(page))):
                page += more
        self._pages = dict([*self._pages.items(), (number, page)][-_PAGES:])
        return page

    def identity(self) -> Hashable:
        if self._version is not None:
            return "version", self._version
        if isinstance(getattr(self.file, "raw", self.file), io.FileIO | io.BytesIO):
            with suppress(OSError):
                return super().identity()
        with suppress(KeyError, TypeError):
            return _digests[self.file]
        digest = hashlib.sha256()
        for number in range(-(-self.size // _PAGE)):
            digest.update(self._page(number))
        with suppress(AttributeError, TypeError):  # Not every object allows a weak reference.
            if not self.file.writable():
                _digests[self.file] = digest.digest()
        return digest.digest()


def _shrunk() -> NoReturn:
    raise OSError("it became shorter while it was read")


class Span:
    """The bytes of a source from `start` on, and at most `size` of them.

    A failed read looks like the end of the file, because C libraries call these methods and
    would print an exception. Call `source.check()` before trusting what was read.
    """

    def __init__(self, source: Source, start: int = 0, size: int | None = None) -> None:
        self.source, self.start, self._at = source, start, 0
        self.size = max(0, source.size - start if size is None else min(size, source.size - start))
        #: The first bytes, from which the format is told.
        self.head = b""
        self.head = self.peek(0, 1024)

    def part(self, start: int, end: int | None = None) -> "Span":
        end = self.size if end is None else min(end, self.size)
        if (start, end) == (0, self.size):
            return self
        return Span(self.source, self.start + start, end - start)

    def identity(self) -> Hashable:
        # The head also tells apart two writes within one tick of the file system's clock.
        return self.source.identity(), self.start, self.size, self.head

    def fill(self, buffer: Any, at: int) -> int:
        """Read into `buffer` from byte `at`, and count the bytes."""
        view, count = memoryview(buffer).cast("B")[: max(0, self.size - at)], 0
        try:
            while count < len(view) and not self.source.failure:
                count += self.source.read_into(view[count:], self.start + at + count) or _shrunk()
        except BaseException as error:
            self.source.failure = error
        return count

    def peek(self, at: int, size: int) -> bytes:
        if at + size <= len(self.head):
            return self.head[at : at + size]
        found, size = b"", min(size, self.size - at)
        try:
            while len(found) < size and not self.source.failure:
                more = self.source.read(self.start + at + len(found), size - len(found))
                found += more or _shrunk()
        except BaseException as error:
            self.source.failure = error
        return found

    def find(self, marker: bytes, start: int) -> int:
        """Where `marker` next occurs, or else the size."""
        for at in range(start, self.size, _PAGE):
            if (found := self.peek(at, _PAGE + len(marker)).find(marker)) >= 0:
                return at + found
        return self.size

    def readinto(self, buffer: Any) -> int:
        count = self.fill(buffer, self._at)
        self._at += count
        return count

    def read(self, size: int) -> bytes:
        found = self.peek(self._at, size)
        self._at += len(found)
        return found

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = min(max(0, offset + (0, self._at, self.size)[whence]), 1 << 62)
        return self._at

    def tell(self) -> int:
        return self._at
