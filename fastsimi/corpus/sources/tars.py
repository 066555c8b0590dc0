"""WebDataset tars: members that share a name up to its first dot are one sample."""

import io
import lzma
import tarfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...io.audio.clips import AUDIO_NAME
from ..items import Item, Recording
from .listing import Listing, Request, choose_audio


def tar_listing(path: str, request: Request) -> Listing:
    """The samples of one tar. In `utt7.clean.wav` the column is `clean`; in `utt7.wav`, `audio`."""
    samples: dict[str, dict[str, Recording]] = {}
    words: dict[str, str] = {}
    text_member = (request.columns.get("text") or "txt").removesuffix(".txt")
    with _open(path) as tar:
        kind = "file" if isinstance(tar.fileobj, io.BufferedReader) else "packed"
        for member in tar:
            folder, slash, name = member.name.removeprefix("./").rpartition("/")
            stem, _, ending = name.partition(".")
            key = folder + slash + stem
            if not stem or member.isdir():
                continue
            if AUDIO_NAME.search(name):
                column = ending.rpartition(".")[0] or "audio"
                if column in samples.setdefault(key, {}):
                    raise InputError(f"{path} holds two {column!r} members for {key!r}")
                data = _linked(tar, member)
                samples[key][column] = Recording(
                    path, "", kind, column, data.offset_data, data.size
                )
            elif request.transcripts and ending.removesuffix(".txt") == text_member:
                with suppress(UnicodeDecodeError):  # The sample then fails for want of words.
                    text = tar.extractfile(member).read().decode("utf-8-sig")
                    words[key] = " ".join(text.split())
        # tarfile stops without a word at a damaged header. A true end is blocks of zeros.
        if set(tar.fileobj.read(1 << 20)) != {0}:
            raise InputError(
                f"{path} breaks off at byte {tar.offset}: it is cut short, damaged, "
                "or several tars joined end to end"
            )
    if not samples:
        return Listing(())
    named = {role: name and AUDIO_NAME.sub("", name) for role, name in request.columns.items()}
    available = {column: None for sample in samples.values() for column in sample}
    columns = choose_audio(available, request._replace(columns=named), path)

    def items() -> Iterator[Item]:
        for key, sample in samples.items():
            missing = [column for column in columns if column not in sample]
            status = "unpaired" if request.paired else "unreadable"
            problem = (status, f"the sample has no {missing[0]!r} member") if missing else None
            clean = sample.get(columns[1]) if request.paired else None
            yield Item(key, sample.get(columns[0]), clean, words.get(key), (), problem)

    return Listing(items())


def packed_members(path: str) -> Generator[bytes, tuple[int, int], None]:
    """A cursor on a compressed tar: send it an offset and a size. In order, it unpacks once."""
    with _open(path) as tar:
        offset, size = yield b""
        while True:
            tar.fileobj.seek(offset)
            offset, size = yield tar.fileobj.read(size)


def _linked(tar: Any, member: tarfile.TarInfo) -> tarfile.TarInfo:
    # tar stores a file that it meets again as a link to the first.
    found: tarfile.TarInfo = tar.getmember(member.linkname) if member.islnk() else member
    return found


@contextmanager
def _open(path: str) -> Iterator[Any]:
    damage = (tarfile.TarError, EOFError, OSError, KeyError, ValueError, zlib.error, lzma.LZMAError)
    with Path(path).open("rb") as file:
        try:
            with tarfile.open(fileobj=file) as tar:
                yield tar
        except InputError:
            raise
        except damage as error:
            cause = str(error).partition("\n")[0].rstrip(":")
            raise InputError(f"{path} is not a sound tar file: {cause}") from error
