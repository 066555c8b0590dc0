"""`fastsimi srt`: predict speech reception thresholds from a sweep over SNR."""

from pathlib import Path

import click

from .options import INPUT_FILE, INPUT_FILE_OR_URL, OUTPUT_FILE, check_outputs, overwrite_option


@click.command()
@click.argument("scores", type=INPUT_FILE_OR_URL)
@click.option("--mapping", type=INPUT_FILE, required=True, help="From evaluate --save-mapping.")
@click.option(
    "--by",
    default="",
    metavar="COLUMNS",
    help="Columns that tell one sweep from another.  [default: noise,processing]",
)
@click.option("--snr", metavar="COLUMN", help="The column of SNRs in dB.  [default: snr_db]")
@click.option(
    "--target",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.5,
    show_default=True,
    help="The fraction of words correct at the threshold.",
)
@click.option("-o", "--output", type=OUTPUT_FILE, help="Write the table: .csv, .jsonl, .parquet.")
@overwrite_option
def srt(
    scores: Path,
    mapping: Path,
    by: str,
    snr: str | None,
    target: float,
    output: Path | None,
    overwrite: bool,
) -> None:
    """Predict speech reception thresholds from scores at several SNRs.

    \b
    Example:
      fastsimi mix clean/ -o sweep --noise babble --snr=-15:5:2.5
      fastsimi score sweep/manifest.csv --keep noise,snr_db,processing -o sweep.csv
      fastsimi srt sweep.csv --mapping mapping.json
    """
    from ..evaluation import WordsMapping, predict_thresholds
    from ..io.screen import aligned
    from ..io.tables.writing import write_table

    check_outputs(output, overwrite=overwrite)
    rows = predict_thresholds(scores, WordsMapping.load(mapping), by=by, snr=snr, target=target)
    columns = {"condition": str, "metric": str, "srt_db": float, "status": str}
    if output:
        write_table(output, columns, rows)
    shown = [[row.condition, row.metric, f"{row.srt_db:6.2f}", row.status] for row in rows]
    click.echo(aligned([list(columns), *shown]))
