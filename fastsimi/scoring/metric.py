"""The contract of a metric: what its entry in the registry declares, and what it computes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Flag, auto
from importlib import import_module
from types import MappingProxyType
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from ..kernels.runtime.arrays import Doubles
from .chunk import Chunk, Failure
from .framing import Framing


class Takes(Flag):
    """What a metric needs. Combine them with `|`."""

    #: The degraded signal alone, whole and as it was given.
    ONE_SIGNAL = auto()
    #: A clean and a degraded signal, aligned and of one duration.
    PAIR = auto()
    #: A left and a right channel of each signal, at their true scale.
    TWO_EARS = auto()
    #: The words that were said, where the caller gives them.
    TRANSCRIPT = auto()
    #: A twin HMM.
    MODEL = auto()


class Scores(NamedTuple):
    """What a metric makes of a chunk."""

    #: One for each recording. Where a failure applies, any value will do.
    values: ArrayLike
    failures: Sequence[Failure] = ()
    #: Its further `outputs`, by name.
    outputs: Mapping[str, ArrayLike] = MappingProxyType({})


@dataclass(frozen=True, kw_only=True)
class Metric:
    """One entry of `fastsimi.METRICS`."""

    name: str
    summary: str
    takes: Takes
    #: From a chunk and an instance of `options`, or None. It may run in several threads at once.
    #: Its signals are finite and last 0.4 s or more, and no clean one is silent.
    compute: Callable[[Chunk, Any], Scores]
    #: A frozen dataclass with a default for each option, which checks them when it is made. If the
    #: options change the range of the scores, its property `range` gives (low, high).
    options: type | None = None

    low: float
    high: float
    higher_is_better: bool = True
    #: What a silent output scores. It is a real score, since leaving out a system's failures would
    #: flatter its mean. It should be no better than any real output's.
    silent: float
    #: Columns besides the score, each of `float` or `str`.
    outputs: Mapping[str, type] = field(default_factory=dict)
    #: If so, it gets the signals at their true scale. Otherwise each has a peak near 1.
    gain_matters: bool

    #: Raise it with any change to the scores, so that no corpus run mixes old rows with new.
    revision: int = 1

    #: The rate at which it analyses recordings whose lower rate is given.
    rate: Callable[[int], int] = int
    #: For a metric that needs only band envelopes: from its options to the way that it frames a
    #: pair. That is then done in the pass that reads the samples.
    framing: Callable[[Any], Framing] | None = None
    #: Roughly how many times faster than real time it is. This only sets the size of chunks.
    speed: float = 500
    #: For `fastsimi metrics`: what the audio must hold, and what the scores were compared with.
    needs: str = "0.4 s of sound"
    checked_against: str = "nothing"

    def range(self, options: object) -> tuple[float, float]:
        return getattr(options, "range", (self.low, self.high))

    @property
    def reference(self) -> Callable[[Doubles, Doubles, int], float]:
        """The plain `f(clean, degraded, fs)` of the same name in `fastsimi.reference`."""
        reference: Callable[..., float] = getattr(import_module("fastsimi.reference"), self.name)
        return reference
