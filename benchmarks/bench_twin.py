"""The twin HMM: its recursions beside hmmlearn, blind scoring, and training."""

import functools

import numpy as np
import pytest
from scipy.signal import resample_poly

import fastsimi
from fastsimi.kernels.models.mixtures import log_likelihoods
from fastsimi.kernels.models.trellis import forward_backward, viterbi
from fastsimi.stimuli import add_noise, make_noise
from tests.hmms import as_graph, as_hmmlearn, random_mixtures, word_loop
from tests.speech import needs_data
from tests.twin.corpora import FS, transcribed


@pytest.mark.parametrize("who", ["fastsimi", "hmmlearn"])
def test_viterbi_and_posteriors(timed, who):
    rng = np.random.default_rng(0)
    dense, mixtures = word_loop(rng, 50, 8), random_mixtures(rng, [4] * 400, spread=0.5)
    utterances = rng.standard_normal((5, 39, 234)).astype(np.float32)
    (graph, loops), peer = as_graph(*dense), as_hmmlearn(*dense, mixtures)

    def ours(features):
        scores = log_likelihoods(mixtures.gaussians, np.arange(400), features)
        return viterbi(graph, loops, scores)[1], forward_backward(graph, loops, scores)[1].T

    def theirs(features):
        return peer.decode(features.T)[1], peer.predict_proba(features.T)

    run = ours if who == "fastsimi" else theirs
    case = "Viterbi and posteriors, 400 states of 4 Gaussians, 234 frames"
    results = timed(case, who, lambda: list(map(run, utterances)), per=len(utterances))
    for found, expected in zip(results[0], theirs(utterances[0].astype(float)), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-3)


@functools.cache
def grid_model():
    speech, texts = transcribed("grid/train")
    return fastsimi.train(speech, FS, texts)


@needs_data
@pytest.mark.parametrize(
    ("variant", "fs"), [("blind", FS), ("blind", 48000), ("one call each", FS), ("oracle", FS)]
)
def test_blind(timed, variant, fs):
    model, (speech, texts) = grid_model(), transcribed("grid/test")
    noise = make_noise("speech-shaped", speech, 60 * FS)
    noisy = [add_noise(x, noise, i % 9 * 2 - 10, seed=i) for i, x in enumerate(speech)]
    noisy = [resample_poly(x, fs, FS).astype(np.float32) for x in noisy]

    def score():
        if variant == "one call each":
            return [fastsimi.blind(x, fs, model)["status"][0] for x in noisy]
        said = texts if variant == "oracle" else None
        return fastsimi.blind(noisy, fs, model, said, threads=1)["status"]

    case = f"Word model on 100 GRID sentences at {fs // 1000} kHz, {variant}"
    statuses = timed(case, "fastsimi", score, audio_seconds=sum(map(len, noisy)) / fs)
    assert set(statuses) == {"ok"}


@needs_data
@pytest.mark.parametrize("threads", [1, 2])
def test_training(timed, threads):
    speech, texts = transcribed("grid/train")
    fastsimi.train(speech[:10], FS, texts[:10], noises=["white"])  # Loads the kernels.
    model = timed(
        f"Training on 800 GRID sentences with one noise, {threads} thread{'s' * (threads > 1)}",
        "fastsimi",
        lambda: fastsimi.train(speech, FS, texts, noises=["speech-shaped"], threads=threads),
        audio_seconds=sum(map(len, speech)) / FS,
        rounds=1,
        warm_up=False,
    )
    assert len(model.vocabulary) == 51
