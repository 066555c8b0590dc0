"""Many arrays of different sizes, which a kernel takes in one call and without the GIL.

A kernel sees a table, with a row for each array: its address, its size and its type. So the
caller's arrays are read in place, and choosing, repeating or cutting arrays copies no samples.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .addresses import array_at
from .arrays import Doubles, Floats, Indices
from .buffers import CACHE_LINE, aligned_floats
from .jit import kernel, subkernel

#: (arrays, 3), with these columns.
Table = Indices
ADDRESS, SIZE, TYPE = range(3)
#: The types. `OTHER` is anything that cannot be read in place.
FLOATS, DOUBLES, SHORTS, INDICES, OTHER = range(5)
DTYPES = tuple(map(np.dtype, (np.float32, np.float64, np.int16, np.int64)))
_ITEM_BYTES = (*(dtype.itemsize for dtype in DTYPES), 0)

#: What a kernel gives for new arrays: their table, and the block of memory that holds them.
NewArrays = tuple[Table, Floats]


class Ragged:
    """A table, and whatever keeps its arrays alive."""

    __slots__ = ("_owner", "table")

    def __init__(self, table: Table, owner: object) -> None:
        self.table, self._owner = table, owner

    @classmethod
    def of(cls, arrays: Sequence[Any]) -> "Ragged":
        """The table of any objects. Only 1-D, contiguous NumPy arrays get a size and a type."""
        if isinstance(arrays, np.ndarray) and arrays.ndim == 2 and len(arrays) > 1:
            table = cls.of([arrays[0]]).table.repeat(len(arrays), axis=0)
            table[:, ADDRESS] += arrays.strides[0] * np.arange(len(arrays))
            table[:, TYPE] = table[0, TYPE] if arrays.flags.aligned else OTHER
            return cls(table, arrays)
        objects = np.fromiter(arrays, object, len(arrays))
        return cls(_describe(np.frombuffer(objects, np.intp), _HEADER), objects)

    @classmethod
    def empty(cls, sizes: Indices) -> "Ragged":
        """Arrays of floats, for kernels to fill."""
        return cls(*_new_floats(sizes))

    @classmethod
    def joined(cls, parts: Sequence["Ragged"]) -> "Ragged":
        return cls(np.concatenate([part.table for part in parts]), parts)

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, row: int) -> NDArray[Any]:
        """One array, as a view that only the table's maker may write to."""
        return np.asarray(_View(self, *self.table[row].tolist()))

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return map(self.__getitem__, range(len(self)))

    @property
    def sizes(self) -> Indices:
        return self.table[:, SIZE]

    def take(self, rows: Indices | slice) -> "Ragged":
        # `take` is several times as fast as indexing by an array.
        table = self.table[rows] if isinstance(rows, slice) else self.table.take(rows, axis=0)
        return Ragged(table, self._owner)

    def cut(self, starts: Indices, stops: Indices) -> "Ragged":
        """A stretch of each array. One that passes the end is a copy, with zeros there."""
        table, block = _cut(self.table, np.ascontiguousarray(starts), np.ascontiguousarray(stops))
        return Ragged(table, (self._owner, block))

    def replaced(self, rows: Sequence[int], new: "Ragged") -> "Ragged":
        table = self.table.copy()
        table[rows] = new.table
        return Ragged(table, (self._owner, new))


class _View:
    def __init__(self, owner: Ragged, address: int, size: int, kind: int) -> None:
        self._owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (address, False),
            "shape": (size,),
            "typestr": DTYPES[kind].str,
        }


@subkernel
def floats_at(table: Table, row: int) -> Floats:
    assert table[row, TYPE] == FLOATS
    return array_at(table[row, ADDRESS], (table[row, SIZE],), np.float32)


@subkernel
def matrix_at(table: Table, row: int, height: int) -> Floats:
    """The same, as `height` rows."""
    assert table[row, TYPE] == FLOATS
    shape = height, table[row, SIZE] // height
    return array_at(table[row, ADDRESS], shape, np.float32)


