"""Decoding audio. Memory follows what decodes, never what a header claims."""

import errno
import io
import math
import os
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, Literal, NamedTuple

import numpy as np
import soundfile
from numpy.typing import NDArray

from ..errors import Unscorable

Channel = int | Literal["mean"]

MAX_CHANNELS = 64
AUDIO_NAME = re.compile(
    r"\.(wave?|wavex|w64|rf64|flac|og[ga]|opus|mp3|aif[fc]?|au|snd|caf|sph|nist|wv[12]|voc"
    r"|bwf|mp2|avr|htk|ircam|mat[45]|mpc2k|paf|pvf|sd[2s]|svx|wve|xi"
    # libsndfile cannot read these, which deserves a row.
    r"|m4a|aac|wma|webm|amr|spx|shn|wv|pcm|raw)$",
    re.IGNORECASE,
)
_BLOCK = 1 << 20  # Samples decoded at a time, over all channels.
_STREAMED = 0x7F00_0000  # A writer that cannot seek back claims at least this many bytes.
_UNKNOWN = 1 << 62  # libsndfile's count of frames where a header gives none.
# How libsndfile's log says that a header claims more bytes than there are.
_SHORTFALL = re.compile(r"(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)")
_SEGMENT_OVERSHOOT = 0.5  # Seconds by which a segment may pass the end, as in Kaldi.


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


class Decoded(NamedTuple):
    """One channel: int16 from 16-bit PCM, else floats. `channels` is how many the file has."""

    samples: NDArray[Any]
    fs: int
    channels: int


def read_audio(audio: Clip | str | os.PathLike[str] | bytes, *, channel: Channel = 0) -> Decoded:
    """Decode one channel, counted from 0, or the mean of all. A mono file gives its only one.

    Raises `Unscorable`, with a reason that names the file.
    """
    with open_audio(audio, channel=channel) as decoder:
        return Decoded(join_blocks(list(decoder.blocks())), decoder.fs, decoder.channels)


def join_blocks(blocks: list[NDArray[Any]]) -> NDArray[Any]:
    """The blocks of a decoder as one array."""
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks or [np.empty(0, np.int16)])


@contextmanager
def open_audio(
    audio: Clip | str | os.PathLike[str] | bytes, *, channel: Channel = 0
) -> Iterator["Decoder"]:
    """As `read_audio`, but reading only the header until `blocks()` is called."""
    clip = audio if isinstance(audio, Clip) else Clip(audio)
    source = clip.source
    name = "the audio" if isinstance(source, bytes) else os.fspath(source)
    if "\0" in name:
        raise Unscorable("unreadable", f"{name!r} is not a path")
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else _open(name) as file:
            decoder = Decoder(_member(file, clip) if clip.offset else file, clip, channel)
            try:
                yield decoder
            finally:
                decoder.close()
    except OSError as error:
        cause = "a pipe cannot be read" if error.errno == errno.ESPIPE else error.strerror or error
        raise Unscorable("unreadable", f"{name}: {cause}") from error
    except UnicodeEncodeError as error:
        raise Unscorable("unreadable", f"{name!r} cannot be spelled in this locale") from error
    except soundfile.LibsndfileError as error:
        raise Unscorable("unreadable", f"{name}: {error.error_string}") from error
    except _Refused as error:
        raise Unscorable(error.status, f"{name}: {error.reason}") from None


def _open(path: str) -> io.FileIO:
    def without_waiting(path: str, flags: int) -> int:  # As for a named pipe that nobody writes.
        return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))

    return io.FileIO(path, opener=without_waiting)


class _Refused(Unscorable):
    """Its reason does not yet name the file."""


