"""What `score` and `blind` have in common: run a corpus, report, and set the exit code."""

import gc
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice, starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from ..files.columns import split_names

if TYPE_CHECKING:
    from ..corpus import Corpus, Summary
    from ..signals.scorer import Scorer

FAILED_ROWS = 1
INTERRUPTED = 130
_STYLES = {"s": ".2f", "ms": ".1f"}  # By the unit that ends the name of a column.
_WORTH_SPAWNING = 5000  # Items. Without fork, each process takes a second or two to start.


def run_corpus(
    find: Callable[..., "Corpus"],
    scorer: "Scorer",
    *,
    output: str | None,
    keep: list[str],
    by: str | None,
    mapping: Path | None,
    channel: Any,
    resume: bool,
    overwrite: bool,
    shard: tuple[int, int],
    workers: int | None,
    scheduler: str | None,
    memory: float,
    **source: Any,
) -> NoReturn:
    """Score `find(keep=..., **source)` under the options of `corpus_options`."""
    from ..corpus import Workers, score_corpus
    from ..corpus.job import row_columns
    from ..corpus.pools import connect

    if mapping:
        from ..evaluation.mapping import MappedScorer, WordsMapping

        scorer = MappedScorer(scorer, WordsMapping.load(mapping))
    own = ["key", *row_columns(scorer), *(f"input_{name}" for name in keep)]
    if "*" not in keep:
        keep = [*keep, *(name for name in split_names(by) if name.lower() not in own)]
    output = None if output in ("-", "/dev/stdout") else output
    try:
        with ExitStack() as stack:
            corpus = find(keep=keep, **source)
            gc.freeze()  # Else collections in forked workers would copy all of this process.
            summary = score_corpus(
                corpus,
                scorer,
                output=_destination(output, corpus, scorer),
                channel=channel,
                by=by,
                shard=shard,
                resume=resume,
                overwrite=overwrite,
                workers=Workers(
                    count=workers,
                    processes=sys.platform == "linux" or len(corpus) >= _WORTH_SPAWNING,
                    client=scheduler and stack.enter_context(connect(scheduler)),
                    memory_gb=memory,
                ),
                progress=stack.enter_context(_progress_bar(rows_go_to_screen=not output)),
            )
    except KeyboardInterrupt:
        click.echo("Stopped." + " Pass --resume to go on." * bool(output), err=True)
        sys.exit(INTERRUPTED)
    report(summary, rows_on_stdout=not output)


def report(summary: "Summary", *, rows_on_stdout: bool) -> NoReturn:
    """Print the summary, apart from the rows, and exit."""
    click.echo(str(summary), err=rows_on_stdout)
    sys.exit(FAILED_ROWS if summary.failed else 0)


def _destination(output: str | None, corpus: "Corpus", scorer: "Scorer") -> Any:
    if output:
        return None if output == os.devnull else output
    return _screen(corpus, scorer.metrics) if sys.stdout.isatty() else sys.stdout.buffer


def _screen(corpus: "Corpus", metrics: Collection[str]) -> Callable[[dict[str, Any]], None]:
    """Prints rows for the eye: lined up, rounded, and with the reason last."""
    from ..files.screen import printable

    widths: list[int] = []

    def show(row: dict[str, Any]) -> None:
        row["reason"] = row.pop("reason")
        if not widths:
            widths.append(max(3, *(len(item.key) for item in islice(corpus, 1000))))
            widths.extend(max(len(name), 15 if name == "status" else 7) for name in list(row)[1:])
            line(row)
        line(starmap(text, row.items()))

    def text(name: str, cell: object) -> str:
        if isinstance(cell, float):
            style = ".4f" if name in metrics else _STYLES.get(name.rpartition("_")[2], "g")
            return format(cell, style) if cell == cell else "-"
        return printable("" if cell is None else str(cell))

    def line(cells: Iterable[str]) -> None:
        click.echo("  ".join(map(str.ljust, cells, widths)).rstrip())

    return show


@contextmanager
def _progress_bar(*, rows_go_to_screen: bool) -> Iterator[Callable[[int, int], None] | None]:
    if not sys.stderr.isatty() or (rows_go_to_screen and sys.stdout.isatty()):
        yield None
        return
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # No thread, since workers are forked.
    with ExitStack() as stack:
        bar = None

        def show(done: int, total: int) -> None:
            nonlocal bar
            if bar is None:
                bar = stack.enter_context(tqdm(total=total, initial=done, unit="row", leave=False))
            bar.update(done - bar.n)

        yield show
