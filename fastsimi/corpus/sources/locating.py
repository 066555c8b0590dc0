"""From what a user types to paths: wildcards, shard patterns and Kaldi's folders."""

import glob
import math
import os
import re
from collections.abc import Iterable
from itertools import product
from pathlib import Path

from ...errors import InputError
from ...io.files import COMPRESSIONS
from ...io.paths import AnyPath, Url, as_path
from ...io.stores import list_objects, look_up_together, matching
from ...urls import is_remote, split_url, without_file_scheme
from .folders import in_walking_order

Source = str | os.PathLike[str]

MAX_SHARDS = 1_000_000
_VARYING = re.compile(r"[*?[]")
_BRACES = re.compile(r"\{(\d{1,18}\.\.\d{1,18}|[^{},]*(?:,[^{},]*)+)\}")


def locate(source: Source) -> list[str]:
    """Absolute paths, so that workers elsewhere find them. A Kaldi folder stands for its list."""
    source = without_file_scheme(os.fspath(source))
    if os.path.lexists(source):
        return [_locate(source)]
    parts = _BRACES.split(source)
    choices = [_choices(part) if at % 2 else (1, [part]) for at, part in enumerate(parts)]
    if math.prod(count for count, _ in choices) > MAX_SHARDS:
        raise InputError(f"{source} stands for more than {MAX_SHARDS:,} files")
    paths = [*map("".join, product(*[words for _, words in choices]))]
    if is_remote(source):
        look_up_together(paths)
    return [*map(_locate, paths)]


def _choices(braced: str) -> tuple[int, Iterable[str]]:
    """How many words `000..999` or `a,b` stands for, and those."""
    if "," in braced:
        return braced.count(",") + 1, braced.split(",")
    first, last = braced.split("..")
    padded = any(end.startswith("0") and end != "0" for end in (first, last))
    width, step = max(len(first), len(last)) * padded, 1 if int(first) <= int(last) else -1
    numbers = range(int(first), int(last) + step, step)
    return len(numbers), (str(number).zfill(width) for number in numbers)


def _locate(source: str) -> str:
    if isinstance(url := as_path(source), Url):
        if not (url.exists() or (_VARYING.search(split_url(source)[1]) and matches(source)[1])):
            raise InputError(f"{source}: no such file or folder")
        if url.is_dir():
            list_objects(os.fspath(url))  # It is needed anyway, and answers what follows.
        return (url.is_dir() and list_in(url, "wav.scp")) or os.fspath(url)
    path = Path(source).absolute()
    if not path.exists():
        wildcard = str(Path(glob.escape(str(Path.cwd())), source))
        if not any(glob.iglob(wildcard, recursive=True)):  # noqa: PTH207
            raise InputError(f"{source}: no such file or folder")
        return wildcard
    path = Path((path.is_dir() and list_in(path, "wav.scp")) or path)
    return str(path.resolve() if path.is_dir() else path.parent.resolve() / path.name)


def list_in(folder: AnyPath, name: str) -> str | None:
    """The folder's list of this name, compressed or not."""
    candidates = (folder / f"{name}{ending}" for ending in ("", *COMPRESSIONS))
    return next((os.fspath(path) for path in candidates if path.is_file()), None)


def matches(wildcard: str) -> tuple[str, list[str]]:
    """The folder before the first that can vary, and the paths that match below it."""
    if is_remote(wildcard):
        store, path = split_url(wildcard)
        above = _VARYING.split(path)[0].rpartition("/")[0]
        root = f"{store}/{above}".rstrip("/")
        return root, in_walking_order(matching(root, path[len(above) :].strip("/")))
    # Brackets around one of *, ? and [ stand for that character itself.
    fixed = _VARYING.split(re.sub(r"\[[*?[]\]", "_", wildcard))[0]
    depth, found = fixed.count(os.sep), sorted(set(glob.glob(wildcard, recursive=True)))  # noqa: PTH207
    names = [path.split(os.sep, depth)[-1] for path in found]
    root = found[0].removesuffix(names[0])[:-1]
    return root, [name.replace(os.sep, "/").rstrip("/") for name in names]
