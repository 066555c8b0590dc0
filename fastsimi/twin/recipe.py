"""How word models are grown: a flat start, words sized by their duration, then mixtures."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np

from ..kernels.arrays import Doubles, Floats, Indices
from ..kernels.trellis import forward_backward, viterbi
from ..signals.threads import map_threads
from .baum_welch import Acoustics, Aligned, Iteration, baum_welch, fit_aligned
from .mixtures import Mixtures
from .network import Layout, Sentence
from .words import MAX_WORD_STATES

SILENCE_STATES = 3
_STATES_PER_FRAME = 0.5
_PAUSE_WEIGHT = 4  # Unless pauses are dear, words scatter over the bursts in a noise.
_VARIANCE_FLOOR = 0.05  # as a fraction of the variance of all frames
_FRAMES_PER_COMPONENT = 25
# The most components in a state of a word, and in one of silence, after each split.
_GROWTH = ((2, 2), (4, 4), (4, 8), (4, 16))
_NOISY_GROWTH = ((2, 2), (4, 4), (4, 8), (4, 16))
_DETECTOR_GROWTH = tuple((size, size) for size in (2, 4, 8, 16, 32))
_DETECTOR_FRAMES = 30_000
_FLAT_ITERATIONS, _ITERATIONS = 6, 3
_SPEECH_LEVEL = 0.35  # Where speech begins, from an utterance's quiet frames to its loud ones.


#: Told of each iteration, by its number and outcome.
Observer = Callable[[int, Iteration], None]


def first_layout(vocabulary: Sequence[str]) -> Layout:
    """States by spelling, which has to do until the words' durations are known."""
    lengths = (min(4 + len(word), 10) for word in vocabulary)
    return Layout(tuple(accumulate(lengths, initial=SILENCE_STATES)), math.log(0.2))


def single_gaussians(
    utterances: Sequence[Aligned], states: int, threads: int
) -> tuple[Iteration, Floats]:
    """A Gaussian for each state, and a variance floor. Unseen states get that of all frames."""
    shape = states, len(utterances[0].features)
    flat = Mixtures.single(np.zeros(shape, np.float32), np.ones(shape, np.float32))
    found, counts, _ = fit_aligned(flat, utterances, np.zeros(1, np.float32), threads)
    mean = np.average(found.means, axis=0, weights=counts)
    spread = np.average(found.variances + (found.means - mean) ** 2, axis=0, weights=counts)
    floor = np.maximum(spread * _VARIANCE_FLOOR, 1e-6).astype(np.float32)
    seen = counts[:, None] >= 1
    means = np.where(seen, found.means, mean).astype(np.float32)
    variances = np.maximum(np.where(seen, found.variances, spread), floor).astype(np.float32)
    return Iteration(Mixtures.single(means, variances), counts, math.nan), floor


def _split(step: Iteration, in_words: int, in_silence: int) -> Mixtures:
    most = np.where(np.arange(len(step.mixtures.sizes)) < SILENCE_STATES, in_silence, in_words)
    return step.mixtures.split(step.counts, most=most, frames_each=_FRAMES_PER_COMPONENT)


def train_aligned(
    utterances: Sequence[Aligned],
    states: int,
    observe: Observer,
    threads: int,
    growth: Sequence[tuple[int, int]] | None = None,
) -> Mixtures:
    """Mixtures for noisy features, in the states that their clean twins were aligned with.

    Left to align itself in strong noise, a model drifts onto the noise.
    """
    step, floor = single_gaussians(utterances, states, threads)
    for most in growth or _NOISY_GROWTH:
        step = step._replace(mixtures=_split(step, *most))
        for number in range(_ITERATIONS):
            step = fit_aligned(step.mixtures, utterances, floor, threads)
            observe(number + 1, step)
    return step.mixtures


def train_detector(features: Sequence[Floats], threads: int) -> Mixtures:
    """One mixture for all the frames of a condition, which tells it from the others."""
    stride = 1 + sum(x.shape[1] for x in features) // _DETECTOR_FRAMES
    sample = np.concatenate([x[:, i % stride :: stride] for i, x in enumerate(features)], axis=1)
    parts = [
        Aligned(np.zeros(1, np.int64), np.ascontiguousarray(x), np.ones((1, x.shape[1]), "f4"))
        for x in np.array_split(sample, 8, axis=1)
    ]
    return train_aligned(parts, 1, lambda *_: None, threads, _DETECTOR_GROWTH)


