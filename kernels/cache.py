"""The compile cache, which replaces Numba's own because that one is unsafe on clusters.

Each compiled kernel is one file, named by a hash of all that shaped its code and put in place by a
rename. So nothing goes stale, no two processes disagree about a file, and there is no index to
lock. Any failure to read or write only costs a compilation.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import compiler, serialize
from numba.core.runtime import rtsys

_SIBLING_IMPORT = re.compile(rb"^from \.(\w+) import ", re.MULTILINE)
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
    imported = sorted(set(_SIBLING_IMPORT.findall(source)))
    hashes = [_source_hash(path.with_name(f"{name.decode()}.py")) for name in imported]
    return hashlib.sha256(source + "".join(hashes).encode()).hexdigest()


class KernelCache:
    """The part of Numba's cache interface that a dispatcher uses."""

    cache_path = None

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__name__}"
        # Hashed now, so that an upgrade under a running job cannot file old code under a new key.
        self._source = _source_hash(Path(function.__code__.co_filename))

    def _file(self, signature: object, context: Any) -> Path | None:
        folder = cache_folder()
        key = (
            self._source,
            str(signature),
            context.codegen().magic_tuple(),
            sys.implementation.cache_tag,
            [package.__version__ for package in (numba, llvmlite, np)],
            (numba.config.BOUNDSCHECK, int(numba.config.OPT)),
        )
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:32]
        return folder / f"{self._name}-{digest}" if folder else None

    def load_overload(self, signature: object, context: Any) -> Any:
        file = self._file(signature, context)
        try:
            content = file.read_bytes() if file else b""
        except OSError:
            return None
        checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if checksum != hashlib.sha256(payload).digest():
            return None
        # Cached code needs only Numba's runtime, which starts much sooner than its compiler.
        rtsys.initialize(context)
        return compiler.CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: object, result: Any) -> None:
        file = self._file(signature, result.target_context)
        if file is None or result.library.has_dynamic_globals:
            return
        payload = serialize.dumps(result._reduce())
        with contextlib.suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
                draft = Path(scratch, file.name)
                draft.write_bytes(hashlib.sha256(payload).digest() + payload)
                draft.chmod(0o644)
                draft.replace(file)
