"""Each metric against listeners, with its fitted curve."""

from typing import TYPE_CHECKING

import numpy as np

from ..evaluation import Evaluation
from .figure import new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_evaluation(evaluation: Evaluation) -> "Figure":
    """A panel for each metric, best first, with a point for each condition."""
    count, conditions = len(evaluation.ranking), evaluation.conditions
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    figure = new_figure(3.1 * columns + 0.6, 2.4 * rows + 0.5)
    figure.suptitle("Curves fitted, figures cross-validated", fontsize=10)
    crowded = len(conditions.names) > 200
    for index, entry in enumerate(evaluation.ranking):
        axes = figure.add_subplot(rows, columns, index + 1)
        scores = conditions.scores[entry.metric]
        margin = 0.05 * np.ptp(scores)
        along = np.linspace(scores.min() - margin, scores.max() + margin, 400)
        axes.plot(along, 100 * entry.curve(along), color="C1")
        size, alpha = (2, 0.3) if crowded else (4.5, 0.85)
        axes.plot(scores, 100 * conditions.listeners, "o", markersize=size, alpha=alpha, mew=0)
        axes.set_xlabel(entry.metric, parse_math=False)
        axes.set_ylim(-3, 103)
        if index % columns == 0:
            axes.set_ylabel("Words correct (%)")
        figures = f"r {entry.cv_pearson.value:.3f}\nRMSE {100 * entry.cv_rmse.value:.1f} %"
        side, across = ("right", 0.97) if entry.curve.a <= 0 else ("left", 0.03)
        axes.text(across, 0.05, figures, ha=side, fontsize=9, transform=axes.transAxes)
        axes.grid(alpha=0.3)
    return figure
