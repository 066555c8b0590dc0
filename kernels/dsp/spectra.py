"""Short-time spectra, with a frame in each lane, and their pooling into bands."""

from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Doubles, Floats, Indices
from ..runtime.buffers import aligned_floats
from ..runtime.jit import inline, kernel, routine, subkernel
from ..runtime.ragged import (
    FLOATS,
    SIZE,
    NewArrays,
    Table,
    floats_at,
    indices_at,
    matrix_at,
    new_arrays,
)
from ..runtime.tiles import Tile, gather_weighted, store_tile
from ..runtime.vector import (
    FULL,
    LANES,
    item,
    load_full,
    splat_full,
    sqrt,
    store,
)
from .fft import (
    POINT,
    Complex,
    Fft,
    finish_padded,
    load_point,
    plan_fft,
    rotate,
    start_padded,
    transform,
    unit_circle,
)

_POOL_STEP = 4


class RealFft(NamedTuple):
    """A real DFT, computed as a complex one of half the size on pairs of samples."""

    #: Zero-padded to whole vectors, all of which are read from the signal.
    window: Floats
    half: Fft
    twiddles: Floats
    #: A place in the transform's buffer for a vector of each bin, and three more that pad a band.
    places: Indices


class Bands(NamedTuple):
    """Weighted sums of neighbouring bins."""

    first_bins: Indices
    #: Band i has the weights from `bounds[i]` to `bounds[i + 1]`.
    bounds: Indices
    weights: Floats


class Scratch(NamedTuple):
    work: Floats
    pooled: Floats
    lanes: Indices
    joined: Floats
    unbroken_window: Floats


