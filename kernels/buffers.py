"""Buffers that grow with a signal. Python makes them and hands them to the kernels.

Fresh memory is the main cost that a long recording has and a short one lacks. NumPy asks Linux for
huge pages, which cost a sixth as much for each byte, and Numba does not.
"""

import math

import numpy as np

from .arrays import Floats

_HUGE_PAGE = 2**21 // 4


def empty_floats(*shape: int) -> Floats:
    count = math.prod(shape)
    if count < _HUGE_PAGE:
        return np.empty(shape, np.float32)
    # Only whole, aligned pages can be huge. The slack is never touched, and so takes no memory.
    whole = np.empty(count + 2 * _HUGE_PAGE, np.float32)
    start = -whole.ctypes.data // 4 % _HUGE_PAGE
    return whole[start : start + count].reshape(shape)
