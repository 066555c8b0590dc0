"""What every backend offers, and how it refuses a file."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from ...errors import Unscorable

Blocks = Iterator[NDArray[Any]]
"""Arrays of shape (frames, channels): int16 from 16-bit audio, and else floats."""


class Refused(Unscorable):
    """Its reason does not yet name the file."""


def unreadable(reason: str) -> Refused:
    return Refused("unreadable", reason)


class Backend(ABC):
    """Decodes the audio that starts at the first byte of a file. More files may be joined to it."""

    fs: int
    channels: int
    frames: int
    """The length that the file states, or 0."""
    exact = True
    """Whether a stated length is right to the sample, unless the file is damaged."""

    @abstractmethod
    def blocks(self, size: int) -> Blocks:
        """Decode all of it, once, in blocks of about `size` frames or fewer."""

    def following(self) -> int | None:
        """The byte at which a joined file starts. Refuses data that may be audio left unread."""
        return None

    def close(self) -> None:  # noqa: B027 (not every backend holds something)
        """Release the library's decoder. The file stays open."""


class Seekable(Backend):
    """A backend that can give the exact samples of any stretch without those before it."""

    @abstractmethod
    def stretch(self, first: int, stop: int, size: int) -> Blocks:
        """The frames from `first` to `stop`, which is at most `frames`."""

    def blocks(self, size: int) -> Blocks:
        return self.stretch(0, self.frames, size)
