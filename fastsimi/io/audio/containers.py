"""Where a container ends, by its own structure.

The libraries stop without an error where a file is cut, or where another is joined to it. These
functions refuse the first case, and give the byte at which to look for the second.
"""

import re
import struct
import zlib
from collections.abc import Callable, Iterator

import numpy as np

from .backend import unreadable
from .formats import next_audio
from .spans import Span

STREAMED = 0x7F00_0000  # A writer that cannot seek back claims at least this many bytes.
_CHUNK_NAME = re.compile(rb"[\w \xa9][ -~]{3}")
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_SEGMENT, _CLUSTER = b"\x18S\x80g", b"\x1fC\xb6u"  # Matroska's elements that hold the audio.
_AMR_SIZES = (13, 14, 16, 18, 20, 21, 27, 32, 6, 0, 0, 0, 0, 0, 0, 1)
_AMR_WB_SIZES = (18, 24, 33, 37, 41, 47, 51, 59, 61, 6, 0, 0, 0, 0, 1, 1)
_AC3_RATES = (
    32,
    40,
    48,
    56,
    64,
    80,
    96,
    112,
    128,
    160,
    192,
    224,
    256,
    320,
    384,
    448,
    512,
    576,
    640,
)
# By a file's first bytes: where its chunks start, their header, and their alignment.
_CHUNKS = {
    b"RIFX": (12, ">4sI", 2),
    b"FORM": (12, ">4sI", 2),
    b"riff": (40, "<4s12xQ", 8),
    b"caff": (8, ">4sQ", 1),
}


def split(file: Span, format: str) -> tuple[Span, int | None]:
    """Check a container. Gives its own bytes, and the byte at which a joined file starts."""
    if format not in _ENDS:
        return file, None
    end = _ENDS[format](file)
    if not end:
        raise unreadable("cut short or damaged in its header")
    end += end + 1 == file.size and format in ("wav", "aiff")  # A byte of padding.
    return file.part(0, end), next_audio(file, end, certain=format in ("ogg", "mov"))


def _whole(file: Span, end: int) -> int:
    if end > file.size:
        raise unreadable(f"cut short at {file.size} of {end} bytes")
    return end


def chunks(file: Span, at: int = 0) -> Iterator[tuple[bytes, int, int]]:
    """The name, first byte and stated size of each chunk of a WAV, AIFF, Wave64 or CAF file."""
    first, layout, alignment = _CHUNKS.get(file.head[:4], (12, "<4sI", 2))
    at, header = at or first, struct.calcsize(layout)
    while len(head := file.peek(at, header)) == header:
        name, size = struct.unpack(layout, head)
        if name == b"\0\0\0\0":
            return
        size = max(0, size - header) if first == 40 else size  # Wave64 counts the header too.
        yield name, at + header, size
        at += header + size + -size % alignment


def data_end(file: Span, start: int, size: int) -> int:
    """Where samples end that start at byte `start`, if a header gives them this size."""
    if file.head[:4] in (b"RF64", b"BW64") and size == 0xFFFF_FFFF:
        size = int.from_bytes(file.head[28:36], "little")
    beyond = file.size - start - size
    # A streamed file may hold more than it claims, too: more than any tags after it would.
    is_marker = STREAMED <= size < 1 << 32 or size >= 1 << 62
    if not size or (is_marker and not 0 <= beyond < 1 << 24):
        return file.size
    # Writers differ on counting a byte of padding.
    return file.size if beyond == -1 else _whole(file, start + size)


def after_chunks(file: Span, end: int) -> int:
    """The end of the chunks that follow the samples, which end at byte `end`."""
    alignment = _CHUNKS.get(file.head[:4], (0, "", 2))[2]
    while end < file.size:
        for at in (end + -end % alignment, end):  # Some writers leave the padding out.
            name, start, size = next(chunks(file, at), (b"", 0, 0))
            is_file = name in _CHUNKS or name in (b"RIFF", b"RF64", b"OggS", b"fLaC")
            if _CHUNK_NAME.match(name) and start + size <= file.size + 1 and not is_file:
                end = start + size
                break
        else:
            break
    return end


def _chunked_end(file: Span) -> int:
    for name, start, size in chunks(file):
        if name in (b"data", b"SSND"):
            is_empty_aiff = name == b"SSND" and size <= 8
            return after_chunks(file, data_end(file, start, 0 if is_empty_aiff else size))
    raise unreadable("cut short or damaged before its samples")


