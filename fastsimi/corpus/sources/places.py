"""The columns that say which part of a file a row means: a stretch, and a channel."""

import math
import re
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple

from ...errors import InputError
from ...io.tables.columns import plain_name
from ..cutting import Place
from .listing import IGNORE_IT, audio_stem, cell_text

_KINDS = {"start": "start", "begin": "start", "onset": "start", "offset": "start"}
_KINDS |= {"end": "end", "stop": "end", "duration": "duration", "dur": "duration"}
_UNITS = "(?P<{}>s|secs?|seconds?|ms|msecs?|milliseconds?|samples?|frames?|idx|index)?"
_TIME = re.compile(
    f"(?:segment|seg|utterance|utt|clip|chunk|audio|time|t)?{_UNITS.format('before')}"
    f"(?P<word>{'|'.join(_KINDS)})(?:time|timestamp)?(?:in)?{_UNITS.format('after')}"
)
_CHANNEL = re.compile("(?:audio)?(?:channel|chan)(?:selector|index|idx|number)?")
_CLEAN, _DEGRADED = ("clean", "reference", "ref", "target"), ("degraded", "deg")
_LENGTHS = ("length", "len", "numsamples", "nsamples", "numframes", "samples", "frames")
_GROUPED = re.compile(r"0|[1-9]\d{0,2}([., ]\d{3})*")
_CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):(\d\d(?:\.\d*)?)")
# A stretch of this many seconds is rare, and one of fewer samples is too short to score.
_MANY = 1000

Cells = Mapping[str, Sequence[Any]]


class _Column(NamedTuple):
    name: str
    word: str
    #: "seconds", "ms", "samples", "frames", or nothing if its name does not tell.
    unit: str = ""


class PlaceColumns:
    """Finds such columns among `names`, for the audio columns `audio`: degraded, then any clean."""

    def __init__(self, names: Collection[str], audio: Sequence[str], source: str) -> None:
        self._source, self._audio = source, audio
        self._has_length = any(plain_name(name) in _LENGTHS for name in names)
        self._is_nemo = audio[0].lower().endswith("filepath")
        common, self._sides = self._recognise(names, [""]), []
        for position, stem in enumerate(map(audio_stem, audio)):
            is_clean = position or (len(audio) == 1 and stem in _CLEAN)
            own = self._recognise(names, [stem, *(_CLEAN if is_clean else _DEGRADED)])
            # Without a start, a duration only describes the file.
            if "start" not in own:
                own.pop("duration", None)
            self._sides.append(side := common | own)
            if not (self._is_nemo or "start" in side):
                side.pop("duration", None)
        self.columns = list(
            {c.name: None for side in self._sides for cs in side.values() for c in cs}
        )
        #: What each column was taken for, once `places` has seen its cells.
        self.meanings: dict[str, str] = {}

    def _recognise(self, names: Iterable[str], owners: list[str]) -> dict[str, list[_Column]]:
        """The columns of each kind whose names start or end with one of the `owners`."""
        found: dict[str, list[_Column]] = {}
        for name in names:
            plain = plain_name(name)
            rests = {cut(o) for o in owners for cut in (plain.removeprefix, plain.removesuffix)}
            for rest in rests if owners == [""] else rests - {plain}:
                if _CHANNEL.fullmatch(rest):
                    found.setdefault("channel", []).append(_Column(name, rest))
                elif time := _TIME.fullmatch(rest):
                    column = _Column(name, time["word"], _unit(time["after"] or time["before"]))
                    found.setdefault(_KINDS[column.word], []).append(column)
        if "end" not in found and sorted(c.word for c in found.get("start", ())) == [
            "offset",
            "onset",
        ]:
            offset, onset = sorted(found["start"], key=lambda column: column.word)
            found |= {"start": [onset], "end": [offset]}
        return found

    def places(
        self, cells: Cells, files: Sequence[Sequence[Hashable]]
    ) -> Iterator[tuple[Place, ...]]:
        """Each row's place in each side. `files` is None in a row that has a file of its own."""
        sides = [
            self._places(side, cells, own) for side, own in zip(self._sides, files, strict=True)
        ]
        return zip(*sides, strict=False)

    def _places(
        self, side: dict[str, list[_Column]], cells: Cells, files: Sequence[Hashable]
    ) -> Iterator[Place]:
        chosen = {}
        for kind, columns in side.items():
            columns = [c for c in columns if any(map(cell_text, cells[c.name]))]
            if kind == "duration" and "start" not in side:  # NeMo knows no other name.
                columns = [c for c in columns if plain_name(c.name) == "duration"]
            if kind == "duration" and "end" in side and not _lacks_an_end(side, cells):
                continue
            if len(columns) > 1:
                raise self._unclear(columns, f"could each be the {kind}")
            if columns:
                chosen[kind] = columns[0]
        channels: Iterable[str | None] = repeat(None)
        if channel := chosen.pop("channel", None):
            self.meanings[channel.name] = "channel"
            channels = (_channel(cell) for cell in cells[channel.name])
        times = {kind: [*map(_time, cells[column.name])] for kind, column in chosen.items()}
        if not any(map(any, times.values())):
            return (Place(channel=channel) for channel in channels)
        self._refuse_thousands([*chosen.values()], cells)
        units = self._units(
            chosen, times, complete="start" in side and len(side.keys() - {"channel"}) > 1
        )
        self.meanings |= {chosen[kind].name: f"{kind} in {unit}" for kind, unit in units.items()}
        in_samples = "samples" in units.values()
        for kind in times:
            if units[kind] == "ms":
                times[kind] = [time and time / 1000 for time in times[kind]]
        starts = [time or 0.0 for time in times.get("start") or [0.0] * len(files)]
        ends = [
            *map(_end, starts, times.get("end", repeat(None)), times.get("duration", repeat(None)))
        ]
        if in_samples:  # For SpeechBrain, a stop that equals the start is the end of the file.
            ends = [None if end == start else end for start, end in zip(starts, ends, strict=True)]
        whole = _holding_several(files, zip(starts, ends, strict=True))

        def place(row: int, start: float, end: float | None, channel: str | None) -> Place:
            if math.isnan(start + (end or 0)):
                names = " and ".join(column.name for column in chosen.values())
                given = " and ".join(f"{cells[c.name][row]!r:.60}" for c in chosen.values())
                unit = "samples" if in_samples else "seconds"
                return Place(problem=("bad_line", f"{names} should be {unit}, not {given}"))
            return Place(
                start, end, channel, in_samples, start > 0 and files[row] not in whole
            ).checked()

        return map(place, range(len(files)), starts, ends, channels)

    def _refuse_thousands(self, columns: list[_Column], cells: Cells) -> None:
        """Where large counts are usual, 32,000 and 32.000 must not be read as 32."""
        if not any(c.unit in ("samples", "ms") or c.word == "stop" for c in columns):
            return

        def texts() -> Iterator[str]:
            return (text for c in columns for text in map(cell_text, cells[c.name]) if text)

        if all(map(_GROUPED.fullmatch, texts())) and not all(map(str.isdigit, texts())):
            raise self._unclear(columns, "seem to have marks between thousands: remove those")

    def _units(
        self, chosen: dict[str, _Column], times: dict[str, list[float | None]], complete: bool
    ) -> dict[str, str]:
        """The unit of each column. Refuses what could be read in two ways."""
        columns, words = [*chosen.values()], [chosen[kind].word for kind in sorted(chosen)]
        as_in_nemo = all(plain_name(c.name) in ("offset", "duration") for c in columns)
        if as_in_nemo and (self._is_nemo or complete):
            return dict.fromkeys(chosen, "seconds")
        numbers = {kind: [t for t in times[kind] if t is not None and t == t] for kind in times}
        if not any(numbers.values()):
            raise self._unclear(columns, "could give a stretch, but not in numbers")
        if not complete and (not columns[0].unit or self._has_length):
            raise self._unclear(columns, "could give a stretch, which needs a start and an end")
        usual = "seconds"
        bare = {kind: numbers[kind] for kind, column in chosen.items() if not column.unit}
        if _are_counts(bare, times):
            is_speechbrain = words == ["stop", "start"] and "wav" in plain_name(self._audio[0])
            usual = "samples" if is_speechbrain else "frames"
        units = {kind: column.unit or usual for kind, column in chosen.items()}
        if "frames" in (used := {*units.values()}) or ("samples" in used and len(used) > 1):
            raise self._unclear(columns, "could count seconds, milliseconds or samples")
        return units

    def _unclear(self, columns: Sequence[_Column], why: str) -> InputError:
        names = " and ".join(repr(column.name) for column in columns)
        return InputError(
            f"{self._source}: {names} {why}. Keep one name for each, such as start_s and end_s, "
            f"start_ms and end_ms, or start_sample and end_sample. {IGNORE_IT}"
        )


