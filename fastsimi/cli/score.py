"""`fastsimi score`"""

from typing import Any

import click

from .corpus_options import (
    alignment_options,
    corpus_options,
    metrics_option,
    pair_options,
    set_option,
)
from .scoring import run_corpus


@click.command()
@metrics_option
@set_option
@alignment_options
@pair_options
@corpus_options
def score(
    metrics: list[str], options: dict[str, dict[str, str]], align: bool, length: Any, **run: Any
) -> None:
    """Score degraded speech against its clean reference.

    CLEAN and DEGRADED are two files, folders, quoted wildcards or Kaldi lists. Or give one
    manifest (CSV, TSV, JSON Lines, Lhotse's cuts), Parquet file, tar or zip that holds both, or a
    folder of Parquet files or archives.

    Exits with 0 if every row was scored, 1 if some failed, and 2 if it could not run.

    \b
    Examples:
      fastsimi score clean.wav noisy.wav
      fastsimi score clean/ enhanced/ -m stoi,estoi -o scores.csv
      fastsimi score clean/ noisy/ --pattern 'fileid_([0-9]+)'
      fastsimi score clean/ noisy/ -m simi --set simi.alpha=0.9
      fastsimi score pairs.csv --by system -o scores.parquet
      fastsimi score ref.scp out.scp --shard 3/20 -o part3.csv --resume
    """
    from ..corpus import PairScorer, find_pairs

    run_corpus(find_pairs, PairScorer(tuple(metrics), align, length, options), **run)
