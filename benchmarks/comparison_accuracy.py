"""The accuracy table of docs/comparison-metrics.md: `python -m benchmarks.comparison_accuracy`."""

import numpy as np
from scipy.signal import butter, sosfilt

from tests.comparison import NAMES, STORED, golden_pairs, references, scores
from tests.speech import DATA, read, real_pairs


def noisy(fs):
    return [(x, y, fs) for x, y in zip(*real_pairs(20, fs, seed=fs), strict=True)]


def enhanced():
    for path in sorted((DATA / "voicebank" / "clean").iterdir()):
        x, y = read(path), read(DATA / "voicebank" / "enhanced" / path.name)
        yield x[: len(y)], y[: len(x)], 16000


def high_passed(rounded):
    sections = butter(8, 3000, "high", fs=16000, output="sos")
    for x, y, fs in noisy(16000):
        filtered = sosfilt(sections, y) * 2**15
        yield x, filtered.round() if rounded else filtered, fs


def row(title, differences):
    cells = [f"{value:.0e}" for value in np.abs(differences).max(axis=0)]
    cells += ["none stored"] * (len(NAMES) - len(cells))
    print(f"| {title} | {len(differences)} | {' | '.join(cells)} |", flush=True)


def main():
    print(f"| Against | Pairs | {' | '.join(f'`{name}`' for name in NAMES)} |")
    print("| --- |" + " ---: |" * (len(NAMES) + 1))
    golden = [np.subtract(scores(*pair, STORED), stored) for pair, stored in golden_pairs()]
    row("pysepm's stored scores, 8 and 16 kHz", golden)
    cases = {
        **{f"speech in noise, {fs / 1000:g} kHz": noisy(fs) for fs in (8000, 16000, 44100, 48000)},
        "enhanced speech": enhanced(),
        "steep high-pass, 16-bit": high_passed(rounded=True),
        "steep high-pass, float64": high_passed(rounded=False),
    }
    for title, pairs in cases.items():
        row(
            f"Reference: {title}", [np.subtract(scores(*pair), references(*pair)) for pair in pairs]
        )


if __name__ == "__main__":
    main()
