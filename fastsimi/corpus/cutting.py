"""Taking the stretch and the channel that a list gives, where that depends on the audio itself."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from numpy.typing import NDArray

from ..errors import Unscorable
from ..io.audio.clips import Clip, open_audio
from ..io.audio.decoder import SEGMENT_OVERSHOOT
from .items import Recording

LATEST = 1e9  # Seconds.
_SAME_LENGTH = 0.1  # Seconds. Lists round their times, and codecs add a frame.


class Samples(NamedTuple):
    """Decoded audio, of shape (frames, channels). `channel` is as in a `Clip`."""

    array: NDArray[Any]
    fs: int
    channel: str | None = None


Audio = Clip | Samples
_Audio = TypeVar("_Audio", bound=Audio)


class Place(NamedTuple):
    """The part of a file that a row asks for, as in a `Recording`, or else the row's problem."""

    start: float = 0.0
    end: float | None = None
    channel: str | None = None
    in_samples: bool = False
    maybe_cut: bool = False
    problem: tuple[str, str] | None = None

    def checked(self) -> "Place":
        """With a problem, if it is no stretch of any file."""
        start, end, latest = self.start, self.end, LATEST * (1000 if self.in_samples else 1)
        if 0 <= start < latest and (end is None or start < end < latest):
            return self
        unit = "samples" if self.in_samples else "s"
        return Place(problem=("bad_segment", f"nothing lies from {start} {unit} to {end} {unit}"))


def cut(
    whole: _Audio, place: Place | Recording, clean: Callable[[], Audio] | None = None
) -> _Audio:
    """The part of the audio at a place. `clean` gives the whole of its reference, if it has one."""
    start, end = place.start, place.end
    if not (start or end or place.channel):
        return whole
    if place.in_samples or place.maybe_cut:
        seconds, fs = _measure(whole)
        if place.in_samples:
            if clean and (other := _measure(clean())[1]) != fs:
                reason = f"its stretch counts samples, but its files have {fs} and {other} Hz"
                raise Unscorable("bad_segment", reason)
            start, end = start / fs, end and end / fs
        if place.maybe_cut and (last := end or (clean and _measure(clean())[0])):
            excess = abs(seconds - (last - start))
            if excess <= _SAME_LENGTH and excess < abs(seconds - last):
                start, end = 0.0, None
    part: Any
    if isinstance(whole, Clip):
        part = whole._replace(start=start, end=end, channel=place.channel)
    else:
        part = Samples(_sliced(whole, start, end), whole.fs, place.channel)
    return part  # type: ignore[no-any-return]


def _sliced(audio: Any, start: float, end: float | None) -> NDArray[Any]:
    seconds = len(audio.array) / audio.fs
    if (start and start >= seconds) or (end and end > seconds + SEGMENT_OVERSHOOT):
        raise Unscorable("bad_segment", f"it ends at {seconds:g} s")
    return audio.array[round(start * audio.fs) : end and round(end * audio.fs)]  # type: ignore[no-any-return]


def _measure(audio: Audio) -> tuple[float, int]:
    """Its seconds and its rate."""
    if isinstance(audio, Samples):
        return len(audio.array) / audio.fs, audio.fs
    # Opened as a segment, compressed audio is decoded once, for this and for its stretches.
    with open_audio(audio._replace(end=LATEST)) as decoder:
        return (decoder.frames or decoder.count_frames()) / decoder.fs, decoder.fs


def count_channels(audio: Audio) -> int:
    """How many channels there are to score: one, if its list has chosen."""
    if audio.channel:
        return 1
    if isinstance(audio, Samples):
        return int(audio.array.shape[1])
    with open_audio(audio._replace(start=0.0, end=None)) as decoder:
        return decoder.channels