def _lacks_an_end(side: dict[str, list[_Column]], cells: Cells) -> bool:
    """Whether some row has a start and no end, so that its duration has to tell."""
    if "start" not in side:
        return False
    rows = zip(cells[side["start"][0].name], cells[side["end"][0].name], strict=True)
    return any(cell_text(start) and not cell_text(end) for start, end in rows)


def _are_counts(bare: dict[str, list[float]], times: dict[str, list[float | None]]) -> bool:
    """Whether columns without a unit hold whole numbers that are too large to pass for seconds."""
    whole = {kind for kind, numbers in bare.items() if all(n.is_integer() for n in numbers)}
    if whole >= {"start", "end"}:
        spans = zip(times["start"], times["end"], strict=True)
        return any((end or 0) - (start or 0) >= _MANY for start, end in spans)
    if whole >= {"start", "duration"}:
        whole = {"duration"}
    return any(max(bare[kind], default=0) >= _MANY for kind in whole)


def _holding_several(files: Iterable[Hashable], stretches: Iterable[Hashable]) -> set[Hashable]:
    """The files that hold different stretches, and so cannot have been cut to one of them."""
    first: dict[Hashable, int] = {}
    pairs = zip(files, map(hash, stretches), strict=True)
    return {file for file, mark in pairs if file and first.setdefault(file, mark) != mark}


def _unit(word: str | None) -> str:
    starts = {"sa": "samples", "s": "seconds", "m": "ms", "f": "frames", "i": "frames"}
    return next((unit for start, unit in starts.items() if (word or "").startswith(start)), "")


def _end(start: float, end: float | None, duration: float | None) -> float | None:
    if end is None and duration and duration != -1:
        return start + duration
    return None if end == -1 else end


def _time(cell: object) -> float | None:
    return seconds(text) if (text := cell_text(cell)) else None


def _channel(cell: object) -> str | None:
    """Lists of one number, and the floats of a data frame with gaps, mean that number."""
    return cell_text(cell).strip("[]").removesuffix(".0") or None


def seconds(cell: object) -> float:
    """A time with a decimal point or comma, or as hours:minutes:seconds. NaN if it is none."""
    text = str(cell).replace(",", ".")
    try:
        return float(text)
    except ValueError:
        if not (clock := _CLOCK.fullmatch(text)):
            return math.nan
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
