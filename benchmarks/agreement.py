"""The largest difference of SIMI, STOI and ESTOI from their references, on real speech."""

import numpy as np

import fastsimi
from fastsimi.metrics.registry import DEFAULT_METRICS, METRICS
from tests.speech import real_pairs

RATES = (8000, 10000, 11025, 16000, 22050, 24000, 44100, 48000)


def largest_differences(fs):
    clean, degraded = real_pairs(120, fs, seed=fs)
    found = fastsimi.score(clean, degraded, fs, align=False)
    for name in DEFAULT_METRICS:
        expected = [METRICS[name].reference(x, y, fs) for x, y in zip(clean, degraded, strict=True)]
        yield np.abs(found[name] - expected).max()


if __name__ == "__main__":
    print("| Rate (Hz) | SIMI | STOI | ESTOI |\n| ---: | ---: | ---: | ---: |")
    for fs in RATES:
        print(f"| {fs:,} |", *(f"{value:.0e} |" for value in largest_differences(fs)))
