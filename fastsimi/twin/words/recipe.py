"""How word models are grown: a flat start, words sized by their duration, then mixtures."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np

from ...kernels.models.trellis import forward_backward, viterbi
from ...kernels.runtime.arrays import Doubles, Floats, Indices
from ...scoring.threads import map_threads
from .baum_welch import Acoustics, Aligned, Iteration, baum_welch, fit_aligned
from .grammar import Sentence, WordStates
from .mixtures import Mixtures
from .model import MAX_WORD_STATES
from .projection import Projection, learn_projection

SILENCE_STATES = 3
_STATES_PER_FRAME = 0.35, 0.7  # The range of a word's states, for each frame of its mean duration.
_QUICK = 2.0  # A word said quickly is this many standard deviations shorter than its mean.
_TOKENS_PER_STATE = 40  # A rare word gets fewer states, so that each has about this many frames.
_PAUSE_WEIGHT = 4  # Unless pauses are dear, words scatter over the bursts in a noise.
_VARIANCE_FLOOR = 0.4  # as a fraction of the mean variance within states
_FRAMES_PER_COMPONENT = 25
_SILENCE_WEIGHT = 0.3  # Silence is plentiful, and should not decide the projection.
# The most components in a state of a word, and in one of silence, after each split.
_GROWTH = ((2, 2), (4, 4), (4, 8), (4, 16))
# A state's components differ only in the most telling projected features, which halves their cost.
_DISTINCT = 14
_ALIGNMENT_GROWTH = _GROWTH[:2]
_DETECTOR_GROWTH = tuple((size, size) for size in (2, 4, 8, 16, 32))
_DETECTOR_FRAMES = 30_000
_FLAT_ITERATIONS, _ITERATIONS = 6, 3
_SPEECH_LEVEL = 0.45  # Where speech begins, from an utterance's quiet frames to its loud ones.


#: Told of each iteration, by its number and outcome.
Observer = Callable[[int, Iteration], None]


def first_layout(vocabulary: Sequence[str]) -> WordStates:
    """States by spelling, which has to do until the words' durations are known."""
    lengths = (min(4 + len(word), 10) for word in vocabulary)
    return WordStates(tuple(accumulate(lengths, initial=SILENCE_STATES)), math.log(0.2))


def single_gaussians(
    utterances: Sequence[Aligned], states: int, threads: int
) -> tuple[Iteration, Floats]:
    """A Gaussian for each state, and a variance floor. Unseen states get that of all frames."""
    shape = states, len(utterances[0].features)
    flat = Mixtures.single(np.zeros(shape, np.float32), np.ones(shape, np.float32))
    found, counts, _ = fit_aligned(flat, utterances, np.zeros(1, np.float32), threads)
    mean = np.average(found.means, axis=0, weights=counts)
    spread = np.average(found.variances + (found.means - mean) ** 2, axis=0, weights=counts)
    floor = np.maximum(
        _VARIANCE_FLOOR * np.average(found.variances, axis=0, weights=counts), 1e-6
    ).astype(np.float32)
    seen = counts[:, None] >= 1
    means = np.where(seen, found.means, mean).astype(np.float32)
    variances = np.maximum(np.where(seen, found.variances, spread), floor).astype(np.float32)
    return Iteration(Mixtures.single(means, variances), counts, math.nan), floor


def _split(
    step: Iteration, in_words: int, in_silence: int, distinct: int | None = None
) -> Mixtures:
    most = np.where(np.arange(len(step.mixtures.sizes)) < SILENCE_STATES, in_silence, in_words)
    return step.mixtures.split(
        step.counts, most=most, frames_each=_FRAMES_PER_COMPONENT, distinct=distinct
    )


def train_condition(
    utterances: list[Aligned], states: int, observe: Observer, threads: int
) -> tuple[Projection, Mixtures]:
    """The REC densities of one condition, in the states that its clean twins were aligned with.

    Left to align itself in strong noise, a model drifts onto the noise. To save memory, the
    `utterances` are projected in place.
    """
    weights = np.where(np.arange(states) < SILENCE_STATES, _SILENCE_WEIGHT, 1).astype(np.float32)
    projection = learn_projection(utterances, weights, threads)

    def project(index: int) -> None:
        utterances[index] = utterances[index]._replace(
            features=projection(utterances[index].features)
        )

    map_threads(project, range(len(utterances)), threads)
    return projection, _grow(utterances, states, _GROWTH, observe, threads, _DISTINCT)


