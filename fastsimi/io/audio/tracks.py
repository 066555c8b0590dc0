"""Any stretch of a recording with all its channels, from one file or from a file for each."""

import math
from collections.abc import Sequence
from contextlib import closing

import numpy as np

from .backend import Blocks, Seekable, unreadable
from .channels import as_floats
from .choice import PCM_FORMATS, check_channel_count, locate
from .copies import Copy, copies
from .joined import Joined
from .spans import Span


class Track:
    """One file. A stretch is read in place if that is exact, and else from a decoded copy."""

    def __init__(self, file: Span, *, is_segment: bool) -> None:
        self._file, self._format = locate(file)
        self._copy: Copy | None = None
        self._unused: Joined | None = None
        if is_segment and self._format not in PCM_FORMATS:
            self._copy = copies.get(self._file, self._open)  # Even opening may read all of it.
        audio = self._copy or self._open()
        self._unused = audio if isinstance(audio, Joined) else None
        self.fs, self.channels, self.frames = audio.fs, audio.channels, audio.frames

    def _open(self) -> Joined:
        audio, self._unused = self._unused, None
        return audio or Joined(self._file, self._format)

    def count(self, size: int, *, roughly: bool = False) -> int:
        """The length with all joined files, which `frames` leaves out."""
        if self._copy:
            return self._copy.frames
        with closing(self._open()) as audio:
            count = audio.count(size, roughly=roughly)
        self._file.source.check()
        return count

    def blocks(self, first: int, last: float, size: int) -> Blocks:
        """The frames from `first` to `last`, or to the end if that comes before."""
        for block in self._blocks(first, last, size):
            self._file.source.check()
            yield block
        self._file.source.check()

    def _blocks(self, first: int, last: float, size: int) -> Blocks:
        if not self._copy:
            with closing(self._open()) as audio:
                part = audio.first
                if not first and last == math.inf:
                    yield from audio.blocks(size)
                    return
                if isinstance(part, Seekable) and self._holds(part, first, last):
                    yield from part.stretch(first, int(min(last, part.frames)), size)
                    return
            self._copy = copies.get(self._file, self._open)
        if self._copy:
            yield from self._copy.stretch(first, int(min(last, self._copy.frames)), size)
            return
        with closing(self._open()) as audio:  # To its end, where some damage only shows.
            position = 0
            for block in audio.blocks(size):
                if first < position + len(block) and position < last:
                    yield block[max(first - position, 0) : int(min(last - position, len(block)))]
                position += len(block)

    def _holds(self, part: Seekable, first: int, last: float) -> bool:
        """Whether no file that is joined to the first holds any of a stretch."""
        if self._format == "flac" and first >= part.frames:
            return False  # Finding its end reads all of it, which each segment must not do again.
        return last <= part.frames or not part.following()

    def close(self) -> None:
        if self._unused:
            self._unused.close()


class SideBySide:
    """A file for each channel."""

    def __init__(self, tracks: Sequence[Track]) -> None:
        self._tracks, self.fs, self.frames = tracks, tracks[0].fs, tracks[0].frames
        self.channels = sum(track.channels for track in tracks)
        check_channel_count(self.channels)
        _check_equal("rates", [track.fs for track in tracks], "Hz")
        if any(track.frames != self.frames for track in tracks):  # Headers may be wrong.
            self.frames = self.count(1 << 16)

    def count(self, size: int, *, roughly: bool = False) -> int:
        if roughly:
            return self._tracks[0].count(size, roughly=True)
        return _check_equal("lengths", [track.count(size) for track in self._tracks], "samples")

    def blocks(self, first: int, last: float, size: int) -> Blocks:
        streams = [track.blocks(first, last, size) for track in self._tracks]
        held = [np.empty((0, 0))] * len(streams)
        while True:
            held = [x if len(x) else next(more, x) for x, more in zip(held, streams, strict=True)]
            if not (count := min(map(len, held))):
                break
            pieces, held = [x[:count] for x in held], [x[count:] for x in held]
            if len({piece.dtype for piece in pieces}) > 1:
                pieces = [as_floats(piece) for piece in pieces]
            yield np.concatenate([piece.T for piece in pieces]).T
        if any(map(len, held)):
            raise unreadable("the files of its channels have different lengths")


def _check_equal(what: str, values: list[int], unit: str) -> int:
    if len(set(values)) > 1:
        listed = ", ".join(map(str, values))
        raise unreadable(f"the files of its channels have different {what}: {listed} {unit}")
    return values[0]
