import numpy as np
import pytest
from pystoi import stoi

import fastsimi
from fastsimi import InputError
from fastsimi.stimuli import add_noise, demo_sentences, white_noise
from fastsimi.twin.units import training
from fastsimi.twin.units.examples import example_of
from fastsimi.twin.units.model import builtin_model
from tests.speech import synthetic_pair

FS = 16000
SPEECH = [sentence.samples for sentence in demo_sentences()]


def test_the_targets_are_true_stoi_in_whole_and_in_detail():
    clean, noisy = (x.astype(np.float32) for x in synthetic_pair(6, 10000, snr_db=0))
    clean[20000:30000] = 0
    example = example_of(clean, noisy, builtin_model().estimator.inventory)
    assert example.stoi == pytest.approx(stoi(clean, noisy, 10000), abs=1e-5)
    pooled = np.average(example.correlations.mean(axis=1), weights=example.activity)
    assert pooled == pytest.approx(example.stoi, abs=0.02)  # The end segments count more often.
    assert not example.activity[20000 // 512 + 1 : 30000 // 512 - 1].any()


def test_from_scratch_it_learns_to_rank_snrs(monkeypatch):
    monkeypatch.setattr(training, "_CLUSTERED_CLIPS", 30)
    updates = []
    model = fastsimi.train(SPEECH[1:], FS, steps=55, from_scratch=True, progress=updates.append)
    assert [update.step for update in updates] == [25, 50, 55]
    assert updates[-1].rmse < updates[0].rmse
    assert model.training["adapted_from"] is None
    noisy = [add_noise(SPEECH[0], white_noise(99999), snr) for snr in (-10, 5, 30)]
    assert np.diff(fastsimi.blind(noisy, FS, model)["blind_stoi"]).min() > 0.02


def test_the_seed_alone_decides_the_model():
    def fingerprint(**options):
        noises = {"hiss": white_noise(FS)}
        return fastsimi.train(SPEECH, FS, noises=noises, steps=2, **options).fingerprint

    assert fingerprint(threads=1) == fingerprint(threads=3) != fingerprint(threads=1, seed=1)


def test_adapting_learns_a_degradation_from_recorded_twins():
    def echoed(x):
        return np.pad(x, (2400, 0))[: len(x)] * 0.9 + x

    model = fastsimi.train(SPEECH[2:], FS, twins={"echo": list(map(echoed, SPEECH[2:]))}, steps=25)
    assert model.training["adapted_from"] == builtin_model().fingerprint
    heard = list(map(echoed, SPEECH[:2]))
    true = fastsimi.stoi(SPEECH[:2], heard, FS)
    before, after = (fastsimi.blind(heard, FS, m)["blind_stoi"] - true for m in (None, model))
    assert np.abs(after).mean() < np.abs(before).mean()


def test_unusable_utterances_are_named_and_wrong_options_refused():
    click = np.eye(1, FS, 500)[0]
    with pytest.warns(UserWarning, match=r"clean\[1\]: it holds too little speech"):
        fastsimi.train([SPEECH[0], click], FS, steps=1)
    with pytest.raises(InputError, match="no utterance"), pytest.warns(UserWarning, match="silent"):
        fastsimi.train([np.zeros(FS)], FS)
    with pytest.raises(InputError, match="steps"):
        fastsimi.train(SPEECH, FS, steps=0)
    with pytest.raises(InputError, match="SNRs are for word models"):
        fastsimi.train(SPEECH, FS, snrs=[0])
    with pytest.raises(InputError, match="without transcripts"):
        fastsimi.train(SPEECH[:1], FS, ["hello"], steps=5)
