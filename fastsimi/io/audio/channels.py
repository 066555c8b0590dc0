"""Which channel of a recording is scored."""

import re
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .backend import Refused

Channel = int | Literal["mean", "auto", "all"]
"""A number from 0, the mean, the first unless it is much quieter than another, or all."""

_WORDS: dict[str, Channel] = {"mean": "mean", "average": "mean", "auto": "auto"}
_WORDS |= {"a": 0, "l": 0, "left": 0, "b": 1, "r": 1, "right": 1}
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

    def audible(self) -> list[int]:
        """The channels within 20 dB of the loudest, which comes first unless channel 0 is one.

        "auto" takes the first of them. One that is not finite is never taken for the loudest.
        """
        energies = self.energies()
        loudest = int(np.argmax(np.where(np.isfinite(energies), energies, 0)))
        found = np.flatnonzero(~(energies < _MUCH_QUIETER * energies[loudest])).tolist()
        return found if 0 in found else sorted(found, key=lambda channel: channel != loudest)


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


def listed_channel(word: str) -> Channel | None:
    """What a list means by a word such as `1`, `B` or `right`, if it is a channel at all."""
    if number := re.fullmatch(r"([0-9]{1,9})([.,]0*)?", word):
        return int(number[1])
    return _WORDS.get(word.lower())


def resolve(channel: Channel, channels: int, listed: str | None = None) -> Channel:
    """Check a choice against the number of channels. A mono recording gives its only one.

    `listed` is the word that a list has for this recording's channel, which goes first.
    """
    if channels == 1:
        return "all" if channel == "all" else 0
    if listed:
        if (meant := listed_channel(listed)) is None:
            raise Refused("no_such_channel", f"its channel is listed as {listed!r}, not a number")
        channel = meant
    if not isinstance(channel, str) and not 0 <= channel < channels:
        raise Refused("no_such_channel", f"its channels are 0 to {channels - 1}")
    return channel


def audible_channels(samples: NDArray[Any]) -> list[int]:
    """`Levels.audible` for an array of shape (frames, channels)."""
    levels = Levels(samples.shape[1])
    levels.add(samples)
    return levels.audible()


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
        channel = audible_channels(samples)[0]
    # A copy lets the other channels be freed.
    return samples[:, 0] if channels == 1 else samples[:, channel].copy(), channel
