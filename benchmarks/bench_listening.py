"""Making stimuli, and evaluating metrics against listeners."""

import numpy as np
import pytest

from fastsimi import stimuli
from fastsimi.corpus import find_recordings, mix_corpus
from fastsimi.evaluation import Logistic, evaluate
from tests.speech import DATA, needs_data, real_pairs

FS = 16000
NOISE = stimuli.white_noise(60 * FS)
ROOM = NOISE[:FS] * np.exp(-7 * np.arange(FS) / FS)
STEPS = {
    "add_noise": lambda x: stimuli.add_noise(x, NOISE, 0),
    "ideal_binary_mask": lambda x: stimuli.ideal_binary_mask(x, NOISE[: len(x)] / 30, FS),
    "spectral_subtraction": lambda x: stimuli.spectral_subtraction(x, NOISE[: len(x)] / 30, FS),
    "reverberate, 1 s response": lambda x: stimuli.reverberate(x, ROOM),
}


@needs_data
@pytest.mark.parametrize("step", STEPS)
def test_stimuli(timed, step):
    speech = [x.astype(np.float32) for x in real_pairs(20)[0]]
    seconds = sum(map(len, speech)) / FS
    timed(step, "fastsimi", lambda: list(map(STEPS[step], speech)), audio_seconds=seconds)


@needs_data
def test_mix_corpus(timed, tmp_path):
    corpus = find_recordings(DATA / "librispeech" / "flac")
    design = stimuli.Design(snrs_db=[-10, -5, 0, 5])
    timed(
        f"mix: {len(corpus)} FLAC files at 4 SNRs, all cores",
        "fastsimi",
        lambda: mix_corpus(corpus, tmp_path, design, overwrite=True),
        rounds=3,
    )


@pytest.mark.parametrize("count", [168, 5000])
def test_evaluate(timed, count):
    rng = np.random.default_rng(0)
    scores = {"key": range(count), "simi": rng.uniform(0, 0.2, count)}
    heard = {"key": range(count), "score": rng.binomial(50, Logistic(-50, 4)(scores["simi"])) / 50}
    timed(f"evaluate: one metric, {count} points", "fastsimi", lambda: evaluate(scores, heard))
