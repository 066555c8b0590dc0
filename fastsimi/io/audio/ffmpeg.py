"""Compressed audio and video in a container, through FFmpeg."""

import math
import re
import sys
from collections.abc import Iterator
from itertools import chain
from typing import Any, TypeAlias

import av
from av.stream import Discard

from . import containers
from .backend import Blocks, unreadable
from .pyav import Frames, PyAvBackend
from .spans import Span

Packet: TypeAlias = "av.Packet[Any]"

_ZEROS = bytes(8)
_STREAMED_AVI = b"RIFF\xff\xff\xff\xffAVI"  # The length that it states is made up.
# Formats that state their length to the sample.
_EXACT = ("wv", "tta", "ape", "nistsphere", "shn")
_SHORTFALL = 0.2  # Seconds. The others may count the codec's delay and padding.
# Seconds by which a timestamp may jump. A live recording takes its times from a clock.
_JUMP, _LIVE_JUMP = 0.025, 0.1


class Ffmpeg(PyAvBackend):
    """The first audio track. FFmpeg reads on after damage, so times and lengths are checked."""

    def __init__(self, file: Span, format: str) -> None:
        self._file, self._following = containers.split(file, format)
        self._format, self._seconds = format, 0.0
        # Samples to drop at the start, and to keep, where FFmpeg is known to get them wrong.
        self._skip, self._keep = 0, sys.maxsize
        super().__init__(self._decode())
        self.frames, self.exact = round(self._seconds * self.fs), format in _EXACT
        if format == "shn":
            self.frames = _shorten_bytes(file.head) // (self.channels * self._first.format.bytes)
        elif self._keep < sys.maxsize:
            self.frames = self._keep

    def _decode(self) -> Frames:
        self._file.seek(0)
        # No protocol is allowed, so nothing named inside the data can be opened.
        options = {"protocol_whitelist": "none"}
        with av.open(self._file, "r", self._format, container_options=options) as container:
            if not container.streams.audio:
                raise unreadable("it has no audio track")
            stream = container.streams.audio[0]
            if (codec := stream.codec_context) is None:
                raise unreadable("FFmpeg has no decoder for its audio")
            for other in container.streams:
                if other.index != stream.index:
                    other.discard = Discard.all
            codec.thread_count, codec.options = 1, {"err_detect": "crccheck+explode"}
            if not self._file.head.startswith(_STREAMED_AVI):
                self._seconds = _stated_seconds(container, stream)
            frames = self._frames(codec, container.demux(stream))
            # Ogg has been checked page by page, and MP4 has an index that loses no packet.
            if self._format not in ("ogg", "mov"):
                jump = _JUMP if self._seconds else _LIVE_JUMP
                frames = _without_gaps(frames, float(stream.time_base or 1), jump)
            yield from frames

    def _frames(self, codec: av.AudioCodecContext, packets: Iterator[Packet]) -> Frames:
        if (first := next(packets, None)) is None:
            return
        packets, is_opus = chain([first], packets), codec.name == "opus"
        if is_opus:
            self._skip = _opus_delay_left(codec, first)
        if (self._format, codec.name) == ("ogg", "vorbis"):
            page = self._file.peek(first.pos or 0, 14).ljust(14)
            if page[5] & 4:  # FFmpeg misplaces the end if the first page is also the last.
                self._keep = int.from_bytes(page[6:], "little")
                packets = map(_untrimmed, packets)
        if (self._format, codec.name) == ("caf", "alac"):  # FFmpeg would trim its end twice.
            packets = map(_untrimmed, packets)
        for packet in packets:
            if packet.is_corrupt and self._format != "caf":  # There it marks a short last packet.
                raise unreadable("cut short or damaged: a packet is incomplete")
            if is_opus and packet.size > 8 and memoryview(packet)[:8] == _ZEROS:
                raise unreadable("damaged: a packet holds only zeros")  # Opus would accept it.
            yield from codec.decode(packet)

    def blocks(self, size: int) -> Blocks:
        position = 0
        for block in self._gather(size, self._skip):
            if position < self._keep:
                yield block[: self._keep - position]
            position += len(block)
        stated = self.frames / self.fs
        if position + (0 if self.exact else _SHORTFALL * self.fs) < self.frames:
            raise unreadable(f"cut short after {position / self.fs:g} of {stated:g} s")
        if self.exact and 0 < self.frames < position:
            raise unreadable(f"longer than the {stated:g} s that its header states")

    def following(self) -> int | None:
        return self._following


def _untrimmed(packet: Packet) -> Packet:
    """The packet's data alone, without the container's note of samples to drop."""
    return av.Packet(bytes(packet) or None)


def _without_gaps(frames: Frames, tick: float, jump: float) -> Frames:
    """Refuse timestamps that move on by `jump` seconds more than the samples do."""
    expected, seconds = math.inf, 0.0
    for frame in frames:
        time = expected if (stamp := frame.pts) is None else stamp * tick
        if time > expected + jump:
            raise unreadable(f"{time - expected:.3g} s are missing after {seconds:g} s")
        duration = frame.samples / (frame.rate or 1)
        expected, seconds = time + duration, seconds + duration
        yield frame


def _shorten_bytes(head: bytes) -> int:
    """The size of the samples in the WAV header that shorten keeps, in 9 bits for each byte."""
    name = "".join(f"1{byte:08b}" for byte in b"data")
    found = re.search(name + "1(.{8})" * 4, f"{int.from_bytes(head):b}")
    size = int("".join(reversed(found.groups())), 2) if found else 0
    return size if size < containers.STREAMED else 0


def _stated_seconds(container: av.container.InputContainer, stream: av.AudioStream) -> float:
    """The audio's length, or 0 if the file does not state it."""
    if container.duration_estimation_method != "stream":
        return 0.0
    tick = float(stream.time_base or 0)
    is_alone = len(container.streams) == 1
    # ASF gives each track the length of the longest.
    if stream.duration and (is_alone or container.format.name != "asf"):
        is_ogg_opus = (container.format.name, stream.codec_context.name) == ("ogg", "opus")
        delay = _opus_delay(stream.codec_context) if is_ogg_opus else 0
        return max(0.0, (stream.duration - delay) * tick)
    start = (stream.start_time or 0) * tick
    if tag := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
        return max(0.0, 3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3]) - start)
    return max(0.0, (container.duration or 0) / av.time_base - start) if is_alone else 0.0


def _opus_delay(codec: av.AudioCodecContext) -> int:
    return int.from_bytes((codec.extradata or b"")[10:12], "little")


def _opus_delay_left(codec: av.AudioCodecContext, first: Packet) -> int:
    """Older FFmpeg wrote too short a delay into WebM files. Opus's own header has the right one."""
    if not first.has_sidedata("skip_samples"):
        return 0
    skipped = int.from_bytes(bytes(first.get_sidedata("skip_samples"))[:4], "little")
    return max(0, _opus_delay(codec) - skipped) if skipped else 0
