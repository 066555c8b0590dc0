"""A random clip of speech and a random fate for it: what a model of acoustic units learns from."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ....stimuli.noise import noise_excerpt
from ....stimuli.processing import reverberate
from ....stimuli.waveform import Waveform, at_level, rms
from . import channels
from .contours import log_uniform
from .enhancers import enhanced
from .soundscapes import coloured, events, like_speech, soundscape

LONGEST_SECONDS = 8.0

# Ranges of SNR and their shares. Low ones are the hardest to judge, and so get more.
_SNRS_DB = {(-13, 22): 0.7, (-13, 6): 0.23, (-25, 40): 0.07}
# Loud noise hides a room, and would teach the model to suspect one behind every loud noise.
_QUIETER_IN_ROOMS_DB = 4


class Material(NamedTuple):
    """What clips are made from, all at the rate `fs`."""

    fs: int
    #: Draws at most so many samples of some talker's speech, which are never all zero.
    speech: Callable[[Generator, int], Waveform]
    #: Recordings that take the place of the synthetic noise in a share of the clips.
    noises: Sequence[Waveform] = ()


def clean_clip(rng: Generator, material: Material) -> Waveform:
    """Speech as someone might have recorded it: with pauses, a microphone and a quiet room."""
    fs = material.fs
    speech = material.speech(rng, round(fs * (0.6 + 5.4 * rng.random() ** 0.8)))
    if rng.random() < 0.25:
        speech = channels.companded(rng, speech, fs)
    level, paused = rms(speech), rng.random() < 0.45
    if paused:
        before, after = (fs * rng.exponential(0.5, 2)).astype(int) % (2 * fs)
        parts = [np.zeros(before, np.float32), speech, np.zeros(after, np.float32)]
        if rng.random() < 0.25:
            parts.append(material.speech(rng, 2 * fs))
        speech = np.concatenate(parts)[: round(LONGEST_SECONDS * fs)]
    if rng.random() < (0.85 if paused else 0.2):
        # Above about -30 dB, STOI counts the pauses too, as it does in many real corpora.
        speech = speech + at_level(coloured(rng, len(speech), fs), rng.uniform(-56, -22), level)
    if rng.random() < 0.1:
        room = channels.room_response(rng, fs, direct_db=rng.uniform(17, 28))
        speech = reverberate(speech, room)
    if rng.random() < 0.55:
        speech = channels.filtered(speech, channels.microphone(rng, fs))
    return at_level(speech, 0)


def degraded_pair(rng: Generator, material: Material) -> tuple[Waveform | None, Waveform]:
    """A clean clip and its degraded twin. Now and then there is only noise, and no clean clip."""
    fs = material.fs
    clean = speech = clean_clip(rng, material)
    line = channels.narrow_line(rng, fs) if rng.random() < 0.3 else None
    if rng.random() < 0.08:
        noise = _no_speech(rng, clean, fs)
        return None, line(noise) if line else noise
    room = channels.room_response(rng, fs) if rng.random() < 0.13 else None
    if room is not None:
        speech = reverberate(speech, room)
    degraded = speech
    if rng.random() < (0.87 if room is None else 0.7):
        noise = _noise(rng, material, speech)
        if room is not None:
            noise = reverberate(noise, room) if rng.random() < 0.5 else noise
            noise *= np.float32(10 ** (-_QUIETER_IN_ROOMS_DB / 20))
        degraded = enhanced(rng, speech, noise, fs) if rng.random() < 0.3 else speech + noise
    odds = 3 if degraded is clean else 1
    if rng.random() < 0.05 * odds:
        degraded = channels.clipped(rng, degraded)
    if rng.random() < 0.02 * odds:
        degraded = channels.through_codec(rng, degraded, fs)
    if rng.random() < 0.015 * odds:
        degraded = channels.with_dropouts(rng, degraded, fs)
    if line:  # A narrow band is usually that of the reference too, as when both are 8 kHz files.
        return line(clean) if rng.random() < 0.75 else clean, line(degraded)
    return clean, degraded


def _no_speech(rng: Generator, speech: Waveform, fs: int) -> Waveform:
    """A noise as long as `speech`. Those that come and go amid quiet are the most like words."""
    length = len(speech)
    first = like_speech(rng, speech, fs) if rng.random() < 0.2 else None
    if rng.random() < 0.4:
        return soundscape(rng, length, fs, first)
    noise = at_level(events(rng, length, fs, first), 0)
    if rng.random() < 0.2:
        noise = reverberate(noise, channels.room_response(rng, fs))
    if rng.random() < 0.7:
        noise += at_level(coloured(rng, length, fs), rng.uniform(-60, -5))
    return noise


def _noise(rng: Generator, material: Material, speech: Waveform) -> Waveform:
    """A noise for `speech`, at a random SNR."""
    fs, length, kind = material.fs, len(speech), rng.random()
    snr = rng.uniform(*list(_SNRS_DB)[rng.choice(len(_SNRS_DB), p=list(_SNRS_DB.values()))])
    if material.noises and rng.random() < 0.4:
        recording = material.noises[int(rng.integers(len(material.noises)))]
        first = noise_excerpt(recording, length, seed=rng)
    elif kind < 0.27:
        talkers = int(log_uniform(rng, 1.3, 12))
        first = sum((_stream(rng, material, length) for _ in range(talkers)), np.zeros_like(speech))
        if talkers > 3 and rng.random() < 0.3:  # A crowd, from shifted copies.
            shifts = rng.integers(length, size=rng.integers(2, 8))
            first = sum((np.roll(first, shift) for shift in shifts), first)
        if rng.random() < 0.4:
            first = channels.filtered(first, channels.microphone(rng, fs))
        # With no reference, the loudest voice has to count as the one that is meant.
        snr = abs(snr + 2) - 2 if talkers == 1 else snr
    elif kind < 0.39:
        first = like_speech(rng, material.speech(rng, length), fs)
        first = first if len(first) == length else np.resize(first, length)
    else:
        first = None
    return at_level(soundscape(rng, length, fs, first), -snr, rms(speech))


def _stream(rng: Generator, material: Material, length: int) -> Waveform:
    """One voice of a babble."""
    pieces, missing = [], length
    while missing > 0:
        pieces.append(at_level(material.speech(rng, max(missing, material.fs)), 0))
        missing -= len(pieces[-1])
    return np.concatenate(pieces)[:length] * np.float32(rng.uniform(0.6, 1))