def plan_real_fft(window: Doubles, size: int) -> RealFft:
    """Tables for a `size`-point DFT of windowed, zero-padded frames."""
    # The 1/2 that separates even from odd samples rides on the window.
    padded = np.pad(window / 2, (0, -len(window) % LANES)).astype(np.float32)
    half = plan_fft(size // 2)
    places = np.append(half.slots, [FULL] * _POOL_STEP)
    return RealFft(padded, half, unit_circle(np.arange(size // 4 + 1) / size), places)


def plan_bands(weights: Doubles) -> Bands:
    """Pack a (bands, size / 2 + 1) matrix of weights on the power spectrum."""
    used = [np.flatnonzero(row) for row in weights]
    runs = [row[bins[0] : bins[-1] + 1] for row, bins in zip(weights, used, strict=True)]
    runs = [np.pad(run, (0, -len(run) % _POOL_STEP)) for run in runs]
    return Bands(
        np.array([bins[0] for bins in used], np.int64),
        np.cumsum([0, *map(len, runs)], dtype=np.int64),
        np.concatenate(runs).astype(np.float32),
    )


@inline
def _windowed(signal: Floats, starts: Indices, window: Floats, time: int) -> Tile:
    """Eight instants of each frame, which is zero past its window."""
    if time >= window.size:
        zero = splat_full(0.0)
        return zero, zero, zero, zero, zero, zero, zero, zero
    return gather_weighted(signal, time, starts, window)


@routine
def transform_frames(signal: Floats, starts: Indices, plan: RealFft, work: Floats) -> None:
    """Transform the frames at `FULL` `starts` into `work`, for `bin_pair` to read.

    `work` holds `POINT` floats for each point of `plan.half`.
    """
    window, points = plan.window, plan.half.slots.size
    if window.size <= points:
        for time in range(0, points // 2, LANES):
            early = _windowed(signal, starts, window, time)
            late = _windowed(signal, starts, window, time + points // 2)
            for i in range(0, LANES, 2):
                pair = (early[i], early[i + 1]), (late[i], late[i + 1])
                start_padded(work, plan.half, (time + i) >> 1, *pair)
        finish_padded(work, plan.half)
    else:
        for time in range(0, 2 * points, LANES):
            store_tile(work, time * FULL, FULL, _windowed(signal, starts, window, time))
        transform(work, 0, plan.half)


@inline
def bin_pair(work: Floats, plan: RealFft, k: int) -> tuple[Complex, Complex]:
    """Bins k and size / 2 - k of the real DFT, for k from 0 to size / 4."""
    slots = plan.half.slots
    ar, ai = load_point(work, item(slots, k))
    br, bi = load_point(work, item(slots, -k & (slots.size - 1)))
    even_r, even_i = ar + br, ai - bi
    odd_r, odd_i = rotate((ai + bi, br - ar), plan.twiddles, 2 * k)
    return (even_r + odd_r, even_i + odd_i), (even_r - odd_r, odd_i - even_i)


@routine
def pool(powers: Floats, places: Indices, bands: Bands, out: Floats) -> None:
    """Sum a vector per bin, each at its place in `powers`, into a vector per band."""
    weights = bands.weights
    for band in range(bands.first_bins.size):
        k = item(bands.first_bins, band)
        a = b = c = d = splat_full(0.0)
        for i in range(item(bands.bounds, band), item(bands.bounds, band + 1), _POOL_STEP):
            a += load_full(powers, item(places, k)) * item(weights, i)
            b += load_full(powers, item(places, k + 1)) * item(weights, i + 1)
            c += load_full(powers, item(places, k + 2)) * item(weights, i + 2)
            d += load_full(powers, item(places, k + 3)) * item(weights, i + 3)
            k += _POOL_STEP
        store(out, band * FULL, (a + b) + (c + d))


@routine
def _overlap_add(signal: Floats, starts: Indices, first: int, window: Floats, out: Floats) -> None:
    """Fill `out`, from hop `first` on, with the windowed frames at `starts` laid end over end."""
    hop = window.size // 2
    for i in range(FULL + 1):
        frame = min(first + i, starts.size - 1)
        rising, falling = item(starts, frame), item(starts, max(frame - 1, 0)) + hop
        # The plan's window is halved, and nothing precedes the first frame.
        falling_gain = 2.0 if frame else 0.0
        for time in range(0, hop, FULL):
            head = load_full(signal, rising + time) * load_full(window, time)
            tail = load_full(signal, falling + time) * load_full(window, hop + time)
            store(out, i * hop + time, head * 2.0 + tail * falling_gain)


@inline
def _transform_rejoined(
    signal: Floats, starts: Indices, first: int, plan: RealFft, scratch: Scratch
) -> None:
    hop, lanes = plan.window.size // 2, scratch.lanes
    span = (FULL + 1) * hop
    if 0 < first < starts.size - FULL and starts[first + FULL] - starts[first - 1] == span:
        # Where no frame was dropped, overlap-adding only changes the window.
        for lane in range(FULL):
            lanes[lane] = starts[first + lane]
        unbroken = RealFft(scratch.unbroken_window, plan.half, plan.twiddles, plan.places)
        transform_frames(signal, lanes, unbroken, scratch.work)
    else:
        for lane in range(FULL):
            lanes[lane] = lane * hop
        _overlap_add(signal, starts, first, plan.window, scratch.joined)
        transform_frames(scratch.joined, lanes, plan, scratch.work)


@routine
def _power_spectra(work: Floats, plan: RealFft) -> None:
    """In place, which keeps all in the first cache. Each bin's power goes to its `plan.places`."""
    points = plan.half.slots.size
    for k in range(points // 2 + 1):
        (low_r, low_i), (high_r, high_i) = bin_pair(work, plan, k)
        store(work, item(plan.places, points - k), high_r * high_r + high_i * high_i)
        store(work, item(plan.places, k), low_r * low_r + low_i * low_i)


@routine
def _store_amplitudes(pooled: Floats, out: Floats, first: int) -> None:
    bands, count = out.shape
    for band in range(bands):
        amplitudes = sqrt(load_full(pooled, band * FULL))
        if first + FULL <= count:
            store(out, band * count + first, amplitudes)
        else:
            store(pooled, band * FULL, amplitudes)
            for lane in range(count - first):
                out[band, first + lane] = pooled[band * FULL + lane]


@subkernel
def new_scratch(plan: RealFft, bands: Bands) -> Scratch:
    """The buffers of `fill_envelopes`, which serve any number of signals."""
    window, points = plan.window, plan.half.slots.size
    hop = window.size // 2
    scratch = Scratch(
        aligned_floats(points * POINT),
        aligned_floats(bands.first_bins.size * FULL),
        np.empty(FULL, np.int64),
        aligned_floats((FULL + 1) * hop),
        aligned_floats(window.size),
    )
    for time in range(0, hop - FULL + 1, FULL):
        head, tail = load_full(window, time), load_full(window, hop + time)
        store(scratch.unbroken_window, time, head * (head + tail) * 2.0)
        store(scratch.unbroken_window, hop + time, tail * (head + tail) * 2.0)
    return scratch


@inline
def fill_envelopes(
    signal: Floats,
    starts: Indices,
    plan: RealFft,
    bands: Bands,
    rejoin: bool,
    scratch: Scratch,
    out: Floats,
) -> None:
    """Write the root of each band's power in the frames at `starts`, as (bands, frames).

    With `rejoin`, the frames are first overlap-added into a new signal, which is framed again. That
    is how STOI removes silence, and it gives one frame fewer.
    """
    count = out.shape[1]
    for first in range(0, count, FULL):
        if rejoin:
            _transform_rejoined(signal, starts, first, plan, scratch)
        else:
            for lane in range(FULL):
                scratch.lanes[lane] = starts[min(first + lane, count - 1)]
            transform_frames(signal, scratch.lanes, plan, scratch.work)
        _power_spectra(scratch.work, plan)
        pool(scratch.work, plan.places, bands, scratch.pooled)
        _store_amplitudes(scratch.pooled, out, first)


@kernel
def band_envelopes(
    signals: Table, starts: Table, plan: RealFft, bands: Bands, rejoin: bool
) -> NewArrays:
    """`fill_envelopes` of each signal."""
    height, sizes = bands.first_bins.size, np.empty(len(signals), np.int64)
    for row in range(len(signals)):
        sizes[row] = height * max(starts[row, SIZE] - rejoin, 0)
    (envelopes, block), scratch = new_arrays(sizes, FLOATS, 0), new_scratch(plan, bands)
    for row in range(len(signals)):
        signal, out = floats_at(signals, row), matrix_at(envelopes, row, height)
        fill_envelopes(signal, indices_at(starts, row), plan, bands, rejoin, scratch, out)
    return envelopes, block
