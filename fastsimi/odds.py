"""From log-odds to chances."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Real = TypeVar("Real", np.float32, np.float64)


def from_log_odds(log_odds: NDArray[Real]) -> NDArray[Real]:
    """The logistic function, in a form that cannot overflow. SciPy's is slow to import."""
    chances: NDArray[Real] = 0.5 + 0.5 * np.tanh(0.5 * log_odds)
    return chances
