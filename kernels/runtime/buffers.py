"""Buffers that start where the memory is fastest.

Fresh memory is the main cost that a long recording has and a short one lacks. Huge pages cost a
sixth as much for each byte, and Numba's own arrays do not ask for them.
"""

import numpy as np

from .addresses import ask_for_huge_pages
from .arrays import Floats
from .jit import subkernel

HUGE_PAGE, CACHE_LINE = 2**21, 64


@subkernel
def aligned_floats(count: int) -> Floats:
    """A buffer in which no vector straddles two cache lines. A large one gets huge pages."""
    unit = HUGE_PAGE if 4 * count >= HUGE_PAGE else CACHE_LINE
    # Only whole, aligned pages can be huge. The slack is never touched, and so takes no memory.
    room = np.empty(count + unit // 2, np.float32)
    start = int(np.intp(room.ctypes.data))
    skip = -start & (unit - 1)
    if unit == HUGE_PAGE:
        ask_for_huge_pages(start + skip, (4 * count + unit - 1) & -unit)
    return room[skip // 4 : skip // 4 + count]
