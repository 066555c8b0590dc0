"""`fastsimi evaluate`: rank metrics by how well they predict a listening test."""

from pathlib import Path
from typing import Any

import click

from .options import (
    INPUT_FILE_OR_URL,
    OUTPUT_FILE,
    check_outputs,
    overwrite_option,
    seed_option,
)


@click.command()
@click.argument("scores", type=INPUT_FILE_OR_URL)
@click.argument("listeners", type=INPUT_FILE_OR_URL)
@click.option(
    "-m", "--metrics", default="", metavar="COLUMNS", help="Columns to judge.  [default: all]"
)
@click.option(
    "--on",
    default="",
    metavar="COLUMNS",
    help="Columns to join on, each NAME or SCORES_NAME=LISTENERS_NAME.  "
    "[default: the files, else those that the tables share]",
)
@click.option(
    "--by",
    default="",
    metavar="COLUMNS",
    help="Average over rows that agree in these columns, of either table.  [default: per key]",
)
@click.option(
    "--group-size",
    type=click.IntRange(1),
    metavar="N",
    help="Average in random groups of N files, within each condition of --by.",
)
@click.option("--correct", metavar="COLUMN", help="The listeners' results, if not plain to see.")
@click.option(
    "--out-of",
    metavar="N|COLUMN",
    help="A perfect result: 1, 100, a number of words or a column of totals.",
)
@click.option(
    "--folds", type=click.IntRange(2), default=4, show_default=True, help="For cross-validation."
)
@seed_option
@click.option("-o", "--output", type=OUTPUT_FILE, help="Write the ranking: .csv, .jsonl, .parquet.")
@click.option("--plot", type=OUTPUT_FILE, help="Draw each metric against listeners: .png, .pdf.")
@click.option("--save-mapping", type=OUTPUT_FILE, help="Save the fitted curves for --mapping.")
@overwrite_option
def evaluate(
    scores: Path,
    listeners: Path,
    output: Path | None,
    plot: Path | None,
    save_mapping: Path | None,
    overwrite: bool,
    **options: Any,
) -> None:
    """Fit metrics to a listening test, and rank them.

    SCORES is a table from `score` or `blind`. LISTENERS is a table of fractions, of percentages,
    or of words correct and total.

    \b
    Examples:
      fastsimi evaluate scores.csv listeners.csv
      fastsimi evaluate scores.csv listeners.csv --by noise,snr_db --group-size 10
      fastsimi evaluate scores.csv listeners.csv -o ranking.csv --plot fit.png \\
          --save-mapping mapping.json
    """
    from .. import evaluation
    from ..io.tables.writing import output_format, write_table
    from ..plots import plot_evaluation
    from ..plots.figure import picture_format, save_figure

    check_outputs(output, plot, save_mapping, overwrite=overwrite)
    if output:
        output_format(output)
    if plot:
        picture_format(plot)
    result = evaluation.evaluate(scores, listeners, **options)
    if output:
        table = result.table
        kinds = {name: type(column[0]) for name, column in table.items()}
        write_table(output, kinds, zip(*table.values(), strict=True))
    if save_mapping:
        result.mapping.save(save_mapping)
    if plot:
        save_figure(plot_evaluation(result), plot)
    click.echo(str(result))
