"""Claiming an output file, and the record of its run."""

import glob
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...errors import InputError
from ...io.atomic import check_writable
from ...io.paths import AnyPath, Url
from ...io.tables.writing import output_format
from .journal import Header, Journal, journal_path, lock_journal
from .stored_journal import stored_journal


@contextmanager
def claim_output(
    output: AnyPath, header: Header, *, resume: bool, overwrite: bool
) -> Iterator[Journal]:
    """The locked record of a run, with the rows that it may keep. Nothing is lost unasked."""
    check_writable(output)
    output_format(output)
    if resume and overwrite:
        raise InputError("choose either `resume=True` or `overwrite=True`")
    taken = InputError(f"{output} exists: pass `overwrite=True` to replace it")
    if output.exists() and not journal_path(output).exists() and not overwrite:
        raise taken
    header = Header(*json.loads(json.dumps(header)))  # As it reads back: tuples become lists.
    with stored_journal(output) if isinstance(output, Url) else lock_journal(output) as journal:
        if overwrite:
            # Else a killed run would leave it looking current. A link stays, and leads to the new.
            output.resolve().unlink(missing_ok=True)
        else:
            journal.load()
        if resume and journal.header:
            _resume(journal, journal.header, header)
        elif journal.header and not journal.digest and len(journal):
            raise InputError(
                f"{output} has an unfinished run: pass `resume=True`, or `overwrite=True`"
            )
        elif output.exists():
            raise taken
        else:
            journal.start(header)
        if isinstance(output, Path):
            for draft in output.parent.glob(f".{glob.escape(output.name)}.????????.tmp"):
                draft.unlink()  # Of a run that was killed while writing.
        yield journal


def _resume(journal: Journal, begun: Header, header: Header) -> None:
    other_rules = begun.rules != header.rules
    difference = header.difference(begun.under_rules_of(header) if other_rules else begun)
    if not difference and begun.shard != header.shard:
        difference = "another shard ({}/{})".format(*begun.shard)
    if difference:
        raise InputError(
            f"{journal.output} was begun with {difference}: "
            "run it as then, or pass `overwrite=True`"
        )
    if journal.output_was_edited():
        raise InputError(
            f"{journal.output} has changed since it was written: pass `overwrite=True`"
        )
    if other_rules:
        journal.change_rules(header)
