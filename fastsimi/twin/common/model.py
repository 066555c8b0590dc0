"""What every kind of twin HMM does: load, save, recognise, synthesise and score."""

import hashlib
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

from numpy.typing import ArrayLike

from ...errors import InputError, Unscorable
from ...kernels.dsp.spectra import Bands
from ...kernels.models.synthesis import synthesise
from ...kernels.runtime.arrays import Floats, Indices
from ...scoring.checks import usable_signal
from ...scoring.chunk import Chunk
from ...scoring.metric import Scores
from ...signals.arguments import as_mono
from ...signals.limits import check_rate
from ...signals.signal import Signal
from .compare import RAW_METRICS
from .features import MEL_ANALYSIS, STOI_ROWS, Analysis, analyse
from .file import Contents, ModelFile, read_model, write_model


class Alignment(NamedTuple):
    """Where in the model a signal is at each frame."""

    #: The states that can be occupied, and their (states, frames) posteriors.
    states: Indices
    posteriors: Floats
    transcript: str
    condition: str


class TwinHMM(ABC):
    """A trained twin HMM. Make one with `fastsimi.train` or `TwinHMM.load`.

    Its methods take one mono signal, and raise `InputError` if that cannot be used. Frames are
    25.6 ms long and 12.8 ms apart.

    Example:
        >>> import fastsimi
        >>> from fastsimi.stimuli import demo_sentences
        >>> speech, texts = zip(*[(s.samples, s.text) for s in demo_sentences()])
        >>> model = fastsimi.train(speech, 16000, texts, noises=[])
        >>> model.recognise(speech[0], 16000)
        'the last ferry leaves the harbour just before midnight'
        >>> len(model.synthesise(speech[0], 16000))
        15
    """

    kind: ClassVar[str]
    #: The scores that it can give, and those that it gives unless asked for others.
    metrics: ClassVar[tuple[str, ...]] = RAW_METRICS
    default_metrics: ClassVar[tuple[str, ...]] = ("thmm_stoi",)
    #: The columns of a row besides its scores and status.
    findings: ClassVar[dict[str, type]]
    #: Whether it can follow a transcript.
    knows_words: ClassVar[bool]
    #: The longest signal that it takes, in seconds.
    longest: ClassVar[float]
    _bands: ClassVar[Bands] = MEL_ANALYSIS

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "TwinHMM":
        """Read a model file. One that is damaged, foreign or too new raises `InputError`."""
        file = read_model(path)
        kind = str(file.header.get("kind"))
        for subclass in TwinHMM.__subclasses__():  # The package `twin` imports every kind.
            if subclass.kind == kind:
                return subclass._from_file(file)
        raise InputError(f"{path} holds a model of unknown kind {kind!r:.60}: upgrade fastsimi")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, whole or not at all."""
        header, arrays = self._contents()
        write_model(path, {"kind": self.kind, **header}, arrays)

    @cached_property
    def fingerprint(self) -> str:
        """A hash that tells this model from any other."""
        header, arrays = self._contents()
        digest = hashlib.sha256(json.dumps([self.kind, header], sort_keys=True).encode())
        for name in sorted(arrays):
            digest.update(arrays[name].tobytes())
        return digest.hexdigest()[:16]

    def recognise(self, degraded: ArrayLike, fs: int) -> str:
        """The words that the model hears."""
        return self.align(degraded, fs).transcript

    def align(self, degraded: ArrayLike, fs: int, transcript: str | None = None) -> Alignment:
        """The state posteriors, given the transcript or else the recognised words."""
        with _refusing():
            return self._align(self._analyse("degraded", degraded, fs), transcript)

    def synthesise(self, degraded: ArrayLike, fs: int, transcript: str | None = None) -> Floats:
        """The model's estimate of the clean speech: STOI's (15, frames) band amplitudes."""
        return self._synthesise(self.align(degraded, fs, transcript))[STOI_ROWS]

    def _analyse(self, name: str, samples: ArrayLike, fs: int) -> Analysis:
        with _refusing():
            signal = Signal(as_mono(name, samples), check_rate(fs))
            usable_signal(signal, self.longest, f"the {name} signal")
            if signal.silent:
                raise Unscorable("silent", f"the {name} signal is silent")
            return analyse(signal, self._bands)

    def _synthesise(self, alignment: Alignment) -> Floats:
        means = self._synthesis_means(alignment.condition)
        return synthesise(alignment.posteriors, alignment.states, means)

    @abstractmethod
    def _score(self, chunk: Chunk, metrics: Sequence[str]) -> dict[str, Scores]:
        """The scores of signals that are finite and of a usable length, with the `findings`."""

    @abstractmethod
    def _align(self, analysis: Analysis, transcript: str | None) -> Alignment:
        """Raises `Unscorable` if the signal and the transcript cannot be aligned."""

    @abstractmethod
    def _synthesis_means(self, condition: str) -> Floats:
        """(states, 31): the mean of each state's SYN density."""

    @abstractmethod
    def _contents(self) -> Contents:
        """The header fields and arrays of its file."""

    @classmethod
    @abstractmethod
    def _from_file(cls, file: ModelFile) -> Self:
        """The model, once everything that a kernel will trust has been checked."""


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except Unscorable as failure:
        raise InputError(f"{failure.reason} ({failure.status})") from None
