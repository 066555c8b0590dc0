"""Decoding one clip. The length in a file's header is not trusted when memory is allocated."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .backend import Blocks, Refused
from .channels import Channel as Channel
from .channels import Levels, Mean, resolve, take_channel
from .tracks import SideBySide, Track

_BLOCK = 1 << 20  # Samples decoded at a time, over all channels.
_HELD = 16  # Blocks that are held while "auto" measures the channels. A longer clip is read twice.
SEGMENT_OVERSHOOT = 0.5  # Seconds by which a segment may pass the end, as in Kaldi.


class Decoder:
    """An open clip: `fs`, `channels`, and `frames` as its header claims (0 if it does not).

    Samples are int16 from 16-bit PCM, and else floats. After reading, `channel` is the number of
    the channel that was taken, or "mean" or "all".
    """

    def __init__(
        self,
        audio: Track | SideBySide,
        start: float,
        end: float | None,
        channel: Channel,
        listed: str | None = None,
    ) -> None:
        self._audio, self.fs, self.channels = audio, audio.fs, audio.channels
        self.channel = resolve(channel, self.channels, listed)
        #: The channels that "auto" found loud enough.
        self.audible: list[int] = []
        self._first = round(start * self.fs)
        self._last = math.inf if end is None else round(end * self.fs)
        self._size = max(1, _BLOCK // self.channels)
        self.frames = self._within(audio.frames)

    def _within(self, frames: int) -> int:
        return int(max(0, min(self._last, frames) - self._first))

    def count_frames(self) -> int:
        """Like `frames`, but it counts joined files too, and decodes those that state no length.

        A lossy container may count some of the codec's delay and padding.
        """
        if self._last <= self._audio.frames:
            return self.frames
        return self._within(self._audio.count(self._size, roughly=True))

    def read(self, most: float = math.inf) -> NDArray[Any]:
        """The clip as one array. It stops early, but past `most` samples, if there are more."""
        blocks, length = [], 0
        for block in self.blocks():
            blocks.append(block)
            length += len(block)
            if length > most:
                break
        if not blocks:
            return np.empty((0, self.channels) if self.channel == "all" else 0, np.int16)
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def blocks(self) -> Iterator[NDArray[Any]]:
        """Decode the clip in blocks of up to about a million samples."""
        if self.channel == "mean":
            mean = Mean(self.channels)
            yield from map(mean, self._all_channels())
            mean.check()
            return
        for block in self._choose() if self.channel == "auto" else self._all_channels():
            yield take_channel(block, self.channel)[0]

    def _choose(self) -> Blocks:
        """Measure the whole clip to set `channel`, and give its blocks from the start."""
        levels, held, samples = Levels(self.channels), [], 0
        for block in self._all_channels():
            levels.add(block)
            held.append(block)
            samples += block.size
            if samples > _HELD * _BLOCK:
                held.clear()
        self.audible = levels.audible()
        self.channel = self.audible[0]
        return iter(held) if samples <= _HELD * _BLOCK else self._all_channels()

    def _all_channels(self) -> Blocks:
        position = self._first
        for block in self._audio.blocks(position, self._last, self._size):
            position += len(block)
            yield block
        if 0 < position == self._first < self._last:
            position = self._audio.count(self._size)
        elif not position + SEGMENT_OVERSHOOT * self.fs < self._last < math.inf:
            return
        raise Refused("bad_segment", f"it ends at {position / self.fs:g} s")
