"""The record of a run whose output is in a store, which can neither append nor lock."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ...errors import InputError
from ...io.paths import Url
from ...io.stores import StoreError, look_up, upload
from ...io.termination import tidy_on_sigterm
from .journal import Header, Journal, journal_path

UPLOAD_SECONDS = 30.0
_WORK_PER_UPLOAD = 20  # A large record goes up less often, so that it takes a 20th of the time.


class _StoredJournal(Journal):
    """A local copy of the record, which replaces the stored one at intervals."""

    def __init__(self, output: Url, file: BinaryIO) -> None:
        super().__init__(output, file)
        record = journal_path(output)
        self._url, self._due, self._changed = os.fspath(record), 0.0, False
        self._stamp, self._knows_stamp = look_up(self._url), True
        if self._stamp:
            with record.open("rb") as stored:
                shutil.copyfileobj(stored, file)
            file.flush()

    def change_rules(self, header: Header) -> None:
        super().change_rules(header)
        self.upload()  # A store that cannot be written shows before any work.

    def add(self, lines: bytes) -> None:
        super().add(lines)
        if time.monotonic() >= self._due:
            with suppress(StoreError):  # The next upload holds these rows too.
                self.upload()

    def _append(self, text: bytes) -> None:
        self._changed = True
        super()._append(text)

    def upload(self) -> None:
        """Store the record, unless another run has done so since this one last did."""
        if not self._changed:
            return
        started = time.monotonic()
        try:
            if self._knows_stamp and look_up(self._url) != self._stamp:
                raise InputError(f"another run is writing {self.output}")
            self._knows_stamp = False  # An upload that fails may have arrived all the same.
            upload(self._file.name, self._url)
            self._stamp, self._knows_stamp, self._changed = look_up(self._url), True, False
        finally:
            now = time.monotonic()
            self._due = now + max(UPLOAD_SECONDS, _WORK_PER_UPLOAD * (now - started))


@contextmanager
def stored_journal(output: Url) -> Iterator[Journal]:
    """Open an output's record for writing. It is uploaded however the block ends."""
    with (
        tidy_on_sigterm(),
        tempfile.TemporaryDirectory(prefix="fastsimi-") as folder,
        Path(folder, "record").open("a+b") as file,
    ):
        journal = _StoredJournal(output, file)
        try:
            yield journal
        finally:
            journal.upload()
