"""Decoding one open recording. Memory follows what decodes, never what a header claims."""

import io
import math
import os
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
import soundfile
from numpy.typing import NDArray

from .containers import Refused, check_log, mp3_states_length, plain_wav

Channel = int | Literal["mean"]

MAX_CHANNELS = 64
_BLOCK = 1 << 20  # Samples decoded at a time, over all channels.
_UNKNOWN = 1 << 62  # libsndfile's count of frames where a header gives none.
_SLACK = {"FLAC": 0.0, "MP3": 0.15}  # MP3 encoders differ by a frame or two in what they count.
_SEGMENT_OVERSHOOT = 0.5  # Seconds by which a segment may pass the end, as in Kaldi.


class Decoder:
    """An open recording: `fs`, `channels`, and `frames` as its header claims (0 if it does not).

    Samples are int16 from 16-bit PCM, and else floats.
    """

    def __init__(self, file: Any, start: float, end: float | None, channel: Channel) -> None:
        self._file, self._channel = file, channel
        self._sound: Any = None
        self._guessed = False
        #: Seconds by which the samples may fall short of the header's length.
        self._slack = 0.0
        if wav := plain_wav(file):  # Opening through soundfile costs more than reading these.
            self.fs, self.channels, self._claimed, self._dtype = wav
        else:
            self._open_sound()
        if self.channels > MAX_CHANNELS:
            raise Refused("too_many_channels", f"{self.channels} channels, over {MAX_CHANNELS}")
        if channel != "mean" and 1 < self.channels <= channel:
            raise Refused("no_such_channel", f"its channels are 0 to {self.channels - 1}")
        self._first = round(start * self.fs)
        self._last = math.inf if end is None else round(end * self.fs)
        self.frames = int(max(0, min(self._last, self._claimed) - self._first))

    def _open_sound(self) -> None:
        file = self._file
        file.seek(0)
        # With a descriptor, libsndfile reads without calling back into Python.
        own = isinstance(file, io.FileIO)
        self._sound = sound = _Sequential(os.dup(file.fileno()) if own else file)
        self.fs, self.channels = sound.samplerate, sound.channels
        self._claimed = sound.frames if sound.frames < _UNKNOWN else 0
        format = sound.format
        self._dtype = np.dtype({"PCM_16": "i2", "DOUBLE": "f8"}.get(sound.subtype, "f4"))
        check_log(file, sound.extra_info, self._claimed / self.fs)
        if format == "MP3" and not mp3_states_length(file):
            sound.close()
            file.seek(0)
            self._sound, self._claimed, self._guessed = _Sequential(_Overstated(file)), 0, True
        self._slack = _SLACK.get(format, math.inf)

    def read(self, most: float = math.inf) -> NDArray[Any]:
        """The clip as one array. It stops early, but past `most` samples, if there are more."""
        blocks, length = [], 0
        for block in self.blocks():
            blocks.append(block)
            length += len(block)
            if length > most:
                break
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks or [np.empty(0, np.int16)])

    def blocks(self) -> Iterator[NDArray[Any]]:
        """Decode the clip, once, in blocks of about a million samples."""
        position = self._first
        if position and self._claimed and position >= self._claimed:
            raise Refused("bad_segment", f"it ends at {self._claimed / self.fs:g} s")
        if position and self._sound is None:
            self._file.seek(self._dtype.itemsize * self.channels * position, os.SEEK_CUR)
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
        if position + self._slack * self.fs < min(stop, self._claimed):
            raise Refused("unreadable", f"cut short after {position / self.fs:g} s")
        if 0 < position == self._first < stop:
            raise Refused("bad_segment", f"it ends before {position / self.fs:g} s")
        if position + _SEGMENT_OVERSHOOT * self.fs < self._last < math.inf:
            raise Refused("bad_segment", f"it ends at {position / self.fs:g} s")

    def _read(self, frames: int) -> NDArray[Any]:
        block = np.empty((frames, self.channels), self._dtype)
        if self._sound is None:
            return block[: self._file.readinto(block) // (block.itemsize * self.channels)]
        if self._guessed:
            block.fill(np.nan)
        try:
            count = self._sound.buffer_read_into(block, block.dtype.name)
        except soundfile.LibsndfileError:
            # Half a frame at the end of an overstated MP3 is an error, which loses the count.
            if not self._guessed or self._file.read(1):
                raise
            count = np.count_nonzero(~np.isnan(block[:, 0]))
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


class _Overstated:
    """An MP3 that claims more bytes than it has.

    libsndfile stops at the length that it guesses from the file's size and its first frame, and
    later frames may be a twentieth as large.
    """

    def __init__(self, file: Any) -> None:
        self._file, self.readinto, self.tell = file, file.readinto, file.tell

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        place: int = self._file.seek(offset, whence)
        return self._file.seek(32 * place) if (offset, whence) == (0, os.SEEK_END) else place