@subkernel
def doubles_at(table: Table, row: int) -> Doubles:
    assert table[row, TYPE] == DOUBLES
    return array_at(table[row, ADDRESS], (table[row, SIZE],), np.float64)


@subkernel
def indices_at(table: Table, row: int) -> Indices:
    assert table[row, TYPE] == INDICES
    return array_at(table[row, ADDRESS], (table[row, SIZE],), np.int64)


@subkernel
def new_arrays(sizes: Indices, kind: int, spare: int) -> NewArrays:
    """Empty arrays, one after another, each at the start of a cache line. `spare` bytes follow."""
    table, end = np.empty((len(sizes), 3), np.int64), 0
    for row in range(len(sizes)):
        table[row, ADDRESS], table[row, SIZE], table[row, TYPE] = end, sizes[row], kind
        end += (sizes[row] * _ITEM_BYTES[kind] + CACHE_LINE - 1) & -CACHE_LINE
    block = aligned_floats((end + spare) // 4)
    for row in range(len(sizes)):
        table[row, ADDRESS] += np.intp(block.ctypes.data)
    return table, block


@kernel
def _new_floats(sizes: Indices) -> NewArrays:
    return new_arrays(sizes, FLOATS, 0)


@kernel
def _cut(table: Table, starts: Indices, stops: Indices) -> NewArrays:
    copied = np.empty(len(table), np.int64)
    for row in range(len(table)):
        assert 0 <= starts[row] <= min(stops[row], table[row, SIZE])
        passes = stops[row] > table[row, SIZE]
        copied[row] = (stops[row] - starts[row]) * _ITEM_BYTES[table[row, TYPE]] // 2 * passes
    parts, block = new_arrays(copied, SHORTS, 0)
    for row in range(len(table)):
        width = _ITEM_BYTES[table[row, TYPE]]
        address = table[row, ADDRESS] + starts[row] * width
        if copied[row]:
            source = array_at(address, ((table[row, SIZE] - starts[row]) * width // 2,), np.int16)
            copy = array_at(parts[row, ADDRESS], (copied[row],), np.int16)
            for i in range(len(copy)):
                copy[i] = source[i] if i < len(source) else 0
        else:
            parts[row, ADDRESS] = address
        parts[row, SIZE], parts[row, TYPE] = stops[row] - starts[row], table[row, TYPE]
    return parts, block


# Asking Python about an array takes a microsecond, which is 5 % of the time of a short pair. So a
# kernel reads the fields of PyArrayObject and PyArray_Descr, which NumPy's C interface fixes.
_HEADER = (object.__basicsize__, id(np.ndarray))
_DATA, _DIMENSIONS, _SHAPE, _DTYPE, _FLAGS = 0, 1, 2, 5, 6
_CONTIGUOUS_AND_ALIGNED = 0x101
_LETTERS = tuple(ord(dtype.char) for dtype in DTYPES)
_SWAPPED = ord(np.dtype(np.float32).newbyteorder().byteorder)


@kernel
def _describe(objects: Indices, header: tuple[int, int]) -> Table:
    header_bytes, array_type = header
    table = np.empty((len(objects), 3), np.int64)
    for row in range(len(objects)):
        table[row, ADDRESS], table[row, SIZE], table[row, TYPE] = 0, 0, OTHER
        start = objects[row] + header_bytes
        if array_at(start - 8, (1,), np.int64)[0] != array_type:
            continue
        words, halves = array_at(start, (7,), np.int64), array_at(start, (14,), np.int32)
        flags = halves[2 * _FLAGS] & _CONTIGUOUS_AND_ALIGNED
        if halves[2 * _DIMENSIONS] != 1 or flags != _CONTIGUOUS_AND_ALIGNED:
            continue
        # After its scalar type, a dtype has three letters: kind, type and byte order.
        letters = array_at(words[_DTYPE] + header_bytes + 8, (3,), np.uint8)
        for kind in range(len(_LETTERS)):
            if letters[1] == _LETTERS[kind] and letters[2] != _SWAPPED:
                table[row, ADDRESS], table[row, TYPE] = words[_DATA], kind
                table[row, SIZE] = array_at(words[_SHAPE], (1,), np.int64)[0]
    return table
