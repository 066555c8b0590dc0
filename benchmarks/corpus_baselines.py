"""What one would write without fastsimi: `corpus_baselines pystoi|decode CLEAN DEGRADED`."""

import sys
from multiprocessing import Pool
from pathlib import Path

import soundfile


def decode(clean, degraded):
    return sum(len(soundfile.read(path, dtype="int16")[0]) for path in (clean, degraded))


def pystoi(clean, degraded):
    from pystoi import stoi

    (x, fs), (y, _) = soundfile.read(clean), soundfile.read(degraded)
    return stoi(x, y, fs)


if __name__ == "__main__":
    work, clean, degraded = sys.argv[1:]
    pairs = [(Path(clean, path.name), path) for path in sorted(Path(degraded).iterdir())]
    with Pool(2) as pool:
        print(*pool.starmap({"decode": decode, "pystoi": pystoi}[work], pairs, 25), sep="\n")
