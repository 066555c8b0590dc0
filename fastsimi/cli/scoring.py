"""What `score` and `blind` have in common: run a corpus, report, and set the exit code."""

import gc
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from ..errors import InputError
from ..io.screen import printable
from ..io.tables.columns import split_names
from .flags import with_flags
from .progress import shown_progress
from .terminal import row_printer

if TYPE_CHECKING:
    from ..corpus import Corpus, Summary
    from ..scoring.scorer import Scorer

FAILED_ROWS = 1
_WORTH_SPAWNING = 5000  # Items. Without fork, each process takes a second or two to start.


def run_corpus(
    find: Callable[..., "Corpus"],
    scorer: "Scorer",
    *,
    output: str | None,
    keep: list[str],
    by: str | None,
    scp_dir: str | None,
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
    from ..corpus import Workers, score_corpus, write_scp
    from ..corpus.rows import row_columns
    from ..io.tables.scp import scp_paths

    if mapping:
        from ..evaluation.mapping import MappedScorer, WordsMapping

        scorer = MappedScorer(scorer, WordsMapping.load(mapping))
    own = ["key", *row_columns(scorer), *(f"input_{name}" for name in keep)]
    grouped = [name for name in split_names(by) if name.lower() not in own]
    keep = [*keep, *(name for name in grouped if not ("*" in keep and name.startswith("input_")))]
    output = None if output in ("-", "/dev/stdout") else output
    if scp_dir:
        if output in (None, os.devnull):
            raise InputError("--scp-dir needs an output file too: add -o scores.csv")
        scp_paths(scp_dir, scorer.ranges, overwrite=overwrite or resume)
    rows_on_screen = not output and sys.stdout.isatty()
    try:
        with ExitStack() as stack:
            progress = stack.enter_context(shown_progress("row", bar=not rows_on_screen))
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
                    client=scheduler and stack.enter_context(_connect(scheduler)),
                    memory_gb=memory,
                ),
                progress=progress,
            )
    except KeyboardInterrupt:
        if output:
            click.echo("Pass --resume to go on.", err=True)
        raise
    if scp_dir and output:
        write_scp(output, scp_dir, summary.means, overwrite=True)
    report(summary, rows_on_stdout=not output)


def report(summary: "Summary", *, rows_on_stdout: bool) -> NoReturn:
    """Print the summary, apart from the rows, and exit."""
    click.echo(with_flags(str(summary)), err=rows_on_stdout)
    sys.exit(FAILED_ROWS if summary.failed else 0)


def show_notes(corpus: "Corpus") -> None:
    """Say what a summary would say of the sources, in a command that prints none."""
    for note in corpus.notes:
        click.echo(printable(note), err=True)


def _destination(output: str | None, corpus: "Corpus", scorer: "Scorer") -> Any:
    if output:
        return None if output == os.devnull else output
    return row_printer(corpus, scorer.ranges) if sys.stdout.isatty() else sys.stdout.buffer


@contextmanager
def _connect(address: str) -> Iterator[Any]:
    """A client of the Dask scheduler at this address."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask: pip install 'fastsimi[dask]'") from error
    from ..corpus.run.cluster import PATIENCE, briefly

    # Dask logs a traceback for each call that a lost scheduler leaves unanswered.
    for name in ("distributed", "distributed.client", "tornado.application", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from error
    try:
        yield client
    finally:
        briefly(client.close)
