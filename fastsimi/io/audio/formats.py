"""Telling a format from its first bytes, and finding where the next audio starts."""

import re

from .backend import unreadable
from .mpeg_frames import starts_frames
from .spans import Span

# By FFmpeg's name for the format. FFmpeg is never left to guess, so it cannot choose one of its
# playlist formats, which open other files.
_SIGNATURES = {
    "wav": rb"(?:RIF[FX]|RF64|BW64)....WAVE",
    "flac": rb"fLaC[\0\x80]\0\0\x22",
    "ogg": rb"OggS\0",
    "mov": rb"....(?:ftyp|moov|mdat)|\0...(?:wide|free|skip)",
    "matroska": rb"\x1aE\xdf\xa3",
    "nistsphere": rb"NIST_1A",
    "aiff": rb"FORM....AIF[FC]",
    "w64": rb"riff\x2e\x91\xcf\x11",
    "au": rb"\.snd\0|dns\...\0\0",
    "caf": rb"caff\0\x01",
    "asf": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    "avi": rb"RIFF....AVI ",
    "amr": rb"#!AMR(?:-WB)?\n",
    "shn": rb"ajkg[\0-\3]",
    "wv": rb"wvpk...\0.\x04",
    "tta": rb"TTA1[\1\2]\0",
    "ape": rb"MAC .[\x0e\x0f]",
    "flv": rb"FLV\x01.\0\0\0",
    "mpeg": rb"\0\0\x01\xba",
    "mpegts": rb"(?:G[\0-\x5f].[\x10-\x3f].{184}){3}|(?:.{4}G[\0-\x5f].[\x10-\x3f].{184}){3}",
    "ac3": rb"\x0bw...[\x20-\x57]",
    "eac3": rb"\x0bw...[\x58-\x87]",
    # Only libsndfile reads these.
    "rare": rb"Creative Voice File|2BIT|PVF1\n|\x64\xa3[\1-\4]\0| paf|fap |FORM....(?:8SVX|16SV)",
}
_SIGNATURE = re.compile(
    b"|".join(b"(?P<%b>%b)" % (name.encode(), mark) for name, mark in _SIGNATURES.items()), re.S
)
_ID3 = re.compile(rb"ID3[\2-\4]\0.[\0-\x7f]{4}", re.S)
_PICTURE = re.compile(rb"....ftyp(?:hei[cmsx]|avi[fs]|m[is]f1|crx )", re.S)
_MORE_AUDIO = re.compile(rb"RIFF....WAVE|fLaC|OggS|ftyp|\x1aE\xdf\xa3|Xing|Info\0", re.S)
_SHORT_JUNK = 128  # Bytes that may follow any audio: too few to hold speech.
_LONG_JUNK = 1 << 16  # And those that may follow audio whose end is certain.


def format_of(head: bytes) -> str | None:
    """The format that starts with these bytes. MP3, MP2 and raw AAC are all "frames"."""
    if found := _SIGNATURE.match(head):
        return found.lastgroup
    return "frames" if starts_frames(head) else None


def looks_like_audio(head: bytes) -> bool:
    """Whether a file that starts with `head` is audio or video. Give it 4096 bytes if possible.

    >>> looks_like_audio(b"#!AMR\\n"), looks_like_audio(b"key,path\\n")
    (True, False)
    """
    if _PICTURE.match(head):
        return False
    unpadded = head.lstrip(b"\0")
    return bool(format_of(head) or format_of(unpadded) or _ID3.match(unpadded))


def _tag_size(head: bytes) -> int:
    if _ID3.match(head):
        size = sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1]))
        return size + (20 if head[5] & 0x10 else 10)
    if head.startswith(b"APETAGEX") and len(head) >= 32:
        return 32 + (int.from_bytes(head[12:16], "little") if head[23] & 0x20 else 0)
    return 128 if head.startswith(b"TAG") else 0


def skip_tags(file: Span, at: int) -> int:
    """The first byte from `at` on that is not in an ID3, APE or Lyrics3 tag."""
    while True:
        head = file.peek(at, 32)
        if head.startswith(b"LYRICSBEGIN"):
            at = file.find(b"TAG", file.find(b"LYRICS200", at))
        elif size := _tag_size(head):
            at += size
        else:
            return at


def skip_padding(file: Span, at: int) -> tuple[int, str | None]:
    """The first byte from `at` on that is neither a tag nor zeros, and the format there."""
    if at == 0 and (format := format_of(file.head)):
        return at, format
    while at < file.size:
        at = skip_tags(file, at)
        head = file.peek(at, 1 << 14)
        zeros = len(head) - len(head.lstrip(b"\0"))
        if zeros > 4:
            at += zeros - 4  # Some formats start with a few zeros of their own.
            continue
        for skip in range(zeros + 1):
            if format := format_of(head[skip:]):
                return at + skip, format
        if not zeros:
            break
        at += zeros
    return at, None


def next_audio(file: Span, end: int, *, certain: bool = False) -> int | None:
    """Where a joined file starts after the audio that ends at byte `end`.

    Unknown data there may be audio that a header left out, so it is refused. More of it is
    allowed if the end is `certain`.
    """
    at, format = skip_padding(file, end)
    left = file.size - at
    if format:
        return at
    if left <= _SHORT_JUNK:
        return None
    if certain and left <= _LONG_JUNK and not _MORE_AUDIO.search(file.peek(at, left)):
        return None
    raise unreadable(f"damaged, or longer than its header says: {left} bytes follow byte {at}")
