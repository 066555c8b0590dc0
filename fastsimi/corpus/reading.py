"""From a `Recording` to a `Signal`: finding the file, and decoding it whole or in blocks."""

import os
import subprocess
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ..errors import InputError, Unscorable
from ..io.archives import packed_members
from ..io.audio.channels import audible_channels, resolve, take_channel
from ..io.audio.clips import Clip, FilePath, open_audio
from ..io.audio.decoder import Channel
from ..io.objects import StoredObject
from ..io.stores import Stamp, StoreError
from ..io.tables.parquet import parquet_cells
from ..signals.frames import RATE
from ..signals.limits import MAX_RATE, MAX_SECONDS, MIN_RATE
from ..signals.signal import Signal
from ..signals.streamed import StreamedSignal
from ..urls import is_remote
from .cutting import Audio, Samples, cut
from .items import Item, Recording
from .links import follow

# Samples. Longer recordings are decoded in blocks, and never held at their own rate.
LONG = 1 << 23
_CURSORS = 4


class Loaded(NamedTuple):
    """One channel of a recording, and how many channels it has."""

    signal: Signal
    channels: int
    #: The channel that was taken, and those that "auto" found loud enough.
    channel: Channel
    audible: Sequence[int]


def load(
    clip: Audio,
    channel: Channel,
    *,
    before_long: Callable[[float, int], None] | None = None,
    hold: bool = True,
    longest: float = MAX_SECONDS,
) -> Loaded:
    """Decode a clip. `before_long` hears the seconds and rate of a long one before it is held.

    Without `hold`, a long one is only checked, for a scorer that reads it again in blocks.
    One of more than `longest` seconds is refused, from its header if that tells.
    """
    if isinstance(clip, Samples):
        return _take(clip, channel)
    with open_audio(clip, channel=channel) as decoder:
        fs, frames, seconds = decoder.fs, decoder.frames, decoder.frames / decoder.fs
        if not MIN_RATE <= fs <= MAX_RATE:
            raise Unscorable("bad_rate", f"its rate is {fs} Hz, not {MIN_RATE} to {MAX_RATE}")
        if seconds > longest:
            raise _too_long(f"{seconds:.1f} s", longest)
        if frames <= LONG:
            samples = decoder.read(min(LONG, longest * fs))  # Its header may give no length.
            if len(samples) > longest * fs:
                raise _too_long("longer", longest)
            if len(samples) <= LONG:
                return Loaded(
                    Signal(samples, fs), decoder.channels, decoder.channel, decoder.audible
                )
            del samples
    audible = decoder.audible

    def read_blocks() -> Iterator[NDArray[Any]]:
        nonlocal decoder, audible
        # Once "auto" has chosen, the channels need not be measured again.
        with open_audio(clip._replace(channel=None), channel=decoder.channel) as decoder:
            yield from decoder.blocks()
            audible = audible or decoder.audible

    # It is read now either way, so that damage shows here, as it does for a short file.
    signal = StreamedSignal(read_blocks, fs, frames)
    if hold:
        if before_long:
            before_long(seconds or MAX_SECONDS, fs)
        signal.at(RATE)
    else:
        _ = signal.finite
    return Loaded(signal, decoder.channels, decoder.channel, audible)


def _take(audio: Samples, channel: Channel) -> Loaded:
    channels = audio.array.shape[1]
    channel = resolve(channel, channels, audio.channel)
    audible = audible_channels(audio.array) if channel == "auto" else []
    samples, channel = take_channel(audio.array, audible[0] if audible else channel)
    return Loaded(Signal(samples, audio.fs), channels, channel, audible)


def check_channel(channel: object, *, each: bool = False) -> None:
    """Refuse what is no choice of a channel. Only a caller that makes rows can take `each` one."""
    words = ("auto", "mean", "all")[: 2 + each]
    if channel not in words and not (isinstance(channel, int) and channel >= 0):
        listed = ", ".join(map(repr, words))
        raise InputError(f"`channel` should be a number from 0 or one of {listed}, not {channel!r}")


def _too_long(lasts: str, longest: float) -> Unscorable:
    return Unscorable("too_long", f"the limit is {longest:g} s, and it lasts {lasts}: cut it up")


class Found(NamedTuple):
    """A recording's file. `stamp` changes when the file does."""

    path: str
    stamp: tuple[int, ...] | None
    #: The files of its further channels.
    more: tuple[str, ...] = ()
    #: If any of these files is in a store: each one's object, or None for a local one.
    objects: tuple[StoredObject | None, ...] = ()

    def source(self) -> FilePath | tuple[FilePath, ...]:
        """As a `Clip` takes it."""
        if not (self.more or self.objects):
            return self.path
        files = zip_longest(self.objects, (self.path, *self.more))
        sources = tuple(stored or path for stored, path in files)
        return sources if self.more else sources[0]


