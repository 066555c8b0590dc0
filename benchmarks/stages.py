"""Each stage's time on a real pair, beside the time that its arithmetic would take at the peak.

A stage's arithmetic is that of its algorithm, with split-radix counts for transforms. The peak is
measured, with a loop of nothing but multiply-adds.
"""

import math
import time

import numba
import numpy as np

from fastsimi.kernels.dsp.spectra import band_envelopes
from fastsimi.kernels.metrics.stoi import SEGMENT, estoi_correlation, stoi_correlation
from fastsimi.kernels.runtime.vector import LANES, halves, has_wide_registers, join, splat, total
from fastsimi.metrics import stoi
from fastsimi.metrics.simi import Simi
from fastsimi.signals import frames
from fastsimi.signals.alignment import find_delay
from fastsimi.signals.frames import BANDS, FRAME, RATE
from fastsimi.signals.resampling import plan_resampling
from fastsimi.signals.signal import Signal
from tests.speech import real_pairs

COUNT = 60


@numba.njit(fastmath={"contract"})
def multiply_adds(rounds, x):
    """A result that keeps the loop alive, and the operations in a round on ten registers."""
    a = join(splat(x), splat(-x))
    b, c, d, e = 2 * a, 3 * a, 4 * a, 5 * a
    f, g, h, i, j = -a, -b, -c, -d, -e
    for _ in range(rounds):
        a, b, c, d, e = a * x + x, b * x + x, c * x + x, d * x + x, e * x + x
        if has_wide_registers():
            f, g, h, i, j = f * x + x, g * x + x, h * x + x, i * x + x, j * x + x
    low, high = halves(a + b + c + d + e + f + g + h + i + j)
    return total(low + high), 10 * LANES * (4 if has_wide_registers() else 2)


def seconds_each(function, *lists):
    """The best of nine passes over the lists, for one item."""
    times = []
    for _ in range(9):
        start = time.perf_counter()
        for arguments in zip(*lists, strict=True):
            function(*arguments)
        times.append(time.perf_counter() - start)
    return min(times) / len(lists[0])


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
    return ((inputs + outputs) * complex_fft(bins) + bins * mixing) / (2 * plan.cycles * outputs)


def stages():
    """Each stage's name, and its seconds and floating-point operations for a pair."""
    for fs in (8000, 22050, 44100, 48000, 16000):
        clean, degraded = real_pairs(COUNT, fs)
        seconds = seconds_each(lambda x, fs=fs: Signal(x, fs).at(RATE), clean + degraded)
        outputs = np.mean([len(x) for x in clean]) * RATE / fs
        yield f"Resampling from {fs / 1000:g} kHz", 2 * seconds, 2 * outputs * resampling_flops(fs)

    xs, ys = ([Signal(samples, 16000) for samples in side] for side in (clean, degraded))
    glance = LANES * (2 * real_fft(1024) + complex_fft(1024) + 512 * 20)
    yield "Finding that there is no delay", seconds_each(find_delay, xs, ys), glance
    activity = seconds_each(lambda x: frames.active_frames(x, 40.0), xs)
    yield "Voice activity", activity, outputs / frames.HOP * 3 * FRAME

    def stoi_bands(signal, starts):
        return band_envelopes(signal.at(RATE), starts, stoi._FFT, stoi._BANDS, True)

    def simi_bands(signal, starts):
        return frames.envelopes(signal.at(RATE), starts)

    def information(x, y):
        return Simi().of_envelopes(x, y, np.arange(x.shape[1]))

    correlations = [
        ("STOI's correlations", stoi_correlation, SEGMENT * 14),
        ("ESTOI's correlations", estoi_correlation, SEGMENT * 22),
    ]
    for name, bands, range_db, size, last_stages in (
        ("STOI", stoi_bands, 40.0, 512, correlations),
        ("SIMI", simi_bands, 30.0, 256, [("SIMI's moments and bound", information, 50)]),
    ):
        starts = [frames.active_frames(x, range_db) for x in xs]
        count = np.mean([len(active) for active in starts])
        flops = FRAME + real_fft(size) + 4 * frames.third_octave_weights(size).sum()
        yield f"{name}'s spectra", 2 * seconds_each(bands, xs, starts), 2 * count * flops
        envelopes = [list(map(bands, side, starts)) for side in (xs, ys)]
        for stage, function, flops in last_stages:
            yield stage, seconds_each(function, *envelopes), count * BANDS * flops


if __name__ == "__main__":
    rounds, half = 100_000, np.float32(0.5)
    peak = rounds * multiply_adds(0, half)[1] / seconds_each(multiply_adds, [rounds], [half])
    print(f"| Stage | Time (µs) | At {peak / 1e9:.0f} GFLOP/s (µs) | Ratio |")
    print("| --- | ---: | ---: | ---: |")
    for name, seconds, flops in stages():
        floor = flops / peak
        print(f"| {name} | {seconds * 1e6:,.0f} | {floor * 1e6:,.0f} | {seconds / floor:.1f} |")
