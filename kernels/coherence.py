"""CSII: the coherence of two signals over some frames, and the index it implies in each band."""

import math
from typing import NamedTuple

import numpy as np

from .arrays import Doubles, Floats, Indices
from .elementary import log
from .fft import POINT, Complex
from .jit import inline, kernel, routine
from .spectra import Bands, RealFft, bin_pair, pool, transform_frames
from .vector import (
    LANES,
    Vector,
    broadcast,
    item,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    total,
    transpose,
    widen,
)

# The second pass needs the degraded spectra again. Beyond this many floats they are recomputed.
KEPT_POWERS = 1 << 22
_ZERO_LEVEL = 1e-50
_PER_NEPER = 1 / (3 * math.log(10))


class Analysis(NamedTuple):
    hop: int
    fft: RealFft
    bands: Bands
    importance: Floats
    #: The bins that any band weighs, from 0 Hz up.
    bins: int


@inline
def _energy(signal: Floats, start: int, stop: int) -> float:
    sums = widen(splat(0.0))
    tail = stop - (stop - start) % LANES
    for at in range(start, tail, LANES):
        samples = widen(load(signal, at))
        sums += samples * samples
    energy = total(sums)
    for at in range(tail, stop):
        energy += float(np.float64(item(signal, at))) ** 2
    return energy


