import numpy as np
import pytest
from scipy.signal import welch
from scipy.stats import kurtosis

from fastsimi import InputError, stimuli

SPEECH = [sentence.samples for sentence in stimuli.demo_sentences()]


def octave_levels_db(signal):
    hertz, power = welch(signal, 16000, nperseg=1024)
    bands = [power[(low <= hertz) & (hertz < 2 * low)].sum() for low in 125 * 2 ** np.arange(6)]
    return 10 * np.log10(bands / np.sum(bands))


@pytest.mark.parametrize("kind", stimuli.NOISE_KINDS)
@pytest.mark.parametrize("length", [2, 1001, 70000])
def test_a_noise_has_unit_level_and_follows_its_seed(kind, length):
    noise = stimuli.make_noise(kind, SPEECH, length, seed=1)
    assert (noise.shape, noise.dtype) == ((length,), np.float32)
    assert np.mean(noise**2) == pytest.approx(1, abs=1e-5)
    assert np.array_equal(noise, stimuli.make_noise(kind, SPEECH, length, seed=1))
    assert not np.array_equal(noise, stimuli.make_noise(kind, SPEECH, length, seed=2))


@pytest.mark.parametrize("kind", ["speech-shaped", "babble"])
def test_noise_made_from_speech_has_its_spectrum(kind):
    noise = stimuli.make_noise(kind, SPEECH, 480000)
    speech = np.concatenate([x / x.std() for x in SPEECH])
    assert octave_levels_db(noise) == pytest.approx(octave_levels_db(speech), abs=0.5)


def test_more_talkers_make_babble_more_gaussian():
    one, four, many = (kurtosis(stimuli.babble(SPEECH, 160000, talkers=n)) for n in (1, 4, 32))
    assert one > four > many > -0.2


def test_the_named_babble_is_dense_however_long_the_pauses():
    padded = [np.pad(x, 4 * len(x)) for x in SPEECH]
    dense = kurtosis(stimuli.make_noise("babble", padded, 160000))
    assert dense < kurtosis(stimuli.babble(padded, 160000, talkers=16)) / 4
    for odd in ([1.0], np.ones(50), [0, 0, 1, 0]):
        assert np.isfinite(stimuli.make_noise("babble", [odd], 200)).all()


def test_an_excerpt_is_unbroken_where_the_recording_allows_and_repeats_otherwise():
    ramp = np.arange(100.0)
    for seed in range(20):
        assert set(np.diff(stimuli.noise_excerpt(ramp, 90, seed=seed))) == {1}
        assert set(np.diff(stimuli.noise_excerpt(ramp, 250, seed=seed))) == {1, -99}


def test_silent_utterances_are_passed_over():
    assert np.isfinite(stimuli.babble([np.zeros(500), *SPEECH], 50000)).all()
    for speech in ([], [np.zeros(500)]):
        with pytest.raises(InputError, match="silent"):
            stimuli.babble(speech, 1000)


def test_the_demo_sentences_are_small_and_have_their_words():
    sentences = stimuli.demo_sentences()
    assert sum(sentence.path.stat().st_size for sentence in sentences) < 500_000
    assert all(s.fs == 16000 and len(s.samples) > 32000 and " " in s.text for s in sentences)
