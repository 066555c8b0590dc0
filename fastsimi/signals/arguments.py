"""Turning whatever a caller passes into mono signals."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError
from ..kernels.runtime.ragged import OTHER, SHORTS, TYPE, Ragged
from .limits import MAX_SECONDS
from .signal import Signals, readable

#: One signal, a (batch, samples) array, or a sequence of signals of any lengths.
Audio = ArrayLike | Sequence[ArrayLike]

# A 2-D array with more rows than columns, and no more columns than this, holds channels.
_MOST_CHANNELS = 64


class Batch:
    """The signals of one argument. They stay as the caller has them until a chunk is scored."""

    def __init__(
        self, arrays: Sequence[NDArray[Any]], single: bool, located: Ragged | None = None
    ) -> None:
        #: Whether the caller gave one signal rather than a batch.
        self.single = single
        self._arrays, self._located = arrays, Ragged.of(arrays) if located is None else located
        self._unread = (self._located.table[:, TYPE] > SHORTS).nonzero()[0].tolist()
        self.lengths = self._located.sizes
        if self._unread:
            self.lengths[self._unread] = [len(arrays[row]) for row in self._unread]

    def __len__(self) -> int:
        return len(self._located)

    def __getitem__(self, row: int) -> NDArray[Any]:
        return self._arrays[row][: self.lengths[row]]

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return map(self.__getitem__, range(len(self)))

    def signals(self, start: int, stop: int, fs: int) -> Signals:
        samples = self._located.take(slice(start, stop))
        if self._unread:
            samples = readable(samples, lambda row: self[start + row], MAX_SECONDS * fs)
        return Signals(samples, fs)

    def cut(self, name: str, lengths: ArrayLike | None) -> "Batch":
        """Leave out each signal's samples past its entry in `lengths`."""
        if lengths is None:
            return self
        counts = np.atleast_1d(lengths)
        if counts.size and counts.dtype.kind not in "iu":
            raise TypeError(f"lengths must be whole numbers of samples; got {counts.dtype} values")
        if counts.shape != (len(self),):
            raise InputError(
                f"lengths has shape {counts.shape} but {name} holds {len(self)} signals; "
                "give one length for each"
            )
        for i in ((counts < 0) | (counts > self.lengths)).nonzero()[0]:
            raise InputError(
                f"lengths[{i}] is {counts[i]}; it must be from 0 to "
                f"the {self.lengths[i]} samples of {name}"
            )
        self.lengths[:] = counts
        return self


def as_batch(name: str, value: Audio, lengths: ArrayLike | None = None) -> Batch:
    """Split the argument called `name` into signals, each cut to its entry in `lengths`."""
    return (Batch([value], True) if _is_plain(value) else _split(name, value)).cut(name, lengths)


def as_channels(name: str, value: Any, lengths: ArrayLike | None = None) -> list[Batch]:
    """The left and the right channels of (2, samples), or of a batch of those. Mono gives one."""
    listed = _holds_signals(name, value)
    if listed:
        items = [_as_array(f"{name}[{i}]", item) for i, item in enumerate(value)]
    else:
        array = _as_array(name, value)
        listed = array.ndim == 3
        items = list(array) if listed else [array]
    if all(item.ndim == 1 for item in items):
        return [as_batch(name, value, lengths)]
    for item in items:
        if item.ndim != 2 or len(item) != 2:
            raise InputError(
                f"{name} holds a signal of shape {item.shape}; give two ears as (2, samples)"
            )
    return [Batch([item[ear] for item in items], not listed).cut(name, lengths) for ear in (0, 1)]


def as_mono(name: str, value: ArrayLike) -> NDArray[Any]:
    """One signal, shaped (samples,), (samples, 1) or (1, samples)."""
    array = _as_array(name, value)
    if array.ndim == 1:
        return array
    if array.ndim == 2 and 1 in array.shape:
        return array.reshape(-1)
    raise InputError(
        f"{name} has shape {array.shape}; give one mono signal, shaped (samples,). "
        "If it is stereo, pick a channel or average them"
    )


def _is_plain(value: object) -> TypeGuard[NDArray[Any]]:
    """The commonest input, which needs no other check."""
    return type(value) is np.ndarray and value.ndim == 1 and value.dtype.kind in "fiu"


def _split(name: str, value: Any) -> Batch:
    if _holds_signals(name, value):
        if len(value) == 2 and isinstance(value, tuple) and isinstance(value[1], int):
            raise InputError(f"{name} is a pair (samples, rate); give the samples alone")
        items = list(value)
        located = Ragged.of(items)
        others = (located.table[:, TYPE] == OTHER).nonzero()[0].tolist()
        for i in others:
            items[i] = as_mono(f"{name}[{i}]", items[i])
        batch = Batch(items, False, None if others else located)
        # Many tiny rows are an array of channels, written as nested lists.
        if len(batch) <= _MOST_CHANNELS or batch.lengths.min() == 0 or batch.lengths.max() > 2:
            return batch
    array = _as_array(name, value)
    if array.ndim == 1:
        return Batch([array], True)
    if array.ndim != 2:
        raise InputError(
            f"{name} has shape {array.shape}; give (samples,) or (batch, samples), "
            "with any channel axis removed"
        )
    rows, columns = array.shape
    if columns == 1:
        return Batch([array[:, 0]], True)
    if 1 < columns <= _MOST_CHANNELS and rows > columns:
        raise InputError(
            f"{name} has shape {array.shape}, which looks like stereo or multichannel audio. "
            f"Pick a channel ({name}[:, 0]), or transpose it to score each channel"
        )
    return Batch(array, False)  # type: ignore[arg-type]  # Its rows are the signals.


def _holds_signals(name: str, value: Any) -> bool:
    """Whether this is a container of separate signals, rather than one block of numbers."""
    if isinstance(value, list | tuple):
        return not value or _as_array(f"{name}[0]", value[0]).ndim > 0
    return getattr(getattr(value, "dtype", None), "kind", "") == "O" and np.ndim(value) == 1


def _as_array(name: str, value: Any) -> NDArray[Any]:
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise TypeError(f"{name} cannot be viewed as a NumPy array: {error}") from error
    if array.dtype.kind not in "fiu":
        came = f"{array.dtype} values" if array.ndim else f"{value!r:.60}"
        raise TypeError(
            f"{name} must hold real or integer samples; got {came}. "
            "Give an array or a list of arrays, such as soundfile.read returns"
        )
    return array
