"""How batches of real speech use more cores, by the length of their clips."""

import time
import warnings
from unittest import mock

import fastsimi
from fastsimi.kernels.dsp.samples import level
from tests.speech import real_pairs

FS, LENGTHS, ROUNDS = 16000, (0.5, 1, 2, 4), 12
AUDIO_SECONDS = 2000
CALLS = {
    "stoi": fastsimi.stoi,
    "score": fastsimi.score,
    "blind": lambda _, degraded, fs, threads: fastsimi.blind(degraded, fs, threads=threads),
}


def clips(signals, seconds):
    size = int(seconds * FS)
    parts = [x[at : at + size] for x in signals for at in range(0, len(x) - size + 1, size)]
    return [parts[n % len(parts)].copy() for n in range(int(AUDIO_SECONDS / seconds))]


def seconds_of(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def share_outside_kernels(call):
    """Every kernel releases the GIL, so the rest is the most for which it can be held."""
    kernel, inside = type(level), []
    run = kernel.__call__

    def timed(*arguments):
        start = time.perf_counter()
        result = run(*arguments)
        inside.append(time.perf_counter() - start)
        return result

    with mock.patch.object(kernel, "__call__", timed):
        whole = seconds_of(call)
    return 1 - sum(inside) / whole


def measure(function, pairs):
    """The best seconds on one thread and on two, in turns, and the median share of the GIL."""

    def on(threads):
        return lambda: function(*pairs, FS, threads=threads)

    turns = [(seconds_of(on(1)), seconds_of(on(2))) for _ in range(ROUNDS)]
    one, two = map(min, zip(*turns, strict=True))
    return one, two, sorted(share_outside_kernels(on(1)) for _ in range(3))[1]


if __name__ == "__main__":
    warnings.simplefilter("ignore", fastsimi.ScoreWarning)  # Short clips may hold little speech.
    sides = real_pairs(120, FS)
    print("| Call | Clips | Time for a second of audio | Two threads over one | GIL held |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for name, function in CALLS.items():
        for length in LENGTHS:
            one, two, held = measure(function, [clips(side, length) for side in sides])
            each = one / AUDIO_SECONDS * 1e6
            print(
                f"| `{name}` | {length} s | {each:.1f} µs | {one / two:.2f} | {held * 100:.1f} % |"
            )
