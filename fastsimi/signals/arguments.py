"""Turning whatever a caller passes into a list of mono arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError

#: One signal, a (batch, samples) array, or a sequence of signals of any lengths.
Audio = ArrayLike | Sequence[ArrayLike]

# A 2-D array with more rows than columns, and no more columns than this, holds channels.
_MOST_CHANNELS = 64


class Batch(NamedTuple):
    items: list[NDArray[Any]]
    #: Whether the caller gave one signal rather than a batch.
    single: bool


def as_batch(name: str, value: Audio, lengths: ArrayLike | None = None) -> Batch:
    """Split the argument called `name` into signals, each cut to its entry in `lengths`."""
    items, single = ([value], True) if _is_plain(value) else _split(name, value)
    return Batch(items if lengths is None else _cut_to_lengths(name, items, lengths), single)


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


def _split(name: str, value: Any) -> tuple[list[NDArray[Any]], bool]:
    if _holds_signals(name, value):
        if len(value) == 2 and isinstance(value, tuple) and isinstance(value[1], int):
            raise InputError(f"{name} is a pair (samples, rate); give the samples alone")
        items = [x if _is_plain(x) else as_mono(f"{name}[{i}]", x) for i, x in enumerate(value)]
        # Many tiny rows are an array of channels, written as nested lists.
        if len(items) <= _MOST_CHANNELS or not all(0 < len(item) <= 2 for item in items):
            return items, False
    array = _as_array(name, value)
    if array.ndim == 1:
        return [array], True
    if array.ndim != 2:
        raise InputError(
            f"{name} has shape {array.shape}; give (samples,) or (batch, samples), "
            "with any channel axis removed"
        )
    rows, columns = array.shape
    if columns == 1:
        return [array[:, 0]], True
    if 1 < columns <= _MOST_CHANNELS and rows > columns:
        raise InputError(
            f"{name} has shape {array.shape}, which looks like stereo or multichannel audio. "
            f"Pick a channel ({name}[:, 0]), or transpose it to score each channel"
        )
    return list(array), False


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


def _cut_to_lengths(name: str, items: list[NDArray[Any]], lengths: ArrayLike) -> list[NDArray[Any]]:
    counts = np.atleast_1d(lengths)
    if counts.size and counts.dtype.kind not in "iu":
        raise TypeError(f"lengths must be whole numbers of samples; got {counts.dtype} values")
    if counts.shape != (len(items),):
        raise InputError(
            f"lengths has shape {counts.shape} but {name} holds {len(items)} signals; "
            "give one length for each"
        )
    for i, (item, count) in enumerate(zip(items, counts.tolist(), strict=True)):
        if not 0 <= count <= len(item):
            raise InputError(
                f"lengths[{i}] is {count}; it must be from 0 to the {len(item)} samples of {name}"
            )
    return [item[:count] for item, count in zip(items, counts.tolist(), strict=True)]
