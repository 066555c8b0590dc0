"""Cutting recordings into utterances, by Kaldi's `segments` or Lhotse's supervisions."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...errors import InputError
from ...io.audio.channels import listed_channel
from ...io.tables.reading import Table, table_format
from ..cutting import Place
from ..items import Item, Recording, bad_line
from .kaldi import numbered_lines
from .lhotse import holds_supervisions
from .places import seconds
from .report import Report

_EXPECTED = "expected an utterance, a recording, a start and an end, and perhaps a channel"


class Segment(NamedTuple):
    """An utterance's place in a recording. One from a bad line has no recording."""

    key: str
    recording: str
    place: Place


def read_segments(path: str) -> list[Segment]:
    """The lines of a `segments` file."""
    segments = []
    for line, key, fields in (
        _supervisions(path) if table_format(path) == "jsonl" else _fields(path)
    ):
        start, end = map(seconds, fields[1:3]) if 3 <= len(fields) <= 4 else (math.nan, math.nan)
        channel = fields[3] if len(fields) == 4 else None
        if math.isnan(start + end) or (channel and listed_channel(channel) is None):
            bad = bad_line(path, line, _EXPECTED, key)
            segments.append(Segment(bad.key, "", Place(problem=bad.problem)))
        else:
            place = Place(start, None if end == -1 else end, channel).checked()
            segments.append(Segment(key, fields[0], place))
    if not any(segment.recording for segment in segments):
        raise InputError(f"{path}: {_EXPECTED} on each line")
    return segments


def _fields(path: str) -> Iterator[tuple[int, str, list[str]]]:
    return ((line, key, rest.split()) for line, key, rest in numbered_lines(path))


def _supervisions(path: str) -> Iterator[tuple[int, str, list[str]]]:
    if not holds_supervisions(table := Table(path)):
        raise InputError(f"{path} holds neither Kaldi's segments nor Lhotse's supervisions")
    for line, row in table.rows_good_or_bad():
        start, channel = seconds(row.get("start")), row.get("channel")
        fields = [row.get("recording_id"), start, start + seconds(row.get("duration"))]
        channels = channel if isinstance(channel, list) else [channel]
        fields += channels if len(channels) == 1 and channel is not None else []
        yield line, str(row.get("id") or ""), [*map(str, fields)]


def cut_into_segments(
    items: Iterable[Item], segments: list[Segment], report: Report, *, own: bool
) -> tuple[Iterable[Item], bool]:
    """The utterances that the segments cut from the items, and whether they cut any.

    Items that are utterances already stay whole. If the segments are not the source's `own`, so
    does any item that they do not name.
    """
    recordings: dict[str, Item] = {}
    for item in items:
        if recordings.setdefault(item.key, item) is not item:
            raise InputError(f"the recording {item.key!r} is listed twice: ids must differ")
    counts = Counter(segment.recording for segment in segments)
    keys = {segment.key for segment in segments}
    named = recordings.keys() & counts.keys()
    others = {key: item for key, item in recordings.items() if key not in counts}
    if not named or (named <= keys and not keys.isdisjoint(others)):
        return recordings.values(), False
    blank = [None] * len(next(iter(recordings.values())).kept)

    def utterances() -> Iterator[Item]:
        for key, recording, place in segments:
            if key in others:
                yield others.pop(key)
            elif item := recordings.get(recording):
                # A system's output for the utterance may bear the name of its recording.
                alone = counts[recording] == 1 or (key == recording and not own)
                degraded = item.degraded and _cut(item.degraded, place, alone and place.start > 0)
                problem = place.problem or item.problem
                if item.degraded and _is_cut(item.degraded) and key != recording:
                    problem = ("bad_segment", f"the list has a stretch of {recording!r} already")
                yield item._replace(key=key, degraded=degraded, problem=problem)
            else:
                unlisted = ("unreadable", f"the recording {recording!r} is not listed")
                yield Item(key, None, kept=blank, problem=place.problem or unlisted)
        if not own:
            yield from others.values()
        elif others:
            example = next(iter(others))
            report.remarks.append(f"Recordings with no segment: {len(others)}, such as {example!r}")

    return utterances(), True


def _is_cut(recording: Recording) -> bool:
    return bool(recording.start or recording.end)


def _cut(recording: Recording, place: Place, maybe_cut: bool) -> Recording:
    if _is_cut(recording):
        return recording
    channel = recording.channel or place.channel
    return recording._replace(
        start=place.start, end=place.end, channel=channel, in_samples=False, maybe_cut=maybe_cut
    )
