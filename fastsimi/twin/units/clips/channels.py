"""Random rooms, microphones, lines and codecs. None of them delays the signal."""

import io
from collections.abc import Callable

import numpy as np
import soundfile
from numpy.random import Generator
from scipy.fft import irfft, next_fast_len, rfft

from ....signals.signal import Signal
from ....stimuli.waveform import Waveform
from .contours import amplitude, log_uniform, ripple, wander

# Containers and codecs of libsndfile, with their shares. The last two are slow to encode.
CODECS = {
    ("WAV", "GSM610"): 0.4,
    ("WAV", "ULAW"): 0.05,
    ("WAV", "IMA_ADPCM"): 0.1,
    ("WAV", "G721_32"): 0.05,
    ("WAV", "NMS_ADPCM_16"): 0.15,
    ("OGG", "VORBIS"): 0.1,
    ("OGG", "OPUS"): 0.15,
}
_NARROW_RATE = 8000


def frequencies(fs: int, count: int = 513) -> Waveform:
    return np.linspace(0, fs / 2, count, dtype=np.float32)


def filtered(samples: Waveform, gains: Waveform) -> Waveform:
    """`samples` through a zero-phase filter with `gains` in equal steps up to half the rate."""
    size = next_fast_len(len(samples) + 256, real=True)
    spectrum = rfft(samples, size)
    places = np.arange(len(spectrum)) * ((len(gains) - 1) / (len(spectrum) - 1))
    spectrum *= np.interp(places, np.arange(len(gains)), gains).astype(np.float32)
    return np.asarray(irfft(spectrum, size)[: len(samples)])


def microphone(rng: Generator, fs: int) -> Waveform:
    """Gains for `filtered`: a tilt and a few bumps."""
    hertz = frequencies(fs)
    tilt = np.log2(np.maximum(hertz, 80) / 1000) * rng.normal(0, 2)
    return amplitude(tilt + ripple(rng, hertz, rng.uniform(0.4, 2)) * rng.uniform(0, 5))


def companded(rng: Generator, samples: Waveform, fs: int) -> Waveform:
    """Speech with more or less contrast between its loud and soft sounds, at a drifting level."""
    starts = np.arange(0, len(samples), fs // 50)
    loudness = np.convolve(np.add.reduceat(np.abs(samples), starts), [1, 2, 3, 2, 1])[2:-2]
    decibels = 20 * np.log10(loudness / loudness.max() + 0.03) * rng.uniform(-0.4, 0.4)
    decibels += wander(rng, len(starts), log_uniform(rng, 10, 100)) * rng.uniform(0, 3)
    gains = np.interp(np.arange(len(samples)), starts + fs // 100, amplitude(decibels))
    return samples * gains.astype(np.float32)


def band_limit(rng: Generator, fs: int) -> Waveform:
    """Gains for `filtered`: the band of 8 kHz audio, a telephone's, or now and then less."""
    hertz = frequencies(fs)
    top = rng.uniform(3300, 3900) if rng.random() < 0.92 else rng.uniform(1200, 3300)
    decibels = -np.clip((hertz - top) / rng.uniform(4, 12), 0, 90)
    if rng.random() < 0.5:
        below = np.log2(rng.uniform(200, 450) / np.maximum(hertz, 20))
        decibels -= np.clip(below * rng.uniform(12, 45), 0, 70)
    return amplitude(decibels)


def narrow_line(rng: Generator, fs: int) -> Callable[[Waveform], Waveform]:
    """A `band_limit`, a file at 8 kHz, or both. Resampling leaves images that no filter does."""
    gains, kind = band_limit(rng, fs), rng.random()

    def carry(samples: Waveform) -> Waveform:
        if kind < 0.7:
            samples = filtered(samples, gains)
        if kind > 0.3:
            samples = Signal(Signal(samples, fs).at(_NARROW_RATE), _NARROW_RATE).at(fs)[
                : len(samples)
            ]
        return samples

    return carry


def room_response(rng: Generator, fs: int, *, direct_db: float | None = None) -> Waveform:
    """A direct path, `direct_db` above its echoes, which die away in 0.15 to 2.5 s."""
    seconds = log_uniform(rng, 0.15, 2.5)
    time = np.arange(int(0.7 * seconds * fs), dtype=np.float32) / fs
    tail = rng.standard_normal(len(time), np.float32)
    # Echoes are sparse at first, and the high frequencies die sooner.
    density = np.clip((time / rng.uniform(0.01, 0.08)) ** 2, 0.02, 1)
    tail *= (rng.random(len(time)) < density) / np.sqrt(density)
    low = filtered(tail, np.array([1, 0.7, 0.3, 0.1, 0], np.float32))
    decay = -6.9 / seconds * time
    response = low * np.exp(decay) + (tail - low) * np.exp(decay * rng.uniform(1, 2))
    response[: int(fs * rng.uniform(0.001, 0.012))] = 0
    if direct_db is None:  # Far from the talker, or behind a wall, almost nothing is direct.
        direct_db = rng.uniform(-10, 14) if rng.random() < 0.7 else rng.uniform(-25, -10)
    response[0] = np.sqrt(np.square(response).sum()) * 10 ** (direct_db / 20)
    return np.asarray(response, np.float32)


def clipped(rng: Generator, samples: Waveform) -> Waveform:
    """Hard or soft clipping, or coarse quantisation."""
    scaled: Waveform = samples / ((np.abs(samples).max() or 1) * log_uniform(rng, 0.02, 0.7))
    kind = rng.random()
    if kind < 0.15:
        return np.round(scaled * log_uniform(rng, 1, 10))
    return np.tanh(scaled) if kind < 0.35 else np.clip(scaled, -1, 1)


def with_dropouts(rng: Generator, samples: Waveform, fs: int) -> Waveform:
    """Lost packets, replaced by zeros."""
    packet = round(fs * rng.choice([0.01, 0.02, 0.02, 0.04, 0.08]))
    kept = rng.random(len(samples) // packet + 1) > log_uniform(rng, 0.01, 0.35)
    return np.where(np.repeat(kept, packet)[: len(samples)], samples, 0)


def through_codec(rng: Generator, samples: Waveform, fs: int) -> Waveform:
    """Encoded at 8 kHz by one of `CODECS`, and decoded."""
    container, codec = list(CODECS)[rng.choice(len(CODECS), p=list(CODECS.values()))]
    seconds = len(samples) // fs + 1
    narrow = irfft(rfft(samples, seconds * fs), seconds * _NARROW_RATE)
    narrow *= log_uniform(rng, 0.1, 0.9) / (np.abs(narrow).max() or 1)
    squeeze = rng.uniform(0.93, 1) if container == "OGG" else None
    file = io.BytesIO()
    soundfile.write(file, narrow, _NARROW_RATE, codec, format=container, compression_level=squeeze)
    file.seek(0)
    decoded = soundfile.read(file, len(narrow), dtype="float32")[0]
    return np.asarray(irfft(rfft(decoded, len(narrow)), seconds * fs)[: len(samples)])
