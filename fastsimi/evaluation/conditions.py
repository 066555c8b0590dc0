"""From two tables to one point for each condition: mean scores beside listeners' words correct."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .joining import Join, Key, Rows, examples, labels
from .listeners import Results
from .logistic import Values
from .sheet import Sheet


class Conditions(NamedTuple):
    """The points that metrics are fitted to. Each array has shape (conditions,)."""

    names: list[str]
    scores: dict[str, Values]
    listeners: Values
    """Fractions of words correct."""


class Answered(NamedTuple):
    """The usable rows of both tables that share a key and a condition."""

    key: Key
    scores: list[int]
    listeners: list[int]


def by_condition(
    scores: Sheet, listeners: Sheet, joined: Join, by: Sequence[str]
) -> dict[Key, list[Answered]]:
    """Sort the joined rows by the columns `by`, from either table, or else by their keys."""
    if not by:
        return {
            key: [Answered(key, joined.scores[key], joined.listeners[key])] for key in joined.shared
        }
    theirs = [labels(listeners.cells[column]) for name in by if (column := listeners.find(name))]
    ours = [labels(scores.cells[scores.require(name)]) for name in by if not listeners.find(name)]
    conditions = defaultdict(list)
    for key in joined.shared:
        parts = _split(joined.scores[key], ours), _split(joined.listeners[key], theirs)
        for (our_label, our_rows), (their_label, their_rows) in product(*parts):
            conditions[our_label + their_label].append(Answered(key, our_rows, their_rows))
    return dict(sorted(conditions.items()))


def in_groups(
    conditions: dict[Key, list[Answered]], size: int, seed: int, notes: list[str]
) -> dict[Key, list[Answered]]:
    """Deal each condition's files at random into groups of `size`."""
    if size < 1:
        raise InputError(f"a group needs at least 1 file, not {size}")
    rng = np.random.default_rng([seed, 2])
    groups, left_over = {}, []
    for label, files in conditions.items():
        dealt = [files[index] for index in rng.permutation(len(files))]
        whole = len(dealt) // size
        for number in range(whole):
            groups[*label, f"group {number + 1}"] = dealt[number * size : (number + 1) * size]
        left_over += [file.key for file in dealt[whole * size :]]
    if not groups:
        raise InputError(f"too few files: no condition has {size} to make a group of")
    if left_over:
        notes.append(f"Left out, as they fill no group: {len(left_over)} ({examples(left_over)})")
    return groups


def averaged(
    conditions: dict[Key, list[Answered]], scores: dict[str, Values], results: Results
) -> Conditions:
    """Each metric's mean over a condition's files, and its words correct over its words."""
    count = len(conditions)

    def means(values: Values, weights: Values, members: Iterable[tuple[int, int]]) -> Values:
        points, rows = np.array(list(members), dtype=np.intp).reshape(-1, 2).T
        totals = np.bincount(points, weights[rows] * values[rows], count)
        return np.asarray(totals / np.bincount(points, weights[rows], count), np.float64)

    files = [(point, file) for point, group in enumerate(conditions.values()) for file in group]
    ours = [(point, row) for point, file in files for row in file.scores]
    theirs = [(point, row) for point, file in files for row in file.listeners]
    return Conditions(
        [" ".join(label) for label in conditions],
        {name: means(values, np.ones_like(values), ours) for name, values in scores.items()},
        means(results.fractions, results.weights, theirs),
    )


def _split(rows: list[int], columns: list[list[str]]) -> list[tuple[Key, list[int]]]:
    parts: Rows = defaultdict(list)
    for row in rows:
        parts[tuple(column[row] for column in columns)].append(row)
    return list(parts.items())