def _au_end(file: Span) -> int:
    order = ">" if file.head.startswith(b".snd") else "<"
    return data_end(file, *struct.unpack_from(order + "II", file.head.ljust(12), 4))


def _sphere_end(file: Span) -> int:
    if b"embedded-" in file.head:
        return _repeat(7)(file)
    size = 1
    for field in (b"sample_count", b"channel_count", b"sample_n_bytes"):
        found = re.search(field + rb" -\w+ (\d{1,18})", file.head)
        size *= int(found[1]) if found else 0
    header = file.head[8:16].strip()
    return data_end(file, int(header) if header.isdigit() else 1024, size)


def _ogg_end(file: Span) -> int:
    """The end of the first link of a chain. FFmpeg would skip a bad page in silence."""
    at, in_headers = 0, True
    unfinished: dict[int, int] = {}  # By each stream's serial number, the page that must come next.
    while len(head := file.peek(at, 282)) >= 27 and head.startswith(b"OggS"):
        flags, serial, number, checksum, count = struct.unpack_from("<5xB8xIIIB", head)
        if flags & 2 and not in_headers:
            break
        in_headers = bool(flags & 2)
        size = 27 + count + sum(head[27 : 27 + count])
        _whole(file, at + size)
        page = head[:22] + bytes(4) + file.peek(at + 26, size - 26)
        # Ogg's checksum is zlib's with the bits in the other order.
        found = zlib.crc32(page.translate(_REVERSED_BITS), 0xFFFF_FFFF) ^ 0xFFFF_FFFF
        if int.from_bytes(found.to_bytes(4, "little").translate(_REVERSED_BITS)) != checksum:
            raise unreadable(f"damaged in the page at byte {at}")
        if unfinished.pop(serial, number) != number:
            raise unreadable(f"pages are missing before byte {at}")
        if not flags & 4:
            unfinished[serial] = number + 1
        at += size
    # Android's recorder never marks the last page of an Opus file.
    may_end = b"OpusHead" in file.head and file.peek(at, 3) in (b"", b"TAG", b"Ogg")
    if unfinished and not (may_end and not 0 < file.size - at < 27):
        raise unreadable(f"cut short or damaged at byte {at}")
    return at


def _mp4_end(file: Span) -> int:
    at = 0
    while len(head := file.peek(at, 16)) >= 8 and _CHUNK_NAME.match(name := head[4:8]):
        if (name == b"ftyp" and at) or head.startswith((b"TAG", b"ID3", b"APETAG", b"RIFF")):
            break
        size = int.from_bytes(head[:4])
        size = int.from_bytes(head[8:]) if size == 1 else size or file.size - at
        if size < 8 or (at + size > file.size and name not in (b"mdat", b"moov", b"moof")):
            break
        at = _whole(file, at + size)
    return at


def _matroska_end(file: Span) -> int:
    """A live recording leaves sizes open, and then the elements inside are followed."""
    at, end = 0, None
    while at < (end or file.size):
        head = file.peek(at, 12).ljust(12, b"\xff")
        name = head[: 9 - head[0].bit_length()]
        if at and name == b"\x1aE\xdf\xa3":
            break
        if len(name) > 4 or not head[len(name)] or head.startswith((b"TAG", b"ID3", b"RIFF")):
            if end:
                raise unreadable(f"damaged at byte {at}")
            break
        width = 9 - head[len(name)].bit_length()
        unknown = (1 << 7 * width) - 1
        size = int.from_bytes(head[len(name) : len(name) + width]) & unknown
        at += len(name) + width
        stop = _whole(file, at + (0 if size == unknown else size))
        if name == _SEGMENT:
            end = None if size == unknown else stop
        elif end or name != _CLUSTER:
            at = stop
    return at


def _asf_end(file: Span) -> int:
    at = 0
    while len(head := file.peek(at, 24)) == 24 and not (at and head[:16] == file.head[:16]):
        size = int.from_bytes(head[16:], "little")
        if head.startswith(b"\x36\x26\xb2\x75") and size <= 50:  # Streamed data has no size.
            return _streamed_asf_end(file, at + 50)
        if not 24 <= size < 1 << 40:
            break
        at = _whole(file, at + size)
    return at


def _streamed_asf_end(file: Span, at: int) -> int:
    def size_of(head: bytes) -> int:
        return packet * (head[0] == 0x82)

    properties = file.find(b"\xa1\xdc\xab\x8c\x47\xa9", 0)
    packet = int.from_bytes(file.peek(properties + 92, 4), "little")
    return _frames_end(file, at, size_of)


