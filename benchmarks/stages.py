"""Each stage's time on a real pair, beside the time that its arithmetic would take at the peak.

A stage's arithmetic is that of its algorithm, with split-radix counts for transforms. The peak is
measured, with a loop of nothing but multiply-adds.
"""

import math
import time

import numba
import numpy as np

from fastsimi.kernels.dsp.resampling.spectral import BINS
from fastsimi.kernels.metrics.stoi import SEGMENT
from fastsimi.kernels.runtime.vector import FULL, LANES, splat_full, total
from fastsimi.metrics.simi import SIMI, SimiOptions, simi_of_envelopes
from fastsimi.metrics.stoi import STOI, estoi_of_envelopes, stoi_of_envelopes
from fastsimi.signals import frames
from fastsimi.signals.alignment import GLANCE, evidence_of
from fastsimi.signals.frames import BANDS, FRAME, RATE
from fastsimi.signals.resampling import plan_resampling
from fastsimi.signals.signal import Signals
from tests.speech import real_pairs

COUNT = 20  # Few enough for their copies to stay in the cache, as they do in a real batch.


@numba.njit(fastmath={"contract"})
def multiply_adds(rounds, x):
    """A result that keeps the loop alive, and the operations in a round on ten registers."""
    a = splat_full(x)
    b, c, d, e = 2 * a, 3 * a, 4 * a, 5 * a
    f, g, h, i, j = -a, -b, -c, -d, -e
    for _ in range(rounds):
        a, b, c, d, e = a * x + x, b * x + x, c * x + x, d * x + x, e * x + x
        f, g, h, i, j = f * x + x, g * x + x, h * x + x, i * x + x, j * x + x
    return total(a + b + c + d + e + f + g + h + i + j), 10 * FULL * 2


def best_seconds(function, *arguments):
    times = []
    for _ in range(15):
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def seconds_each(function, *arguments):
    return best_seconds(function, *arguments) / COUNT


def complex_fft(size):
    return 4 * size * math.log2(size) - 6 * size + 8


def real_fft(size):
    return 2 * size * math.log2(size) - 4 * size + 6


def resampling_flops(fs):
    """For one output sample."""
    plan = plan_resampling(fs, RATE).tables
    if not plan.convolution.weights.size:
        terms = plan.summaries.sources.size + plan.outputs.sources.size
        return 2 * terms / (len(plan.outputs.bounds) - 1)
    bins, inputs, outputs = plan.convolution.weights.shape
    mixing = 4 * inputs * outputs + 2 * (inputs + outputs)
    return ((inputs + outputs) / 2 * complex_fft(BINS) + bins * mixing) / (plan.cycles * outputs)


def stages():
    """Each stage's name, and its seconds and floating-point operations for a pair."""
    for fs in (8000, 22050, 44100, 48000, 16000):
        clean, degraded = real_pairs(COUNT, fs)
        seconds = seconds_each(lambda x=clean, fs=fs: Signals.of(x, fs).at(RATE))
        outputs = np.mean([len(x) for x in clean]) * RATE / fs
        yield f"Resampling from {fs / 1000:g} kHz", 2 * seconds, 2 * outputs * resampling_flops(fs)

    xs, ys = sides = [Signals.of(side, 16000) for side in (clean, degraded)]
    glance = LANES * (2 * real_fft(1024) + complex_fft(1024) + 512 * 20)
    seconds = seconds_each(evidence_of, xs.at(RATE), ys.at(RATE), GLANCE)
    yield "The glance for a delay", seconds, glance
    activity = seconds_each(frames.active_frames, xs, 40.0)
    yield "Voice activity", activity, outputs / frames.HOP * 3 * FRAME

    def information(*bands):
        return simi_of_envelopes(bands, (starts, starts), SimiOptions())

    correlations = [
        ("STOI's correlations", stoi_of_envelopes, SEGMENT * 14),
        ("ESTOI's correlations", estoi_of_envelopes, SEGMENT * 22),
    ]
    for name, framing, last_stages in (
        ("STOI", STOI.framing(None), correlations),
        ("SIMI", SIMI.framing(SimiOptions()), [("SIMI's moments and bound", information, 50)]),
    ):
        starts, size = framing.active(xs), framing.dft_size
        count, how = starts.sizes.mean(), (starts, size, framing.rejoin)
        flops = FRAME + real_fft(size) + 4 * frames.third_octave_weights(size).sum()
        seconds = seconds_each(frames.envelopes, xs.at(RATE), *how)
        yield f"{name}'s spectra", 2 * seconds, 2 * count * flops
        envelopes = [frames.envelopes(side.at(RATE), *how) for side in sides]
        for stage, function, flops in last_stages:
            yield stage, seconds_each(function, *envelopes), count * BANDS * flops


if __name__ == "__main__":
    rounds, half = 100_000, np.float32(0.5)
    peak = rounds * multiply_adds(0, half)[1] / best_seconds(multiply_adds, rounds, half)
    print(f"| Stage | Time (µs) | At {peak / 1e9:.0f} GFLOP/s (µs) | Ratio |")
    print("| --- | ---: | ---: | ---: |")
    for name, seconds, flops in stages():
        floor = flops / peak
        print(f"| {name} | {seconds * 1e6:,.0f} | {floor * 1e6:,.0f} | {seconds / floor:.1f} |")
