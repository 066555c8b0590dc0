"""Signals that serve several pairs, and are each analysed once."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from ..kernels.runtime.arrays import Indices
from ..kernels.runtime.ragged import Ragged
from .signal import Levels, Signals


class SharedSignals(Signals):
    """Row i is the one signal of `members[choices[i]]`, which keeps what is worked out about it."""

    def __init__(self, members: Sequence[Signals], choices: Indices) -> None:
        samples = Ragged.joined([member.samples for member in members]).take(choices)
        super().__init__(samples, members[0].fs)
        self._members, self._choices = members, choices

    @property
    def levels(self) -> Levels:
        if self._levels is None:
            columns = zip(*[member.levels for member in self._members], strict=True)
            self._levels = Levels(*(np.concatenate(column)[self._choices] for column in columns))
        return self._levels

    def derived(self, analyse: Callable[..., Ragged], *options: Hashable) -> Ragged:
        known = [member.derived(analyse, *options) for member in self._members]
        return Ragged.joined(known).take(self._choices)

    def take(self, rows: Indices) -> Signals:
        if len(rows) == len(self):
            return self
        used, choices = np.unique(self._choices[rows], return_inverse=True)
        return SharedSignals([self._members[member] for member in used], choices)

    def _cut(self, starts: Indices, stops: Indices) -> Signals:
        cuts, choices = np.unique(np.c_[self._choices, starts, stops], axis=0, return_inverse=True)
        if len(cuts) > len(self._members) + len(self) // 4:  # Too few are alike to be worth it.
            return super()._cut(starts, stops)
        members = [self._members[cut[0]].cut(cut[1:2], cut[2:]) for cut in cuts]
        return SharedSignals(members, choices.ravel())
