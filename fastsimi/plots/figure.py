"""What all plots share: matplotlib as an extra, used without pyplot, a display or global state."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..io.atomic import write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PICTURE_FORMATS = ("png", "pdf", "svg", "jpg", "jpeg")


def new_figure(width: float, height: float) -> "Figure":
    """An empty figure of this size in inches, which lays itself out."""
    try:
        from matplotlib.figure import Figure
    except ModuleNotFoundError as error:
        raise InputError("plots need matplotlib: pip install 'fastsimi[plot]'") from error
    return Figure(figsize=(width, height), dpi=110, layout="constrained")


def picture_format(path: str | os.PathLike[str]) -> str:
    """The format in which `save_figure` would write `path`. Ask before any long work."""
    new_figure(1, 1)  # Fails now if matplotlib is missing.
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in PICTURE_FORMATS:
        raise InputError(f"{path}: end the name in .png, .pdf, .svg or .jpg")
    return suffix


def save_figure(figure: "Figure", path: str | os.PathLike[str]) -> None:
    """Write a figure, whole or not at all, in the format that the name asks for."""
    format = picture_format(path)
    with write_atomically(path) as file:
        figure.savefig(file, format=format)
