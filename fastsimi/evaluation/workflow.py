"""The whole comparison of a table of scores with a listening test."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..io.tables.columns import split_names
from .conditions import Conditions, averaged, by_condition, in_groups
from .joining import KEY_NAMES, SNR_NAMES, Join, Rows, add_folders, check_conditions, examples, join
from .listeners import RESULT_NAMES, read_results
from .logistic import Values
from .mapping import WordsMapping
from .ranking import Performance, rank_metrics
from .report import ranking_columns, ranking_text
from .score_columns import BOOKKEEPING, metric_columns
from .sheet import Sheet, TableLike


class Evaluation(NamedTuple):
    """Metrics from best to worst, and what they were judged on. `str()` gives the report."""

    ranking: list[Performance]
    conditions: Conditions
    folds: int
    notes: list[str]
    """How the tables were read, and which rows were left out."""
    unmatched_scores: list[str]
    """Every key of the scores that the listeners' table lacks."""
    unmatched_listeners: list[str]

    @property
    def mapping(self) -> WordsMapping:
        """The curve of each metric, fitted to all conditions."""
        return WordsMapping({entry.metric: entry.curve for entry in self.ranking})

    @property
    def table(self) -> dict[str, list[str | int | float]]:
        """The ranking as named columns, which `pandas.DataFrame` takes."""
        return ranking_columns(self.ranking, len(self.conditions.names))

    def __str__(self) -> str:
        report = ranking_text(self.ranking, len(self.conditions.names), self.folds)
        return "\n".join([*self.notes, "", report])


def evaluate(
    scores: TableLike,
    listeners: TableLike,
    *,
    metrics: str | Sequence[str] = (),
    on: str | Sequence[str] = (),
    by: str | Sequence[str] = (),
    group_size: int | None = None,
    correct: str | None = None,
    out_of: str | float | None = None,
    folds: int = 4,
    seed: int = 0,
) -> Evaluation:
    """Join scores to listeners' results, fit each metric, and rank the metrics.

    Each table is a path or named columns, such as a DataFrame.

    Args:
        metrics: Columns of `scores` to judge. By default, all that hold scores.
        on: Columns to join on, each as NAME or SCORES_NAME=LISTENERS_NAME. By default the files,
            else all the columns that the tables share.
        by: Columns of either table that make a condition. By default each key is one.
        group_size: Average over random groups of this many files within each condition.
        correct: The column of listeners' results, if its name does not tell.
        out_of: A perfect result: 1, 100, a number of words, or a column of totals.
        folds: The number of folds in cross-validation.
        seed: Settles the groups, the folds and the bootstrap.

    >>> scores = {"key": list("abcdef"), "simi": [0.02, 0.05, 0.07, 0.09, 0.11, 0.15]}
    >>> heard = {"key": list("abcdef"), "score": ["4%", "19%", "37%", "63%", "81%", "97%"]}
    >>> round(evaluate(scores, heard).ranking[0].cv_pearson.value, 2)
    1.0
    """
    metrics, on, by = map(split_names, (metrics, on, by))
    named = [part for name in (*on, *by, correct or "") for part in name.split("=") if part]
    ours = Sheet(scores, "scores", [*BOOKKEEPING, *metrics, *named])
    theirs = Sheet(listeners, "listeners", [*KEY_NAMES, *RESULT_NAMES, *ours.columns, *named])
    add_folders(ours)
    joined = join(ours, theirs, on)
    check_conditions(ours, joined, [name for name in by if not on or theirs.find(name)])
    if not on and any(len(joined.listeners[key]) > 1 for key in joined.shared):
        # Several rows under one key may be conditions, in a column whose name was not recognised.
        check_conditions(ours, joined, ["noise", *SNR_NAMES, "processing"])
    shared = joined.shared
    our_rows = sorted(row for key in shared for row in joined.scores[key])
    their_rows = sorted(row for key in shared for row in joined.listeners[key])

    taken = [*joined.score_columns, *filter(None, map(ours.find, by))]
    values = {
        name: _spread(ours.numbers(name, our_rows), our_rows, len(ours))
        for name in metric_columns(ours, our_rows, metrics, taken)
    }
    taken = [*joined.listener_columns, *filter(None, map(theirs.find, by))]
    results = read_results(theirs, their_rows, column=correct, out_of=out_of, taken=taken)
    results = results._replace(
        fractions=_spread(results.fractions, their_rows, len(theirs)),
        weights=_spread(results.weights, their_rows, len(theirs)),
    )

    notes = [f"Joined {len(shared)} keys on {joined}, and read {results.reading}"]
    unmatched = _unmatched(joined, notes)
    # Every metric is judged on the same files, or their figures could not be compared.
    scored = np.isfinite(np.sum(list(values.values()), axis=0))
    gaps = " or ".join(name for name in values if np.isnan(values[name][our_rows]).any())
    joined = replace(
        joined,
        scores=_usable(joined.scores, shared, scored, f"scores without {gaps}", notes),
        listeners=_usable(
            joined.listeners, shared, np.isfinite(results.fractions), "unanswered", notes
        ),
    )

    groups = by_condition(ours, theirs, joined, by)
    if group_size is not None:
        everything = [file for files in groups.values() for file in files]
        groups = in_groups(groups if by else {(): everything}, group_size, seed, notes)
    conditions = averaged(groups, values, results)
    try:
        ranking = rank_metrics(conditions.scores, conditions.listeners, folds=folds, seed=seed)
    except InputError as error:
        raise InputError(". ".join([str(error), *notes])) from None
    return Evaluation(ranking, conditions, folds, notes, *unmatched)


def _spread(values: Values, rows: list[int], length: int) -> Values:
    column = np.full(length, np.nan)
    column[rows] = values
    return column


def _unmatched(joined: Join, notes: list[str]) -> tuple[list[str], list[str]]:
    shared = set(joined.shared)

    def alone(rows: Rows, role: str) -> list[str]:
        keys = [key for key in rows if key not in shared]
        if count := sum(len(rows[key]) for key in keys):
            notes.append(f"Rows of {role} without a partner: {count} ({examples(keys)})")
        return [" ".join(key) for key in keys]

    return alone(joined.scores, "scores"), alone(joined.listeners, "listeners")


def _usable(
    rows: Rows, keys: list[tuple[str, ...]], usable: NDArray[np.bool_], why: str, notes: list[str]
) -> Rows:
    kept = {key: [row for row in rows[key] if usable[row]] for key in keys}
    if lost := {key: gap for key in keys if (gap := len(rows[key]) - len(kept[key]))}:
        notes.append(f"Rows left out, {why}: {sum(lost.values())} ({examples(list(lost))})")
    return {key: found for key, found in kept.items() if found}