class Decoder:
    """An open recording: `fs`, `channels`, and `frames` as its header claims (0 if it does not)."""

    def __init__(self, file: Any, clip: Clip, channel: Channel) -> None:
        self._file, self._clip, self._channel = file, clip, channel
        self._sound: Any = None
        self._exact = True
        if wav := _plain_wav(file):  # Opening through soundfile costs more than reading these.
            self.fs, self.channels, self._claimed = wav
        else:
            file.seek(0)
            # With a descriptor, libsndfile reads without calling back into Python.
            own = isinstance(file, io.FileIO)
            self._sound = sound = _Sequential(os.dup(file.fileno()) if own else file)
            self.fs, self.channels = sound.samplerate, sound.channels
            self._claimed = sound.frames if sound.frames < _UNKNOWN else 0
            self._exact = sound.format == "FLAC"
            if sizes := _SHORTFALL.search(sound.extra_info):
                _check_whole(int(sizes[1]), int(sizes[2]))
        if self.channels > MAX_CHANNELS:
            raise _Refused("too_many_channels", f"{self.channels} channels, over {MAX_CHANNELS}")
        if channel != "mean" and 1 < self.channels <= channel:
            raise _Refused("no_such_channel", f"its channels are 0 to {self.channels - 1}")
        self._first = round(clip.start * self.fs)
        self._last = math.inf if clip.end is None else round(clip.end * self.fs)
        self.frames = int(max(0, min(self._last, self._claimed) - self._first))

    def blocks(self) -> Iterator[NDArray[Any]]:
        """Decode the clip, once, in blocks of about a million samples."""
        position = self._first
        if position and self._claimed and position >= self._claimed:
            raise _Refused("bad_segment", f"it ends at {self._claimed / self.fs:g} s")
        if position and self._sound is None:
            self._file.seek(2 * self.channels * position, os.SEEK_CUR)
        elif position and soundfile.SoundFile.seekable(self._sound):
            self._sound.seek(position)
        elif position:  # GSM and G.721 can only be decoded from the start.
            for skipped in range(0, position, _BLOCK):
                self._read(min(_BLOCK, position - skipped))
        stop = self._last
        if self._sound is None or self._claimed:
            stop = min(stop, self._claimed)
        while position < stop:
            block = self._read(int(min(_BLOCK // self.channels, stop - position)))
            if not len(block):
                break
            position += len(block)
            yield self._one_channel(block)
        if self._exact and position < min(stop, self._claimed):
            raise _Refused("unreadable", f"cut short after {position / self.fs:g} s")
        if position + _SEGMENT_OVERSHOOT * self.fs < self._last < math.inf:
            raise _Refused("bad_segment", f"it ends at {position / self.fs:g} s")

    def _read(self, frames: int) -> NDArray[Any]:
        if self._sound is None:
            block = np.empty((frames, self.channels), "<i2")
            return block[: self._file.readinto(block) // (2 * self.channels)]
        dtype = {"PCM_16": np.int16, "DOUBLE": np.float64}.get(self._sound.subtype, np.float32)
        block = np.empty((frames, self.channels), dtype)
        count = self._sound.buffer_read_into(block, block.dtype.name)
        return block if count == frames else block[:count].copy()

    def _one_channel(self, block: NDArray[Any]) -> NDArray[Any]:
        if self.channels == 1:
            return block[:, 0]
        if self._channel != "mean":
            return block[:, self._channel].copy()
        mean: NDArray[Any] = block.mean(axis=1, dtype=np.result_type(block, np.float32))
        return mean / 32768 if block.dtype == np.int16 else mean

    def close(self) -> None:
        if self._sound is not None:
            self._sound.close()


class _Sequential(soundfile.SoundFile):  # type: ignore[misc]
    """soundfile seeks after each read of a seekable file, which is slow or worse in FLAC."""

    def seekable(self) -> bool:
        return False


def _check_whole(claimed: int, present: int) -> None:
    if present + 1 < claimed < _STREAMED:  # Writers differ on counting a byte of padding.
        raise _Refused("unreadable", f"cut short at {present} of {claimed} bytes")


def _plain_wav(file: BinaryIO) -> tuple[int, int, int] | None:
    """The rate, channels and frames of a 16-bit PCM WAV, leaving `file` at its samples."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(512)
    if not head:
        raise _Refused("unreadable", "the file is empty")
    if head[:4] != b"RIFF" or head[8:12] != b"WAVE":
        return None
    at, layout = 12, None
    while at + 8 <= len(head):
        name, length = struct.unpack_from("<4sI", head, at)
        at += 8
        if name == b"fmt " and at + 16 <= len(head):
            layout = struct.unpack_from("<HHIIHH", head, at)
        elif name == b"data" and layout:
            _check_whole(length, size - at)
            encoding, channels, fs, _, _, bits = layout
            if (encoding, bits) != (1, 16) or not channels or not fs:
                return None
            file.seek(at)
            # A streamed file may hold more than it claims, too: more than any trailing tags would.
            if not length or (length >= _STREAMED and size - at > length + (1 << 24)):
                length = size
            return fs, channels, min(length, size - at) // (2 * channels)
        at += length + length % 2
    return None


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
    raise _Refused("unreadable", f"no audio starts at byte {clip.offset}")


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
