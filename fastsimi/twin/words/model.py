"""The paper's twin HMM: left-to-right word models, with a set of densities for each condition."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ...errors import Unscorable
from ...kernels.models.mixtures import log_likelihoods
from ...kernels.models.trellis import Graph, forward_backward, viterbi
from ...kernels.runtime.arrays import Doubles, Floats
from ...kernels.runtime.ragged import Ragged
from ...metrics.blind import THMM_STOI
from ...scoring.chunk import Chunk, Failure
from ...scoring.metric import Scores
from ...signals.frames import RATE
from ..common.compare import compare
from ..common.features import FEATURES, MEL_ANALYSIS, Analysis, analyse_all, as_analysis, cepstra
from ..common.file import Contents, ModelFile
from ..common.model import Alignment, TwinHMM
from ..common.texts import folded, words_of
from .adaptation import CUES, Adapted, adapted
from .grammar import Network, Sentence, WordStates, expand
from .mixtures import Mixtures
from .projection import STACKED, Projection

MAX_WORDS = 1000
MAX_WORD_STATES = 32
_DETECTOR_STEP = 3  # Neighbouring frames say much the same about the noise.


class Condition(NamedTuple):
    """What is learnt for one kind of noise."""

    projection: Projection
    mixtures: Mixtures  # the REC densities, over the projected features
    activity: Doubles  # (CUES,): how each cue counts towards a frame being active


@dataclass(frozen=True, eq=False, repr=False)
class WordHMM(TwinHMM):
    """A model of a small vocabulary, as `fastsimi.train` makes from transcribed speech."""

    kind: ClassVar[str] = "words"
    findings: ClassVar[dict[str, type]] = {"transcript": str, "condition": str}
    knows_words: ClassVar[bool] = True
    longest: ClassVar[float] = 120.0  # An alignment takes memory for frames times states.

    vocabulary: tuple[str, ...]
    conditions: tuple[str, ...]
    layout: WordStates
    network: Network
    loops: Doubles  # (states,)
    rec: tuple[Condition, ...]
    syn: Floats  # (states, 31)
    detector: Mixtures  # One mixture for each condition, of all its frames.
    posterior_scale: float
    training: dict[str, Any]

    def __repr__(self) -> str:
        size = f"{len(self.vocabulary)} words, {len(self.loops)} states"
        return f"<TwinHMM of {size}, for {', '.join(self.conditions)}>"

    @cached_property
    def _graph(self) -> Graph:
        return expand(self.network, self.layout)

    @cached_property
    def _word_numbers(self) -> dict[str, int]:
        return {folded(word): number for number, word in enumerate(self.vocabulary)}

    def _score(self, chunk: Chunk, metrics: Sequence[str]) -> dict[str, Scores]:
        count, nothing = len(chunk), np.empty(0, np.float32)
        features, failures = [Adapted(nothing, nothing, nothing)] * count, []
        found = {name: np.full(count, "", object) for name in self.findings}
        silent, samples = chunk.degraded.silent, chunk.degraded.at(RATE)
        for index in (~silent).nonzero()[0]:
            rows = analyse_all(samples.take(slice(index, index + 1)), MEL_ANALYSIS)[0]
            analysis = as_analysis(rows, MEL_ANALYSIS)
            try:
                alignment = self._align(
                    analysis, None if chunk.transcripts is None else chunk.transcripts[index]
                )
            except Unscorable as failure:
                failures.append(Failure(np.arange(count) == index, failure.status, failure.reason))
                continue
            activity = self.rec[self.conditions.index(alignment.condition)].activity
            features[index] = adapted(self._synthesise(alignment), analysis, activity)
            found["transcript"][index], found["condition"][index] = alignment[2:]
        means, moved, observed = map(Ragged.of, zip(*features, strict=True))
        # ESTOI and SIMI keep the state means: they would magnify noise that is moved into pauses.
        scores = compare(means, observed, set(metrics) - {THMM_STOI.name})
        scores |= compare(moved, observed, set(metrics) & {THMM_STOI.name})
        return {
            name: Scores(values, [*failures, short._replace(where=short.where & ~silent)], found)
            for name, (values, (short,), _) in scores.items()
        }

    def _align(self, analysis: Analysis, transcript: str | None) -> Alignment:
        features = cepstra(analysis.mel)
        condition = self._detect(features)
        project, mixtures, _ = self.rec[condition]
        densities = partial(log_likelihoods, mixtures.gaussians, features=project(features))
        if transcript is None:
            every = densities(np.arange(len(self.loops)))
            sentence = Sentence.of(words := self._decode(every), self.layout)
            scores = every[sentence.states]
        else:
            self.layout.require_frames(words := self._look_up(transcript), features.shape[1])
            sentence = Sentence.of(words, self.layout)
            scores = densities(sentence.states)
        scores *= np.float32(self.posterior_scale)
        _, posteriors, _ = forward_backward(sentence.graph, self.loops[sentence.states], scores)
        said = " ".join(self.vocabulary[word] for word in words)
        return Alignment(sentence.states, posteriors, said, self.conditions[condition])

    def _synthesis_means(self, condition: str) -> Floats:
        return self.syn

    def _detect(self, features: Floats) -> int:
        sample = np.ascontiguousarray(features[:, ::_DETECTOR_STEP])
        fits = log_likelihoods(self.detector.gaussians, np.arange(len(self.conditions)), sample)
        return int(fits.sum(axis=1, dtype=np.float64).argmax())

    def _decode(self, scores: Floats) -> list[int]:
        likelihood, path = viterbi(self._graph, self.loops, scores)
        entered = self._graph.rows[path[np.diff(path, prepend=-1) != 0]].tolist()
        starts = {state: word for word, state in enumerate(self.layout.bounds[:-1])}
        words = [starts[state] for state in entered if state in starts]
        if likelihood == -np.inf or not words:
            raise Unscorable("too_short", "too short for any sentence that the model knows")
        return words

    def _look_up(self, transcript: str) -> list[int]:
        words = words_of(transcript)
        if not words:
            raise Unscorable("no_transcript", "the transcript has no words")
        if unknown := [w for w in dict.fromkeys(words) if folded(w) not in self._word_numbers]:
            listed = ", ".join(map(repr, unknown[:5])) + (", ..." if len(unknown) > 5 else "")
            raise Unscorable("unknown_word", f"the model was not trained on {listed}")
        return [self._word_numbers[folded(word)] for word in words]

    def _contents(self) -> Contents:
        header = {
            "vocabulary": self.vocabulary,
            "conditions": self.conditions,
            "training": self.training,
        }
        links = np.array(self.network.links, np.float64).reshape(-1, 3)
        arrays = {
            "bounds": np.array(self.layout.bounds, np.int64),
            "network_words": np.array(self.network.words, np.int64),
            "network_links": links[:, :2].astype(np.int64),
            "network_weights": links[:, 2],
            "pause": np.array(self.layout.pause),
            "loops": self.loops,
            "syn": self.syn,
            "posterior_scale": np.array(self.posterior_scale),
            **self.detector.arrays("detector"),
        }
        for number, (projection, mixtures, activity) in enumerate(self.rec):
            arrays |= {
                f"rec{number}_projection": projection.matrix,
                f"rec{number}_activity": activity,
                **mixtures.arrays(f"rec{number}"),
            }
        return header, arrays

    @classmethod
    def _from_file(cls, file: ModelFile) -> Self:
        vocabulary, conditions = file.names("vocabulary"), file.names("conditions")
        bounds = file.array("bounds", np.int64, (len(vocabulary) + 1,))
        lengths = np.diff(bounds, prepend=0)
        file.require(
            ((lengths >= 2) & (lengths <= MAX_WORD_STATES)).all(),
            f"a word has fewer than 2 states, or more than {MAX_WORD_STATES}",
        )
        states = int(bounds[-1])
        loops = file.array("loops", np.float64, (states,))
        file.require(((loops > 0) & (loops < 1)).all(), "a self-loop is not a probability")
        pause = float(file.array("pause", np.float64, ()))
        file.require(-1e6 < pause <= 0, "the weight of a pause is out of range")
        scale = float(file.array("posterior_scale", np.float64, ()))
        file.require(0 < scale <= 1, "the posterior scale is out of range")
        return cls(
            vocabulary,
            conditions,
            WordStates(tuple(bounds.tolist()), pause),
            _read_network(file, len(vocabulary)),
            loops,
            tuple(_read_condition(file, f"rec{i}", states) for i in range(len(conditions))),
            file.syn(states),
            Mixtures.read(file, "detector", len(conditions), FEATURES),
            scale,
            file.training(),
        )


def _read_condition(file: ModelFile, name: str, states: int) -> Condition:
    matrix = file.array(f"{name}_projection", np.float32, (STACKED, FEATURES))
    file.require((np.abs(matrix) < 1e4).all(), f"the projection of {name!r} is out of range")
    activity = file.array(f"{name}_activity", np.float64, (CUES,))
    file.require((np.abs(activity) < 1e6).all(), f"the activity of {name!r} is out of range")
    return Condition(Projection(matrix), Mixtures.read(file, name, states, FEATURES), activity)


def _read_network(file: ModelFile, vocabulary: int) -> Network:
    words = file.array("network_words", np.int64, (None, 3))
    links = file.array("network_links", np.int64, (None, 2))
    weights = file.array("network_weights", np.float64, (len(links),))
    points = np.concatenate([words[:, :2], links])
    file.require(
        len(words)
        and ((points >= 0) & (points <= 2 * len(points))).all()
        and ((words[:, 2] >= 0) & (words[:, 2] < vocabulary)).all()
        and (links[:, 0] < links[:, 1]).all()
        and (np.abs(weights) < 1e6).all(),
        "its word network is inconsistent",
    )
    return Network(
        [(a, b, word) for a, b, word in words.tolist()],
        [(a, b, weight) for (a, b), weight in zip(links.tolist(), weights.tolist(), strict=True)],
    )
