"""Adding noise at a signal-to-noise ratio, taken over the whole signal by RMS."""

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .noise import noise_excerpt
from .waveform import Seed, Waveform, as_waveform, level

MAX_SNR_DB = 120  # Beyond this, float32 rounds the weaker signal away.


def noise_at_snr(speech: ArrayLike, noise: ArrayLike, snr_db: float, *, seed: Seed = 0) -> Waveform:
    """The very noise that `add_noise` adds: an excerpt as long as `speech`, at its level."""
    if not abs(snr_db) <= MAX_SNR_DB:
        raise InputError(f"an SNR must lie between -{MAX_SNR_DB} and {MAX_SNR_DB} dB, not {snr_db}")
    speech = as_waveform("speech", speech)
    excerpt = noise_excerpt(noise, len(speech), seed=seed)
    unit = excerpt / np.float32(level("the excerpt of the noise", excerpt))
    unit *= np.float32(level("speech", speech) * 10 ** (-snr_db / 20))
    return unit


def add_noise(speech: ArrayLike, noise: ArrayLike, snr_db: float, *, seed: Seed = 0) -> Waveform:
    """`speech`, unchanged in level, plus a random excerpt of `noise`. Both are 1-D, at one rate.

    >>> from fastsimi.stimuli import demo_sentences, white_noise
    >>> speech = demo_sentences()[0].samples
    >>> noisy = add_noise(speech, white_noise(160000), -6.0, seed=3)
    >>> round(float((noisy - speech).std() / speech.std()), 1)
    2.0
    """
    speech = as_waveform("speech", speech)
    return speech + noise_at_snr(speech, noise, snr_db, seed=seed)


def without_clipping(samples: ArrayLike) -> Waveform:
    """The signal, turned down only if it peaks above 0.99, so that a PCM file can hold it.

    >>> without_clipping([0.5, -2.0]).round(2)
    array([ 0.25, -0.99], dtype=float32)
    """
    samples = as_waveform("samples", samples)
    peak = float(max(samples.max(), -samples.min()))
    return samples if peak <= 0.99 else samples * np.float32(0.99 / peak)
