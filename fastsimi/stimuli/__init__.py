"""The conditions of listening tests, made from clean speech.

Signals are 1-D, results are float32 on the scale of the speech, and a `seed` is an integer, a
list of integers or a NumPy generator.
"""

from .conditions import Design
from .demo import Sentence, demo_sentences
from .mixing import add_noise, noise_at_snr, without_clipping
from .noise import (
    NOISE_KINDS,
    babble,
    make_noise,
    noise_excerpt,
    shaped_noise,
    speech_shaped_noise,
    white_noise,
)
from .processing import ideal_binary_mask, reverberate, spectral_subtraction
from .stft import Stft

__all__ = [
    "NOISE_KINDS",
    "Design",
    "Sentence",
    "Stft",
    "add_noise",
    "babble",
    "demo_sentences",
    "ideal_binary_mask",
    "make_noise",
    "noise_at_snr",
    "noise_excerpt",
    "reverberate",
    "shaped_noise",
    "spectral_subtraction",
    "speech_shaped_noise",
    "white_noise",
    "without_clipping",
]
