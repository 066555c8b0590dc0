"""Each metric in plain float64 NumPy and SciPy, written to be read beside its paper.

These share no arithmetic with the kernels, so they serve as the oracle in tests and the baseline in
benchmarks. Each takes `(clean, degraded, fs)`: aligned 1-D signals of one length, unchecked.
"""

from .simi import simi
from .stoi import estoi, stoi

__all__ = ["estoi", "simi", "stoi"]
