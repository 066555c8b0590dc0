"""Whitened cross-correlation of two signals, from eight loud excerpts."""

import math

import numpy as np

from ..runtime.arrays import Floats, Indices
from ..runtime.buffers import aligned_floats
from ..runtime.jit import inline, kernel, routine
from ..runtime.ragged import FLOATS, NewArrays, Table, floats_at, new_arrays
from ..runtime.vector import LANES, item, load, splat, sqrt, store, total
from .fft import POINT, Complex, Fft, load_point, store_point, transform
from .samples import fill_zeros
from .spectra import RealFft, bin_pair, transform_frames

#: Samples over which an excerpt fades in and out, so that its edges do not correlate.
FADE = 64
_RAMP = (np.sin(np.linspace(0, np.pi / 2, FADE + 2)[1:-1]) ** 2).astype(np.float32)
# Whitening stops 50 dB under the mean power, so that empty bands add no noise.
_FLOOR = 1e-5


@inline
def _energy(signal: Floats, start: int, stop: int) -> float:
    even = odd = splat(0.0)
    for at in range(start, stop - POINT + 1, POINT):
        a, b = load_point(signal, at)
        even, odd = even + a * a, odd + b * b
    return total(even + odd)


@routine
def _find_loud_excerpts(signal: Floats, length: int, starts: Indices) -> None:
    """Find the loudest excerpt of each eighth of the signal."""
    part = signal.size // LANES
    for lane in range(LANES):
        loudest = -1.0
        for start in range(lane * part, (lane + 1) * part - length + 1, length // 2):
            energy = _energy(signal, start, start + length)
            if energy > loudest:
                loudest, starts[lane] = energy, start


@routine
def _copy_faded(signal: Floats, start: int, length: int, out: Floats, at: int, size: int) -> float:
    """Copy an excerpt into `size` floats that are otherwise zero, and return its energy."""
    first, stop = max(start, 0), min(start + length, signal.size)
    shift = at - start
    fill_zeros(out, at, at + size)
    if stop - first < 2 * FADE:
        return 0.0
    for i in range(first, stop, LANES):
        within = min(i, stop - LANES)
        store(out, within + shift, load(signal, within))
    for i in range(FADE):
        out[np.uintp(first + shift + i)] *= item(_RAMP, i)
        out[np.uintp(stop + shift - 1 - i)] *= item(_RAMP, i)
    return _energy(out, first + shift, stop + shift)


@inline
def _whitened_product(x: Complex, y: Complex, floors: Floats) -> Complex:
    """x times the conjugate of y, at unit magnitude."""
    x_power = x[0] * x[0] + x[1] * x[1] + load(floors, 0)
    y_power = y[0] * y[0] + y[1] * y[1] + load(floors, LANES)
    weight = 1.0 / sqrt(x_power * y_power)
    return (x[0] * y[0] + x[1] * y[1]) * weight, (x[1] * y[0] - x[0] * y[1]) * weight


@kernel
def delay_evidence(
    cleans: Table, degradeds: Table, reach: int, forward: RealFft, inverse: Fft, shortest: int
) -> NewArrays:
    """The whitened cross-correlation's envelope, over its mean, at lags -`reach` to `reach`.

    Both transforms have one size, well above twice the reach. Their
    cost does not depend on the signals' length. A clean signal under `shortest`, which must be
    at least 16 `FADE`, gives zeros.
    """
    size, margin = inverse.slots.size, reach + 2 * FADE
    starts, lanes = np.empty(LANES, np.int64), np.empty(LANES, np.int64)
    floors, work = aligned_floats(POINT), aligned_floats(size * POINT)
    x, y = aligned_floats(size * LANES), aligned_floats(size * LANES)
    sizes = np.empty(len(cleans), np.int64)
    for row in range(len(cleans)):
        sizes[row] = 2 * reach + 1
    evidence, block = new_arrays(sizes, FLOATS, 0)
    for row in range(len(cleans)):
        clean, degraded = floats_at(cleans, row), floats_at(degradeds, row)
        curve, mean = floats_at(evidence, row), 1e-30
        if clean.size < shortest:
            fill_zeros(curve, 0, curve.size)
            continue
        length = min(size - 2 * margin, clean.size // LANES)
        _find_loud_excerpts(clean, length, starts)
        for lane in range(LANES):
            lanes[lane] = lane * size
            energy = _copy_faded(clean, starts[lane], length, work, lane * size, size)
            floors[lane] = energy * _FLOOR + 1e-18
        transform_frames(work, lanes, forward, x)
        for lane in range(LANES):
            start = starts[lane] - margin
            energy = _copy_faded(degraded, start, length + 2 * margin, work, lane * size, size)
            floors[LANES + lane] = energy * _FLOOR + 1e-18
        transform_frames(work, lanes, forward, y)

        # Positive frequencies alone give the analytic correlation, whose magnitude is blind to
        # polarity and phase. The forward transform of the conjugate stands in for the inverse.
        fill_zeros(work, size * LANES, work.size)
        for k in range(size // 4 + 1):
            (x_low, x_high), (y_low, y_high) = bin_pair(x, forward, k), bin_pair(y, forward, k)
            store_point(work, k * POINT, _whitened_product(x_low, y_low, floors))
            store_point(work, (size // 2 - k) * POINT, _whitened_product(x_high, y_high, floors))
        transform(work, 0, inverse)
        for i in range(curve.size):
            real, imaginary = load_point(work, item(inverse.slots, i + margin - reach))
            curve[i] = math.sqrt(total(real) * total(real) + total(imaginary) * total(imaginary))
            mean += curve[i] * (1.0 / curve.size)
        for i in range(curve.size):
            curve[i] *= np.float32(1.0 / mean)
    return evidence, block
