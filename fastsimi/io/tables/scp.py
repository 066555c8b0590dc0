"""Scores as Kaldi and ESPnet keep them: a file of `key value` lines for each metric."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from ...errors import InputError
from ..atomic import write_atomically
from ..paths import AnyPath, as_path
from .reading import Table


def scp_paths(
    folder: str | os.PathLike[str], metrics: Iterable[str], *, overwrite: bool
) -> dict[str, AnyPath]:
    """Each metric's file. Ask before any long work, since it refuses files that exist."""
    if as_path(folder).is_file():
        raise InputError(f"{folder} is a file: name a folder")
    paths = {metric: as_path(folder) / f"{metric}.scp" for metric in metrics}
    for path in paths.values():
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists: pass `overwrite=True` to replace it")
    return paths


def write_scp(
    table: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    metrics: Iterable[str],
    *,
    overwrite: bool = False,
) -> None:
    """Write `folder/METRIC.scp` from a table of scores: `key value` lines, sorted by key.

    A row without a score has `nan`. White space in a key is written as in a URL, such as `%20`.
    """
    scores = Table(table, expect=["key"])
    paths = scp_paths(folder, map(scores.require, metrics), overwrite=overwrite)
    if isinstance(local := as_path(folder), Path):
        local.mkdir(parents=True, exist_ok=True)
    for metric, path in paths.items():
        cells = scores.read([scores.require("key"), metric]).cells.values()
        lines = sorted(map(_line, *cells))
        with write_atomically(path) as file:
            file.writelines(lines)


def _line(key: object, score: object) -> bytes:
    word = re.sub(r"[\s\0-\x1f]", lambda found: quote(found[0]), str(key))
    return f"{word} {'nan' if score in (None, '') else score}\n".encode(errors="backslashreplace")
