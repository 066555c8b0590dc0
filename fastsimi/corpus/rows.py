"""From files, bytes and arrays to rows. Commands and pipelines all score through this."""

import math
import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, Unscorable
from ..io.audio.decoder import Channel
from ..scoring import checks
from ..scoring.batches import chunk_seconds
from ..scoring.recordings import Utterance, chunks_of
from ..scoring.results import Results
from ..scoring.scorer import Scorer
from ..signals.signal import Signal
from .budget import MemoryBudget
from .cutting import Audio
from .reading import LONG, Loaded, check_channel, load

# Raise it with any change to listing, decoding, cutting or channels that changes what is scored.
_READING_REVISION = 2
_READ_AHEAD = 1 << 21  # Samples of one side. Reading more would push them out of the cache.
_CACHED_SAMPLES = 2 * LONG  # Of clean recordings that serve several rows, for each worker.
_CHANNELS = ("channel", "clean_channel")


class Request(NamedTuple):
    """One row to score. Its recordings are in whatever form the caller's `locate` takes."""

    degraded: Any
    clean: Any = None
    transcript: str | None = None
    options: Mapping[str, object] | None = None
    #: Whether other rows have the same clean recording, which must then be hashable.
    shares_clean: bool = False
    #: The status and reason of a row that is known to fail.
    problem: tuple[str, str] | None = None


class Scored(NamedTuple):
    results: Results
    #: For each row that was scored, how many of its files have several channels.
    multichannel: list[int]


class _Side(NamedTuple):
    signals: tuple[Signal, ...]
    multichannel: bool
    loaded: Loaded
    #: What the row says of its channel.
    channel: str


def row_columns(scorer: Scorer) -> dict[str, type]:
    """The scorer's columns, with the duration after the reason, and the channels at the end."""
    columns: dict[str, type] = {}
    for name, kind in scorer.columns.items():
        columns |= {name: kind, "duration_s": float} if name == "reason" else {name: kind}
    return columns | dict.fromkeys(_CHANNELS[: 1 + scorer.needs.paired], str)


def rules_of(scorer: Scorer) -> dict[str, int]:
    """The revision of each part of fastsimi that decides a row."""
    metrics = {metric.name: metric.revision for metric in scorer.needs.metrics}
    return {"reading": _READING_REVISION, "checks": checks.REVISION, **metrics}


def check_choices(scorer: Scorer, paired: bool, channel: object) -> None:
    """Refuse what is no scorer, one that would take the wrong side, or a wrong channel."""
    if not hasattr(scorer, "needs"):
        raise TypeError(
            f"scorer must be such as PairScorer(['stoi']) or BlindScorer(); got {scorer!r:.60}"
        )
    if paired and not scorer.needs.paired:
        raise InputError(
            "a blind scorer takes no clean references: use find_recordings, or clean=None"
        )
    if scorer.needs.paired and not paired:
        raise InputError("audio without clean references needs a blind scorer")
    check_channel(channel, each=True)
    if scorer.needs.two_ears and channel not in ("auto", 0):
        raise InputError("a metric of two ears takes both channels, so `channel` cannot be chosen")