@kernel
def quarter_hop_energies(signal: Floats, width: int) -> tuple[Doubles, float]:
    """The energy of all frames but the last, and of a frame at the signal's mean power.

    A frame counts as zeros where it lies so far below the mean that floats are about to run out.
    """
    hop = width // 4
    hops = np.empty(signal.size // hop)
    whole = _energy(signal, hops.size * hop, signal.size)
    for i in range(hops.size):
        hops[i] = _energy(signal, i * hop, (i + 1) * hop)
        whole += hops[i]
    mean = whole * width / signal.size
    frames = np.empty(max((signal.size - width) // hop, 0))
    for i in range(frames.size):
        rest = _energy(signal, (i + 4) * hop, i * hop + width)
        energy = hops[i] + hops[i + 1] + hops[i + 2] + hops[i + 3] + rest
        frames[i] = energy if energy > _ZERO_LEVEL * mean else 0.0
    return frames, mean


@inline
def _power(point: Complex, scale: Vector) -> Vector:
    real, imaginary = point[0] * scale, point[1] * scale
    return real * real + imaginary * imaginary


@inline
def _products(x: Complex, y: Complex) -> tuple[Vector, Vector, Vector, Vector]:
    (xr, xi), (yr, yi) = x, y
    return xr * yr + xi * yi, xi * yr - xr * yi, xr * xr + xi * xi, yr * yr + yi * yi


@inline
def _transmission_index(signal: Vector, distortion: Vector) -> Vector:
    """A ratio from -15 to 15 dB, mapped onto 0 to 1. 0 / 0 gives 0."""
    ratio = minimum(maximum(signal / distortion, 0.01), 100.0)
    return minimum(maximum(log(ratio) * _PER_NEPER + 0.5, 0.0), 1.0)


@routine
def _add_products(x: Floats, y: Floats, plan: Analysis, live: Vector, sums: Doubles) -> None:
    """Add the `live` lanes' cross and power spectra to `sums`: a vector for each pair of bins."""
    for k in range(sums.size // LANES):
        (x_low, x_high), (y_low, y_high) = bin_pair(x, plan.fft, k), bin_pair(y, plan.fft, k)
        a, b, c, d = _products(x_low, y_low)
        e, f, g, h = _products(x_high, y_high)
        lanes = transpose(
            (a * live, b * live, c * live, d * live, e * live, f * live, g * live, h * live)
        )
        summed = (lanes[0] + lanes[1] + lanes[2] + lanes[3]) + (
            lanes[4] + lanes[5] + lanes[6] + lanes[7]
        )
        store(sums, k * LANES, load(sums, k * LANES) + widen(summed))


@routine
def _store_powers(work: Floats, plan: Analysis, scale: Vector, out: Floats) -> None:
    points = plan.fft.half.slots.size
    for k in range(min(plan.bins, points // 2 + 1)):
        low, high = bin_pair(work, plan.fft, k)
        store(out, k * LANES, _power(low, scale))
        if points - k < plan.bins:
            store(out, (points - k) * LANES, _power(high, scale))


@routine
def _coherence(sums: Doubles, points: int, out: Floats) -> None:
    for k in range(out.size):
        at = k * LANES if k <= points // 2 else (points - k) * LANES + 4
        shared, product = sums[at] ** 2 + sums[at + 1] ** 2, sums[at + 2] * sums[at + 3]
        out[k] = min(shared / product, 1.0) if product > 0 else 0.0


@routine
def _select(
    frames: Indices, first: int, hop: int, energies: Doubles, starts: Indices, lanes: Floats
) -> None:
    """Eight frames' starts; and in `lanes`, which of them exist, then a gain that levels each.

    An index does not depend on its frame's level, and levelled powers cannot underflow.
    """
    for lane in range(LANES):
        frame = frames[min(first + lane, frames.size - 1)]
        starts[lane] = frame * hop
        lanes[lane] = first + lane < frames.size
        lanes[LANES + lane] = 1.0 / math.sqrt(energies[frame]) if energies[frame] else 0.0


@kernel
def coherence_index(
    clean: Floats, degraded: Floats, energies: Doubles, frames: Indices, plan: Analysis, bif: bool
) -> tuple[float, float]:
    """The mean index of `frames`, with bands weighted by importance and, if `bif`, by amplitude.

    `energies` are those of all the degraded signal's frames.
    """
    points, bands = plan.fft.half.slots.size, plan.importance.size
    groups, row = (frames.size + LANES - 1) // LANES, plan.bins * LANES
    kept = min(groups, KEPT_POWERS // row)
    x, y = np.empty(points * POINT, np.float32), np.empty(points * POINT, np.float32)
    powers = np.empty((kept + 1, row), np.float32)
    shaped = np.zeros((2, row + 3 * LANES), np.float32)
    pooled = np.empty((2, bands * LANES), np.float32)
    amplitudes = np.ones((groups if bif else 1, bands * LANES), np.float32)
    sums = np.zeros(min(plan.bins, points // 2 + 1) * LANES)
    starts, lanes = np.empty(LANES, np.int64), np.empty(2 * LANES, np.float32)

    for group in range(groups):
        _select(frames, group * LANES, plan.hop, energies, starts, lanes)
        transform_frames(clean, starts, plan.fft, x)
        if bif:
            _store_powers(x, plan, splat(1.0), shaped[0])
            for at in range(0, row, LANES):
                store(shaped, at, sqrt(load(shaped, at)))
            pool(shaped[0], plan.bands, amplitudes[group])
        transform_frames(degraded, starts, plan.fft, y)
        _add_products(x, y, plan, load(lanes, 0), sums)
        if group < kept:
            _store_powers(y, plan, load(lanes, LANES), powers[group])

    coherence = np.empty(plan.bins, np.float32)
    _coherence(sums, points, coherence)
    by_importance = by_amplitude = 0.0
    for group in range(groups):
        _select(frames, group * LANES, plan.hop, energies, starts, lanes)
        power, amplitude = powers[min(group, kept)], amplitudes[group if bif else 0]
        if group >= kept:
            transform_frames(degraded, starts, plan.fft, y)
            _store_powers(y, plan, load(lanes, LANES), power)
        for k in range(plan.bins):
            share, whole = broadcast(coherence, k), load(power, k * LANES)
            store(shaped, k * LANES, whole * share)
            store(shaped, row + (k + 3) * LANES, whole * (1.0 - share))
        pool(shaped[0], plan.bands, pooled[0])
        pool(shaped[1], plan.bands, pooled[1])
        fixed = fixed_weight = varying = varying_weight = splat(0.0)
        for band in range(bands):
            at = band * LANES
            index = _transmission_index(load(pooled, at), load(pooled, bands * LANES + at))
            fixed += index * broadcast(plan.importance, band)
            fixed_weight += broadcast(plan.importance, band)
            varying += index * load(amplitude, at)
            varying_weight += load(amplitude, at)
        by_importance += total(widen(fixed / fixed_weight * load(lanes, 0)))
        by_amplitude += total(widen(varying / varying_weight * load(lanes, 0)))
    return by_importance / frames.size, by_amplitude / frames.size
