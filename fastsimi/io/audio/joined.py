"""Files that were joined end to end, such as chained Ogg, read as one."""

from collections.abc import Iterator
from contextlib import closing

from .backend import Backend, Blocks, unreadable
from .choice import locate, open_backend
from .spans import Span


class Joined(Backend):
    """Most files have one part. `frames` counts only the first, since the rest is found later."""

    def __init__(self, file: Span, format: str) -> None:
        self._file = file
        self.first = first = open_backend(file, format)
        self.fs, self.channels, self.frames = first.fs, first.channels, first.frames

    def _parts(self) -> Iterator[Backend]:
        file, part = self._file, self.first
        yield part
        following = part.following()
        while following:
            file, format = locate(file.part(following))
            with closing(open_backend(file, format)) as part:
                if (part.fs, part.channels) != (self.fs, self.channels):
                    at = file.start - self._file.start
                    raise unreadable(f"its rate or channels change at byte {at}")
                yield part
                following = part.following()

    def blocks(self, size: int) -> Blocks:
        dtype = None
        for part in self._parts():
            for block in part.blocks(size):
                if dtype is not None and block.dtype != dtype:
                    raise unreadable("files with different types of sample are joined in it")
                dtype = block.dtype
                yield block

    def count(self, size: int, *, roughly: bool) -> int:
        """The length of all parts. Those that do not state it well enough are decoded."""
        return sum(
            ((roughly or part.exact) and part.frames) or sum(map(len, part.blocks(size)))
            for part in self._parts()
        )

    def close(self) -> None:
        self.first.close()
