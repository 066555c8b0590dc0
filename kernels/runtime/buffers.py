"""Buffers that start where the memory is fastest.

Python makes those that grow with a signal, and hands them to the kernels. Fresh memory is the main
cost that a long recording has and a short one lacks. NumPy asks Linux for huge pages, which cost a
sixth as much for each byte, and Numba does not.
"""

import math

import numpy as np

from .arrays import Floats
from .jit import kernel

_HUGE_PAGE, _CACHE_LINE = 2**21 // 4, 64 // 4  # In floats.


def empty_floats(*shape: int) -> Floats:
    count = math.prod(shape)
    if count < _HUGE_PAGE:
        return np.empty(shape, np.float32)
    # Only whole, aligned pages can be huge. The slack is never touched, and so takes no memory.
    whole = np.empty(count + 2 * _HUGE_PAGE, np.float32)
    start = -whole.ctypes.data // 4 % _HUGE_PAGE
    return whole[start : start + count].reshape(shape)


@kernel
def aligned_floats(count: int) -> Floats:
    """A kernel's own room, in which no wide vector straddles two cache lines."""
    room = np.empty(count + _CACHE_LINE, np.float32)
    skip = -(np.int64(room.ctypes.data) // 4) % _CACHE_LINE
    return room[skip : skip + count]
