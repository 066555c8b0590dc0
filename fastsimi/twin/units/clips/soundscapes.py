"""Random noises of many kinds, so that a blind model learns speech and not a list of noises.

Each takes a generator, a length and a rate, and gives float32 samples at no particular level.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.fft import irfft, next_fast_len, rfft

from ....stimuli.processing import reverberate
from ....stimuli.stft import Stft
from ....stimuli.waveform import Waveform, at_level, rms
from .channels import filtered, frequencies, room_response
from .contours import amplitude, colour, log_uniform, ripple, surface, wander

_TABLE = 2048  # Points in one period of a tone.
_EVENT_SHARES = 0.25, 0.2, 0.2, 0.25, 0.1


def coloured(rng: Generator, length: int, fs: int) -> Waveform:
    """Stationary Gaussian noise: hiss, fans, rumble."""
    size = next_fast_len(length, real=True)
    spectrum = rng.standard_normal(2 * (size // 2 + 1), np.float32).view(np.complex64)
    gains = colour(rng, frequencies(fs))
    spectrum *= np.repeat(gains, -(-len(spectrum) // len(gains)))[: len(spectrum)]
    return np.asarray(irfft(spectrum, size)[:length])


def drifting(rng: Generator, length: int, fs: int) -> Waveform:
    """Noise whose spectrum changes, slowly like traffic and wind or quickly like water."""
    stft = Stft.at(fs)
    frames, bins = -(-length // (stft.frame // 2)) + 1, stft.dft // 2 + 1
    spectra = rng.standard_normal((frames, 2 * bins), np.float32).view(np.complex64)
    field = surface(rng, (frames, bins), log_uniform(rng, 1.5, 100), int(log_uniform(rng, 1, 30)))
    spectra *= amplitude(field * rng.uniform(2, 11)) * colour(rng, frequencies(fs, bins))
    return stft.synthesise(spectra, length)


def modulated(rng: Generator, length: int, fs: int) -> Waveform:
    """Coloured noise that swells at random, pulses like a machine or is switched on and off."""
    return coloured(rng, length, fs) * _envelope(rng, length, fs)


def impulsive(rng: Generator, length: int, fs: int) -> Waveform:
    """Knocks, steps, clatter and crackle: a few decaying sounds, struck at random or in time."""
    total = np.zeros(length, np.float32)
    for _ in range(rng.integers(1, 4)):
        decay = log_uniform(rng, 0.001, 0.15) * fs
        time = np.arange(int(5 * decay) + 16, dtype=np.float32)
        sound = coloured(rng, len(time), fs)
        if rng.random() < 0.4:  # It rings, as glass and metal do.
            pitches = rng.uniform(0.03, 2.8, (rng.integers(1, 6), 1)).astype(np.float32)
            sound = np.sin(pitches * time).sum(axis=0) + sound * (0.3 / rms(sound))
        sound *= np.exp(-time / decay) / rms(sound)
        gap = max(fs / log_uniform(rng, 0.7, 40), decay / 2)
        count = int(length / gap) + 1
        regular = (np.arange(count) + rng.random()) * gap % length
        starts = regular if rng.random() < 0.3 else rng.uniform(0, length, count)
        gains = amplitude(rng.standard_normal(count, np.float32) * rng.uniform(1, 8))
        for start, gain in zip(starts.astype(int).tolist(), gains, strict=True):
            total[start : start + len(sound)] += gain * sound[: length - start]
    return total


def tonal(rng: Generator, length: int, fs: int) -> Waveform:
    """Hum, engines, whistles, alarms and birds: a tone that holds, wavers or sweeps."""
    pitch = log_uniform(rng, 25, 3000)
    bend = log_uniform(rng, 0.001, 0.3) * wander(rng, length, fs * log_uniform(rng, 0.05, 3))
    tone = _tone(rng, pitch * np.exp(bend), fs)
    return tone * _envelope(rng, length, fs) if rng.random() < 0.5 else tone


def music(rng: Generator, length: int, fs: int) -> Waveform:
    """A few voices of held or plucked notes, perhaps with drums."""
    beat = round(fs * log_uniform(rng, 0.12, 0.5))
    total = np.zeros(length, np.float32)
    for _ in range(rng.integers(1, 5)):
        held = beat * int(rng.choice([1, 1, 2, 4]))
        steps = rng.integers(-7, 8, length // held + 1)
        notes = (log_uniform(rng, 70, 900) * 2 ** (steps / 12)).astype(np.float32)
        time = np.arange(held, dtype=np.float32) / fs
        shape = np.exp(-time / log_uniform(rng, 0.08, 3))
        shape *= np.minimum(time / log_uniform(rng, 0.003, 0.08), 1)
        loudness = (rng.uniform(0.2, 1, (len(notes), 1)).astype(np.float32) * shape).ravel()
        voice = _tone(rng, np.repeat(notes, held)[:length], fs) * loudness[:length]
        total += at_level(voice, rng.uniform(-10, 0))
    if rng.random() < 0.4:
        total += at_level(impulsive(rng, length, fs), rng.uniform(-12, 0))
    return total


def call(rng: Generator, length: int, fs: int) -> Waveform:
    """Animals, creaks, horns and buzzers: a rough or steady buzz through fixed resonances."""
    bend = log_uniform(rng, 0.002, 0.3) * wander(rng, length, fs * log_uniform(rng, 0.1, 1))
    bend += log_uniform(rng, 0.001, 0.2) * wander(rng, length, fs * log_uniform(rng, 0.003, 0.03))
    cycles = np.cumsum(log_uniform(rng, 40, 900) / fs * np.exp(bend), dtype=np.float64)
    buzz = (cycles % 1 - 0.5).astype(np.float32)
    buzz += rng.standard_normal(length, np.float32) * np.float32(log_uniform(rng, 0.001, 0.3))
    resonances = ripple(rng, frequencies(fs), rng.uniform(0.15, 0.8)) * rng.uniform(0, 10)
    return filtered(buzz, amplitude(resonances))


def events(rng: Generator, length: int, fs: int, sound: Waveform | None = None) -> Waveform:
    """One or a few stretches of `sound`, or of a random one, with silence around them."""
    if sound is None:
        source = (coloured, drifting, tonal, call, music)[rng.choice(5, p=_EVENT_SHARES)]
        sound = source(rng, length, fs)
    gains = np.zeros(length, np.float32)
    for _ in range(int(log_uniform(rng, 1, 9))):
        span = min(round(fs * log_uniform(rng, 0.08, 2.5)), length)
        time = np.arange(1, span + 1, dtype=np.float32) / span
        shape = np.minimum(time / log_uniform(rng, 0.002, 0.6), 1)
        shape *= np.minimum(time[::-1] / log_uniform(rng, 0.002, 0.6), 1)
        if rng.random() < 0.5:
            shape *= np.exp(-time * rng.uniform(0, 7))
        gains[rng.integers(length - span + 1) :][:span] += shape * rng.uniform(0.3, 1)
    return sound * gains


def like_speech(rng: Generator, speech: Waveform, fs: int) -> Waveform:
    """Noise with the long-term spectrum of `speech`, and perhaps its rhythm too."""
    size = next_fast_len(len(speech), real=True)
    powers = np.abs(rfft(speech, size)) ** 2
    width = max(1, round(60 * size / fs))
    smooth = np.add.reduceat(powers, np.arange(0, len(powers), width))
    white = rng.standard_normal(len(speech), np.float32)
    noise = filtered(white, np.sqrt(smooth))
    if rng.random() < 0.4:
        starts = np.arange(0, len(speech), round(fs * log_uniform(rng, 0.01, 0.06)))
        rhythm = np.add.reduceat(np.abs(speech), starts)
        noise *= np.interp(np.arange(len(speech)), starts, rhythm).astype(np.float32)
    return noise


SOURCES: dict[Callable[[Generator, int, int], Waveform], float] = {
    coloured: 0.22,
    drifting: 0.2,
    modulated: 0.14,
    impulsive: 0.14,
    tonal: 0.09,
    music: 0.1,
    call: 0.02,
    events: 0.09,
}


def soundscape(rng: Generator, length: int, fs: int, first: Waveform | None = None) -> Waveform:
    """One of `SOURCES`, or `first`, with up to two others behind it, perhaps in a room."""

    def draw() -> Waveform:
        return list(SOURCES)[rng.choice(len(SOURCES), p=list(SOURCES.values()))](rng, length, fs)

    total = at_level(draw() if first is None else first, 0)
    for _ in range(rng.choice(3, p=[0.5, 0.35, 0.15])):
        total += at_level(draw(), rng.uniform(-20, 2))
    return reverberate(total, room_response(rng, fs)) if rng.random() < 0.2 else total


def _envelope(rng: Generator, length: int, fs: int) -> Waveform:
    period, kind = fs / log_uniform(rng, 0.4, 25), rng.random()
    if kind < 0.45:
        return amplitude(wander(rng, length, period / 2) * rng.uniform(2, 12))
    if kind < 0.8:
        phase = np.arange(length, dtype=np.float32) * (2 * np.pi / period) + rng.uniform(0, 7)
        wave = np.sin(phase)
    else:
        wave = wander(rng, length, period / 2)
    steep = np.clip(wave * (1 if rng.random() < 0.5 else log_uniform(rng, 1, 30)), -1, 1)
    return np.asarray(1 + min(rng.uniform(0.4, 1.3), 0.999) * steep, np.float32)


def _tone(rng: Generator, pitches: Waveform, fs: int) -> Waveform:
    """A random timbre played at a pitch in Hz for each sample."""
    count = max(1, min(int(fs / 2 / pitches.max()), int(log_uniform(rng, 1, 200))))
    orders = np.arange(1, count + 1)
    strengths = orders ** -rng.uniform(0, 2) * np.exp(rng.standard_normal(count) * rng.random())
    table = irfft(np.append(0, strengths * np.exp(2j * np.pi * rng.random(count))), _TABLE)
    places = np.cumsum(pitches * (_TABLE / fs), dtype=np.float64).astype(np.int64)
    return np.asarray(table.astype(np.float32)[places & (_TABLE - 1)])
