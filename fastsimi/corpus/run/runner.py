"""The corpus runner: any corpus through any scorer, on any pool, into a file or a stream."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from ...errors import InputError
from ...io.audio.decoder import Channel
from ...io.tables.writing import write_rows
from ...metrics.pair_scorer import PairScorer
from ...scoring.scorer import Scorer
from ...scoring.threads import usable_threads
from ..items import Corpus
from .chunks import run_chunks
from .job import RETRIED, Entry, Job, Task
from .journal import Header, Journal
from .output import claim_output, write_output
from .pools import DaskPool, Pool, ProcessPool
from .summary import Summary, Tally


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
    channel: Channel = 0,
    by: str | None = None,
    shard: tuple[int, int] = (1, 1),
    resume: bool = False,
    overwrite: bool = False,
    workers: Workers = Workers(),
    progress: Callable[[int, int], object] | None = None,
) -> Summary:
    """Score every item of a corpus, or of one shard of it, and return the summary.

    `scorer` is by default `PairScorer()`. The rows go, in input order, to `output`: a path
    (.csv, .tsv, .jsonl, .parquet), an open binary file (as CSV), or a function that takes each
    as a dict. Only a path can be resumed. `progress` hears the rows done and the rows in all.

    >>> from fastsimi.corpus import find_pairs
    >>> from fastsimi.stimuli import demo_sentences
    >>> folder, rows = demo_sentences()[0].path.parent, []
    >>> summary = score_corpus(find_pairs(folder, folder), output=rows.append)
    >>> rows[0]["key"], rows[0]["status"], round(summary.means["stoi"].mean, 3)
    ('ferry', 'ok', 1.0)
    """
    if not isinstance(corpus, Corpus):
        raise TypeError(f"corpus must come from find_pairs or find_recordings; got {corpus!r:.60}")
    job = Job(scorer or PairScorer(), corpus.paired, channel, workers.memory_gb)
    positions = range(len(corpus)) if shard == (1, 1) else corpus.shard(*shard)
    header = _header(corpus, job, shard, len(positions))
    tally = Tally(list(header.columns), header.metrics, by)
    wanted = bytearray(len(corpus))
    for position in positions:
        wanted[position] = True

    def score() -> Generator[list[Entry], None, None]:
        left = wanted.count(True)
        pool = _pool(job, workers, left)
        with closing(run_chunks(pool, _tasks(corpus, wanted))) as chunks:
            for entries in chunks:
                yield entries
                left -= len(entries)
                if progress:
                    progress(header.rows - left, header.rows)

    if isinstance(output, str | os.PathLike):
        if Path(output).resolve() in [Path(source).resolve() for source in corpus.sources]:
            raise InputError(f"{output} is an input: choose another name for the output")
        with claim_output(Path(output), header, resume=resume, overwrite=overwrite) as journal:
            _cross_off_finished(journal, header, corpus, job, wanted)
            with closing(score()) as chunks:
                for entries in chunks:
                    journal.add(entries)
            write_output(journal, header, tally)
    elif resume:
        raise InputError("--resume needs an output file")
    else:
        with closing(score()) as chunks:
            _stream(chunks, output, header, tally)
    return tally.summary(corpus.notes)


def _header(corpus: Corpus, job: Job, shard: tuple[int, int], rows: int) -> Header:
    columns: dict[str, type] = {"key": str, **job.columns}
    for name, kind in corpus.kept.items():
        while name in columns:
            name = f"input_{name}"
        columns[name] = kind
    return Header(
        settings={**job.scorer.settings, "channel": job.channel},
        inputs=corpus.fingerprint,
        columns={name: kind.__name__ for name, kind in columns.items()},
        metrics=list(job.scorer.metrics),
        total=len(corpus),
        shard=list(shard),
        rows=rows,
    )


def _pool(job: Job, workers: Workers, items: int) -> Pool:
    if workers.client is not None:
        return DaskPool(job, workers.client)
    count = max(1, min(usable_threads(workers.count), items))
    return (ProcessPool if workers.processes else Pool)(job, count)


def _tasks(corpus: Corpus, wanted: bytearray) -> Iterator[Task]:
    for position, item in enumerate(corpus):
        if wanted[position]:
            yield Task(position, item, corpus.shares_clean(item))


def _cross_off_finished(
    journal: Journal, header: Header, corpus: Corpus, job: Job, wanted: bytearray
) -> None:
    """A recorded row stands unless its failure may pass, or its files have changed since."""
    status, items = list(header.columns).index("status"), enumerate(corpus)
    for entry in journal.entries():
        item = next(item for position, item in items if position == entry.position)
        if entry.cells[status] not in RETRIED and entry.stamp == job.stamp(item):
            wanted[entry.position] = False


def _stream(chunks: Iterable[list[Entry]], output: Any, header: Header, tally: Tally) -> None:
    def rows() -> Iterator[list[Any]]:
        for entries in chunks:
            yield from map(tally.add, entries)
            if hasattr(output, "flush"):
                output.flush()

    if hasattr(output, "write"):
        write_rows(output, header.types, rows())
        return
    for cells in rows():
        if output:
            output(dict(zip(header.columns, cells, strict=True)))
