"""What is scored: recordings of one rate, which go through each kernel together."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..kernels.runtime.arrays import Indices, Mask
from ..kernels.runtime.ragged import Ragged
from ..signals.signal import Signals
from .results import Results

Result = TypeVar("Result")

#: Of the copies of one side of a chunk. More would not stay in the last cache.
HELD_SAMPLES = 1 << 21


class Failure(NamedTuple):
    """Which recordings have no score, and why. Their `details` fill the braces of `reason`."""

    where: Mask
    status: str
    reason: str
    details: tuple[NDArray[Any], ...] = ()


@dataclass(slots=True)
class Chunk:
    """The one record that scorers and metrics take. It is never empty."""

    #: Where the scores go, and each recording's row there.
    results: Results
    rows: Indices
    #: A `Signals` for each channel: one, or left and right. Without references, `cleans` is empty.
    degradeds: tuple[Signals, ...]
    cleans: tuple[Signals, ...] = ()
    #: For each recording, its words or None.
    transcripts: NDArray[np.object_] | None = None
    #: For each recording, None or its own options, such as {"simi.alpha": "0.9"}.
    options: NDArray[np.object_] | None = None
    #: Whether each degraded signal is silent, once the chunk has been checked.
    silent: Mask | None = None
    #: For the metrics of a twin HMM: it scores a chunk by all of those that were asked for.
    model: Callable[["Chunk"], Any] | None = None
    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def clean(self) -> Signals:
        return self.cleans[0]

    @property
    def degraded(self) -> Signals:
        return self.degradeds[0]

    def at(self, rate: int, channel: int = 0) -> tuple[Ragged, Ragged]:
        """The clean and the degraded samples at `rate`. Each pair has exactly one length."""
        clean, degraded = self.cleans[channel].at(rate), self.degradeds[channel].at(rate)
        if self.clean.fs != self.degraded.fs:  # They can come out a sample or two apart.
            degraded = degraded.cut(np.zeros(len(self), np.int64), clean.sizes)
        return clean, degraded

    def derived(self, analyse: Callable[..., Result], *options: Hashable) -> Result:
        """`analyse(self, *options)`, computed once for all the metrics that ask for it."""
        key = analyse, *options
        if key not in self._derived:
            self._derived[key] = analyse(self, *options)
        result: Result = self._derived[key]
        return result

    def remember(self, result: object, analyse: Callable[..., Any], *options: Hashable) -> None:
        """Take a result of `derived` that was worked out elsewhere."""
        self._derived[analyse, *options] = result

    def at_lower_rate(self) -> "Chunk":
        """The pairs, with the side of the higher rate resampled to the other's."""
        return self if self.clean.fs == self.degraded.fs else self.derived(Chunk._lowered)

    def _lowered(self) -> "Chunk":
        fs = min(self.clean.fs, self.degraded.fs)
        return self.changed(lambda signals: signals.lowered(fs))

    def changed(self, change: Callable[[Signals], Signals]) -> "Chunk":
        """The chunk with `change` applied to every channel of both sides."""
        cleans, degradeds = (tuple(map(change, side)) for side in (self.cleans, self.degradeds))
        return replace(self, cleans=cleans, degradeds=degradeds)

    def take(self, chosen: Indices) -> "Chunk":
        """Some of the recordings, in ascending order."""
        if len(chosen) == len(self):
            return self
        part = self.changed(lambda signals: signals.take(chosen))
        for name in ("rows", "transcripts", "options", "silent"):
            if (column := getattr(self, name)) is not None:
                setattr(part, name, column[chosen])
        part._derived = {k: v.take(chosen) for k, v in self._derived.items() if type(v) is Ragged}
        return part

    def in_parts(self, rate: int) -> Iterator[Indices]:
        """Runs of the recordings, each few enough for its copies at `rate` to stay in the cache."""
        if len(self) == 1:
            return iter([np.zeros(1, np.int64)])
        parts = self.degraded.lengths.cumsum() * rate // (self.degraded.fs * HELD_SAMPLES)
        return iter(np.split(np.arange(len(self)), np.diff(parts).nonzero()[0] + 1))

    def split(self, where: Mask) -> Iterator[tuple[bool, Indices]]:
        """Each value in `where`, with the recordings that have it."""
        chosen = where.nonzero()[0]
        if len(chosen):
            yield True, chosen
        if len(chosen) < len(self):
            yield False, (~where).nonzero()[0]

    def report(self, failure: Failure) -> Indices:
        """Write a failure to the results, and return the recordings that it concerns."""
        failed = failure.where.nonzero()[0]
        if len(failed):
            details = (detail[failed] for detail in failure.details)
            self.results.fail(self.rows[failed], failure.status, failure.reason, *details)
        return failed

    def without(self, *failures: Failure) -> "Chunk | None":
        """Report the failures, and give the other recordings, if there are any."""
        failed = [failure.where for failure in failures if len(self.report(failure))]
        if not failed:
            return self
        others = (~np.logical_or.reduce(failed)).nonzero()[0]
        return self.take(others) if len(others) else None
