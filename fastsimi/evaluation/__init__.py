"""Fitting metrics to listening tests, ranking them, and predicting listeners from them."""

from .conditions import Conditions
from .logistic import Logistic, fit_logistic
from .mapping import MappedScorer, WordsMapping
from .ranking import Estimate, Performance, rank_metrics
from .thresholds import Threshold, predict_thresholds, speech_reception_threshold, threshold_shift
from .workflow import Evaluation, evaluate

__all__ = [
    "Conditions",
    "Estimate",
    "Evaluation",
    "Logistic",
    "MappedScorer",
    "Performance",
    "Threshold",
    "WordsMapping",
    "evaluate",
    "fit_logistic",
    "predict_thresholds",
    "rank_metrics",
    "speech_reception_threshold",
    "threshold_shift",
]
