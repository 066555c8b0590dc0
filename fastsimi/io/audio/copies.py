"""Decoded copies of compressed files, from which their segments are read.

Most lossy decoders carry state from the start of a file, so seeking gives other samples than a
whole decode, and misses damage. Such a file is decoded once into a temporary file that has no
name, and that the system removes when the process ends.
"""

import mmap
import os
import shutil
import tempfile
import threading
import weakref
from bisect import bisect_right
from collections.abc import Callable, Hashable
from contextlib import closing
from typing import Any

import numpy as np

from .backend import Backend, Blocks, Refused, Seekable
from .spans import Span

_FEWEST, _MOST = 4, 128  # Copies that a process keeps. Each holds a file descriptor.
_BYTES = 16 << 30  # Of all copies but the newest two, which may be the sides of a pair.
_REMEMBERED = 4096  # Files that are known to have been dropped.
_WRITTEN = 1 << 16  # Frames at a time.


class Copy(Seekable):
    """It never changes once made, so threads and forked processes can share it."""

    def __init__(self, audio: Backend, make_room: Callable[[int], None]) -> None:
        self.fs, self.channels, self.size = audio.fs, audio.channels, 0
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._dtype: np.dtype[Any] = np.dtype(np.int16)
        self._starts = [0]
        for block in audio.blocks(_WRITTEN):
            make_room(self.size + block.nbytes)
            for channel in block.T:  # One after the other, as most decoders give them.
                if self._file.write(np.ascontiguousarray(channel).data) != channel.nbytes:
                    raise OSError("the disk is full")
            self._starts.append(self._starts[-1] + len(block))
            self._dtype, self.size = block.dtype, self.size + block.nbytes
        self.frames = self._starts[-1]

    def stretch(self, first: int, stop: int, size: int) -> Blocks:
        for start in range(first, stop, size):
            block = np.empty((self.channels, min(size, stop - start)), self._dtype)
            done = 0
            while done < block.shape[1]:
                done += self._read(block[:, done:], start + done)
            yield block.T

    def _read(self, out: np.ndarray[Any, Any], first: int) -> int:
        """Fill `out` from the stored block that holds frame `first`, and count the frames."""
        number = bisect_right(self._starts, first)
        start, stop = self._starts[number - 1 : number + 1]
        count, width = min(stop - first, out.shape[1]), self.channels * self._dtype.itemsize
        # A mapping needs no position in the file, which threads and processes would share.
        lead = start * width % mmap.ALLOCATIONGRANULARITY
        size, offset = lead + (stop - start) * width, start * width - lead
        with mmap.mmap(self._file.fileno(), size, access=mmap.ACCESS_READ, offset=offset) as data:
            stored = np.frombuffer(data, self._dtype, offset=lead).reshape(self.channels, -1)
            out[:, :count] = stored[:, first - start : first - start + count]
            del stored
        return count


class _Copies:
    """The copies of this process, from the least recently used. Refusals are kept too."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, Copy | tuple[str, str] | None] = {}
        self._dropped: dict[int, None] = {}
        self._room = _FEWEST
        self.renew_locks()

    def renew_locks(self) -> None:
        self._lock = threading.Lock()
        # Threads that want the same file wait for the one that decodes it.
        self._decoding = [threading.Lock() for _ in range(61)]

    def get(self, file: Span, open_whole: Callable[[], Backend]) -> Copy | None:
        """A file's copy, or None if there is no space for it."""
        key = file.identity()
        with self._decoding[hash(key) % len(self._decoding)]:
            with self._lock:
                known, found = key in self._kept, self._kept.pop(key, None)
                if known:
                    self._kept[key] = found
                elif hash(key) in self._dropped:  # The caller moves among more files than are kept.
                    self._room = min(2 * self._room, _MOST)
            if not known:
                found = self._make(open_whole)
                file.source.check()  # A read that failed may work next time.
                self._keep(key, found)
        if isinstance(found, tuple):
            raise Refused(*found)
        return found

    def _make(self, open_whole: Callable[[], Backend]) -> Copy | tuple[str, str] | None:
        try:
            with closing(open_whole()) as audio:
                return Copy(audio, self._make_room)
        except Refused as error:
            return error.status, error.reason
        except OSError:
            return None

    def _keep(self, key: Hashable, found: Copy | tuple[str, str] | None) -> None:
        with self._lock:
            self._kept[key] = found
            while len(self._kept) > self._room or sum(self._sizes()[:-2]) > _BYTES:
                self._drop_oldest()

    def _make_room(self, size: int) -> None:
        """Leave at least as much of the disk free as the copies take."""
        with self._lock:
            while size + sum(self._sizes()) > shutil.disk_usage(tempfile.gettempdir()).free:
                if len(self._kept) <= 1:  # The newest may be the other side of a pair.
                    raise OSError("no space for a decoded copy")
                self._drop_oldest()

    def _sizes(self) -> list[int]:
        return [copy.size for copy in self._kept.values() if isinstance(copy, Copy)]

    def _drop_oldest(self) -> None:
        key = next(iter(self._kept))
        del self._kept[key]
        self._dropped[hash(key)] = None
        if len(self._dropped) > _REMEMBERED:
            del self._dropped[next(iter(self._dropped))]


copies = _Copies()
if hasattr(os, "register_at_fork"):  # Another thread may hold a lock when the process forks.
    os.register_at_fork(after_in_child=copies.renew_locks)