def _grow(
    utterances: Sequence[Aligned],
    states: int,
    growth: Sequence[tuple[int, int]],
    observe: Observer,
    threads: int,
    distinct: int | None = None,
) -> Mixtures:
    step, floor = single_gaussians(utterances, states, threads)
    for most in growth:
        step = step._replace(mixtures=_split(step, *most, distinct))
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
    return _grow(parts, 1, _DETECTOR_GROWTH, lambda *_: None, threads)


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

    def run(self, layout: WordStates) -> tuple[WordStates, Doubles, list[Aligned]]:
        """The final layout and self-loops, and each utterance's posteriors."""
        self._lay_out(layout)
        self._loops: Doubles = np.full(layout.bounds[-1], 0.8)
        start = map_threads(self._by_loudness, self._utterances, self._threads)
        step, self._floor = single_gaussians(start, len(self._loops), self._threads)
        del start
        step = self._iterate(step.mixtures, _FLAT_ITERATIONS)
        for _ in range(2):
            durations, pause = self._timing(step.mixtures, layout)
            parents, bounds = self._resized(layout.bounds, durations)
            self._lay_out(layout := WordStates(bounds, pause))
            self._loops = np.where(parents < SILENCE_STATES, self._loops[parents], 0.5)
            resized = Mixtures.single(
                step.mixtures.means[parents], step.mixtures.variances[parents]
            )
            step = self._iterate(resized, _ITERATIONS)
        for most in _ALIGNMENT_GROWTH:
            step = self._iterate(_split(step, *most), _ITERATIONS)
        acoustics = Acoustics(step.mixtures, self._loops)

        def align(utterance: tuple[Sentence, Floats]) -> Aligned:
            return Aligned(utterance[0].states, utterance[1], acoustics.align(*utterance)[1])

        return layout, self._loops, map_threads(align, self._utterances, self._threads)

    def _lay_out(self, layout: WordStates) -> None:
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

    def _timing(self, mixtures: Mixtures, layout: WordStates) -> tuple[Indices, float]:
        """From the best paths: the frames of every word said, and the log-weight of a pause."""
        acoustics, lengths = Acoustics(mixtures, self._loops), np.diff(layout.bounds)

        def measure(index: int) -> tuple[Indices, int]:
            (states, graph), _ = utterance = self._utterances[index]
            _, path = viterbi(graph, self._loops[states], acoustics.scores(*utterance))
            ends = np.cumsum(lengths[list(self._transcripts[index])])  # Words' nodes come first.
            speech = path < ends[-1]
            runs = int(np.count_nonzero(np.diff(speech, prepend=False, append=False))) // 2
            return np.bincount(np.searchsorted(ends, path[speech], "right")), runs - 1

        measured = map_threads(measure, range(len(self._utterances)), self._threads)
        durations = np.concatenate([frames for frames, _ in measured])
        pauses, gaps = sum(count for _, count in measured), len(durations) - len(measured)
        return durations, _PAUSE_WEIGHT * math.log((pauses + 1) / (gaps + 2))

    def _resized(
        self, bounds: Sequence[int], durations: Indices
    ) -> tuple[Indices, tuple[int, ...]]:
        """States to fit each word's duration: the old state behind each, and the new bounds.

        A state takes a frame at least, so a word gets as many as it lasts when said quickly, and
        never so many that an utterance becomes too short for its transcript.
        """
        said = np.concatenate(self._transcripts)
        tokens = np.bincount(said)
        mean = np.bincount(said, durations) / tokens
        deviation = np.sqrt(np.bincount(said, (durations - mean[said]) ** 2) / tokens)
        share = np.minimum(1 - _QUICK * deviation / mean, tokens / _TOKENS_PER_STATE)
        wanted = mean * np.clip(share, *_STATES_PER_FRAME)
        lengths = np.clip(np.rint(wanted), 2, MAX_WORD_STATES).astype(int)
        for words, features in zip(map(list, self._transcripts), self._features, strict=True):
            if lengths[words].sum() > features.shape[1]:
                lengths[words] = np.minimum(lengths, np.diff(bounds))[words]
        parents, stays = [np.arange(SILENCE_STATES)], 1 / (1 - self._loops)
        for word, length in enumerate(lengths):
            ends = np.cumsum(stays[bounds[word] : bounds[word + 1]])
            middles = (np.arange(length) + 0.5) / length * ends[-1]
            parents.append(bounds[word] + np.searchsorted(ends, middles))
        return np.concatenate(parents), tuple(accumulate(lengths.tolist(), initial=SILENCE_STATES))


def synthesis_means(utterances: Sequence[Aligned], states: int, threads: int) -> Floats:
    """Each state's posterior-weighted mean of clean envelopes.

    It is taken of their square roots, so that a few loud frames do not fill a valley.
    The states of silence share one: which of them a noisy frame falls in depends only on the noise.
    """
    roots = [utterance._replace(features=np.sqrt(utterance.features)) for utterance in utterances]
    (mixtures, counts, _), _ = single_gaussians(roots, states, threads)
    means, silence = mixtures.means, slice(SILENCE_STATES)
    means[silence] = np.average(means[silence], axis=0, weights=counts[silence] + 1e-9)
    return np.square(means)
