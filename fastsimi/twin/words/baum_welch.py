"""EM over a corpus, with the same result at any number of threads."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from ...kernels.models.mixtures import Moments, accumulate, log_likelihoods
from ...kernels.models.trellis import forward_backward
from ...kernels.runtime.arrays import Doubles, Floats, Indices
from ...scoring.threads import map_threads
from .grammar import Sentence
from .mixtures import Mixtures

Item = TypeVar("Item")

_CHUNKS = 8  # Fixed, because the order of a sum decides its last bits.
_LOOP_RANGE = 0.01, 0.995


class Acoustics(NamedTuple):
    """The parameters that Baum-Welch estimates."""

    mixtures: Mixtures
    loops: Doubles  # (states,): the probability of staying for another frame

    def scores(self, sentence: Sentence, features: Floats) -> Floats:
        return log_likelihoods(self.mixtures.gaussians, sentence.states, features)

    def align(self, sentence: Sentence, features: Floats) -> tuple[float, Floats, Doubles]:
        """Forward-backward over a sentence's own states."""
        scores = self.scores(sentence, features)
        return forward_backward(sentence.graph, self.loops[sentence.states], scores)


class Aligned(NamedTuple):
    """Features whose state posteriors are settled."""

    states: Indices
    features: Floats  # (features, frames)
    posteriors: Floats  # (states, frames)


class Iteration(NamedTuple):
    """The outcome of one step of EM."""

    mixtures: Mixtures
    counts: Doubles  # (components,): the frames that each explained
    log_likelihood: float  # per frame, before the step


def add_up(
    add: Callable[[Item, Sequence[Doubles]], None],
    items: Sequence[Item],
    shapes: Iterable[tuple[int, ...]],
    threads: int,
) -> list[Doubles]:
    """Arrays of `shapes`, to which `add(item, arrays)` has added every item."""
    shapes = list(shapes)

    def chunk(index: int) -> list[Doubles]:
        arrays = [np.zeros(shape) for shape in shapes]
        for item in items[index::_CHUNKS]:
            add(item, arrays)
        return arrays

    totals, *others = map_threads(chunk, range(min(_CHUNKS, len(items))), threads)
    for arrays in others:
        for total, array in zip(totals, arrays, strict=True):
            total += array
    return totals


def baum_welch(
    acoustics: Acoustics, utterances: Sequence[tuple[Sentence, Floats]], floor: Floats, threads: int
) -> tuple[Iteration, Doubles]:
    """One step, and the new self-loops. A state that was hardly visited keeps its parameters."""
    mixtures, loops = acoustics
    gaussians = mixtures.gaussians

    def add(utterance: tuple[Sentence, Floats], totals: Sequence[Doubles]) -> None:
        sentence, features = utterance
        likelihood, posteriors, visits = acoustics.align(sentence, features)
        accumulate(gaussians, sentence.states, features, posteriors, Moments(*totals[:3]))
        totals[3][sentence.states] += visits
        totals[4][0] += likelihood

    shapes = [*mixtures.moment_shapes, loops.shape, (1,)]
    *moments, visits, likelihood = add_up(add, utterances, shapes, threads)
    occupancy = mixtures.per_state(moments[0])
    learnt = np.clip(1 - visits / np.maximum(occupancy, 1), *_LOOP_RANGE)
    step = _maximise(mixtures, Moments(*moments), likelihood[0], floor)
    return step, np.where(occupancy >= 1, learnt, loops)


def fit_aligned(
    mixtures: Mixtures, utterances: Sequence[Aligned], floor: Floats, threads: int
) -> Iteration:
    """One step for the mixtures alone, within states whose posteriors are given."""
    gaussians = mixtures.gaussians

    def add(utterance: Aligned, totals: Sequence[Doubles]) -> None:
        totals[3][0] += accumulate(gaussians, *utterance, Moments(*totals[:3]))

    *moments, likelihood = add_up(add, utterances, [*mixtures.moment_shapes, (1,)], threads)
    return _maximise(mixtures, Moments(*moments), likelihood[0], floor)


def _maximise(mixtures: Mixtures, moments: Moments, likelihood: float, floor: Floats) -> Iteration:
    frames = round(moments.counts.sum())
    return Iteration(mixtures.updated(moments, floor), moments.counts, float(likelihood / frames))