def find_file(recording: Recording, cwd: str, ahead: int = 0) -> Found:
    """Look in the list's folder, then in the working directory, then for Windows' spelling.

    From a store, it also fetches `ahead` bytes.
    """
    path = recording.path
    if recording.kind == "command":
        return Found(path, None)
    if recording.more:
        files = (Recording(one, recording.folder) for one in (path, *recording.more))
        each = [find_file(file, cwd, ahead) for file in files]
        paths, stamps, _, own = zip(*each, strict=True)
        objects = tuple(one[0] if one else None for one in own) if any(own) else ()
        return Found(paths[0], sum(stamps, ()) if all(stamps) else None, paths[1:], objects)
    if is_remote(path):
        stored = StoredObject(path, recording.stamp and Stamp(*recording.stamp))
        stored.fetch_ahead(recording.offset, ahead)
        try:
            return Found(path, tuple(stored.stamp()), (), (stored,))
        except StoreError:  # Reading it will say why.
            return Found(path, None, (), (stored,))
    folders = (recording.folder or cwd, cwd)
    for spelling in (path, path.replace("\\", "/")):
        for folder in folders:
            candidate = os.path.join(folder, spelling)  # noqa: PTH118 (pathlib is slow per file)
            try:
                status = os.stat(candidate)  # noqa: PTH116
            except (OSError, ValueError):
                continue
            return Found(candidate, (status.st_size, status.st_mtime_ns))
    return Found(str(Path(folders[0], path.replace("\0", "?"))), None)


class Reader:
    """Reads the recordings of a corpus, quickest in its order. Use one in each thread."""

    def __init__(self, *, channel: Channel = "auto", cwd: str | None = None) -> None:
        check_channel(channel)
        self._channel = channel
        self._cwd = cwd or str(Path.cwd())
        self._cursors: dict[tuple[Found, str], Generator[Any, Any, None]] = {}
        self._outputs: dict[str, bytes] = {}

    def signal(self, item: Item) -> Signal:
        """An item's own audio. Raises `Unscorable` for an item that cannot be used."""
        return load(self.clips(item)[0], self._channel).signal

    def clips(self, item: Item) -> list[Clip]:
        """An item's audio and, if it has one, its clean reference, ready for the decoder."""
        if item.problem:
            raise Unscorable(*item.problem)
        sides = [(s, find_file(s, self._cwd)) for s in (item.degraded, item.clean) if s]
        return [self.clip(*sides[0], *sides[1:]), *[self.clip(*side) for side in sides[1:]]]

    def clip(
        self, recording: Recording, found: Found, clean: tuple[Recording, Found] | None = None
    ) -> Clip:
        """A recording whose file has been looked for, ready for the decoder."""
        return cut(self._whole(recording, found), recording, clean and partial(self._whole, *clean))

    def _whole(self, recording: Recording, found: Found) -> Clip:
        if recording.kind == "file":
            return Clip(found.source(), 0.0, None, recording.offset, recording.size)
        if recording.kind == "command":
            return Clip(self._output_of(recording.path))
        return Clip(self._unpack(recording, found))

    def _output_of(self, command: str) -> bytes:
        # Segments of one recording follow each other, so each side's last output is kept.
        output = self._outputs.pop(command, None)
        if output is None:
            done = subprocess.run(
                command, shell=True, cwd=self._cwd, stdin=subprocess.DEVNULL, capture_output=True
            )
            if done.returncode:
                said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
                raise Unscorable("unreadable", f"its command ended with {done.returncode}: {said}")
            output = done.stdout
        self._outputs = dict([*self._outputs.items(), (command, output)][-2:])
        return output

    def _unpack(self, recording: Recording, found: Found) -> bytes | str:
        in_parquet, name = recording.kind == "parquet", (found, recording.member)
        try:
            cursor: Any = self._cursors.pop(name, None)
            if cursor is None:
                path = found.path
                cursor = (
                    parquet_cells(path, recording.member) if in_parquet else packed_members(path)
                )
                next(cursor)
            cell = cursor.send(
                recording.offset if in_parquet else (recording.offset, recording.size)
            )
        except (InputError, OSError) as error:
            raise Unscorable("unreadable", str(error)) from error
        self._cursors = dict([*self._cursors.items(), (name, cursor)][-_CURSORS:])
        source = audio_source(cell)
        if isinstance(source, str):
            path = follow(source, found.path, recording.folder, allow_urls=recording.allow_urls)
            return find_file(Recording(path, recording.folder), self._cwd).path
        return source


def audio_source(cell: Any) -> bytes | str:
    """The bytes, or else the path, in a cell of a Hugging Face audio column."""
    source = (cell.get("bytes") or cell.get("path")) if isinstance(cell, dict) else cell
    if not isinstance(source, bytes | str):
        raise Unscorable("unreadable", "its cell holds no audio")
    return source
