"""FLAC, and PCM that is not plain WAV, through soundfile."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import soundfile

from . import containers, flac_frames
from .backend import Backend, Blocks, Refused, Seekable, unreadable
from .spans import Source, Span

_UNKNOWN = 1 << 62  # libsndfile's count of frames where a header gives none.
_READ_AHEAD = 1 << 14  # Twice the bytes that libFLAC reads beyond what it has decoded.


class UnknownToSndfile(Refused):
    """libsndfile cannot open the format, or the codec in it."""


def open_sndfile(file: Span, format: str) -> Backend:
    file, following = containers.split(file, format)
    try:
        sound = _Sound(file)
    except soundfile.LibsndfileError as error:
        raise UnknownToSndfile("unreadable", error.error_string) from None
    if not soundfile.SoundFile.seekable(sound) or sound.frames >= _UNKNOWN:
        return Sndfile(sound, following)  # GSM, G.721, and FLAC that was streamed.
    return Flac(sound, None) if format == "flac" else SeekableSndfile(sound, following)


class _Sound(soundfile.SoundFile):  # type: ignore[misc]
    def __init__(self, file: Span) -> None:
        self.span, raw = file, file.source.file
        # With a descriptor, libsndfile reads without calling back into Python.
        is_own = type(file.source) is Source and isinstance(raw, io.FileIO)
        self.cursor = raw if is_own and file.size == file.source.size else file
        self.cursor.seek(0)
        super().__init__(file if self.cursor is file else os.dup(raw.fileno()))

    def seekable(self) -> bool:
        return False  # Or soundfile seeks after each read, which is slow or worse in FLAC.

    @contextmanager
    def paused(self) -> Iterator[int]:
        """Let others read the file, and then give libsndfile its place back."""
        place = self.cursor.tell()
        try:
            yield place
        finally:
            self.cursor.seek(place)


class Sndfile(Backend):
    def __init__(self, sound: _Sound, following: int | None) -> None:
        self._sound, self._following = sound, following
        self.fs, self.channels = sound.samplerate, sound.channels
        self.frames = sound.frames if sound.frames < _UNKNOWN else 0
        self._dtype = {"PCM_16": "int16", "DOUBLE": "float64"}.get(sound.subtype, "float32")

    def blocks(self, size: int) -> Blocks:
        return self._read(0, self._sound.frames, size)

    def _read(self, position: int, stop: int, size: int) -> Blocks:
        seek = position > 0
        while position < stop:
            block = np.empty((min(size, stop - position), self.channels), self._dtype)
            try:
                if seek:
                    self._sound.seek(position)
                count, seek = self._sound.buffer_read_into(block, self._dtype), False
            except soundfile.LibsndfileError as error:
                raise unreadable(f"cut short or damaged: {error.error_string}") from None
            if not count and self.frames:
                raise unreadable(f"cut short after {position / self.fs:g} s")
            if not count:
                return
            position += count
            yield block if count == len(block) else block[:count].copy()

    def following(self) -> int | None:
        return self._following

    def close(self) -> None:
        self._sound.close()


class SeekableSndfile(Sndfile, Seekable):
    def stretch(self, first: int, stop: int, size: int) -> Blocks:
        return self._read(first, stop, size)


class Flac(SeekableSndfile):
    def following(self) -> int | None:
        with self._sound.paused() as place:
            return flac_frames.following(self._sound.span, self.frames, place - _READ_AHEAD)
