"""`fastsimi plot`: show where SIMI finds the information of one utterance lost."""

from pathlib import Path
from typing import Any

import click

from ..errors import InputError, Unscorable
from .corpus_options import alignment_options, channel_option
from .options import INPUT_FILE, OUTPUT_FILE, check_outputs, overwrite_option


@click.command()
@click.argument("clean", type=INPUT_FILE)
@click.argument("degraded", type=INPUT_FILE)
@click.option("-o", "--output", type=OUTPUT_FILE, required=True, help="A .png, .pdf or .svg file.")
@alignment_options
@channel_option
@overwrite_option
def plot(
    clean: Path,
    degraded: Path,
    output: Path,
    align: bool,
    length: Any,
    channel: Any,
    overwrite: bool,
) -> None:
    """Show where in time and frequency an utterance lost its information.

    Draws the bands of both files, and what SIMI misses in each band and frame.

    \b
    Example:
      fastsimi plot clean.wav noisy.wav -o lost.png
    """
    from ..corpus.reading import check_channel, load
    from ..io.audio.clips import Clip
    from ..metrics.simi import SimiOptions, detail_of
    from ..plots.figure import picture_format, save_figure
    from ..plots.utterance import plot_simi
    from ..scoring.checks import usable_pair

    check_outputs(output, overwrite=overwrite)
    picture_format(output)
    check_channel(channel)
    try:
        x, y = (load(Clip(path), channel).signal for path in (clean, degraded))
        pair, delay = usable_pair(x, y, align, length)
        detail = detail_of(pair, SimiOptions())
    except Unscorable as failure:
        raise InputError(f"nothing to plot ({failure.status}): {failure.reason}") from None
    save_figure(plot_simi(detail), output)
    moved = f", once a delay of {1000 * delay:.1f} ms was removed" if delay else ""
    click.echo(f"SIMI is {detail.score:.4f}{moved}. Wrote {output}")
