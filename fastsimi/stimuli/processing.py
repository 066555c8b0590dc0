"""What the listening tests did to a mixture: masking, noise reduction and reverberation."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .mixing import MAX_SNR_DB
from .stft import Stft, power
from .waveform import Waveform, as_waveform, level


def ideal_binary_mask(
    speech: ArrayLike,
    noise: ArrayLike,
    fs: int,
    *,
    criterion_db: float = 0.0,
    stft: Stft | None = None,
) -> Waveform:
    """`speech + noise`, keeping the time-frequency units whose own SNR exceeds the criterion.

    Both are 1-D and equally long: take `noise` from `noise_at_snr`. The units are those of a
    32 ms STFT, or of `stft`, where Kjems et al. (2009) used a gammatone bank.

    >>> from fastsimi.stimuli import demo_sentences, noise_at_snr, white_noise
    >>> speech = demo_sentences()[0].samples
    >>> masked = ideal_binary_mask(speech, noise_at_snr(speech, white_noise(99999), -10), 16000)
    """
    speech, noise = as_waveform("speech", speech), as_waveform("noise", noise)
    if len(speech) != len(noise):
        raise InputError(
            f"speech has {len(speech)} samples and noise {len(noise)}: cut it with noise_at_snr"
        )
    if not abs(criterion_db) <= 2 * MAX_SNR_DB:
        raise InputError(
            f"a local criterion must lie within {2 * MAX_SNR_DB} dB of 0, not {criterion_db}"
        )
    stft = stft or Stft.at(fs)
    target, masker = stft.analyse(speech), stft.analyse(noise)
    kept = power(target) > 10 ** (criterion_db / 10) * power(masker)
    return stft.synthesise((target + masker) * kept, len(speech))


def spectral_subtraction(
    mixture: ArrayLike, noise: ArrayLike, fs: int, *, alpha: float = 1.0, stft: Stft | None = None
) -> Waveform:
    """`mixture` with `alpha` times the mean power spectrum of `noise` taken from each frame's.

    Powers are floored at zero and the phase is kept. `noise` is 1-D, of any length, and at the
    level that it has in the mixture. `stft` replaces the default frames of 32 ms.
    """
    if not 0 <= alpha < math.inf:
        raise InputError(f"alpha must be a finite number of at least 0, not {alpha}")
    mixture, noise = as_waveform("mixture", mixture), as_waveform("noise", noise)
    stft = stft or Stft.at(fs)
    # The frames at either end are partly padding, so count frames by the samples in them.
    noise_power = power(stft.analyse(noise)).sum(axis=0) * (stft.frame / 2 / len(noise))
    spectra = stft.analyse(mixture)
    before = power(spectra)
    after = np.maximum(before - alpha * noise_power, 0)
    spectra *= np.sqrt(np.divide(after, before, out=after, where=before > 0))
    return stft.synthesise(spectra, len(mixture))


def reverberate(signal: ArrayLike, response: ArrayLike) -> Waveform:
    """`signal` convolved with a room's impulse response. Both are 1-D, at one rate.

    The result is as long as `signal` and aligned with it on the response's onset, its first
    sample within 20 dB of its peak. The response is scaled to unit energy.

    >>> reverberate([1, 0, 0, 0], [0, 0, 4, 3])[:2].round(2)
    array([0.8, 0.6], dtype=float32)
    """
    from scipy.fft import irfft, next_fast_len, rfft

    signal, response = as_waveform("signal", signal), as_waveform("response", response)
    response = response / np.float32(level("response", response) * math.sqrt(len(response)))
    magnitude = np.abs(response)
    onset = int(np.argmax(magnitude >= 0.1 * magnitude.max()))
    response = response[: onset + len(signal)]
    size = next_fast_len(len(signal) + len(response) - 1, real=True)
    whole = irfft(rfft(signal, size) * rfft(response, size), size)
    return whole[onset : onset + len(signal)].astype(np.float32)
