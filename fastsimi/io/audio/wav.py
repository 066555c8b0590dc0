"""Plain WAV through NumPy. Opening a short file through soundfile costs more than reading it."""

import struct
from typing import Any, NamedTuple

import numpy as np

from .backend import Blocks, Seekable, unreadable
from .containers import after_chunks, chunks, data_end
from .formats import next_audio
from .spans import Span

# By a WAV's encoding and bits.
_PLAIN_TYPES: dict[tuple[int, int], np.dtype[Any]] = {
    (1, 16): np.dtype("<i2"),
    (3, 32): np.dtype("<f4"),
    (3, 64): np.dtype("<f8"),
}


class WavHeader(NamedTuple):
    encoding: int
    channels: int
    fs: int
    bits: int
    start: int
    """The byte at which the samples start."""
    size: int

    @property
    def is_plain(self) -> bool:
        return (self.encoding, self.bits) in _PLAIN_TYPES and self.channels > 0 < self.fs


def wav_header(file: Span) -> WavHeader | None:
    """The header of a little-endian WAV."""
    if file.head[12:20] == b"fmt \x10\0\0\0" and file.head[36:40] == b"data":  # Most are so.
        encoding, channels, fs, bits, size = struct.unpack(
            "<HHI6xH4xI", file.peek(20, 24).ljust(24)
        )
        return WavHeader(encoding, channels, fs, bits, 44, size)
    layout = b""
    for name, start, size in chunks(file) if file.head[3:4] != b"X" else ():
        if name == b"fmt ":
            layout = file.peek(start, 16)
        elif name == b"data" and len(layout) == 16:
            return WavHeader._make((*struct.unpack("<HHI6xH", layout), start, size))
    return None


class PlainWav(Seekable):
    def __init__(self, file: Span, header: WavHeader) -> None:
        self._file, self.fs, self.channels = file, header.fs, header.channels
        self._dtype = _PLAIN_TYPES[header.encoding, header.bits]
        self._start, self._end = header.start, data_end(file, header.start, header.size)
        self._is_streamed = self._end != header.start + header.size
        self._width = self._dtype.itemsize * self.channels
        self.frames = (self._end - self._start) // self._width

    def stretch(self, first: int, stop: int, size: int) -> Blocks:
        for at in range(first, stop, size):
            block = np.empty((min(size, stop - at), self.channels), self._dtype)
            self._file.fill(block, self._start + at * self._width)
            if self._is_streamed and b"WAVEfmt " in block.tobytes():
                raise unreadable("another WAV is joined to it, and no header says where")
            yield block

    def following(self) -> int | None:
        if self._end == self._file.size:
            return None
        return next_audio(self._file, after_chunks(self._file, self._end))
