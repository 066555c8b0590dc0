"""STOI and ESTOI, whose reference is pystoi itself."""

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError


def _pystoi(clean: ArrayLike, degraded: ArrayLike, fs: int, extended: bool) -> float:
    try:
        import pystoi
    except ImportError:
        raise InputError("the reference for STOI and ESTOI is pystoi: pip install pystoi") from None
    x, y = np.asarray(clean, np.float64), np.asarray(degraded, np.float64)
    return float(pystoi.stoi(x, y, fs, extended))


def stoi(clean: ArrayLike, degraded: ArrayLike, fs: int) -> float:
    """pystoi's STOI."""
    return _pystoi(clean, degraded, fs, extended=False)


def estoi(clean: ArrayLike, degraded: ArrayLike, fs: int) -> float:
    """pystoi's ESTOI."""
    return _pystoi(clean, degraded, fs, extended=True)
