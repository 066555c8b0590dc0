"""Whitened cross-correlation of two signals, from eight loud excerpts."""

from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Floats, Indices
from ..runtime.buffers import aligned_floats
from ..runtime.jit import inline, kernel, routine
from ..runtime.ragged import FLOATS, NewArrays, Table, floats_at, new_arrays
from ..runtime.vector import FULL, LANES, item, load, splat, splat_full, sqrt, store, total
from .fft import (
    POINT,
    Fft,
    load_point,
    plan_fft,
    rotate,
    store_point,
    transform,
    unit_circle,
)
from .samples import fill_zeros
from .spectra import RealFft, bin_pair, transform_frames

#: Samples over which an excerpt fades in and out, so that its edges do not correlate.
FADE = 64
_RAMP = (np.sin(np.linspace(0, np.pi / 2, FADE + 2)[1:-1]) ** 2).astype(np.float32)
# Whitening stops 50 dB under the mean power, so that empty bands add no noise.
_FLOOR = 1e-5
_EXCERPTS = LANES
#: A bin of the excerpts' spectra: the real parts of the clean and the degraded, then the imaginary.
_BIN = 4 * _EXCERPTS


class Inverse(NamedTuple):
    """One transform, with the outputs `FULL` apart in each lane, of a spectrum's lower half."""

    fft: Fft
    #: Points with exp(-2 pi i lane k / size): for each multiple of the smaller transform's size,
    #: and for each k below it.
    coarse: Floats
    fine: Floats


def plan_inverse(size: int) -> Inverse:
    def points(bins: Indices) -> Floats:
        turns = unit_circle(np.outer(bins, np.arange(FULL)) / size)
        return np.ascontiguousarray(turns.reshape(-1, FULL, 2).swapaxes(1, 2)).ravel()

    small = size // FULL
    return Inverse(plan_fft(small), points(np.arange(0, size, small)), points(np.arange(small)))


@inline
def _energy(signal: Floats, start: int, stop: int) -> float:
    even = odd = splat(0.0)
    for at in range(start, stop - 2 * LANES + 1, 2 * LANES):
        a, b = load(signal, at), load(signal, at + LANES)
        even, odd = even + a * a, odd + b * b
    return total(even + odd)


@routine
def _find_loud_excerpts(signal: Floats, length: int, starts: Indices) -> None:
    """Find the loudest excerpt of each eighth of the signal."""
    part = signal.size // _EXCERPTS
    for lane in range(_EXCERPTS):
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


@routine
def _store_bins(work: Floats, forward: RealFft, spectra: Floats, first: int) -> None:
    points = forward.half.slots.size
    for k in range(points // 2 + 1):
        low, high = bin_pair(work, forward, k)
        for at, (real, imaginary) in ((k * _BIN + first, low), ((points - k) * _BIN + first, high)):
            store(spectra, at, real)
            store(spectra, at + _BIN // 2, imaginary)


@routine
def _whitened_products(spectra: Floats, floors: Floats, products: Floats) -> None:
    """For each bin, the sum over the excerpts of x times the conjugate of y, at unit magnitude."""
    for k in range(spectra.size // _BIN):
        xr, yr = load(spectra, k * _BIN), load(spectra, k * _BIN + LANES)
        xi, yi = load(spectra, k * _BIN + 2 * LANES), load(spectra, k * _BIN + 3 * LANES)
        x_power = xr * xr + xi * xi + load(floors, 0)
        weight = 1.0 / sqrt(x_power * (yr * yr + yi * yi + load(floors, LANES)))
        products[np.uintp(2 * k)] = total((xr * yr + xi * yi) * weight)
        products[np.uintp(2 * k + 1)] = total((xi * yr - xr * yi) * weight)


@routine
def _magnitudes(products: Floats, inverse: Inverse, work: Floats, out: Floats) -> None:
    """The magnitude of the analytic correlation at each lag, which ignores polarity and phase.

    The forward transform of the conjugate stands in for the inverse.
    """
    small = inverse.fft.slots.size
    for k in range(small):
        real = imaginary = splat_full(0.0)
        for multiple in range((products.size // 2 - 1 - k) // small + 1):
            a, b = rotate(
                load_point(inverse.coarse, multiple * POINT), products, 2 * (k + multiple * small)
            )
            real, imaginary = real + a, imaginary + b
        c, d = load_point(inverse.fine, k * POINT)
        store_point(work, k * POINT, (real * c - imaginary * d, real * d + imaginary * c))
    transform(work, 0, inverse.fft)
    for k in range(small):
        real, imaginary = load_point(work, item(inverse.fft.slots, k))
        store(out, k * FULL, sqrt(real * real + imaginary * imaginary))


@kernel
def delay_evidence(
    cleans: Table, degradeds: Table, reach: int, forward: RealFft, inverse: Inverse, shortest: int
) -> NewArrays:
    """The whitened cross-correlation's envelope, over its mean, at lags -`reach` to `reach`.

    Both transforms have one size, well above twice the reach. Their cost does not depend on the
    signals' length. A clean signal under `shortest`, which must be at least 16 `FADE`, gives zeros.
    """
    size, margin = forward.window.size, reach + 2 * FADE
    stride = size + FULL  # The spare floats keep the excerpts out of each other's cache sets.
    starts, lanes = np.empty(_EXCERPTS, np.int64), np.empty(FULL, np.int64)
    for lane in range(FULL):
        lanes[lane] = lane * stride
    floors, products = aligned_floats(2 * _EXCERPTS), aligned_floats(size + 2)
    excerpts, work = aligned_floats(FULL * stride), aligned_floats(size * FULL)
    spectra = aligned_floats((size // 2 + 1) * _BIN)
    sizes = np.empty(len(cleans), np.int64)
    for row in range(len(cleans)):
        sizes[row] = 2 * reach + 1
    evidence, block = new_arrays(sizes, FLOATS, 0)
    for row in range(len(cleans)):
        clean, degraded = floats_at(cleans, row), floats_at(degradeds, row)
        curve, length = floats_at(evidence, row), min(size - 2 * margin, clean.size // _EXCERPTS)
        if clean.size < shortest:
            fill_zeros(curve, 0, curve.size)
            continue
        _find_loud_excerpts(clean, length, starts)
        for first in range(0, 2 * _EXCERPTS, FULL):
            for lane in range(FULL):
                side, excerpt = divmod(first + lane, _EXCERPTS)
                start, count = starts[excerpt] - side * margin, length + 2 * side * margin
                energy = _copy_faded(
                    degraded if side else clean, start, count, excerpts, lanes[lane], size
                )
                floors[first + lane] = energy * _FLOOR + 1e-18
            transform_frames(excerpts, lanes, forward, work)
            _store_bins(work, forward, spectra, first)
        _whitened_products(spectra, floors, products)
        _magnitudes(products, inverse, work, excerpts)
        mean = 1e-30
        for i in range(curve.size):
            mean += item(excerpts, margin - reach + i)
        for i in range(curve.size):
            curve[i] = item(excerpts, margin - reach + i) * np.float32(curve.size / mean)
    return evidence, block
