"""Noise reduction with random settings: the classic methods, and stand-ins for neural ones."""

import numpy as np
from numpy.random import Generator

from ....kernels.dsp.noise_reduction import decision_directed
from ....kernels.runtime.vector import LANES
from ....stimuli.processing import ideal_binary_mask, spectral_subtraction
from ....stimuli.stft import Stft
from ....stimuli.waveform import Waveform
from .contours import amplitude, log_uniform, surface


def enhanced(rng: Generator, speech: Waveform, noise: Waveform, fs: int) -> Waveform:
    """`speech + noise` after one of the methods."""
    frame = 16 * round(fs * rng.choice([0.02, 0.032, 0.032]) / 16)
    stft, kind = Stft(frame, frame), rng.random()
    if kind < 0.24:
        alpha = log_uniform(rng, 0.7, 6)
        cleaned = spectral_subtraction(speech + noise, noise, fs, alpha=alpha, stft=stft)
        floor = log_uniform(rng, 0.002, 0.15) if rng.random() < 0.55 else 0
        return cleaned + (speech + noise) * np.float32(floor)
    if kind < 0.27:
        return ideal_binary_mask(speech, noise, fs, criterion_db=rng.uniform(-10, 5))
    target, masker = stft.analyse(speech), stft.analyse(noise)
    mixture = target + masker
    if kind < 0.65:
        gains = _statistical_gains(rng, _powers(mixture), _powers(masker))
    else:
        gains = _estimated_mask(rng, _powers(target), _powers(masker))
        if rng.random() < 0.5:  # The best networks also undo some of the noise that they let by.
            mixture = target + masker * np.float32(rng.uniform(0.15, 0.9))
    floor = log_uniform(rng, 0.003, 0.25)
    return stft.synthesise(mixture * np.maximum(gains, np.float32(floor)), len(speech))


def _powers(spectra: np.typing.NDArray[np.complex64]) -> Waveform:
    powers: Waveform = spectra.real**2 + spectra.imag**2
    return powers + np.float32(1e-9 * powers.mean() + 1e-20)


def _statistical_gains(rng: Generator, mixture: Waveform, masker: Waveform) -> Waveform:
    """Wiener or log-MMSE gains, from the noise's mean spectrum, its opening or the quiet frames."""
    kind = rng.random()
    if kind < 0.4:
        noise = masker.mean(axis=0)
    elif kind < 0.7:
        noise = masker[1:12].mean(axis=0)
    else:
        noise = mixture[np.argsort(mixture.sum(axis=1))[: len(mixture) // 5 + 1]].mean(axis=0)
    bins = len(noise)
    ratios = np.ones((len(mixture), bins + -bins % LANES), np.float32)
    ratios[:, :bins] = mixture / (noise * log_uniform(rng, 0.7, 2.5))
    return decision_directed(ratios, rng.uniform(0.9, 0.99), rng.random() < 0.5)[:, :bins]


def _estimated_mask(rng: Generator, target: Waveform, masker: Waveform) -> Waveform:
    """A ratio mask from the true powers, blurred and mistaken as a network's estimate is."""
    for _ in range(rng.integers(4)):
        target, masker = _blurred(target), _blurred(masker)
    if rng.random() < 0.4:
        masker = (masker + masker.mean(axis=0)) / 2
    if rng.random() < 0.5:  # It takes the recording's own floor, and breaths, for noise too.
        floor = np.sort(target, axis=0)[len(target) // 6]
        masker = masker + floor * np.float32(log_uniform(rng, 2, 30))
    shape = len(target), target.shape[1]
    errors = surface(rng, shape, log_uniform(rng, 2, 12), int(log_uniform(rng, 3, 30)))
    ratio = target / masker * amplitude(errors * rng.uniform(0, 16)) * log_uniform(rng, 0.4, 2.5)
    # Speech far below the noise is beyond any estimator, which then shuts or guesses.
    ratio *= ratio / (ratio + np.float32(log_uniform(rng, 0.01, 0.5)))
    mask = np.asarray(ratio / (1 + ratio), np.float32)
    return np.sqrt(mask) if rng.random() < 0.5 else mask


def _blurred(powers: Waveform) -> Waveform:
    out = powers.copy()
    out[1:-1] += (powers[2:] + powers[:-2]) / 2
    out[:, 1:-1] += (out[:, 2:] + out[:, :-2]) / 2
    return out
