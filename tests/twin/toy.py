"""A toy language, whose words are short tunes of resonances at a varying tempo."""

import functools

import numpy as np

import fastsimi

FS = 10000
TUNES = {
    "rise": (400, 900, 1800),
    "fall": (3000, 1300, 300),
    "peak": (600, 3400, 600),
    "Dip": (2400, 500, 2400, 1100),
    "café": (1500, 3800),
}
SLOTS = (("rise", "fall"), ("peak", "Dip", "café"), ("rise", "peak"))


def say(words, rng):
    parts = [np.zeros(rng.integers(1500, 3000))]
    for word in words:
        for centre in TUNES[word]:
            time = np.arange(rng.integers(700, 1100)) / FS
            harmonics = np.arange(1, 35)[:, None] * rng.uniform(115, 125)
            gains = 1 / (1 + ((harmonics - centre) / 150) ** 2) + 0.02
            buzz = (gains * np.sin(2 * np.pi * harmonics * time)).sum(axis=0)
            parts.append(buzz * np.hanning(len(time)) ** 0.5)
    samples = np.concatenate([*parts, np.zeros(rng.integers(1500, 3000))])
    return 0.1 * samples + 1e-4 * rng.standard_normal(len(samples))


@functools.cache
def corpus(count=40, seed=0, slots=True):
    """Lists of signals and of their transcripts, by the slot grammar or of any words."""
    rng = np.random.default_rng(seed)
    sentences = [
        [rng.choice(slot) for slot in (SLOTS if slots else [list(TUNES)] * rng.integers(2, 6))]
        for _ in range(count)
    ]
    return [say(words, rng) for words in sentences], [" ".join(words) for words in sentences]


@functools.cache
def model():
    speech, texts = corpus()
    return fastsimi.train(speech, FS, texts, noises=["white"])
