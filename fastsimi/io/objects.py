"""Reading an object in a store by ranges, so that a part is never taken for the whole."""

import errno
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from ..errors import InputError
from ..urls import is_web
from .stores import FOLDER, Stamp, StoreError, look_up, read_range, read_stamped, store_error

SMALLEST_RANGE, _LARGEST_RANGE = 1 << 16, 1 << 23  # Bytes. Ranges grow while reading goes on.
_HELD = 3  # Ranges.
_CHANGED = "it was cut short, or changed while it was read"


class StoredObject:
    """An object, and the latest ranges of it. After one failure, every read fails.

    `stamp` is from a listing, and saves a request. Use it in one thread at a time.
    """

    def __init__(self, url: str, stamp: Stamp | None = None) -> None:
        self.url, self._stamp = url, stamp
        self.failure: StoreError | None = None
        self._ranges: list[tuple[int, bytes]] = []
        self._length, self._requests, self._confirmed = SMALLEST_RANGE, 0, 1

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StoredObject) and self.url == other.url

    def __hash__(self) -> int:
        return hash(self.url)

    def stamp(self) -> Stamp:
        """Its size and version, as they were first seen."""
        if self._stamp is None:
            with self._noting_failure():
                stamp = look_up(self.url)
                if stamp is None or stamp == FOLDER:
                    number = errno.EISDIR if stamp else errno.ENOENT
                    raise store_error(self.url, os.strerror(number), number)
                self._stamp = stamp
        return self._stamp

    def read(self, at: int, size: int) -> bytes:
        """Up to `size` bytes, and at least one unless the object ends here."""
        if at >= self.stamp().size or size <= 0:
            return b""
        for start, content in self._ranges:
            if start <= at < start + len(content):
                return content[at - start : at - start + size]
        ends = (start + len(content) for start, content in self._ranges)
        goes_on = any(0 <= at - end < self._length for end in ends)
        self._length = min(2 * self._length, _LARGEST_RANGE) if goes_on else SMALLEST_RANGE
        self._fetch(at, max(size, self._length))
        return self.read(at, size)

    def fetch_ahead(self, at: int, size: int) -> None:
        """Get a range now. If that fails, so will `read`."""
        if size and self._stamp is None and not self.failure:
            # An object that does not come this way, such as an empty one, is asked in two steps.
            with suppress(StoreError, InputError):
                if found := read_stamped(self.url, at, at + size):
                    self._ranges, self._stamp, self._requests = [(at, found[0])], found[1], 1
                    return
        with suppress(StoreError):
            if at < self.stamp().size and size:
                self._fetch(at, size)

    def _fetch(self, at: int, size: int) -> None:
        total = self.stamp().size
        end = min(at + size, total)
        with self._noting_failure():
            # Asking for a byte beyond the end shows an object that has grown.
            content = read_range(self.url, at, end + (end == total))
            if len(content) == total and is_web(self.url):  # Not every server heeds ranges.
                at = 0
            elif len(content) != end - at:
                raise store_error(self.url, _CHANGED)
        self._requests += 1
        self._ranges = [*self._ranges, (at, content)][-_HELD:]

    def confirm(self) -> None:
        """Raise if a read has failed, or if the ranges may be of different versions."""
        with self._noting_failure():
            if self._requests > self._confirmed and look_up(self.url, anew=True) != self._stamp:
                raise store_error(self.url, _CHANGED)
        self._confirmed = max(self._requests, 1)

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        if self.failure:
            raise self.failure
        try:
            yield
        except StoreError as error:
            self.failure = error
            raise
        except InputError as error:  # Such as a missing package, for one row of a list.
            self.failure = store_error(self.url, str(error))
            raise self.failure from None


class _File(io.RawIOBase):
    def __init__(self, stored: StoredObject) -> None:
        self._stored, self._size, self._at = stored, stored.stamp().size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if (at := offset + (0, self._at, self._size)[whence]) < 0:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        self._at = at
        return at

    def readinto(self, buffer: Any) -> int:
        content = self._stored.read(self._at, len(buffer))
        buffer[: len(content)] = content
        self._at += len(content)
        return len(content)


@contextmanager
def open_object(url: str) -> Iterator[IO[bytes]]:
    """An object as a file. A failed request is raised even if a reader has swallowed it."""
    stored = StoredObject(url)
    try:
        with io.BufferedReader(_File(stored)) as file:
            yield file
    except Exception:
        if stored.failure:  # It is the true cause of whatever followed it.
            raise stored.failure from None
        raise
    stored.confirm()