class RowScorer:
    """Reads a few rows at a time, and scores them as one chunk. Use one in each thread.

    With a `budget`, as in a corpus run, long recordings wait for memory, and any error costs only
    its own row.
    """

    def __init__(
        self,
        scorer: Scorer,
        channel: Channel,
        locate: Callable[[Any], Audio],
        budget: MemoryBudget | None = None,
    ) -> None:
        self._scorer, self._needs, self._columns = scorer, scorer.needs, row_columns(scorer)
        # Under "all", each request names its channel. A mono recording may still have a stereo
        # reference.
        self._channel: Channel = "auto" if channel == "all" else channel
        self._locate, self._budget = locate, budget
        self._survived = Exception if budget else Unscorable
        self._cleans: dict[Hashable, _Side] = {}
        self._cached_samples = 0
        self._reservation: ExitStack | None = None

    def __call__(
        self,
        requests: Iterable[Request],
        count: int,
        seconds: float = math.inf,
        clock: Callable[[], float] = time.perf_counter,
    ) -> Scored:
        """Score `count` requests, or the first ones if they take more than `seconds`."""
        deadline, scored = clock() + seconds, Scored(Results(count, self._columns), [])
        waiting: dict[int, Utterance] = {}
        durations, room = scored.results.values["duration_s"], math.nan
        try:
            for row, request in enumerate(requests):
                if utterance := self._read(request, row, scored):
                    if not waiting:
                        room = min(
                            chunk_seconds(self._needs), _READ_AHEAD / utterance.degraded[0].fs
                        )
                    waiting[row] = utterance
                    room -= durations[row]
                    del utterance  # Each is let go before its memory is promised to another worker.
                if room <= 0 or self._reservation or clock() > deadline:
                    self._score(waiting, scored.results)
                    waiting.clear()
                    self._release()
                    if clock() > deadline:
                        break
            self._score(waiting, scored.results)
        finally:
            self._release()
        return scored

    def _read(self, request: Request, row: int, scored: Scored) -> Utterance | None:
        scored.multichannel.append(0)
        sides: list[_Side] = []
        try:
            if request.problem:
                raise Unscorable(*request.problem)
            sides.append(self._side(request.degraded))
            if self._needs.paired:
                sides.append((self._shared if request.shares_clean else self._side)(request.clean))
                if sides[0].loaded.channel != sides[1].loaded.channel:
                    self._agree(sides, request)
        except self._survived as error:
            _fail(scored.results, row, error)
            return None
        finally:
            values = scored.results.values
            if sides:
                values["duration_s"][row] = sides[0].signals[0].duration
                values["channel"][row] = sides[0].channel
                scored.multichannel[-1] = int(sides[0].multichannel)
            if len(sides) > 1:
                values["clean_channel"][row] = str(sides[1].loaded.channel)
                scored.multichannel[-1] += sides[1].multichannel
        clean = sides[1].signals if self._needs.paired else ()
        return Utterance(sides[0].signals, clean, request.transcript, request.options)

    def _agree(self, sides: list[_Side], request: Request) -> None:
        """Where "auto" took a later channel on one side, take it on the other too if it can."""
        for own, recording in enumerate((request.degraded, request.clean)):
            mine, other = sides[own].loaded, sides[1 - own].loaded
            alike = other.audible and mine.channels == other.channels
            if alike and mine.channel == 0 and other.channel in mine.audible[1:]:
                sides[own] = self._side(recording, other.channel)

    def _side(self, recording: Any, channel: Channel | None = None) -> _Side:
        audio, needs = self._locate(recording), self._needs
        hold, longest = needs.paired, needs.longest
        if channel is not None:
            audio = audio._replace(channel=None)
        elif needs.two_ears:
            channel = 0
        else:
            channel = self._channel
        first = load(audio, channel, before_long=self._reserve, hold=hold, longest=longest)
        if needs.two_ears and first.channels == 2 and not audio.channel:
            right = load(audio, 1, hold=hold, longest=longest).signal
            return _Side((first.signal, right), False, first._replace(channel="all"), "all")
        if first.channels == 1:  # Its list may know it as one microphone of several.
            return _Side((first.signal,), False, first, audio.channel or "0")
        return _Side((first.signal,), True, first, str(first.channel))

    def _shared(self, recording: Hashable) -> _Side:
        """A clean recording that serves several rows. The latest are kept, with their analyses."""
        if side := self._cleans.get(recording):
            return side
        side = self._side(recording)
        if type(side.signals[0]) is Signal:
            self._cached_samples += _weight(side)
            while self._cleans and self._cached_samples > _CACHED_SAMPLES:
                self._cached_samples -= _weight(self._cleans.pop(next(iter(self._cleans))))
            self._cleans[recording] = side
            for signal in side.signals:
                signal.keeps_analyses = True
        return side

    def _reserve(self, seconds: float, fs: int) -> None:
        # Once for both sides: waiting while holding could deadlock.
        if self._budget and not self._reservation:
            samples = seconds * self._needs.analysed_rate(fs) * (1 + self._needs.two_ears)
            self._reservation = ExitStack()
            self._reservation.enter_context(self._budget.reserve(samples))

    def _release(self) -> None:
        if self._reservation:
            self._reservation.close()
        self._reservation = None

    def _score(self, utterances: Mapping[int, Utterance], results: Results) -> None:
        for chunk in chunks_of(utterances, results):
            reported = len(results.failures)
            try:
                self._scorer(chunk)
            except self._survived as error:
                del results.failures[reported:]
                for name in self._scorer.columns.keys() & results.values.keys():
                    results.put(name, chunk.rows, "" if self._columns[name] is str else math.nan)
                if len(chunk) == 1:
                    _fail(results, int(chunk.rows[0]), error)
                    continue
                for row in chunk.rows.tolist():  # Only the row that is to blame should fail.
                    self._score({row: utterances[row]}, results)


def _weight(side: _Side) -> int:
    return sum(signal.length for signal in side.signals) + 16000  # Even an empty one takes room.


def _fail(results: Results, row: int, error: BaseException) -> None:
    if isinstance(error, Unscorable):
        results.fail(np.array([row]), error.status, error.reason)
    else:  # Such as MemoryError.
        results.fail(np.array([row]), "crashed", f"{type(error).__name__}: {error}")
