"""Cutting a recording into windows that are scored one by one."""

import math
import numbers
from itertools import pairwise

from ..errors import InputError

SHORTEST_WINDOW = 1.0


def check_window(seconds: object) -> float:
    if isinstance(seconds, bool) or not isinstance(seconds, numbers.Real):
        raise TypeError(f"window must be a number of seconds; got {seconds!r:.60}")
    if not SHORTEST_WINDOW <= float(seconds) < math.inf:
        raise InputError(f"window must be at least {SHORTEST_WINDOW:g} s and finite; got {seconds}")
    return float(seconds)


def windows(length: int, fs: int, seconds: float) -> list[tuple[int, int]]:
    """Each window's first sample and its end. Less than half a window joins the one before.

    >>> windows(44, 10, 2.0)
    [(0, 20), (20, 44)]
    """
    count = max(int(length / fs / seconds + 0.5), 1)
    return list(pairwise([*(round(i * seconds * fs) for i in range(count)), length]))
