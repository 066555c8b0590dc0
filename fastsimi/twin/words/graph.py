"""Building the graphs that the Viterbi and forward-backward kernels walk."""

from collections.abc import Iterable, Sequence
from itertools import accumulate

import numpy as np

from ...kernels.models.trellis import IMPOSSIBLE, Graph

#: A place, and the log-weight of going on from it.
Arc = tuple[int, float]

#: Until a graph is built, nodes count up from 0, and the start and the junctions down from -1.
START = -1


class GraphBuilder:
    """Collects chains of nodes, and the junctions between them."""

    def __init__(self) -> None:
        self._rows: list[int] = []
        self._origins: list[int] = []
        self._entries: list[float] = []
        self._junctions: list[Sequence[Arc]] = []

    def chain(self, rows: Sequence[int]) -> range:
        """Add nodes that follow one another. The first is still to be connected."""
        nodes = range(len(self._rows), len(self._rows) + len(rows))
        self._rows += rows
        self._origins += [START, *nodes[:-1]]
        self._entries += [IMPOSSIBLE] + [0.0] * (len(rows) - 1)
        return nodes

    def connect(self, arc: Arc, node: int) -> None:
        """Make `arc` the way into the first node of a chain."""
        self._origins[node], self._entries[node] = arc

    def join(self, arcs: Sequence[Arc]) -> Arc:
        """One arc that stands for several, through a junction if need be."""
        if len(arcs) <= 1:
            return arcs[0] if arcs else (START, IMPOSSIBLE)
        self._junctions.append(arcs)
        return START - len(self._junctions), 0.0

    def build(self, ends: Iterable[Arc]) -> Graph:
        """The graph whose paths finish by one of `ends`."""
        nodes = len(self._rows)

        def numbered(places: Iterable[int]) -> list[int]:
            return [place if place >= 0 else nodes + START - place for place in places]

        finals = np.full(nodes + 1 + len(self._junctions), IMPOSSIBLE)
        for place, weight in ends:
            finals[numbered([place])[0]] = weight
        arcs = [arc for junction in self._junctions for arc in junction]
        return Graph(
            np.array(self._rows, np.int64),
            np.array(numbered(self._origins), np.int64),
            np.array(self._entries, np.float64),
            np.array([0, *accumulate(map(len, self._junctions))], np.int64),
            np.array(numbered(place for place, _ in arcs), np.int64),
            np.array([weight for _, weight in arcs], np.float64),
            finals,
        )
