"""Compressed audio and video in a container, through FFmpeg."""

import re

import av
from av.stream import Discard

from . import containers
from .backend import Blocks, unreadable
from .pyav import Frames, PyAvBackend
from .spans import Span

# Formats that state their length to the sample.
_EXACT = ("wv", "tta", "ape", "nistsphere")
_SHORTFALL = 0.2  # Seconds. The others may count the codec's delay and padding.
# Seconds by which a timestamp may jump. A live recording takes its times from a clock.
_JUMP, _LIVE_JUMP = 0.025, 0.1


class Ffmpeg(PyAvBackend):
    """The first audio track. FFmpeg reads on after damage, so times and lengths are checked."""

    def __init__(self, file: Span, format: str) -> None:
        file, self._following = containers.split(file, format)
        self._format, self._skip, self._seconds = format, 0, 0.0
        super().__init__(self._decode(file))
        self.frames, self.exact = round(self._seconds * self.fs), format in _EXACT

    def _decode(self, file: Span) -> Frames:
        file.seek(0)
        # No protocol is allowed, so nothing named inside the data can be opened.
        options = {"protocol_whitelist": "none"}
        with av.open(file, "r", self._format, container_options=options) as container:
            if not container.streams.audio:
                raise unreadable("it has no audio track")
            stream = container.streams.audio[0]
            if stream.codec_context is None:
                raise unreadable("FFmpeg has no decoder for its audio")
            for other in container.streams:
                if other.index != stream.index:
                    other.discard = Discard.all
            stream.codec_context.thread_count = 1
            stream.codec_context.options = {"err_detect": "crccheck+explode"}
            is_streamed_avi = file.head.startswith(b"RIFF\xff\xff\xff\xffAVI")
            self._seconds = 0.0 if is_streamed_avi else _stated_seconds(container, stream)
            yield from self._checked(container, stream)

    def _checked(self, container: av.container.InputContainer, stream: av.AudioStream) -> Frames:
        codec, tick = stream.codec_context, float(stream.time_base or 1)
        # Ogg has been checked page by page, and MP4 has an index that loses no packet.
        timed = self._format not in ("ogg", "mov")
        jump = _JUMP if self._seconds else _LIVE_JUMP
        is_opus = codec.name == "opus"
        expected, seconds, is_first = None, 0.0, True
        for packet in container.demux(stream):
            if packet.is_corrupt and self._format != "caf":  # There it marks a short last packet.
                raise unreadable("cut short or damaged: a packet is incomplete")
            if is_first:
                self._skip, is_first = _opus_delay_left(codec, packet), False
            if is_opus and packet.size > 8 and memoryview(packet)[:8] == b"\0\0\0\0\0\0\0\0":
                raise unreadable("damaged: a packet holds only zeros")  # Opus would accept it.
            if not timed:
                yield from codec.decode(packet)
                continue
            for frame in codec.decode(packet):
                time = expected if frame.pts is None else frame.pts * tick
                if time is not None and expected is not None and time > expected + jump:
                    raise unreadable(f"{time - expected:.3g} s are missing after {seconds:g} s")
                duration = frame.samples / (frame.rate or 1)
                expected, seconds = None if time is None else time + duration, seconds + duration
                yield frame

    def blocks(self, size: int) -> Blocks:
        position = 0
        for block in self._gather(size, self._skip):
            position += len(block)
            yield block
        if position + (0 if self.exact else _SHORTFALL * self.fs) < self.frames:
            raise unreadable(f"cut short after {position / self.fs:g} of {self._seconds:g} s")
        if self.exact and 0 < self.frames < position:
            raise unreadable(f"longer than the {self._seconds:g} s that its header states")

    def following(self) -> int | None:
        return self._following


def _stated_seconds(container: av.container.InputContainer, stream: av.AudioStream) -> float:
    """The audio's length, or 0 if the file does not state it."""
    if container.duration_estimation_method != "stream":
        return 0.0
    tick = float(stream.time_base or 0)
    is_alone = len(container.streams) == 1
    # ASF gives each track the length of the longest.
    if stream.duration and (is_alone or container.format.name != "asf"):
        return max(0.0, stream.duration * tick)
    start = (stream.start_time or 0) * tick
    if tag := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
        return max(0.0, 3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3]) - start)
    return max(0.0, (container.duration or 0) / av.time_base - start) if is_alone else 0.0


def _opus_delay_left(codec: av.AudioCodecContext, first: "av.Packet[av.AudioStream]") -> int:
    """Older FFmpeg wrote too short a delay into WebM files. Opus's own header has the right one."""
    if codec.name != "opus" or not first.has_sidedata("skip_samples"):
        return 0
    skipped = int.from_bytes(bytes(first.get_sidedata("skip_samples"))[:4], "little")
    stated = int.from_bytes((codec.extradata or b"")[10:12], "little")
    return max(0, stated - skipped) if skipped else 0
