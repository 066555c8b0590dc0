"""Scoring corpora: find the items, run a scorer over them, and keep a row for each."""

from ..metrics.pair_scorer import PairScorer
from .items import Corpus, Item
from .merge import merge_parts
from .mixing import Mixed, mix_corpus
from .pipelines import BatchScorer, score_stream
from .reading import Reader
from .run import Workers, score_corpus
from .sources import find_pairs, find_recordings
from .summary import Mean, Summary
from .windows import in_windows

__all__ = [
    "BatchScorer",
    "Corpus",
    "Item",
    "Mean",
    "Mixed",
    "PairScorer",
    "Reader",
    "Summary",
    "Workers",
    "find_pairs",
    "find_recordings",
    "in_windows",
    "merge_parts",
    "mix_corpus",
    "score_corpus",
    "score_stream",
]
