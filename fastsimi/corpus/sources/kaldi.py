"""Kaldi's lists: `wav.scp`, `text`, `utt2spk` and the like."""

import re
from collections.abc import Iterator

from ...errors import InputError, Unscorable
from ...io.audio.clips import AUDIO_NAME
from ...io.files import open_text
from ...io.paths import as_path, folder_of
from ...urls import without_query
from ..items import Item, Recording, bad_line
from .listing import Request
from .locating import list_in

_IN_ARK = re.compile(r"(.+):(\d{1,18})")


def scp_items(path: str, request: Request) -> Iterator[Item]:
    """An item for each line: a path or one for each channel, `file.ark:offset`, or a command."""
    folder, any_path = folder_of(path), False
    for line, key, rest in numbered_lines(path):
        any_path = any_path or bool(rest)
        if not rest:
            yield bad_line(path, line, "expected an id, a space and a path", key)
        elif rest.endswith("|"):
            yield Item(key, request.command(rest[:-1], f"{path}, line {line}"))
        else:
            try:
                yield Item(key, _recording(rest, path, folder, request))
            except Unscorable as refusal:
                yield Item(key, None, problem=(refusal.status, refusal.reason))
    if not any_path:
        raise InputError(
            f"{path} has no line with an id, a space and a path. "
            "For a table, or bare paths under the header 'audio', end the name in .csv"
        )


def _recording(rest: str, path: str, folder: str, request: Request) -> Recording:
    if in_ark := _IN_ARK.fullmatch(rest):
        return request.files([in_ark[1]], path, folder)._replace(offset=int(in_ark[2]))
    words = rest.split()
    several = len(words) > 1 and all(AUDIO_NAME.search(without_query(word)) for word in words)
    return request.files(words if several else [rest], path, folder)


def read_text(path: str) -> dict[str, str]:
    """The words of each id."""
    words: dict[str, str] = {}
    for line, key, rest in numbered_lines(path):
        if key in words:
            raise InputError(f"{path}, line {line}: the id {key!r} is there twice")
        words[key] = " ".join(rest.split())
    return words


def utterance_tables(beside: str) -> dict[str, str]:
    """The files beside a list that give each utterance a value, by the names of their columns."""
    folder = as_path(beside).parent
    files = {path.name.partition(".")[0] for path in folder.glob("utt2?*")}
    names = {"speaker" if name == "utt2spk" else name[4:]: name for name in sorted(files)}
    found = {column: list_in(folder, name) for column, name in (names | {"text": "text"}).items()}
    return {column: path for column, path in found.items() if path}


def numbered_lines(path: str) -> Iterator[tuple[int, str, str]]:
    """The number, the id and the rest of each line that is not blank or a comment."""
    with open_text(path) as file:
        if b"\0" in file.buffer.peek(64)[:64] and not as_path(path).is_file():  # type: ignore[attr-defined]
            raise InputError(f"{path} is a pipe, which can bring a list but not audio")
        for number, line in enumerate(file, 1):
            if (fields := line.split(maxsplit=1)) and fields[0].strip("#"):
                yield number, fields[0], fields[1].strip() if len(fields) > 1 else ""
