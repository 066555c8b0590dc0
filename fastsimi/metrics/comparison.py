"""A public call for each metric that the papers compare with, taking the arguments of `stoi`."""

from typing import Protocol

from numpy.typing import ArrayLike

from ..kernels.arrays import Doubles
from ..signals.batch import Audio
from .api import bare_scores
from .pair import LengthRule
from .table import METRICS

_DOCSTRING = """{summary}, from {low:g} to 1.

    Takes the arguments of `score` for time-aligned signals, and gives a float for one pair or a
    (batch,) array. An undefined score is NaN, with one `ScoreWarning` for the call.

    Example:
        >>> import numpy as np, fastsimi
        >>> clean = np.random.default_rng(0).standard_normal(32000) * np.hanning(32000)
        >>> fastsimi.{name}(clean, [clean, 0 * clean], 16000)
        array([1., 0.])
    """


class MetricFunction(Protocol):
    def __call__(
        self,
        clean: Audio,
        degraded: Audio,
        fs: int,
        *,
        lengths: ArrayLike | None = None,
        length: LengthRule = "strict",
        threads: int | None = None,
    ) -> float | Doubles: ...


def _public(name: str) -> MetricFunction:
    def function(
        clean: Audio,
        degraded: Audio,
        fs: int,
        *,
        lengths: ArrayLike | None = None,
        length: LengthRule = "strict",
        threads: int | None = None,
    ) -> float | Doubles:
        return bare_scores(METRICS[name], (clean, degraded, fs), lengths, length, threads)

    # Under its own name it can be pickled, and so sent to other processes.
    function.__name__ = function.__qualname__ = name
    function.__doc__ = _DOCSTRING.format_map(METRICS[name]._asdict())
    return function


csii_high = _public("csii_high")
csii_mid = _public("csii_mid")
csii_low = _public("csii_low")
csii_bif = _public("csii_bif")
ncm = _public("ncm")
nsec = _public("nsec")
