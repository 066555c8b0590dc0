"""Opening audio wherever it lies: in a file, in bytes, or inside an archive."""

import errno
import io
import os
import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple

from ...errors import Unscorable
from ...urls import is_remote, redacted, without_file_scheme
from ..objects import StoredObject
from .backend import Refused, unreadable
from .channels import Channel
from .decoder import Decoder
from .formats import looks_like_audio as looks_like_audio
from .spans import ObjectSource, Source, Span, StoredSource
from .tracks import SideBySide, Track

AUDIO_NAME = re.compile(
    r"\.(wave?|wavex|w64|rf64|flac|og[gav]|opus|mp3|aif[fc]?|au|snd|caf|sph|nist|wv[12]|voc"
    r"|bwf|mp[2a]|avr|htk|ircam|mat[45]|mpc2k|paf|pvf|sd[2s]|svx|wve|xi"
    r"|m4[abv]|aac|adts|wm[av]|asf|web[am]|mk[av]|amr|awb|spx|shn|wv|tta|ape|e?ac3"
    r"|mp4|mov|3g[2ap]|3gpp|avi|flv|mpe?g|m2?ts"
    # These have no header and cannot be read, which deserves a row.
    r"|pcm|raw)$",
    re.IGNORECASE,
)

FilePath = str | os.PathLike[str] | StoredObject


class Clip(NamedTuple):
    """Encoded audio, perhaps a stretch of it, perhaps inside an archive."""

    source: FilePath | bytes | BinaryIO | tuple[FilePath, ...]
    """A path or URL, bytes, a seekable file object that stays open, or a path for each channel."""
    start: float = 0.0
    """Seconds."""
    end: float | None = None
    offset: int = 0
    """The byte at which the audio starts in a Kaldi ark or a tar."""
    size: int | None = None
    """Its bytes there. A Kaldi ark states them itself."""
    version: Hashable = None
    """Names a file object's content, as a URL with its ETag does. Without it, each new object
    is read to its end to learn whether its compressed audio has been decoded before."""
    channel: str | None = None
    """Its own channel, as a list words it. This goes before the choice for the whole run."""


@contextmanager
def open_audio(clip: Clip, *, channel: Channel = 0) -> Iterator[Decoder]:
    """A decoder of a clip. A mono file gives its only channel, whichever is asked for.

    Raises `Unscorable`, here or while reading, with a reason that names the file.
    """
    sources = clip.source if isinstance(clip.source, tuple) else (clip.source,)
    is_segment = bool(clip.start) or clip.end is not None
    opened: list[io.FileIO | Track] = []
    files: list[Source] = []
    named = sources
    try:
        try:
            tracks = []
            for source in sources:
                named = (source,)
                files.append(_source(source, clip.version, opened))
                tracks.append(Track(_member(files[-1], clip), is_segment=is_segment))
                opened.append(tracks[-1])
            named = sources
            if not tracks:
                raise unreadable("no file is named")
            audio = tracks[0] if len(tracks) == 1 else SideBySide(tracks)
            yield Decoder(audio, clip.start, clip.end, channel, clip.channel)
            for file in files:
                file.confirm()
        finally:
            for resource in reversed(opened):
                resource.close()
            for file in files:
                file.check()  # A failed read is the true cause of whatever followed it.
    except OSError as error:
        cause = "a pipe cannot be read" if error.errno == errno.ESPIPE else error.strerror or error
        raise Unscorable("unreadable", f"{_name(named)}: {cause}") from error
    except UnicodeEncodeError as error:
        reason = f"{_name(named)!r} cannot be spelled in this locale"
        raise Unscorable("unreadable", reason) from error
    except Refused as error:
        raise Unscorable(error.status, f"{_name(named)}: {error.reason}") from None


def _name(sources: tuple[object, ...]) -> str:
    # A file object is not asked for its name, which may be a URL with credentials.
    named = [source.url if isinstance(source, StoredObject) else source for source in sources]
    paths = [redacted(os.fspath(one)) for one in named if isinstance(one, str | os.PathLike)]
    return ", ".join(paths) or "the audio"


def _source(
    source: FilePath | bytes | BinaryIO, version: Hashable, opened: list[io.FileIO | Track]
) -> Source:
    if isinstance(source, bytes):
        return Source(io.BytesIO(source))
    if isinstance(source, StoredObject):
        return StoredSource(source)
    if not isinstance(source, (str, os.PathLike)):
        return ObjectSource(source, version)
    if "\0" in (path := os.fspath(source)):
        raise Unscorable("unreadable", f"{path!r} is not a path")
    if is_remote(path):
        return StoredSource(StoredObject(path))
    opened.append(file := io.FileIO(without_file_scheme(path), opener=_without_waiting))
    return Source(file)


def _without_waiting(path: str, flags: int) -> int:
    """Opening a named pipe that nobody writes would wait for ever."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def _member(source: Source, clip: Clip) -> Span:
    file = Span(source, clip.offset, clip.size)
    if not clip.offset or clip.size is not None:
        return file
    head = file.head.ljust(16)
    if head.startswith(b"RIFF"):
        return file.part(0, 8 + int.from_bytes(head[4:8], "little"))
    if head.startswith(b"AUDIO"):  # ESPnet's arks: how many bytes the size takes, the size, a file.
        start = 6 + head[5]
        return file.part(start, start + int.from_bytes(head[6:start], "little"))
    raise unreadable(f"no audio starts at byte {clip.offset}")
