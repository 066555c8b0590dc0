"""What an audio file's bytes say of its length, and of whether it is whole."""

import os
import re
import struct
from typing import Any, BinaryIO

import numpy as np

from ...errors import Unscorable

# By a WAV's encoding and bits.
_PLAIN_TYPES: dict[tuple[int, int], np.dtype[Any]] = {
    (1, 16): np.dtype("<i2"),
    (3, 32): np.dtype("<f4"),
    (3, 64): np.dtype("<f8"),
}
_STREAMED = 0x7F00_0000  # A writer that cannot seek back claims at least this many bytes.
# How libsndfile's log says that a header claims more bytes than there are.
_SHORTFALL = re.compile(r"(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)")
# And that an Ogg file ends in half a page, or else in a tag or padding.
_OGG_JUNK = "Junk after the last page"
_OGG_TAIL = 1 << 17  # Bytes enough for the largest page, and as much junk.
_END_OF_STREAM = 4
_MP3_LENGTH_MARKS = (b"Xing\0\0\0", b"Info\0\0\0")  # Without one, libsndfile guesses the length.


class Refused(Unscorable):
    """Its reason does not yet name the file."""


def check_log(file: Any, log: str, seconds: float) -> None:
    """Refuse a file that libsndfile's log shows to be cut short, after about `seconds`."""
    if sizes := _SHORTFALL.search(log):
        _check_whole(int(sizes[1]), int(sizes[2]))
    # A missing end-of-stream flag would prove nothing: Android's recorder never sets it.
    if _OGG_JUNK in log and not _ogg_is_whole(_peek(file, -_OGG_TAIL, _OGG_TAIL)):
        raise Refused("unreadable", f"cut short after {seconds:g} s")


def _peek(file: Any, at: int, size: int) -> bytes:
    """Bytes from the start, or from the end if `at` is negative, leaving libsndfile its place."""
    place = file.tell()
    file.seek(at if at >= 0 else max(file.seek(0, os.SEEK_END) + at, 0))
    found: bytes = file.read(size)
    file.seek(place)
    return found


def mp3_states_length(file: Any) -> bool:
    start = 0
    while (head := _peek(file, start, 4096)).startswith(b"ID3"):  # Tags precede the first frame.
        start += 10 + sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1]))
    return any(mark in head for mark in _MP3_LENGTH_MARKS)


def _ogg_is_whole(tail: bytes) -> bool:
    """Whether junk follows a page that ends the stream, or is an ID3 tag."""
    page = tail[max(tail.rfind(b"OggS\0"), 0) :]
    if len(page) < 27:
        return False
    body = 27 + page[26]  # The header ends with the sizes of the body's segments.
    junk = page[body + sum(page[27:body]) :]
    return bool(junk and page[5] & _END_OF_STREAM) or junk.startswith(b"TAG")


def _check_whole(claimed: int, present: int) -> None:
    if present + 1 < claimed < _STREAMED:  # Writers differ on counting a byte of padding.
        raise Refused("unreadable", f"cut short at {present} of {claimed} bytes")


def plain_wav(file: BinaryIO) -> tuple[int, int, int, np.dtype[Any]] | None:
    """The rate, channels, frames and type of a WAV that NumPy can read, with `file` at its data."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(512)
    if not head:
        raise Refused("unreadable", "the file is empty")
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
            dtype = _PLAIN_TYPES.get((encoding, bits))
            if dtype is None or not channels or not fs:
                return None
            file.seek(at)
            # A streamed file may hold more than it claims, too: more than any trailing tags would.
            if not length or (length >= _STREAMED and size - at > length + (1 << 24)):
                length = size
            return fs, channels, min(length, size - at) // (dtype.itemsize * channels), dtype
        at += length + length % 2
    return None