class CleanTraining:
    """Baum-Welch on clean speech, from its transcripts alone."""

    def __init__(
        self,
        transcripts: Sequence[Sequence[int]],
        features: Sequence[Floats],
        observe: Observer,
        threads: int,
    ) -> None:
        self._transcripts, self._features = transcripts, features
        self._observe, self._threads = observe, threads

    def run(self, layout: Layout) -> tuple[Layout, Acoustics, list[Aligned]]:
        """The final layout and densities, and the posteriors that they give."""
        self._lay_out(layout)
        self._loops: Doubles = np.full(layout.bounds[-1], 0.8)
        start = map_threads(self._by_loudness, self._utterances, self._threads)
        step, self._floor = single_gaussians(start, len(self._loops), self._threads)
        del start
        step = self._iterate(step.mixtures, _FLAT_ITERATIONS)
        for _ in range(2):
            pause = self._pause(step.mixtures)
            parents, bounds = self._resized(layout.bounds)
            self._lay_out(layout := Layout(bounds, pause))
            self._loops = np.where(parents < SILENCE_STATES, self._loops[parents], 0.5)
            resized = Mixtures.single(
                step.mixtures.means[parents], step.mixtures.variances[parents]
            )
            step = self._iterate(resized, _ITERATIONS)
        for most in _GROWTH:
            step = self._iterate(_split(step, *most), _ITERATIONS)
        acoustics = Acoustics(step.mixtures, self._loops)

        def align(utterance: tuple[Sentence, Floats]) -> Aligned:
            return Aligned(utterance[0].states, utterance[1], acoustics.align(*utterance)[1])

        return layout, acoustics, map_threads(align, self._utterances, self._threads)

    def _lay_out(self, layout: Layout) -> None:
        sentences = [Sentence.of(words, layout) for words in self._transcripts]
        self._utterances = list(zip(sentences, self._features, strict=True))

    def _by_loudness(self, utterance: tuple[Sentence, Floats]) -> Aligned:
        """All words alike, but louder than silence: else the first would learn the lead-in."""
        (states, graph), features = utterance
        quiet, loud = np.quantile(features[0], (0.1, 0.95))
        speech = np.clip((features[0] - quiet) / max(loud - quiet, 1e-3) - _SPEECH_LEVEL, -0.2, 0.2)
        scores = np.outer(np.where(states < SILENCE_STATES, -10, 10), speech).astype(np.float32)
        return Aligned(states, features, forward_backward(graph, self._loops[states], scores)[1])

    def _iterate(self, mixtures: Mixtures, iterations: int) -> Iteration:
        for number in range(iterations):
            acoustics = Acoustics(mixtures, self._loops)
            step, self._loops = baum_welch(acoustics, self._utterances, self._floor, self._threads)
            self._observe(number + 1, step)
            mixtures = step.mixtures
        return step

    def _pause(self, mixtures: Mixtures) -> float:
        """The log-weight of silence between words, from how often the best paths have it."""
        acoustics = Acoustics(mixtures, self._loops)

        def count(utterance: tuple[Sentence, Floats]) -> int:
            states, graph = utterance[0]
            _, path = viterbi(graph, self._loops[states], acoustics.scores(*utterance))
            speech = states[graph.rows[path]] >= SILENCE_STATES
            return int(np.count_nonzero(np.diff(speech, prepend=False, append=False))) // 2 - 1

        pauses = sum(map_threads(count, self._utterances, self._threads))
        gaps = sum(len(words) - 1 for words in self._transcripts)
        return _PAUSE_WEIGHT * math.log((pauses + 1) / (gaps + 2))

    def _resized(self, bounds: Sequence[int]) -> tuple[Indices, tuple[int, ...]]:
        """States in proportion to each word's duration: the old state behind each, and the bounds.

        No word gets so many that an utterance becomes too short for its transcript.
        """
        stays = 1 / (1 - self._loops)
        durations = np.add.reduceat(stays, bounds[:-1])
        lengths = np.clip(np.rint(durations * _STATES_PER_FRAME), 2, MAX_WORD_STATES).astype(int)
        for words, features in zip(map(list, self._transcripts), self._features, strict=True):
            if lengths[words].sum() > features.shape[1]:
                lengths[words] = np.minimum(lengths, np.diff(bounds))[words]
        parents = [np.arange(SILENCE_STATES)]
        for word, length in enumerate(lengths):
            ends = np.cumsum(stays[bounds[word] : bounds[word + 1]])
            middles = (np.arange(length) + 0.5) / length * ends[-1]
            parents.append(bounds[word] + np.searchsorted(ends, middles))
        return np.concatenate(parents), tuple(accumulate(lengths.tolist(), initial=SILENCE_STATES))


def synthesis_means(utterances: Sequence[Aligned], states: int, threads: int) -> Floats:
    """Each state's posterior-weighted mean of clean envelopes. Those of silence share theirs."""
    (mixtures, counts, _), _ = single_gaussians(utterances, states, threads)
    means, silence = mixtures.means, slice(SILENCE_STATES)
    means[silence] = np.average(means[silence], axis=0, weights=counts[silence] + 1e-9)
    return np.maximum(means, 0)
