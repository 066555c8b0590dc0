"""Which channel of a recording is scored."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .backend import Refused

Channel = int | Literal["mean", "auto", "all"]
"""A number from 0, the mean, the first unless it is much quieter than another, or all."""

_MUCH_QUIETER = 0.01  # 20 dB, as a ratio of energies.
_CANCELLED = 0.1  # 10 dB below the sum that unrelated channels would have.


class Levels:
    """The energy of each channel, over all the blocks added. A constant offset does not count."""

    def __init__(self, channels: int) -> None:
        self._frames = 0
        self._origins, self._sums, self._squares = np.zeros((3, channels))

    def add(self, block: NDArray[Any]) -> None:
        if not self._frames and len(block):
            self._origins = block[0].astype(np.float64)  # So that a constant gives exactly 0.
        self._frames += len(block)
        with np.errstate(all="ignore"):
            for start in range(0, len(block), 1 << 15):  # Pieces that stay in the CPU's cache.
                piece = np.array(block[start : start + (1 << 15)].T, np.float64, order="C")
                piece -= self._origins[:, None]
                self._sums += piece.sum(axis=1)
                self._squares += np.einsum("ij,ij->i", piece, piece)

    def energies(self) -> NDArray[np.float64]:
        with np.errstate(all="ignore"):
            energies: NDArray[np.float64] = self._squares - self._sums**2 / max(self._frames, 1)
        return energies

    def choice(self) -> int:
        """The channel that "auto" takes. One that is not finite is never taken for the loudest."""
        energies = self.energies()
        loudest = int(np.argmax(np.where(np.isfinite(energies), energies, 0)))
        return loudest if energies[0] < _MUCH_QUIETER * energies[loudest] else 0


class Mean:
    """Averages the channels of blocks, and tells at the end whether they cancelled."""

    def __init__(self, channels: int) -> None:
        self._channels, self._before, self._after = channels, Levels(channels), Levels(1)

    def __call__(self, block: NDArray[Any]) -> NDArray[Any]:
        floats = as_floats(block)
        with np.errstate(all="ignore"):
            mean: NDArray[Any] = sum(floats.T[1:], floats.T[0]) / self._channels
        self._before.add(floats)
        self._after.add(mean[:, None])
        return mean

    def check(self) -> None:
        summed = self._after.energies()[0] * self._channels**2
        if summed < _CANCELLED * self._before.energies().sum():
            raise Refused("channels_cancel", "its channels cancel in their mean: choose one")


def as_floats(samples: NDArray[Any]) -> NDArray[Any]:
    """Integers scaled so that their full range is -1 to 1. Floats stay as they are."""
    if samples.dtype.kind not in "iu":
        return samples
    floats: NDArray[Any] = samples.astype(np.result_type(samples, np.float32))
    floats /= 2 ** (8 * samples.itemsize - 1)
    return floats - 1 if samples.dtype.kind == "u" else floats


def resolve(channel: Channel, channels: int) -> Channel:
    """Check a choice against the number of channels. A mono recording gives its only one."""
    if channels == 1:
        return "all" if channel == "all" else 0
    if not isinstance(channel, str) and not 0 <= channel < channels:
        raise Refused("no_such_channel", f"its channels are 0 to {channels - 1}")
    return channel


def take_channel(samples: NDArray[Any], channel: Channel) -> tuple[NDArray[Any], Channel]:
    """Apply a choice to an array of shape (frames, channels). Also gives what was taken.

    Raises `Unscorable` if there is no such channel, or if the channels cancel in their mean.

    >>> take_channel(np.array([[0.0, 0.5], [0.0, -0.5]]), "auto")
    (array([ 0.5, -0.5]), 1)
    """
    channels = samples.shape[1]
    channel = resolve(channel, channels)
    if channel == "all":
        return samples, channel
    if channel == "mean":
        mean = Mean(channels)
        averaged = mean(samples)
        mean.check()
        return averaged, channel
    if channel == "auto":
        levels = Levels(channels)
        levels.add(samples)
        channel = levels.choice()
    # A copy lets the other channels be freed.
    return samples[:, 0] if channels == 1 else samples[:, channel].copy(), channel
