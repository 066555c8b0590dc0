"""What CSII and NCM take from the speech intelligibility index."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def transmission_index(signal: Array, distortion: Array) -> Array:
    """A power ratio from -15 to 15 dB, mapped onto 0 to 1. It is 0 without signal."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        decibels = 10 * np.log10(signal / distortion)
    return np.where(signal > 0, (np.clip(decibels, -15, 15) + 15) / 30, 0)
