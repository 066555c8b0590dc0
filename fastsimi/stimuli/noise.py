"""Seeded noises at unit RMS. Make a long one once; mixing cuts an excerpt for each utterance."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .stft import Stft, power
from .waveform import Seed, Waveform, as_waveform, level, rms

NOISE_KINDS = ("white", "speech-shaped", "babble")

_SPECTRUM_STFT = Stft(2048, 2048)
_DRAWN_UTTERANCES = 200  # More no longer move a long-term spectrum.
_CROWD = 16  # With fewer voices, single words stand out of a babble.
_EDGE_ENERGY = 0.005


def white_noise(length: int, *, seed: Seed = 0) -> Waveform:
    """Gaussian noise of shape (length,).

    >>> white_noise(16000, seed=1).shape
    (16000,)
    """
    noise = np.random.default_rng(seed).standard_normal(_checked(length), dtype=np.float32)
    return _at_unit_level(noise)


def shaped_noise(spectrum: ArrayLike, length: int, *, seed: Seed = 0) -> Waveform:
    """Gaussian noise with a power spectrum given in equal steps from 0 to half the sample rate.

    >>> low_pass = shaped_noise([1, 1, 0, 0, 0], 16000)
    """
    powers = np.asarray(spectrum, dtype=np.float64)
    if powers.ndim != 1 or not (np.isfinite(powers) & (powers >= 0)).all() or not powers.any():
        raise InputError("spectrum must be a list of finite powers, none negative and not all zero")
    shape = np.interp(np.fft.rfftfreq(_checked(length)), np.linspace(0, 0.5, len(powers)), powers)
    gains = np.sqrt(shape / powers.max()).astype(np.float32)
    noise = np.fft.irfft(np.fft.rfft(white_noise(length, seed=seed)) * gains, length)
    return _at_unit_level(noise.astype(np.float32, copy=False))


def speech_shaped_noise(speech: Sequence[ArrayLike], length: int, *, seed: Seed = 0) -> Waveform:
    """Stationary noise with the long-term spectrum of a list of utterances, at their rate.

    Up to 200 utterances are drawn, and each counts at the same level.
    """
    rng = np.random.default_rng(seed)
    drawn = islice(_shuffled(speech, rng), _DRAWN_UTTERANCES)
    spectrum = sum(power(_SPECTRUM_STFT.analyse(utterance)).sum(axis=0) for utterance in drawn)
    return shaped_noise(spectrum, length, seed=rng)


def babble(
    speech: Sequence[ArrayLike], length: int, *, talkers: int = 6, seed: Seed = 0
) -> Waveform:
    """The sum of `talkers` streams, each of randomly drawn utterances at the same level."""
    if talkers < 1:
        raise InputError(f"talkers must be at least 1, not {talkers}")
    rng = np.random.default_rng(seed)

    def endless() -> Iterator[Waveform]:
        while True:
            yield from _shuffled(speech, rng)

    utterances = endless()
    total = np.zeros(_checked(length), np.float32)
    for _ in range(talkers):
        start = 0
        while start < length:
            utterance = next(utterances)
            # Streams begin in mid-utterance, or all would open with the same pause.
            skipped = rng.integers(len(utterance)) if start == 0 else 0
            piece = utterance[skipped:][: length - start]
            total[start : start + len(piece)] += piece
            start += len(piece)
    return _at_unit_level(total)


def make_noise(kind: str, speech: Sequence[ArrayLike], length: int, *, seed: Seed = 0) -> Waveform:
    """One of `NOISE_KINDS` by name, made from a list of utterances that share one rate.

    Its babble is dense whatever the corpus: 16 streams, without the pauses around each utterance.

    >>> from fastsimi.stimuli import demo_sentences
    >>> make_noise("babble", [s.samples for s in demo_sentences()], 16000).shape
    (16000,)
    """
    if kind == "white":
        return white_noise(length, seed=seed)
    if kind == "speech-shaped":
        return speech_shaped_noise(speech, length, seed=seed)
    if kind == "babble":
        rng = np.random.default_rng(seed)
        voices = [_without_pauses(x) for x in islice(_shuffled(speech, rng), _DRAWN_UTTERANCES)]
        return babble(voices, length, talkers=_CROWD, seed=rng)
    raise InputError(f"unknown noise {kind!r}: choose from {', '.join(NOISE_KINDS)}")


def noise_excerpt(recording: ArrayLike, length: int, *, seed: Seed = 0) -> Waveform:
    """A random stretch of a recording, at its own level. A recording too short for it repeats."""
    source = np.asarray(recording)
    if source.ndim != 1 or len(source) < _checked(length):
        source = as_waveform("noise", source)
        start = np.random.default_rng(seed).integers(len(source))
        return np.resize(np.roll(source, -start), length)
    # Only the excerpt is converted and checked, so a long recording costs no more than a short one.
    start = np.random.default_rng(seed).integers(len(source) - length + 1)
    return as_waveform("noise", source[start : start + length])


def _shuffled(speech: Sequence[ArrayLike], rng: np.random.Generator) -> Iterator[Waveform]:
    """The utterances that are not silent, once each, at unit level."""
    found = False
    for index in rng.permutation(len(speech)).tolist():
        utterance = as_waveform(f"speech[{index}]", speech[index])
        if loudness := rms(utterance):
            found = True
            yield utterance / np.float32(loudness)
    if not found:
        raise InputError("this noise is made from speech, but every utterance given is silent")


def _without_pauses(utterance: Waveform) -> Waveform:
    """An utterance less the pauses at its ends. Differencing keeps rumble from counting."""
    energy = np.cumsum(np.square(np.diff(utterance, prepend=0), dtype=np.float64))
    start, stop = np.searchsorted(energy, energy[-1] * np.array([_EDGE_ENERGY, 1 - _EDGE_ENERGY]))
    return utterance[start : stop + 1]


def _at_unit_level(noise: Waveform) -> Waveform:
    noise /= np.float32(level("the noise", noise))
    return noise


def _checked(length: int) -> int:
    if length < 1:
        raise InputError(f"length must be at least 1 sample, not {length}")
    return length
