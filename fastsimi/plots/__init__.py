"""Pictures, as matplotlib figures. They need the extra: pip install 'fastsimi[plot]'."""

from .figure import save_figure
from .listeners import plot_evaluation
from .synthesis import plot_synthesis
from .utterance import plot_simi

__all__ = [
    "plot_evaluation",
    "plot_simi",
    "plot_synthesis",
    "save_figure",
]
