"""Training material: usable clean speech, and its noisy twins, whether mixed or recorded."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from ...errors import InputError, Unscorable
from ...kernels.runtime.arrays import Floats
from ...scoring.checks import usable_pair, usable_signal
from ...scoring.threads import map_threads
from ...signals.frames import RATE
from ...signals.signal import Signal
from ...stimuli import NOISE_KINDS, add_noise, make_noise
from ...stimuli.mixing import MAX_SNR_DB

Item = TypeVar("Item")
Result = TypeVar("Result")

#: Gives a signal when it is needed, or raises `Unscorable`.
Reader = Callable[[], Signal]
#: One of `NOISE_KINDS`, or a recording.
Noise = str | Signal

CLEAN = "clean"
_NOISE_SECONDS = 300


class Recording(NamedTuple):
    """One utterance of a training corpus."""

    key: str
    read: Reader
    transcript: str | None
    #: Recorded noisy versions of it, by condition.
    twins: Mapping[str, Reader] = {}


class Step(NamedTuple):
    """One iteration of EM. Until the model next changes shape, the likelihood does not fall."""

    condition: str
    #: Counts from 1 again whenever the model changes shape.
    iteration: int
    states: int
    components: int
    log_likelihood: float  # per frame

    def __str__(self) -> str:
        return (
            f"{self.condition}: {self.states} states, {self.components} Gaussians, "
            f"iteration {self.iteration}: log-likelihood {self.log_likelihood:.3f} per frame"
        )


class Update(NamedTuple):
    """How far the training of acoustic units has come."""

    step: int
    steps: int
    rmse: float  # against true STOI, on the clips since the last update

    def __str__(self) -> str:
        return f"step {self.step} of {self.steps}: RMSE against true STOI {self.rmse:.3f}"


class Plan(NamedTuple):
    """How to train, and whom to tell."""

    noises: Mapping[str, Noise]
    snrs: Sequence[float]
    seed: int
    threads: int
    progress: Callable[[Step | Update], None]
    #: Told the key of an utterance that cannot be used, and why.
    skip: Callable[[str, str], None]
    #: For acoustic units: the steps of descent, and whether to leave the built-in model aside.
    steps: int | None = None
    from_scratch: bool = False


def usable(
    function: Callable[[Item], Result], items: Sequence[Item], keys: Sequence[str], plan: Plan
) -> list[Result]:
    """`function` of each item, in order, without those for which it raises `Unscorable`."""

    def attempt(item: Item) -> Result | Unscorable:
        try:
            return function(item)
        except Unscorable as failure:
            return failure

    results = []
    for key, result in zip(keys, map_threads(attempt, items, plan.threads), strict=True):
        if isinstance(result, Unscorable):
            plan.skip(key, result.reason)
        else:
            results.append(result)
    return results


def clean_speech(recording: Recording, longest: float) -> Floats:
    """The samples at `RATE`, if they are fit to train on."""
    signal = recording.read()
    usable_signal(signal, longest, "it")
    if signal.silent:
        raise Unscorable("silent_clean", "it is silent")
    return signal.at(RATE)


def recorded_twin(speech: Floats, twin: Signal) -> Signal:
    """A recorded twin, moved and cut so that its frames are those of the clean speech."""
    delay = round(usable_pair(Signal(speech, RATE), twin, True, "strict")[1] * RATE)
    if twin.silent:
        raise Unscorable("silent", "it is silent")
    padded = np.pad(twin.at(RATE), (max(-delay, 0), len(speech)), mode="symmetric")
    return Signal(padded[max(delay, 0) :][: len(speech)], RATE)


def check_noises(noises: Mapping[str, Noise], snrs: Sequence[float]) -> None:
    """Refuse, before any long work, what `Mixer` cannot use."""
    for name, noise in noises.items():
        if isinstance(noise, Signal):
            try:
                usable_signal(noise, np.inf, f"the noise {name}")
            except Unscorable as failure:
                raise InputError(failure.reason) from None
            if noise.silent:
                raise InputError(f"the noise {name} is silent")
        elif noise not in NOISE_KINDS:
            raise InputError(f"unknown noise {noise!r}: choose from {', '.join(NOISE_KINDS)}")
    if noises and not (len(snrs) and all(abs(snr) <= MAX_SNR_DB for snr in snrs)):
        raise InputError(f"give one or more SNRs within {MAX_SNR_DB} dB of 0; got {snrs!r:.60}")


class Mixer:
    """Seeded mixtures of a corpus with one noise. Each utterance goes through the SNRs in turn."""

    def __init__(self, name: str, speech: Sequence[Floats], copies: int, plan: Plan) -> None:
        noise = plan.noises[name]
        # Seeded by its name, a condition comes out the same whatever others are trained with it.
        self._seed = [plan.seed, zlib.crc32(name.encode(errors="replace"))]
        self._speech, self._copies, self._snrs = speech, copies, plan.snrs
        length = min(_NOISE_SECONDS * RATE, 10 * sum(map(len, speech)))
        if isinstance(noise, str):
            self._noise = make_noise(noise, speech, length, seed=self._seed)
        else:
            self._noise = noise.at(RATE)

    def __call__(self, utterance: int, copy: int) -> Signal:
        """One of an utterance's copies, which are spread evenly over the SNRs."""
        snr = self._snrs[(utterance + copy * len(self._snrs) // self._copies) % len(self._snrs)]
        seed = [*self._seed, utterance, copy]
        try:
            return Signal(add_noise(self._speech[utterance], self._noise, snr, seed=seed), RATE)
        except InputError as error:  # A recording may hold stretches of digital silence.
            raise Unscorable("silent", str(error)) from None
