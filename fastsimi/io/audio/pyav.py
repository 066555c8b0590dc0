"""What the backends on PyAV share: turning its frames into arrays."""

from collections.abc import Generator, Iterator
from itertools import chain
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from .backend import Backend, Blocks, unreadable

Frames = Generator[av.AudioFrame, None, None]

_GATHERED = 1 << 16  # Frames in a block. Larger blocks leave the CPU's cache and are slower.


class PyAvBackend(Backend):
    """The rate and channels are those of the first decoded frame, since headers may be wrong."""

    def __init__(self, decoded: Frames) -> None:
        self._decoded = decoded
        try:
            first = next(decoded, None)
        except av.FFmpegError as error:
            raise unreadable(f"FFmpeg cannot decode it: {error.strerror}") from None
        if first is None or first.rate <= 0:
            raise unreadable("it holds no audio that can be decoded")
        self._first = first
        self.fs, self.channels = first.rate, first.layout.nb_channels

    def _gather(self, size: int, skip: int) -> Blocks:
        """All the samples but the first `skip`."""
        for frame in self._joined(min(size, _GATHERED)):
            if skip < frame.samples:
                yield _array(frame)[skip:]
            skip = max(0, skip - frame.samples)

    def _joined(self, size: int) -> Iterator[av.AudioFrame]:
        # FFmpeg's queue joins small frames in a third of the time that NumPy takes.
        queue = av.AudioFifo()
        try:
            for frame in chain([self._first], self._decoded):
                frame.pts = None
                try:
                    queue.write(frame)
                except ValueError:
                    seconds = queue.samples_written / self.fs
                    raise unreadable(f"its rate or channels change at {seconds:g} s") from None
                while queue.samples >= size and (joined := queue.read(size)):
                    yield joined
        except av.FFmpegError as error:
            seconds = queue.samples_written / self.fs
            raise unreadable(f"damaged after {seconds:g} s: {error.strerror}") from None
        if joined := queue.read():
            yield joined

    def close(self) -> None:
        self._decoded.close()


def _array(frame: av.AudioFrame) -> NDArray[Any]:
    samples: NDArray[Any] = frame.to_ndarray()
    samples = samples.T if frame.format.is_planar else samples.reshape(frame.samples, -1)
    if samples.dtype == np.uint8:
        return samples.astype(np.float32) / 128 - 1
    if samples.dtype == np.int32:
        return samples.astype(np.float32) / 2**31
    return samples
