"""`fastsimi bench`"""

from typing import Any

import click

from ..errors import InputError
from .corpus_options import channel_option, metrics_option, pair_options, source_options
from .options import seed_option
from .scoring import show_notes


@click.command()
@metrics_option
@click.option(
    "-n", "--sample", type=click.IntRange(1), default=20, show_default=True, help="How many pairs."
)
@seed_option
@pair_options
@source_options
@channel_option
def bench(metrics: list[str], sample: int, seed: int, channel: Any, **source: Any) -> None:
    """Compare scores and speed with the references, on your files.

    The reference is pystoi for STOI and ESTOI (the extra `bench`), and else fastsimi.reference.
    Both sides get the same decoded samples, unaligned, up to 60 s of each pair.

    \b
    Examples:
      fastsimi bench clean/ enhanced/
      fastsimi bench pairs.csv -m stoi,ncm --sample 100
    """
    from ..corpus import find_pairs
    from ..corpus.workflows.bench import compare_with_references, lacking_references
    from ..io.screen import aligned
    from ..metrics.registry import metric_names

    names, corpus = metric_names(metrics), find_pairs(**source)
    show_notes(corpus)
    if lacking := lacking_references(names):
        advice = f"the reference of {', '.join(lacking)} is pystoi: pip install 'fastsimi[bench]'"
        if not (names := tuple(name for name in names if name not in lacking)):
            raise InputError(advice)
        click.echo(f"Left out, as {advice}", err=True)
    table = [["metric", "reference", "pairs", "largest difference", "ms a pair", "speed-up"]]
    for found in compare_with_references(corpus, names, count=sample, channel=channel, seed=seed):
        table.append(
            [
                found.metric,
                found.reference,
                str(found.pairs),
                f"{found.largest_difference:.1e}",
                f"{1000 * found.seconds / found.pairs:.2f}",
                f"{found.reference_seconds / found.seconds:.1f}x",
            ]
        )
    click.echo(aligned(table))
