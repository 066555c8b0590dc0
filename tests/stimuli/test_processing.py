import numpy as np
import pytest
from scipy.signal import istft, stft
from scipy.signal.windows import hann

from fastsimi import InputError, stimuli
from tests.speech import speech_like

SPEECH = speech_like()
NOISE = stimuli.white_noise(100000)
FRAMES = {"window": np.sqrt(hann(512, sym=False)), "nperseg": 512}


@pytest.mark.parametrize("snr", [-60, -7.3, 0, 30])
@pytest.mark.parametrize("gain", [1e-20, 1, 1e20])
def test_noise_is_added_at_the_snr(snr, gain):
    added = stimuli.add_noise(gain * SPEECH, NOISE / gain, snr).astype(float) / gain - SPEECH
    assert 10 * np.log10(np.sum(SPEECH**2) / np.sum(added**2)) == pytest.approx(snr, abs=1e-3)


def test_mixing_leaves_its_inputs_alone():
    speech, noise = SPEECH.astype(np.float32), NOISE.copy()
    stimuli.add_noise(speech, noise, 0)
    assert np.array_equal(noise, NOISE)
    assert np.array_equal(speech, SPEECH.astype(np.float32))


@pytest.mark.parametrize("length", [1, 255, 256, 257, 511, 512, 513, 5000])
@pytest.mark.parametrize("frames", [stimuli.Stft(512, 512), stimuli.Stft(512, 1024)])
def test_the_stft_resynthesises_its_input(length, frames):
    again = frames.synthesise(frames.analyse(NOISE[:length]), length)
    assert again == pytest.approx(NOISE[:length], abs=1e-5)


@pytest.mark.parametrize("criterion", [-10, 0, 6])
def test_the_mask_agrees_with_scipy_s_stft(criterion):
    noise = stimuli.noise_at_snr(SPEECH, NOISE, -5)
    target, masker = stft(SPEECH, **FRAMES)[2], stft(noise, **FRAMES)[2]
    kept = 20 * np.log10(abs(target) / abs(masker)) > criterion
    expected = istft((target + masker) * kept, **FRAMES)[1][: len(SPEECH)]
    masked = stimuli.ideal_binary_mask(SPEECH, noise, 16000, criterion_db=criterion)
    assert np.abs(masked - expected).max() < 1e-5


@pytest.mark.parametrize("alpha", [0, 1, 4])
def test_subtraction_leaves_of_gaussian_noise_what_theory_says(alpha):
    # A bin's power is exponential, so exp(-alpha) of its mean is left; overlap-add can only
    # lose more, and at most half.
    left = np.mean(stimuli.spectral_subtraction(NOISE, NOISE, 16000, alpha=alpha) ** 2)
    assert 0.5 < left / np.exp(-alpha) < 1.001


def test_subtraction_agrees_with_scipy_s_stft():
    noise = stimuli.noise_at_snr(SPEECH, NOISE, 0)
    mixture = stft(SPEECH + noise, **FRAMES)[2]
    floor = np.mean(abs(stft(noise, **FRAMES)[2][:, 1:-1]) ** 2, axis=1, keepdims=True)
    cleaned = np.sqrt(np.maximum(abs(mixture) ** 2 - 2 * floor, 0)) * np.exp(1j * np.angle(mixture))
    expected = istft(cleaned, **FRAMES)[1][: len(SPEECH)]
    found = stimuli.spectral_subtraction(SPEECH + noise, noise, 16000, alpha=2)
    assert np.std(found - expected) < 0.02 * np.std(expected)


@pytest.mark.parametrize("taps", [1, 300, 9000])
def test_reverberation_is_convolution_without_the_room_s_delay(taps):
    room = np.r_[5, NOISE[: taps - 1] * np.exp(-np.arange(taps - 1) / 500)]
    expected = np.convolve(SPEECH[:4000], room / np.linalg.norm(room))[:4000]
    found = stimuli.reverberate(SPEECH[:4000], np.r_[np.zeros(77), room])
    assert np.abs(found - expected).max() < 1e-6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stimuli.add_noise(np.zeros(9), NOISE, 0), "speech is silent"),
        (lambda: stimuli.add_noise(SPEECH, np.zeros(9), 0), "noise is silent"),
        (lambda: stimuli.add_noise(SPEECH, [], 0), "noise must be one signal"),
        (lambda: stimuli.add_noise(np.ones((9, 2)), NOISE, 0), r"not \(9, 2\)"),
        (lambda: stimuli.add_noise([1, np.nan], NOISE, 0), "NaN"),
        (lambda: stimuli.add_noise(SPEECH, NOISE, np.nan), "SNR"),
        (lambda: stimuli.ideal_binary_mask(SPEECH, NOISE, 16000), "noise_at_snr"),
        (lambda: stimuli.spectral_subtraction(SPEECH, NOISE, 16000, alpha=-1), "alpha"),
        (lambda: stimuli.reverberate(SPEECH, [0, 0]), "response is silent"),
        (lambda: stimuli.make_noise("pink", [], 9), "white, speech-shaped, babble"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
