"""MP3, MP2 and raw AAC. Their frames are counted here, and decoded by FFmpeg.

FFmpeg's own reader skips damage in silence, and keeps the delay and padding of joined files.
"""

import av

from . import mpeg_frames
from .backend import Blocks, unreadable
from .formats import next_audio, skip_tags
from .mpeg_frames import LONGEST_FRAME, Stated
from .pyav import Frames, PyAvBackend
from .spans import Span

_PACKET = 1 << 14  # Bytes given to the decoder at a time.
_PADDING = 1024  # So many zeros after the last frame are taken for a hole.
_MISCOUNT = 1  # Encoders differ on counting the frame that states the length.


class Mpeg(PyAvBackend):
    def __init__(self, file: Span) -> None:
        self._file, self._codec = file, mpeg_frames.codec_of(file.head)
        stated = mpeg_frames.stated(file.head)
        self._stated = stated or Stated(0, 0, 0, 0)
        self._packets: list[tuple[int, int]] = []
        count, end = self._walk(mpeg_frames.walk(file.head, 1)[1] if stated else 0)
        self._following = self._check(count, end)
        super().__init__(self._decode())
        self._total = count * self._first.samples
        self.frames = max(0, self._total - self._stated.delay - self._stated.padding)

    def _walk(self, at: int) -> tuple[int, int]:
        """Note the packets from byte `at` on. Gives the number of frames, and their end."""
        total, end = 0, at
        while True:
            data = self._file.peek(at, _PACKET + LONGEST_FRAME)
            count, size = mpeg_frames.walk(data, _PACKET)
            if (joint := mpeg_frames.next_stating_frame(data, size)) < size:
                count, size = mpeg_frames.walk(data, joint)
            if size > len(data):
                raise unreadable(f"cut short inside a frame, at {self._file.size} bytes")
            if not count or mpeg_frames.codec_of(data) != self._codec:
                return total, end
            self._packets.append((at, size))
            total, end = total + count, at + size
            if total == self._stated.frames and not mpeg_frames.walk(data[size:], 1)[0]:
                return total, end
            at = skip_tags(self._file, end)  # A broadcast has tags between its frames.

    def _check(self, count: int, end: int) -> int | None:
        stated, file = self._stated, self._file
        missing = stated.frames - count
        if missing > _MISCOUNT or (missing > 0 and stated.size > end):
            raise unreadable(f"cut short or damaged after {count} of {stated.frames} frames")
        certain = stated.frames > 0 and missing >= -_MISCOUNT
        following = next_audio(file, end, certain=certain)
        # With no stated length, only what follows the frames can show that some are lost.
        after = file.peek(end, _PADDING)
        is_hole = after.startswith(b"\0") and (following or after == bytes(_PADDING))
        if not certain and (is_hole or (after.startswith(b"\xff") and not following)):
            raise unreadable(f"cut short or damaged at byte {end}")
        return following

    def _decode(self) -> Frames:
        codec = av.AudioCodecContext.create(self._codec, "r")
        assert isinstance(codec, av.AudioCodecContext)
        for at, size in self._packets:
            yield from codec.decode(av.Packet(self._file.peek(at, size)))

    def blocks(self, size: int) -> Blocks:
        position = 0
        for block in self._gather(size, self._stated.delay):
            if position < self.frames:
                yield block[: self.frames - position]
            position += len(block)
        if position != max(0, self._total - self._stated.delay):
            raise unreadable("damaged: some of its frames cannot be decoded")

    def following(self) -> int | None:
        return self._following
