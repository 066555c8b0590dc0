"""Opening audio wherever it lies: in a file, in bytes, or inside an archive."""

import errno
import io
import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import soundfile

from ...errors import Unscorable
from .containers import Refused
from .decoder import Channel, Decoder

AUDIO_NAME = re.compile(
    r"\.(wave?|wavex|w64|rf64|flac|og[ga]|opus|mp3|aif[fc]?|au|snd|caf|sph|nist|wv[12]|voc"
    r"|bwf|mp2|avr|htk|ircam|mat[45]|mpc2k|paf|pvf|sd[2s]|svx|wve|xi"
    # libsndfile cannot read these, which deserves a row.
    r"|m4a|aac|wma|webm|amr|spx|shn|wv|pcm|raw)$",
    re.IGNORECASE,
)


class Clip(NamedTuple):
    """A path or encoded bytes, perhaps a stretch of it, perhaps inside an archive."""

    source: str | os.PathLike[str] | bytes
    start: float = 0.0
    """Seconds."""
    end: float | None = None
    offset: int = 0
    """The byte at which the audio starts in a Kaldi ark or a tar."""
    size: int | None = None
    """Its bytes there. A Kaldi ark states them itself."""


@contextmanager
def open_audio(clip: Clip, *, channel: Channel = 0) -> Iterator[Decoder]:
    """A decoder of one channel, counted from 0, or of the mean. A mono file gives its only one.

    Only the header is read so far. Raises `Unscorable`, with a reason that names the file.
    """
    source = clip.source
    name = "the audio" if isinstance(source, bytes) else os.fspath(source)
    if "\0" in name:
        raise Unscorable("unreadable", f"{name!r} is not a path")
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else _open(name) as file:
            audio = _member(file, clip) if clip.offset else file
            with closing(Decoder(audio, clip.start, clip.end, channel)) as decoder:
                yield decoder
    except OSError as error:
        cause = "a pipe cannot be read" if error.errno == errno.ESPIPE else error.strerror or error
        raise Unscorable("unreadable", f"{name}: {cause}") from error
    except UnicodeEncodeError as error:
        raise Unscorable("unreadable", f"{name!r} cannot be spelled in this locale") from error
    except soundfile.LibsndfileError as error:
        raise Unscorable("unreadable", f"{name}: {error.error_string}") from error
    except Refused as error:
        raise Unscorable(error.status, f"{name}: {error.reason}") from None


def _open(path: str) -> io.FileIO:
    def without_waiting(path: str, flags: int) -> int:  # As for a named pipe that nobody writes.
        return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))

    return io.FileIO(path, opener=without_waiting)


def _member(file: Any, clip: Clip) -> "_Window":
    if clip.size is not None:
        return _Window(file, clip.offset, clip.size)
    file.seek(clip.offset)
    head = file.read(16).ljust(16)
    if head.startswith(b"RIFF"):
        return _Window(file, clip.offset, 8 + int.from_bytes(head[4:8], "little"))
    if head.startswith(b"AUDIO"):  # ESPnet's arks: how many bytes the size takes, the size, a file.
        size = int.from_bytes(head[6 : 6 + head[5]], "little")
        return _Window(file, clip.offset + 6 + head[5], size)
    raise Refused("unreadable", f"no audio starts at byte {clip.offset}")


class _Window(io.RawIOBase):
    """A range of a file's bytes, as a file."""

    def __init__(self, file: Any, start: int, size: int) -> None:
        self._file, self._start, self._at = file, start, 0
        self._size = max(0, min(size, file.seek(0, os.SEEK_END) - start))

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        return self._at

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._start + min(self._at, self._size))
        view = memoryview(buffer).cast("B")[: max(0, self._size - self._at)]
        count: int = self._file.readinto(view)
        self._at += count
        return count
