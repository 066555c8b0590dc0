"""The compile cache, which replaces Numba's own because that one is unsafe on clusters.

Each compiled kernel is one file, named by a hash of all that shaped its code and put in place by a
rename. So nothing goes stale, no two processes disagree about a file, and there is no index to
lock. Any failure to read or write only costs a compilation.
"""

import contextlib
import functools
import hashlib
import os
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np

_RELATIVE_IMPORT = re.compile(rb"^from (\.+)([\w.]+) import ", re.MULTILINE)
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path | None:
    """Where compiled kernels are kept, or None if there is no safe place."""
    if chosen := os.environ.get("FASTSIMI_CACHE_DIR"):
        return Path(chosen)
    try:
        base = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME")
        folder = Path(base or Path.home() / ".cache") / "fastsimi"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        found = folder.stat()
    except (OSError, RuntimeError):
        return None
    # The files are pickles: whoever can write them can run code as this user.
    if os.name == "posix" and (found.st_uid not in (0, os.geteuid()) or found.st_mode & 0o022):
        return None
    return folder


@functools.cache
def _source_hash(path: Path) -> str:
    """Hash a module and, through its imports, every callee and constant that it can reach."""
    source = path.read_bytes()
    hashes = [
        _source_hash(path.parents[len(dots) - 1] / f"{name.decode().replace('.', '/')}.py")
        for dots, name in sorted(set(_RELATIVE_IMPORT.findall(source)))
    ]
    return hashlib.sha256(source + "".join(hashes).encode()).hexdigest()


class KernelFiles:
    """The files of one kernel. A `variant` tells its argument types and its CPU."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__name__}"
        # Hashed now, so that an upgrade under a running job cannot file old code under a new key.
        self._source = _source_hash(Path(function.__code__.co_filename))

    def _file(self, variant: object) -> Path | None:
        folder = cache_folder()
        key = (
            self._source,
            variant,
            sys.implementation.cache_tag,
            [package.__version__ for package in (numba, llvmlite, np)],
            (numba.config.BOUNDSCHECK, int(numba.config.OPT)),
        )
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:32]
        return folder / f"{self._name}-{digest}" if folder else None

    def read(self, variant: object) -> bytes | None:
        file = self._file(variant)
        try:
            content = file.read_bytes() if file else b""
        except OSError:
            return None
        checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        return code if checksum == hashlib.sha256(code).digest() else None

    def write(self, variant: object, code: bytes) -> None:
        if (file := self._file(variant)) is None:
            return
        with contextlib.suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
                draft = Path(scratch, file.name)
                draft.write_bytes(hashlib.sha256(code).digest() + code)
                draft.chmod(0o644)
                draft.replace(file)
