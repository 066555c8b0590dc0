"""Finding a FLAC file's true end. libsndfile stops at the length that the header states."""

import re
from collections.abc import Iterator
from itertools import islice

from .backend import unreadable
from .formats import next_audio
from .spans import Span

_SYNC = re.compile(rb"\xff[\xf8\xf9]")
_BLOCK_SIZES = (0, 192, 576, 1152, 2304, 4608, 0, 0, *(256 << power for power in range(8)))


def following(file: Span, frames: int, search_from: int) -> int | None:
    """Check that the last frame ends at sample `frames`, and give where a joined file starts."""
    end = max(search_from, 4)
    while (end := file.find(b"fLaC", end)) < file.size and file.peek(end + 5, 3) != b"\0\0\x22":
        end += 4
    block, largest = int.from_bytes(file.head[10:12]), int.from_bytes(file.head[15:18])
    for reach in (1 << 12, 1 << 16, 1 << 21):
        start = max(0, end - reach)
        # Audio data may look like a header by chance, so the one before the last also counts.
        for at, first, stop in islice(_last_frames(file.peek(start, end - start), block), 3):
            if first == frames:
                raise unreadable(f"longer than the {frames} samples that its header states")
            if stop == frames:
                if end == file.size and largest and start + at + largest < end:
                    _check_tail(file, start + at, largest)
                return end if end < file.size else None
    raise unreadable(f"its frames do not end at the {frames} samples that its header states")


def _check_tail(file: Span, last: int, largest: int) -> None:
    """Allow tags after the last frame, which starts at byte `last`, but no other audio."""
    tags = [file.find(mark, last) for mark in (b"APETAGEX", b"ID3")]
    end = min(last + largest, *tags)
    if file.find(b"WAVEfmt ", last) < file.size or next_audio(file, end) is not None:
        raise unreadable("a file of another format is joined to it")


def _last_frames(data: bytes, block: int) -> Iterator[tuple[int, int, int]]:
    """The byte, first sample and end of each frame whose header is in `data`, from the last."""
    for at in reversed([found.start() for found in _SYNC.finditer(data)]):
        if samples := _samples(data[at : at + 16].ljust(16), block):
            yield at, *samples


def _samples(head: bytes, block: int) -> tuple[int, int] | None:
    width = max(1, min(7, 8 - (head[4] ^ 0xFF).bit_length()))  # The number is coded like UTF-8.
    number = head[4] & (0x7F if width == 1 else 0x7F >> width)
    for byte in head[5 : 4 + width]:
        number = number << 6 | byte & 0x3F
    at, code = 4 + width, head[2] >> 4
    extra = code - 5 if code in (6, 7) else 0
    size = int.from_bytes(head[at : at + extra]) + 1 if extra else _BLOCK_SIZES[code]
    checksum = 0
    for byte in head[: at + extra + {12: 1, 13: 2, 14: 2}.get(head[2] & 15, 0) + 1]:
        checksum ^= byte
        for _ in range(8):
            checksum = checksum << 1 ^ (0x107 if checksum & 0x80 else 0)
    first = number if head[1] & 1 else number * block
    return None if checksum else (first, first + size)
