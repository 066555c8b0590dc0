"""The corpus runner: any corpus through any scorer, on any pool, into a file or a stream."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from ... import __version__
from ...errors import InputError
from ...io.atomic import check_writable
from ...io.audio.decoder import Channel
from ...io.paths import as_path
from ...io.tables.writing import Piece, output_format, save_pieces, write_pieces
from ...scorers.pairs import PairScorer
from ...scoring.scorer import Scorer
from ...scoring.threads import usable_threads
from ..items import Corpus
from ..rows import check_choices, row_columns, rules_of
from ..workflows.each_channel import by_channel
from .cluster import DaskPool
from .dispatch import run_tasks
from .job import Job, RowFormat, Task
from .journal import Header, Journal
from .output import claim_output
from .pools import Pool, ProcessPool
from .summary import Summary


@dataclass(frozen=True, kw_only=True)
class Workers:
    """Who does the scoring. No choice here changes a score."""

    count: int | None = None
    """By default, the cores that this process may use."""
    processes: bool = False
    """Threads are safe in any program. Processes scale further, and survive a crash."""
    client: Any = None
    """A `distributed.Client`, whose workers then do it all."""
    memory_gb: float = 2.0
    """For the long recordings that are being scored at one time."""


def score_corpus(
    corpus: Corpus,
    scorer: Scorer | None = None,
    *,
    output: str | os.PathLike[str] | BinaryIO | Callable[[dict[str, Any]], object] | None = None,
    channel: Channel = "auto",
    by: str | None = None,
    shard: tuple[int, int] = (1, 1),
    resume: bool = False,
    overwrite: bool = False,
    workers: Workers = Workers(),
    progress: Callable[[int, int], object] | None = None,
) -> Summary:
    """Score every item of a corpus, or of one shard of it, and return the summary.

    `scorer` is by default `PairScorer()`. The rows go, in input order, to `output`: a path or URL
    (.csv, .tsv, .jsonl, .parquet), an open binary file (as CSV), or a function that takes each
    as a dict. Only a path can be resumed. `progress` hears the rows done and the rows in all.
    `channel` is a number from 0, "auto", "mean", or "all" for a row for each.

    >>> from fastsimi.corpus import find_pairs
    >>> from fastsimi.stimuli import demo_sentences
    >>> folder, rows = demo_sentences()[0].path.parent, []
    >>> summary = score_corpus(find_pairs(folder, folder), output=rows.append)
    >>> rows[0]["key"], rows[0]["status"], round(summary.means["stoi"].mean, 3)
    ('ferry', 'ok', 1.0)
    """
    if not isinstance(corpus, Corpus):
        raise TypeError(f"corpus must come from find_pairs or find_recordings; got {corpus!r:.60}")
    scorer = scorer or PairScorer()
    check_choices(scorer, corpus.paired, channel)
    corpus = by_channel(corpus, channel)[0]
    positions = range(len(corpus)) if shard == (1, 1) else corpus.shard(*shard)
    header = _header(corpus, scorer, channel, shard, len(positions))
    table = "csv" if hasattr(output, "write") else None
    if isinstance(output, str | os.PathLike):
        if as_path(output).resolve() in [as_path(source).resolve() for source in corpus.sources]:
            raise InputError(f"{output} is an input: choose another name for the output")
        check_writable(as_path(output))
        table = output_format(output)
    elif resume:
        raise InputError("`resume=True` needs an output file")
    job = Job(scorer, channel, RowFormat(header, table, by), workers.memory_gb, str(Path.cwd()))
    tally = job.format.tally()

    def pieces(journal: Journal | None) -> Generator[Piece, None, None]:
        def task_of(part: Sequence[int]) -> Task:
            return Task(
                corpus._excerpt(part),
                journal.recorded(part) if journal is not None else [b""] * len(part),
            )

        def tell() -> None:
            if progress:
                progress(finished, header.rows)

        finished = outdated = 0
        pool = _pool(job, workers, len(positions))
        with closing(run_tasks(pool, positions, task_of, tell)) as tasks:
            for done in tasks:
                if journal is not None:
                    journal.add(done.record)
                tally.update(done.tally)
                yield done.table
                finished, outdated = finished + done.rows, outdated + done.outdated
                tell()
        if outdated:
            raise InputError(
                f"{outdated} rows of {output} were scored by the rules of another release, and "
                "their audio cannot be read now. Nothing is lost: resume once it can be read, or "
                "start again with `overwrite=True`"
            )

    if isinstance(output, str | os.PathLike):
        with claim_output(as_path(output), header, resume=resume, overwrite=overwrite) as journal:
            with closing(pieces(journal)) as written:
                save_pieces(output, header.types, written)
            journal.finish()
    else:
        with closing(pieces(None)) as written:
            _stream(written, output, header)
    return tally.summary(corpus.notes)


def _header(
    corpus: Corpus, scorer: Scorer, channel: Channel, shard: tuple[int, int], rows: int
) -> Header:
    columns: dict[str, type] = {"key": str, **row_columns(scorer)}
    for name, kind in corpus.kept.items():
        while name in columns:
            name = f"input_{name}"
        columns[name] = kind
    return Header(
        rules=rules_of(scorer),
        settings={**scorer.settings, "channel": channel},
        inputs=corpus.fingerprint,
        columns={name: kind.__name__ for name, kind in columns.items()},
        ranges=dict(scorer.ranges),
        total=len(corpus),
        shard=list(shard),
        rows=rows,
        release=__version__,
    )


def _pool(job: Job, workers: Workers, items: int) -> Pool:
    if workers.client is not None:
        return DaskPool(job, workers.client)
    count = max(1, min(usable_threads(workers.count), items))
    return (ProcessPool if workers.processes else Pool)(job, count)


def _stream(pieces: Iterable[Piece], output: Any, header: Header) -> None:
    def flushed() -> Iterator[Piece]:
        for piece in pieces:
            yield piece
            output.flush()

    if hasattr(output, "write"):
        write_pieces(output, header.types, flushed() if hasattr(output, "flush") else pieces, "csv")
        return
    for piece in pieces:
        for cells in piece if output else ():
            output(dict(zip(header.columns, cells, strict=True)))  # type: ignore[arg-type]
