"""CSII: the coherence of two signals over some frames, and the index it implies in each band."""

import math
from typing import NamedTuple

import numpy as np

from ..dsp.fft import POINT, Complex
from ..dsp.spectra import Bands, RealFft, bin_pair, pool, transform_frames
from ..runtime.arrays import Doubles, Floats, Indices
from ..runtime.buffers import aligned_floats
from ..runtime.elementary import log
from ..runtime.jit import inline, kernel, routine, subkernel
from ..runtime.ragged import DOUBLES, SIZE, NewArrays, Table, doubles_at, floats_at, new_arrays
from ..runtime.vector import (
    FULL,
    Vector,
    item,
    load_full,
    maximum,
    minimum,
    splat_full,
    sqrt,
    store,
    total,
    widen,
)

FEWEST_FRAMES = 2

# Sums move from floats to doubles after this many terms.
_FLOAT_TERMS = 256
# Each bin sums the real and imaginary parts of X conj(Y), then |X|^2 and |Y|^2.
_PRODUCTS = 4
# Bins past the last, which bands weigh with zeros.
_PADDING = 3
_ZERO_LEVEL = 1e-50
_PER_NEPER = 1 / (3 * math.log(10))


class CsiiPlan(NamedTuple):
    hop: int
    fft: RealFft
    bands: Bands
    importance: Floats
    #: The bins that any band weighs, from 0 Hz up.
    bins: int
    #: The second pass needs the degraded spectra again. Those that fit in this many floats, or in
    #: as many as the signal has, are kept, and the rest are recomputed.
    kept_powers: int


@inline
def _energy(signal: Floats, start: int, stop: int) -> float:
    sums = widen(splat_full(0.0))
    tail = stop - (stop - start) % FULL
    for at in range(start, tail, FULL):
        samples = widen(load_full(signal, at))
        sums += samples * samples
    energy = total(sums)
    for at in range(tail, stop):
        energy += float(np.float64(item(signal, at))) ** 2
    return energy


