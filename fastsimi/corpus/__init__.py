"""Scoring corpora: find the items, run a scorer over them, and keep a row for each."""

from ..io.tables.scp import write_scp
from ..scorers.pairs import PairScorer
from .items import Corpus, Item
from .reading import Reader
from .run.merge import merge_parts
from .run.runner import Workers, score_corpus
from .run.summary import Mean, Summary
from .sources import find_pairs, find_recordings
from .workflows.mixing import Mixed, mix_corpus
from .workflows.pipelines import BatchScorer, score_stream
from .workflows.windows import in_windows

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
    "write_scp",
]
