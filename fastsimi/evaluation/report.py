"""A ranking of metrics as columns for a file and as text for the screen."""

from collections.abc import Sequence

from ..io.screen import aligned
from .ranking import Estimate, Performance, folds_are_pooled

_FIGURES = ("cv_pearson", "cv_rmse", "cv_kendall", "pearson", "rmse", "kendall")


def ranking_columns(
    ranking: Sequence[Performance], conditions: int
) -> dict[str, list[str | int | float]]:
    """A row a metric: its rank, each figure with its interval, and its curve."""
    columns: dict[str, list[str | int | float]] = {
        "rank": [*range(1, len(ranking) + 1)],
        "metric": [entry.metric for entry in ranking],
    }
    for figure in _FIGURES:
        for part, suffix in enumerate(("", "_low", "_high")):
            columns[figure + suffix] = [getattr(entry, figure)[part] for entry in ranking]
    columns["a"] = [entry.curve.a for entry in ranking]
    columns["b"] = [entry.curve.b for entry in ranking]
    columns["conditions"] = [conditions] * len(ranking)
    return columns


def ranking_text(ranking: Sequence[Performance], conditions: int, folds: int) -> str:
    """The ranked table, two lines a metric, and how to read it."""
    rows = [["rank", "metric", "", "Pearson", "RMSE", "Kendall's tau"]]
    for rank, entry in enumerate(ranking, 1):
        figures = [_with_interval(getattr(entry, figure)) for figure in _FIGURES]
        rows.append([str(rank), entry.metric, "cross-validated", *figures[:3]])
        rows.append(["", "", "fitted", *figures[3:]])
    how = "pooled, being small" if folds_are_pooled(conditions, folds) else "averaged"
    # A fitted curve makes every correlation positive, which would hide a metric that points wrong.
    falling = ", ".join(entry.metric for entry in ranking if entry.curve.a > 0)
    return (
        f"{aligned(rows)}\n\n"
        f"{conditions} conditions, {folds} folds ({how}), ranked by cross-validated RMSE.\n"
        "RMSE is a fraction of the words. Brackets hold 95 % bootstrap intervals."
    ) + f"\nHigher scores go with fewer words correct: {falling}." * bool(falling)


def _with_interval(estimate: Estimate) -> str:
    return "{:.3f} [{:.3f}, {:.3f}]".format(*estimate)
