"""`fastsimi merge`"""

from pathlib import Path

import click

from .corpus_options import by_option
from .options import OUTPUT_FILE, overwrite_option
from .scoring import report


@click.command()
@click.argument("parts", nargs=-1, required=True)
@click.option(
    "-o", "--output", type=OUTPUT_FILE, required=True, help="A .csv, .tsv, .jsonl or .parquet file."
)
@by_option
@overwrite_option
def merge(parts: tuple[str, ...], output: Path, by: str | None, overwrite: bool) -> None:
    """Join the outputs of a run with --shard, in input order.

    Each part needs its record, PART.run, beside it. Parts that are missing, unfinished, repeated
    or differently configured are refused.

    \b
    Example:
      fastsimi merge parts/*.csv -o all.csv
    """
    from ..corpus import merge_parts

    report(merge_parts(parts, output, by=by, overwrite=overwrite), rows_on_stdout=False)
