"""Word networks: which sentences can be recognised, as learnt from the training transcripts."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...errors import Unscorable
from ...kernels.models.trellis import Graph
from ...kernels.runtime.arrays import Indices
from .graph import START, Arc, GraphBuilder

# The log-weights of having and of lacking silence at either end of a sentence.
_WITH_SILENCE, _WITHOUT_SILENCE = math.log(0.9), math.log(0.1)
_DISCOUNT = 0.7  # Taken from each bigram's count, and given to the pairs never seen.
# Frames overlap and their likelihoods are overconfident, so word probabilities count for more.
_GRAMMAR_WEIGHT = 12.0


class Network(NamedTuple):
    """Points joined by words and by links. A sentence runs from the first point to the last."""

    words: list[tuple[int, int, int]]  # (from, to, word)
    links: list[tuple[int, int, float]]  # (from, to a higher point, log-weight)


class WordStates(NamedTuple):
    """Silence has the states below `bounds[0]`, and word w those up to `bounds[w + 1]`."""

    bounds: tuple[int, ...]
    pause: float  # The log-weight of silence between two words.

    def fewest_frames(self, words: Sequence[int]) -> int:
        """How many frames it takes to say `words`: one for each state."""
        return sum(self.bounds[word + 1] - self.bounds[word] for word in words)

    def require_frames(self, words: Sequence[int], frames: int) -> None:
        if frames < (needed := self.fewest_frames(words)):
            reason = f"it has {frames} frames, and its transcript takes at least {needed}"
            raise Unscorable("too_short", reason)


def slot_network(slots: Sequence[Sequence[int]]) -> Network:
    """Any one word of each slot in turn."""
    return Network([(i, i + 1, word) for i, slot in enumerate(slots) for word in slot], [])


def learn_network(sentences: Sequence[Sequence[int]], vocabulary: int) -> Network:
    """A slot for each position if all sentences have one length, and otherwise a bigram."""
    if len({len(sentence) for sentence in sentences}) == 1:
        return slot_network([sorted(set(slot)) for slot in zip(*sentences, strict=True)])

    # The points: the start, after each word, the back-off, before each word, and the end.
    back_off = vocabulary + 1
    before, end = back_off + 1, back_off + 1 + vocabulary
    pairs: Counter[tuple[int, int]] = Counter()
    for sentence in sentences:
        sources, targets = [0, *(1 + w for w in sentence)], [*(before + w for w in sentence), end]
        pairs.update(zip(sources, targets, strict=True))
    seen = Counter(source for source, _ in pairs.elements())
    successors = Counter(source for source, _ in pairs)
    predecessors = Counter(target for _, target in pairs)
    chances = {(a, b): (count - _DISCOUNT) / seen[a] for (a, b), count in pairs.items()}
    chances |= {(a, back_off): _DISCOUNT * count / seen[a] for a, count in successors.items()}
    chances |= {(back_off, b): count / len(pairs) for b, count in predecessors.items()}
    # The start backs off to words alone: an empty sentence would leave nothing to synthesise.
    spare = chances.pop((0, back_off)) / (1 - chances[back_off, end])
    for b in range(before, end):
        chances[0, b] = chances.get((0, b), 0.0) + spare * chances[back_off, b]
    return Network(
        [(before + word, 1 + word, word) for word in range(vocabulary)],
        sorted((a, b, _GRAMMAR_WEIGHT * math.log(chance)) for (a, b), chance in chances.items()),
    )


def expand(network: Network, layout: WordStates) -> Graph:
    """The graph of states, with optional silence at the start and after each word."""
    bounds, pause = layout
    builder = GraphBuilder()
    last = max(max(step[:2]) for step in (*network.words, *network.links))
    arrivals: list[list[Arc]] = [[(START, 0.0)], *([] for _ in range(last))]
    departures: list[list[int]] = [[] for _ in arrivals]
    links: list[list[tuple[int, float]]] = [[] for _ in arrivals]
    for source, target, word in network.words:
        nodes = builder.chain(range(bounds[word], bounds[word + 1]))
        departures[source].append(nodes[0])
        arrivals[target].append((nodes[-1], 0.0))
    for source, target, weight in network.links:
        links[target].append((source, weight))

    points: list[Arc] = []
    for point in range(last + 1):
        ways = [(points[source][0], points[source][1] + weight) for source, weight in links[point]]
        if arrivals[point]:
            place, weight = builder.join(arrivals[point])
            rest, hurry = (_WITH_SILENCE, _WITHOUT_SILENCE) if point in (0, last) else (pause, 0.0)
            silence = builder.chain(range(bounds[0]))
            builder.connect((place, weight + rest), silence[0])
            ways += [(place, weight + hurry), (silence[-1], 0.0)]
        points.append(builder.join(ways))
        for node in departures[point]:
            builder.connect(points[point], node)
    return builder.build([points[last]])


class Sentence(NamedTuple):
    """The graph of one transcript, over just the states that it needs."""

    states: Indices
    graph: Graph  # Its rows index `states`.

    @classmethod
    def of(cls, words: Sequence[int], layout: WordStates) -> "Sentence":
        bounds = layout.bounds
        distinct = {word: i for i, word in enumerate(dict.fromkeys(words))}
        states = list(range(bounds[0]))
        own_bounds = [len(states)]
        for word in distinct:
            states += range(bounds[word], bounds[word + 1])
            own_bounds.append(len(states))
        network = slot_network([[distinct[word]] for word in words])
        return cls(
            np.array(states, np.int64), expand(network, WordStates(tuple(own_bounds), layout.pause))
        )
