"""The conditions of a listening test: every noise at every SNR, plain and processed in each way."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .mixing import noise_at_snr
from .processing import ideal_binary_mask, reverberate, spectral_subtraction
from .stft import Stft
from .waveform import Seed, Waveform


@dataclass(frozen=True, kw_only=True)
class Design:
    """Which conditions to make. Each mask, subtraction and room is one more beside the mixture.

    Attributes:
        noises: Files, or names from `NOISE_KINDS`. By default, speech-shaped noise.
        snrs_db: Without any there is no noise, and only the rooms apply.
        criteria_db: Local criteria of ideal binary masks.
        alphas: Over-subtraction factors of spectral subtraction.
        rooms: Files of impulse responses.
        stft: Frames for masks and subtraction, in place of 32 ms.
    """

    noises: Sequence[str | os.PathLike[str]] = ()
    snrs_db: Sequence[float] = ()
    criteria_db: Sequence[float] = ()
    alphas: Sequence[float] = ()
    rooms: Sequence[str | os.PathLike[str]] = ()
    stft: Stft | None = None

    def __post_init__(self) -> None:
        for name in ("noises", "snrs_db", "criteria_db", "alphas", "rooms"):
            values = np.atleast_1d(getattr(self, name)).tolist()
            object.__setattr__(self, name, tuple(dict.fromkeys(values)))
        if not self.snrs_db and (self.noises or self.criteria_db or self.alphas or not self.rooms):
            raise InputError("give the SNRs to mix at, with `snrs_db`")
        # A trial on a few samples refuses a wrong number before any file is written.
        trial = np.ones(2, np.float32)
        list(Grid(self, 8000, {"trial": trial}, {}).stimuli(trial, 0))


class Condition(NamedTuple):
    """One condition. In quiet, `noise` is empty and `snr_db` is None."""

    noise: str
    snr_db: float | None
    processing: str

    @property
    def name(self) -> str:
        """Such as babble_-5dB or babble_-5dB_mask0."""
        mixture = "quiet" if self.snr_db is None else f"{self.noise}_{self.snr_db:.10g}dB"
        return mixture if self.processing == "none" else f"{mixture}_{self.processing}"


class Grid(NamedTuple):
    """A design for speech of one rate, with its noises and rooms by name and at that rate."""

    design: Design
    fs: int
    noises: Mapping[str, Waveform]
    rooms: Mapping[str, Waveform]

    def stimuli(self, speech: Waveform, seed: Seed) -> Iterator[tuple[Condition, Waveform]]:
        """Every condition of one utterance. A noise gives one excerpt to all of its conditions."""
        for name, source in self.noises.items():
            for snr_db in self.design.snrs_db:
                noise = noise_at_snr(speech, source, snr_db, seed=seed)
                for processing, samples in self._processed(speech, noise):
                    yield Condition(name, snr_db, processing), samples
        if not self.noises:
            for processing, samples in self._in_rooms(speech):
                yield Condition("", None, processing), samples

    def _processed(self, speech: Waveform, noise: Waveform) -> Iterator[tuple[str, Waveform]]:
        mixture, stft = speech + noise, self.design.stft
        yield "none", mixture
        for criterion in self.design.criteria_db:
            masked = ideal_binary_mask(speech, noise, self.fs, criterion_db=criterion, stft=stft)
            yield f"mask{criterion:.10g}", masked
        for alpha in self.design.alphas:
            reduced = spectral_subtraction(mixture, noise, self.fs, alpha=alpha, stft=stft)
            yield f"subtract{alpha:.10g}", reduced
        yield from self._in_rooms(mixture)

    def _in_rooms(self, signal: Waveform) -> Iterator[tuple[str, Waveform]]:
        for name, response in self.rooms.items():
            yield f"room-{name}", reverberate(signal, response)
