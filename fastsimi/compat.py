"""For pystoi's users: change `from pystoi import stoi` to `from fastsimi.compat import stoi`."""

from .kernels.runtime.arrays import Doubles
from .metrics.stoi import ESTOI, STOI
from .scoring.functions import scores_of
from .signals.arguments import Audio

__all__ = ["stoi"]


def stoi(x: Audio, y: Audio, fs_sig: int, extended: bool = False) -> float | Doubles:
    """STOI, or ESTOI if `extended`, of clean `x` and degraded `y`.

    The signature is pystoi's and the rules for awkward input are fastsimi's: a clip that is too
    short gives NaN and a warning rather than 1e-5, and a silent `y` gives 0.
    """
    return scores_of(ESTOI if extended else STOI, x, y, fs_sig)
