"""Choosing a backend by a file's content. PyAV is imported only for the formats that need it."""

from .backend import Backend, Refused, unreadable
from .formats import skip_padding, skip_tags
from .mpeg_frames import first_mp3_frame, needs_earlier_frames
from .sndfile import UnknownToSndfile, open_sndfile
from .spans import Span
from .wav import PlainWav, wav_header

MAX_CHANNELS = 64
PCM_FORMATS = ("wav", "flac", "nistsphere", "aiff", "w64", "au", "caf", "rare")
_MPEG_IN_WAV = (0x50, 0x55)
_JUNK = 1 << 16  # Bytes of unknown data in which an MP3's first frame is looked for.


def locate(file: Span) -> tuple[Span, str]:
    """The file from where its audio starts, and its format."""
    if not file.size:
        raise unreadable("the file is empty")
    at, format = skip_padding(file, 0)
    if format and not at:
        return file, format
    if format is None:
        if (found := first_mp3_frame(file.peek(at, _JUNK))) is not None:
            at, format = at + found, "frames"
        elif file.peek(at, 1) == b"\xff" or file.head.startswith(b"ID3"):
            raise unreadable("Format not recognised.")  # libsndfile would try MP3, and print.
        else:
            return file, "rare"
    if format == "frames" and _start_is_lost(file, at):
        raise unreadable(f"its start is missing or damaged, up to byte {at}")
    return file.part(at), format


def _start_is_lost(file: Span, at: int) -> bool:
    return skip_tags(file, 0) != at and needs_earlier_frames(file.peek(at, 8).ljust(8))


def open_backend(file: Span, format: str) -> Backend:
    backend = _open(file, format)
    try:
        check_channel_count(backend.channels)
    except Refused:
        backend.close()
        raise
    return backend


def check_channel_count(channels: int) -> None:
    if channels > MAX_CHANNELS:
        raise Refused("too_many_channels", f"{channels} channels, over {MAX_CHANNELS}")


def _open(file: Span, format: str) -> Backend:
    if format == "frames":
        from .mpeg import Mpeg

        return Mpeg(file)
    for_sndfile = format in PCM_FORMATS and not (format == "caf" and file.head[28:32] == b"alac")
    if format == "wav" and (header := wav_header(file)):
        if header.is_plain:
            return PlainWav(file, header)
        # libsndfile prints about MP3, and finds no samples if their size is left at 0.
        for_sndfile = header.size > 0 and header.encoding not in _MPEG_IN_WAV
    if for_sndfile:
        try:
            return open_sndfile(file, format)
        except UnknownToSndfile:
            if format in ("flac", "rare"):  # The others can hold codecs that only FFmpeg has.
                raise
    from .ffmpeg import Ffmpeg

    return Ffmpeg(file, format)
