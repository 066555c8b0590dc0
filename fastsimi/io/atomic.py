"""Writing a file so that it is either whole or not there."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ..errors import InputError
from ..urls import is_web
from .paths import AnyPath, Url, as_path
from .stores import upload


def check_writable(path: AnyPath) -> None:
    """Refuse, before any work, a place where `write_atomically` cannot put a file."""
    if isinstance(path, Url):
        if is_web(os.fspath(path)):
            raise InputError(f"{path} cannot be written: name a file, or an object in a store")
    elif not path.parent.is_dir():
        raise InputError(f"there is no folder {path.parent} to write {path.name} in")
    # A new file would take the place of a pipe or a device, rather than be sent through it.
    if (path.exists() and not path.is_file()) or str(path).startswith(("/dev/std", "/dev/fd/")):
        raise InputError(f"{path} is not a plain file: name one to write")


@contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only if the block finishes."""
    check_writable(target := as_path(path))
    if isinstance(target, Url):
        with tempfile.TemporaryDirectory(prefix="fastsimi-") as folder:
            with (draft := Path(folder, "draft")).open("wb") as file:
                yield file
            upload(draft, os.fspath(target))
        return
    target = target.resolve()
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