def _avi_end(file: Span) -> int:
    def size_of(head: bytes) -> int:
        size = int.from_bytes(head[4:8], "little")
        if head.startswith((b"RIFF", b"LIST")):  # The chunks inside a list are followed too.
            return 12 * (head.startswith(b"LIST") or head[8:12] == b"AVIX")
        return 8 + size + size % 2 if _CHUNK_NAME.match(head) and head[:3] != b"TAG" else 0

    data_end(file, 8, int.from_bytes(file.head[4:8], "little"))
    return _frames_end(file, 12, size_of)


def _flv_size(head: bytes) -> int:
    return 15 + int.from_bytes(head[1:4]) if head[0] in (8, 9, 18) else 0


def _program_stream_size(head: bytes) -> int:
    if not head.startswith(b"\0\0\1") or head[3] < 0xB9:
        return 0
    if head[3] == 0xBA:
        return 14 + head[13] % 8 if head[4] >> 6 == 1 else 12
    return 4 if head[3] == 0xB9 else 6 + int.from_bytes(head[4:6])


def _wavpack_end(file: Span) -> int:
    at, position = 0, 0
    while len(head := file.peek(at, 20)) == 20 and head.startswith(b"wvpk"):
        size, first = struct.unpack("<4xI8xI", head)
        if first < position and not first:
            break
        at, position = _whole(file, at + 8 + size), first
    return at


def _tta_end(file: Span) -> int:
    fs, samples = struct.unpack_from("<II", file.head.ljust(18), 10)
    count = -(-samples // max(1, 256 * fs // 245))
    start = _whole(file, 26 + 4 * count)  # After a table of the frames' sizes.
    return _whole(file, start + int(np.frombuffer(file.peek(22, 4 * count), "<u4").sum()))


def _frames_end(file: Span, at: int, size_of: Callable[[bytes], int]) -> int:
    """The end of frames that each tell their size in their first 16 bytes."""
    while data := file.peek(at, 1 << 16):
        done = 0
        while done < max(1, len(data) - 16):
            if not (size := size_of(data[done : done + 16].ljust(16, b"\0"))):
                return _whole(file, at + done)
            done += size
        at += done
    return _whole(file, at)


def _amr_end(file: Span) -> int:
    is_wide = file.head.startswith(b"#!AMR-WB")
    sizes = _AMR_WB_SIZES if is_wide else _AMR_SIZES

    def size_of(head: bytes) -> int:
        is_frame = head[0] and not head[0] & 0x83 and not head.startswith(b"TAG")
        return sizes[head[0] >> 3] if is_frame else 0

    return _frames_end(file, 9 if is_wide else 6, size_of)


def _transport_end(file: Span) -> int:
    size, sync = (188, 0) if file.head[:189:188] == b"GG" else (192, 4)
    return _frames_end(file, 0, lambda head: size * (head[sync] == 0x47))


def _ac3_size(head: bytes) -> int:
    rate, code = divmod(head[4], 64)
    if not head.startswith(b"\x0bw"):
        return 0
    if head[5] >= 0x58:  # E-AC-3.
        return 2 + 2 * (int.from_bytes(head[2:4]) & 0x7FF)
    if rate == 3 or code > 37:
        return 0
    words = _AC3_RATES[code // 2] * 96_000 // (48000, 44100, 32000)[rate]
    return 2 * (words + (rate == 1 and code % 2))


def _repeat(size: int) -> Callable[[Span], int]:
    """For a format with no overall size: it ends where its first `size` bytes come again."""
    return lambda file: file.find(file.head[:size], size)


_ENDS: dict[str, Callable[[Span], int]] = {
    **dict.fromkeys(("wav", "aiff", "w64", "caf"), _chunked_end),
    "au": _au_end,
    "nistsphere": _sphere_end,
    "ogg": _ogg_end,
    "mov": _mp4_end,
    "matroska": _matroska_end,
    "asf": _asf_end,
    "avi": _avi_end,
    "wv": _wavpack_end,
    "amr": _amr_end,
    "mpegts": _transport_end,
    **dict.fromkeys(("ac3", "eac3"), lambda file: _frames_end(file, 0, _ac3_size)),
    "shn": _repeat(5),
    "tta": _tta_end,
    "ape": _repeat(6),
    "flv": lambda file: _frames_end(file, 13, _flv_size),
    "mpeg": lambda file: _frames_end(file, 0, _program_stream_size),
}
