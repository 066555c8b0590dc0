"""Pictures, as matplotlib figures. They need the extra: pip install 'fastsimi[plot]'."""

from .figure import save_figure
from .listeners import plot_evaluation

__all__ = [
    "plot_evaluation",
    "save_figure",
]
