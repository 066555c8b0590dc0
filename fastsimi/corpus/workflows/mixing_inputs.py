"""Reading the speech, noises and rooms that `mix_corpus` combines, at each rate that it meets."""

import math
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import InputError, Unscorable
from ...io.audio.clips import Clip, open_audio
from ...io.audio.decoder import Channel
from ...signals.limits import check_rate
from ...signals.signal import Signal
from ...stimuli import NOISE_KINDS, make_noise, without_clipping
from ...stimuli.conditions import Design, Grid
from ...stimuli.waveform import Waveform, as_waveform, level
from ..items import Corpus, Item
from ..reading import Reader

MAX_MIX_SECONDS = 3600

_NOISE_SECONDS = 60
# Noise is made from up to this many recordings, and from this much audio in all.
_VOICES, _VOICE_SECONDS = 200, 1200
_FAINT = 1e-3  # A peak below this would be lost in a PCM file.


class Utterance(NamedTuple):
    """Samples within full scale, and the bits that a file needs to hold them."""

    key: str
    samples: Waveform
    fs: int
    bits: int


class MixingInputs:
    """A design's files, read and checked before any work, and the noises made for it."""

    def __init__(self, corpus: Corpus, design: Design, channel: Channel, seed: int) -> None:
        self._corpus, self._design, self._channel, self._seed = corpus, design, channel, seed
        self._reader = Reader()
        noises = design.noises or ["speech-shaped"] * bool(design.snrs_db)
        self._noises = named_sources(noises, "noise")
        self._rooms = named_sources(design.rooms, "room")
        files = {*self._noises.values()}.difference(NOISE_KINDS).union(self._rooms.values())
        self._files = {path: _read_file(path) for path in files}
        made_of_speech = {*self._noises.values()} & {"speech-shaped", "babble"}
        self._voices = self._draw_voices() if made_of_speech else []
        self._grids: dict[tuple[int, int], Grid] = {}

    def read(self, item: Item) -> Utterance:
        """An item's speech. Raises `Unscorable` if there is none to mix."""
        return _decode(item.key, self._reader.clips(item)[0], self._channel)

    def grid(self, utterance: Utterance) -> Grid:
        """The design at an utterance's rate, with made noises that outlast it."""
        fs, length = utterance.fs, _NOISE_SECONDS * utterance.fs
        length <<= max(0, math.ceil(math.log2(len(utterance.samples) / length)))
        if (fs, length) not in self._grids:
            noises = {name: self._noise(kind, fs, length) for name, kind in self._noises.items()}
            rooms = {name: _at(self._files[path], fs) for name, path in self._rooms.items()}
            self._grids[fs, length] = Grid(self._design, fs, noises, rooms)
        return self._grids[fs, length]

    def _noise(self, source: str, fs: int, length: int) -> Waveform:
        if source not in NOISE_KINDS:
            return _at(self._files[source], fs)
        voices = [_at(voice, fs) for voice in self._voices if source != "white"]
        return make_noise(source, voices, length, seed=[self._seed, zlib.crc32(source.encode())])

    def _draw_voices(self) -> list[Utterance]:
        drawn = set(np.random.default_rng(self._seed).permutation(len(self._corpus))[:_VOICES])
        voices = []
        for index, item in enumerate(self._corpus):
            if index in drawn:
                with suppress(Unscorable):  # It is reported when its turn comes.
                    voice = self.read(item)
                    share = _VOICE_SECONDS * voice.fs // len(drawn)
                    start = max(0, len(voice.samples) - share) // 2
                    voices.append(voice._replace(samples=voice.samples[start:][:share].copy()))
        return voices


def named_sources(sources: Iterable[object], role: str) -> dict[str, str]:
    """Noises or rooms by name: kinds of noise under their own, and files under their stems."""
    names: dict[str, str] = {}
    kinds = NOISE_KINDS if role == "noise" else ()
    for given in map(str, sources):
        source = given.lower() if given.lower() in kinds else given
        if source not in kinds and not Path(source).is_file():
            others = f", nor one of {', '.join(kinds)}" if kinds else ""
            raise InputError(f"the {role} {source} is not a file{others}")
        if (other := names.setdefault(Path(source).stem, source)) != source:
            raise InputError(f"{other} and {source} would give their conditions one name")
    return names


def _read_file(path: str) -> Utterance:
    try:
        return _decode(path, Clip(path), "auto")
    except Unscorable as failure:
        raise InputError(failure.reason) from None


def _decode(key: str, clip: Clip, channel: Channel) -> Utterance:
    try:
        with open_audio(clip, channel=channel) as decoder:
            fs = check_rate(decoder.fs, f"the rate of {key}")
            most = MAX_MIX_SECONDS * fs
            if decoder.frames > most or len(decoded := decoder.read(most)) > most:
                raise InputError(f"{key} is longer than the limit of {MAX_MIX_SECONDS} s")
        samples = as_waveform(key, decoded)
        level(key, samples)
    except InputError as error:
        raise Unscorable("unusable", str(error)) from None
    if decoded.dtype == np.int16:
        return Utterance(key, samples / np.float32(2**15), fs, 16)
    if (peak := np.abs(samples).max()) < _FAINT:
        samples = samples / peak
    return Utterance(key, without_clipping(samples), fs, 24)


def _at(audio: Utterance, fs: int) -> Waveform:
    """Resampled, on a scale of its own."""
    return audio.samples if audio.fs == fs else Signal(audio.samples, audio.fs).at(fs)
