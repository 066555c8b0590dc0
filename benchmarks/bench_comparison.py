"""CSII, NCM and NSEC on real speech and one thread, beside their plain references."""

import functools

import numpy as np
import pytest

import fastsimi
from tests.speech import needs_data, real_pairs

FAMILIES = {
    "CSII, all four": ["csii_high", "csii_mid", "csii_low", "csii_bif"],
    "NCM": ["ncm"],
    "NSEC": ["nsec"],
}
#: Samples at 16 kHz: 0.5 s, 4 s and 10 min, and a prime near each of the last two.
LENGTHS = (8000, 64_000, 64_007, 9_600_000, 9_600_037)

pytestmark = [needs_data, pytest.mark.parametrize("family", FAMILIES)]
utterances = functools.lru_cache(maxsize=1)(functools.partial(real_pairs, 20))


def scorer(family, clean, degraded, fs):
    return lambda: fastsimi.score(clean, degraded, fs, FAMILIES[family], align=False, threads=1)


@pytest.mark.parametrize("fs", [8000, 16000, 44100, 48000])
def test_utterances(timed, family, fs):
    clean, degraded = utterances(fs)
    case, seconds = f"{family}, 20 utterances at {fs / 1000:g} kHz", sum(map(len, clean)) / fs
    timed(case, "fastsimi", scorer(family, clean, degraded, fs), audio_seconds=seconds)


def test_twins(timed, family):
    references = [fastsimi.METRICS[name].reference for name in FAMILIES[family]]
    pairs = list(zip(*utterances(16000), strict=True))
    timed(
        f"{family}, 20 utterances at 16 kHz",
        "fastsimi.reference",
        lambda: [reference(x, y, 16000) for x, y in pairs for reference in references],
        rounds=1,
        warm_up=False,
    )


@pytest.mark.parametrize("length", LENGTHS)
def test_lengths(timed, family, length):
    clean, degraded = (np.resize(np.concatenate(s)[16000:], length) for s in utterances(16000))
    timed(
        f"{family}, one pair of {length:,} samples at 16 kHz",
        "fastsimi",
        scorer(family, clean, degraded, 16000),
        audio_seconds=length / 16000,
        rounds=3 if length > 1e6 else 50,
    )
