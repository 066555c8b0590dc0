"""Options that several commands share."""

import math
from pathlib import Path
from typing import Any

import click

from ..errors import InputError
from ..io.atomic import check_writable
from ..io.paths import AnyPath, Url, as_path

_MOST_NUMBERS = 1000


class PathOrUrl(click.Path):
    """A `Path`, or a `Url` whose store is asked only when it is used."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = as_path(value)
        return path if isinstance(path, Url) else super().convert(path, param, ctx)


class _LocalFile(PathOrUrl):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isinstance(path := super().convert(value, param, ctx), Url):
            self.fail(f"{path} is a URL: download it, and name the file", param, ctx)
        return path


INPUT_FILE = _LocalFile(exists=True, dir_okay=False, path_type=Path)
INPUT_FILE_OR_URL = PathOrUrl(exists=True, dir_okay=False, path_type=Path)
OUTPUT_FILE = PathOrUrl(dir_okay=False, path_type=Path)

overwrite_option = click.option("--overwrite", is_flag=True, help="Replace existing output.")
seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, show_default=True, help="Settles random choices."
)


def check_outputs(*paths: AnyPath | None, overwrite: bool) -> None:
    """Refuse, before any work, files that cannot be written or would be replaced unasked."""
    seen = set()
    for path in filter(None, paths):
        check_writable(path)
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists: choose another name, or pass --overwrite")
        if path.resolve() in seen:
            raise InputError(f"{path} is named for two outputs")
        seen.add(path.resolve())


class NumberList(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    """A tuple of floats, written -5,0,5 or as FIRST:LAST:STEP with both ends included."""

    name = "list"

    def convert(
        self, value: object, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[float, ...]:
        if isinstance(value, tuple):
            return value
        try:
            numbers = [number for part in str(value).split(",") for number in _expand(part)]
        except ValueError:
            self.fail(
                f"{value!r} is neither a list like -5,0,5 nor a range like -10:6:2 "
                f"(first:last:step, up to {_MOST_NUMBERS} values)",
                param,
                ctx,
            )
        return tuple(dict.fromkeys(number + 0 for number in numbers))


def _expand(part: str) -> list[float]:
    numbers = list(map(float, part.split(":")))
    if not all(map(math.isfinite, numbers)):
        raise ValueError(part)
    if len(numbers) == 1:
        return numbers
    first, last, step = numbers
    if not step or not 0 <= (steps := (last - first) / step + 1e-9) < _MOST_NUMBERS:
        raise ValueError(part)
    return [round(first + index * step, 9) for index in range(int(steps) + 1)]
