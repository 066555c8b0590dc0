"""The frame headers of MP3, MP2 and raw AAC (ADTS), which have no container around them."""

import re
from functools import cache
from typing import NamedTuple

LONGEST_FRAME = 8192
_LOW_RATES = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_MP2_RATES = (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384)
_MP3_RATES = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_DECODER_DELAY = 529  # Samples by which every MP3 decoder is late.
_SYNC = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]")


class Stated(NamedTuple):
    """What the Xing, Info or VBRI frame at the start of an MP3 says. It holds no audio."""

    frames: int
    """Frames of audio, or 0."""
    size: int
    """Bytes, or 0."""
    delay: int
    padding: int


@cache
def _sizes(second: int) -> tuple[int, ...]:
    """By a header's third byte, the size of an MP2 or MP3 frame with this second byte, or 0."""
    version, layer = second >> 3 & 3, second >> 1 & 3
    sizes = [0] * 256
    if second >= 0xE0 and version != 1 and layer in (1, 2):
        kilobits = _LOW_RATES if version < 3 else _MP3_RATES if layer == 1 else _MP2_RATES
        samples = 576 if version < 3 and layer == 1 else 1152
        for third in range(0x10, 0xF0):
            if fs := (44100, 48000, 32000, 0)[third >> 2 & 3] >> (2, 0, 1, 0)[version]:
                sizes[third] = samples * 125 * kilobits[(third >> 4) - 1] // fs + (third >> 1 & 1)
    return tuple(sizes)


def codec_of(head: bytes) -> str:
    return ("aac", "mp3float", "mp2float", "")[head[1] >> 1 & 3]


def walk(data: bytes, most: int) -> tuple[int, int]:
    """Count frames of one kind that start in the first `most` bytes, and give their end.

    The last may end beyond `data`.
    """
    at = count = 0
    most = min(most, len(data) - 6)
    if most <= 0:
        return 0, 0
    second = data[1]
    sizes, is_aac = _sizes(second), second & 0xF6 == 0xF0
    while at < most and data[at] == 0xFF and data[at + 1] == second:
        if is_aac:
            size = (data[at + 3] & 3) << 11 | data[at + 4] << 3 | data[at + 5] >> 5
        else:
            size = sizes[data[at + 2]]
        if size < 7:
            break
        at += size
        count += 1
    return count, at


def starts_frames(head: bytes) -> bool:
    """Whether frames start here. Any data may look like one header, so the next must follow."""
    size = walk(head, 1)[1]
    return bool(size) and (len(head) < size + 7 or bool(walk(head[size : size + 7], 1)[0]))


def first_mp3_frame(data: bytes) -> int | None:
    """Where a run of MP3 frames starts in unknown data."""
    for found in _SYNC.finditer(data):
        if walk(data[found.start() : found.start() + LONGEST_FRAME], LONGEST_FRAME)[0] >= 5:
            return found.start()
    return None


def needs_earlier_frames(head: bytes) -> bool:
    """Whether an MP3 frame keeps some of its data in the frames before it."""
    at = 4 if head[1] & 1 else 6
    is_mpeg_1 = head[1] & 8
    return codec_of(head) == "mp3float" and bool(head[at] or (is_mpeg_1 and head[at + 1] & 0x80))


def _tag_place(head: bytes) -> int:
    is_mpeg_1, is_mono = head[1] & 8, head[3] >> 6 == 3
    return (21 if is_mono else 36) if is_mpeg_1 else (13 if is_mono else 21)


def next_stating_frame(data: bytes, end: int) -> int:
    """Where the first frame that `stated` accepts starts in `data[:end]`, or else `end`."""
    for mark in (b"Xing\0\0\0", b"Info\0\0\0", b"VBRI\0\1"):
        at = 0
        while (at := data.find(mark, at + 1, end)) > 0:
            for start in (at - 13, at - 21, at - 36):
                if start >= 0 and stated(data[start : start + 200]):
                    end = start
    return end


def stated(head: bytes) -> Stated | None:
    """What the frame at the start of `head` states, unless it is a frame of audio."""
    if len(head) < 54 or not _SYNC.match(head):
        return None
    if head[36:42] == b"VBRI\0\1":
        return Stated(int.from_bytes(head[50:54]), int.from_bytes(head[46:50]), 0, 0)
    at = _tag_place(head)
    if head[at : at + 7] not in (b"Xing\0\0\0", b"Info\0\0\0"):
        return None
    flags, fields = head[at + 7], []
    at += 8
    for bit, size in enumerate((4, 4, 100, 4)):  # Frames, bytes, a seek table and the quality.
        present = size * (flags >> bit & 1)
        fields.append(int.from_bytes(head[at : at + present]))
        at += present
    is_lame = head[at : at + 1].isalpha()  # LAME's extension starts with the encoder's name.
    delay, padding = divmod(int.from_bytes(head[at + 21 : at + 24]) if is_lame else 0, 4096)
    return Stated(fields[0], fields[1], delay + _DECODER_DELAY, max(0, padding - _DECODER_DELAY))