@kernel
def frame_levels(signals: Table, width: int, relative: bool) -> NewArrays:
    """The energy of all frames but the last or, if `relative`, their power over the signal's.

    A frame counts as zeros where it lies so far below the mean that floats are about to run out.
    """
    hop, counts = width // 4, np.empty(len(signals), np.int64)
    for row in range(len(signals)):
        counts[row] = max((signals[row, SIZE] - width) // hop, 0)
    table, block = new_arrays(counts, DOUBLES, 0)
    for row in range(len(signals)):
        signal, frames = floats_at(signals, row), doubles_at(table, row)
        hops = np.empty(signal.size // hop)
        whole = _energy(signal, hops.size * hop, signal.size)
        for i in range(hops.size):
            hops[i] = _energy(signal, i * hop, (i + 1) * hop)
            whole += hops[i]
        mean = whole * width / signal.size
        for i in range(frames.size):
            rest = _energy(signal, (i + 4) * hop, i * hop + width)
            energy = hops[i] + hops[i + 1] + hops[i + 2] + hops[i + 3] + rest
            frames[i] = energy / (mean if relative else 1.0) if energy > _ZERO_LEVEL * mean else 0.0
    return table, block


@inline
def _power(point: Complex, scale: Vector) -> Vector:
    real, imaginary = point[0] * scale, point[1] * scale
    return real * real + imaginary * imaginary


@inline
def _add_bin(x: Complex, y: Complex, sums: Floats, k: int) -> None:
    (xr, xi), (yr, yi), at = x, y, k * _PRODUCTS * FULL
    store(sums, at, (load_full(sums, at) + xr * yr) + xi * yi)
    store(sums, at + FULL, (load_full(sums, at + FULL) + xi * yr) - xr * yi)
    store(sums, at + 2 * FULL, (load_full(sums, at + 2 * FULL) + xr * xr) + xi * xi)
    store(sums, at + 3 * FULL, (load_full(sums, at + 3 * FULL) + yr * yr) + yi * yi)


@routine
def _add_products(
    x: Floats, y: Floats, plan: CsiiPlan, scale: Vector, sums: Floats, powers: Floats
) -> None:
    """Add the cross and power spectra to `sums`, and keep the scaled `powers` of y."""
    points = plan.fft.half.slots.size
    for k in range(min(plan.bins, points // 2 + 1)):
        (x_low, x_high), (y_low, y_high) = bin_pair(x, plan.fft, k), bin_pair(y, plan.fft, k)
        _add_bin(x_low, y_low, sums, k)
        store(powers, k * FULL, _power(y_low, scale))
        if k < points - k < plan.bins:
            _add_bin(x_high, y_high, sums, points - k)
            store(powers, (points - k) * FULL, _power(y_high, scale))


@routine
def _store_powers(work: Floats, plan: CsiiPlan, scale: Vector, powers: Floats) -> None:
    points = plan.fft.half.slots.size
    for k in range(min(plan.bins, points // 2 + 1)):
        low, high = bin_pair(work, plan.fft, k)
        store(powers, k * FULL, _power(low, scale))
        if k < points - k < plan.bins:
            store(powers, (points - k) * FULL, _power(high, scale))


@routine
def _select(
    frames: Indices, first: int, hop: int, energies: Doubles, starts: Indices, lanes: Floats
) -> None:
    """A start for each lane; and in `lanes`, which of them exist, then a gain that levels each.

    An index does not depend on its frame's level, and levelled powers cannot underflow.
    """
    for lane in range(FULL):
        frame = frames[min(first + lane, frames.size - 1)]
        starts[lane] = frame * hop
        lanes[lane] = first + lane < frames.size
        lanes[FULL + lane] = 1.0 / math.sqrt(energies[frame]) if energies[frame] else 0.0


@routine
def _split_weights(totals: Doubles, bands: Bands, coherence: Floats, out: Floats) -> None:
    """Split each weight into its coherent part and the rest."""
    for k in range(len(totals)):
        shared, product = totals[k, 0] ** 2 + totals[k, 1] ** 2, totals[k, 2] * totals[k, 3]
        coherence[k] = min(shared / product, 1.0) if product > 0 else 0.0
    for band in range(bands.first_bins.size):
        shift = bands.first_bins[band] - bands.bounds[band]
        for i in range(bands.bounds[band], bands.bounds[band + 1]):
            weight, share = item(bands.weights, i), item(coherence, i + shift)
            out[0, np.uintp(i)] = weight * share
            out[1, np.uintp(i)] = weight * (np.float32(1) - share)


@inline
def _transmission_index(powers: Floats, bands: Bands, weights: Floats, band: int) -> Vector:
    """One band's ratio of coherent to other power, from -15 to 15 dB, mapped onto 0 to 1."""
    at, rest = item(bands.first_bins, band) * FULL, bands.weights.size
    signal = more_signal = distortion = more_distortion = splat_full(0.0)
    for i in range(item(bands.bounds, band), item(bands.bounds, band + 1), 2):
        even, odd = load_full(powers, at), load_full(powers, at + FULL)
        signal += even * item(weights, i)
        more_signal += odd * item(weights, i + 1)
        distortion += even * item(weights, rest + i)
        more_distortion += odd * item(weights, rest + i + 1)
        at += 2 * FULL
    ratio = (signal + more_signal) / (distortion + more_distortion)
    ratio = minimum(maximum(ratio, 0.01), 100.0)  # 0 / 0 takes the lower limit.
    return minimum(maximum(log(ratio) * _PER_NEPER + 0.5, 0.0), 1.0)


@subkernel
def _indices(
    clean: Floats, degraded: Floats, energies: Doubles, frames: Indices, plan: CsiiPlan, bif: bool
) -> tuple[float, float]:
    """The mean index of `frames`, with bands weighted by importance and, if `bif`, by amplitude."""
    points, bands = plan.fft.half.slots.size, plan.importance.size
    groups, row = (frames.size + FULL - 1) // FULL, (plan.bins + _PADDING) * FULL
    kept = min(groups, max(plan.kept_powers, len(degraded)) // row)
    powers = aligned_floats((kept + 1) * row).reshape(kept + 1, row)
    x, y = aligned_floats(points * POINT), aligned_floats(points * POINT)
    powers[:, plan.bins * FULL :] = 0.0
    amplitudes = np.ones((groups if bif else 1, bands * FULL), np.float32)
    sums = aligned_floats(plan.bins * _PRODUCTS * FULL)
    sums[:] = 0.0
    totals = np.zeros((plan.bins, _PRODUCTS))
    starts, lanes = np.empty(FULL, np.int64), np.empty(2 * FULL, np.float32)

    places = np.arange(0, row, FULL)
    for group in range(groups):
        _select(frames, group * FULL, plan.hop, energies, starts, lanes)
        power = powers[min(group, kept)]
        transform_frames(clean, starts, plan.fft, x)
        if bif:
            _store_powers(x, plan, splat_full(1.0), power)
            for at in range(0, row, FULL):
                store(power, at, sqrt(load_full(power, at)))
            pool(power, places, plan.bands, amplitudes[group])
        transform_frames(degraded, starts, plan.fft, y)
        if not lanes[FULL - 1]:
            for at in range(0, x.size, FULL):
                store(x, at, load_full(x, at) * load_full(lanes, 0))
                store(y, at, load_full(y, at) * load_full(lanes, 0))
        _add_products(x, y, plan, load_full(lanes, FULL), sums, power)
        if (groups - 1 - group) % _FLOAT_TERMS == 0:
            for i in range(totals.size):
                totals.flat[i] += total(load_full(sums, i * FULL))
                store(sums, i * FULL, splat_full(0.0))

    weights = np.empty((2, plan.bands.weights.size), np.float32)
    _split_weights(totals, plan.bands, np.zeros(plan.bins + _PADDING, np.float32), weights)
    by_importance = by_amplitude = 0.0
    for group in range(groups):
        _select(frames, group * FULL, plan.hop, energies, starts, lanes)
        power, amplitude = powers[min(group, kept)], amplitudes[group if bif else 0]
        if group >= kept:
            transform_frames(degraded, starts, plan.fft, y)
            _store_powers(y, plan, load_full(lanes, FULL), power)
        fixed = fixed_weight = varying = varying_weight = splat_full(0.0)
        for band in range(bands):
            index = _transmission_index(power, plan.bands, weights, band)
            fixed += index * item(plan.importance, band)
            fixed_weight += item(plan.importance, band)
            varying += index * load_full(amplitude, band * FULL)
            varying_weight += load_full(amplitude, band * FULL)
        by_importance += total(widen(fixed / fixed_weight * load_full(lanes, 0)))
        by_amplitude += total(widen(varying / varying_weight * load_full(lanes, 0)))
    return by_importance / frames.size, by_amplitude / frames.size


@kernel
def csii_scores(
    signals: tuple[Table, Table],
    levels: tuple[Table, Table],
    bounds: tuple[float, float],
    plan: CsiiPlan,
    bif: bool,
) -> tuple[Doubles, Indices]:
    """The (2, pairs) `_indices` of the frames of a clean level within `bounds`, and their count.

    `levels` are the clean signals' relative `frame_levels`, and the degraded signals' energies.
    """
    pairs = len(signals[0])
    scores, counts = np.empty((2, pairs)), np.empty(pairs, np.int64)
    for pair in range(pairs):
        relative, energies = doubles_at(levels[0], pair), doubles_at(levels[1], pair)
        frames, count = np.empty(relative.size, np.int64), 0
        for frame in range(relative.size):
            frames[count], level = frame, relative[frame]
            count += bounds[0] <= level < bounds[1] and level + energies[frame] > 0
        clean, degraded = floats_at(signals[0], pair), floats_at(signals[1], pair)
        counts[pair], found = count, (np.nan, np.nan)
        if count >= FEWEST_FRAMES:
            found = _indices(clean, degraded, energies, frames[:count], plan, bif)
        scores[0, pair], scores[1, pair] = found
    return scores, counts
