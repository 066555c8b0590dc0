"""`fastsimi merge`"""

from pathlib import Path

import click

from .corpus_options import by_option, scp_option
from .options import OUTPUT_FILE, overwrite_option
from .scoring import report


@click.command()
@click.argument("parts", nargs=-1, required=True)
@click.option(
    "-o", "--output", type=OUTPUT_FILE, required=True, help="A .csv, .tsv, .jsonl or .parquet file."
)
@by_option
@scp_option
@overwrite_option
def merge(
    parts: tuple[str, ...], output: Path, by: str | None, scp_dir: str | None, overwrite: bool
) -> None:
    """Join the outputs of a run with --shard, in input order.

    Each part needs its record, PART.run, beside it. Parts that are missing, unfinished, repeated
    or differently configured are refused.

    \b
    Example:
      fastsimi merge parts/*.csv -o all.csv
    """
    from ..corpus import merge_parts, write_scp

    summary = merge_parts(parts, output, by=by, overwrite=overwrite)
    if scp_dir:
        write_scp(output, scp_dir, summary.means, overwrite=overwrite)
    report(summary, rows_on_stdout=False)
