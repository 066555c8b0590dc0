"""The forms in which other libraries hold batches and recordings."""

import os
from numbers import Real
from typing import Any

import numpy as np

from ...errors import InputError, Unscorable
from ...io.audio.choice import MAX_CHANNELS
from ...io.audio.clips import Clip
from ...signals.arguments import as_mono
from ...signals.limits import check_rate
from ..cutting import Audio, Samples
from ..reading import audio_source


def column_names(batch: Any) -> list[Any] | None:
    """Those of an Arrow table, a data frame or a mapping. None for a sequence of recordings."""
    for attribute in ("column_names", "columns"):
        if hasattr(batch, attribute):
            return list(getattr(batch, attribute))
    # A pandas series has keys too.
    return list(batch.keys()) if hasattr(batch, "keys") and not hasattr(batch, "dtype") else None


def cells_of(column: Any) -> list[Any]:
    """The cells of any column. Arrow's lists stay arrays, which keeps the type of their samples."""
    if not hasattr(column, "to_pylist"):
        return list(column)
    if not hasattr(column.type, "value_field"):
        return list(column.to_pylist())
    return [
        cell.values.to_numpy(zero_copy_only=False) if cell.is_valid else None for cell in column
    ]


def read_if_file(cell: Any) -> Any:
    """A file object's content. Threads cannot share the object, and its owner may soon close it."""
    if not hasattr(cell, "read"):
        return cell
    try:
        if hasattr(cell, "seekable") and cell.seekable():
            cell.seek(0)
        if isinstance(content := cell.read(), bytes):
            return content
        cause = "it is not open in binary mode"
    except (OSError, ValueError) as error:
        cause = str(error)
    return Unscorable("unreadable", f"the file object cannot be read: {cause}")


def owned(cell: Any) -> Any:
    """A copy of any samples: a stream may refill its buffer while they wait."""
    if _has_rate(cell):
        return owned(cell[0]), cell[1]
    if isinstance(cell, dict) and "array" in cell:
        return cell | {"array": owned(cell["array"])}
    if isinstance(cell, bytearray | memoryview):
        return bytes(cell)
    return np.asarray(cell).copy() if hasattr(cell, "__array__") else read_if_file(cell)


def as_audio(name: str, cell: Any, fs: Any) -> Audio:
    """A recording in any form. `fs` is the rate of an array that brings none."""
    if isinstance(cell, Unscorable):
        raise cell
    if _has_rate(cell):
        cell, fs = cell
    elif hasattr(cell, "get_all_samples"):  # As `datasets` decodes it. Its "array" is a mean.
        decoded = cell.get_all_samples()
        cell, fs = decoded.data, decoded.sample_rate
    elif isinstance(cell, dict) and cell.get("array") is not None:
        cell, fs = cell["array"], cell["sampling_rate"]
    elif isinstance(cell, dict | float | None):  # pandas marks an empty cell with NaN.
        cell = audio_source(cell)
    if isinstance(cell, str | bytes | os.PathLike):
        return Clip(cell)
    if isinstance(cell, bytearray):
        return Clip(bytes(cell))
    if hasattr(cell, "to_list") or getattr(cell, "dtype", None) is np.dtype(object):
        cell = np.asarray(cell)
        cell = list(cell) if cell.dtype.kind in "OU" else cell
    if isinstance(cell, list | tuple) and cell and isinstance(cell[0], str | os.PathLike):
        return Clip(tuple(cell))
    if fs is None:
        raise InputError(f"{name} is an array, which has no rate: give fs, or (array, rate)")
    return Samples(_frames_by_channels(name, cell), check_rate(fs))


def _has_rate(cell: object) -> bool:
    return isinstance(cell, tuple) and len(cell) == 2 and isinstance(cell[1], Real)


def _frames_by_channels(name: str, cell: Any) -> Any:
    """The channels are on the shorter axis, whichever that is."""
    array = np.asarray(cell) if isinstance(cell, list | tuple) or hasattr(cell, "shape") else cell
    if getattr(array, "ndim", 0) != 2 or 1 in array.shape:
        return as_mono(name, array)[:, None]
    if not array.size:
        return np.empty((0, 1))
    if min(array.shape) > MAX_CHANNELS:
        raise Unscorable("too_many_channels", f"{name} has the shape {array.shape}")
    as_mono(name, array[0])  # Checks the type of the samples.
    return array.T if array.shape[0] < array.shape[1] else array
