"""Each metric in plain float64 NumPy and SciPy, written to be read beside its paper.

These share no arithmetic with the kernels, so they serve as the oracle in tests and the baseline in
benchmarks. Each takes `(clean, degraded, fs)`: aligned 1-D signals of one length, unchecked.
"""

from .csii import csii_bif, csii_high, csii_low, csii_mid
from .ncm import ncm
from .nsec import nsec
from .simi import simi
from .stoi import estoi, stoi

__all__ = ["csii_bif", "csii_high", "csii_low", "csii_mid", "estoi", "ncm", "nsec", "simi", "stoi"]
