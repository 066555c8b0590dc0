"""SIMI's lower bound on the mutual information of each band and frame."""

import numpy as np

from ..dsp.activity import shared_positions
from ..runtime.arrays import Doubles, Floats, Indices
from ..runtime.buffers import aligned_floats
from ..runtime.elementary import log
from ..runtime.jit import kernel, routine
from ..runtime.ragged import FLOATS, SIZE, Table, floats_at, indices_at, matrix_at, new_arrays
from ..runtime.vector import (
    LANES,
    item,
    load,
    maximum,
    minimum,
    narrow,
    splat,
    store,
    total,
    where_greater,
    widen,
)
from .stoi import BANDS

#: Floats in a frame's row: the bands, padded to two vectors.
ROW = 2 * LANES

_FLAT = 1e-12


@routine
def _unexplained_variance(clean: Floats, degraded: Floats, alpha: float, from_mean: bool) -> None:
    """Replace (frames, ROW) clean envelopes by 1 - rho^2, their smoothed correlation's complement.

    The moments are doubles, because a variance is a difference of nearly equal numbers.
    """
    frames = clean.size // ROW
    for half in (0, LANES):
        s = x = ss = xx = sx = widen(splat(0.0))
        if from_mean:
            for at in range(half, clean.size, ROW):
                a, b = widen(load(clean, at)), widen(load(degraded, at))
                s, x, ss, xx, sx = s + a, x + b, ss + a * a, xx + b * b, sx + a * b
            s, x, ss, xx, sx = s / frames, x / frames, ss / frames, xx / frames, sx / frames
        for at in range(half, clean.size, ROW):
            a, b = widen(load(clean, at)), widen(load(degraded, at))
            new_a, new_b = a * (1.0 - alpha), b * (1.0 - alpha)
            s, x = s * alpha + new_a, x * alpha + new_b
            ss, xx, sx = ss * alpha + new_a * a, xx * alpha + new_b * b, sx * alpha + new_a * b
            s_variance, x_variance, covariance = ss - s * s, xx - x * x, sx - s * x
            unexplained = 1.0 - covariance * covariance / (s_variance * x_variance)
            margin = minimum(s_variance - ss * _FLAT, x_variance - xx * _FLAT)
            store(clean, at, narrow(where_greater(margin, 0.0, unexplained, 1.0)))


@routine
def _to_rows(envelopes: Floats, frames: Indices, out: Floats) -> None:
    bands, width = envelopes.shape
    for row in range(frames.size):
        store(out, row * ROW + LANES, splat(0.0))
        for band in range(bands):
            out[np.uintp(row * ROW + band)] = item(envelopes, band * width + item(frames, row))


@kernel
def simi_scores(
    envelopes: tuple[Table, Table],
    active: tuple[Table, Table],
    offsets: Floats,
    parameters: tuple[float, float, bool],
) -> tuple[Doubles, Table, Floats]:
    """Each pair's score, and its terms in nats: a `ROW` for each frame in which both are active.

    `active` lists the active frames of the clean and the degraded signals, and `envelopes` has
    both signals' (BANDS, frames) in those of the clean one. `offsets` holds each band's entropy
    term. The `parameters` are alpha, the cap, and whether the moments start from their mean.
    """
    (alpha, cap, from_mean), pairs = parameters, len(active[0])
    sizes, scores, largest = np.empty(pairs, np.int64), np.empty(pairs), 0
    for pair in range(pairs):
        sizes[pair] = active[0][pair, SIZE] * ROW
        largest = max(largest, sizes[pair])
    (table, block), room = new_arrays(sizes, FLOATS, 0), aligned_floats(largest)
    for pair in range(pairs):
        frames = shared_positions(indices_at(active[0], pair), indices_at(active[1], pair))
        table[pair, SIZE] = frames.size * ROW
        terms = floats_at(table, pair)
        _to_rows(matrix_at(envelopes[0], pair, BANDS), frames, terms)
        _to_rows(matrix_at(envelopes[1], pair, BANDS), frames, room)
        _unexplained_variance(terms, room, alpha, from_mean)
        sums = widen(splat(0.0))
        for at in range(0, terms.size, LANES):
            nats = load(offsets, at % ROW) - 0.5 * log(maximum(load(terms, at), 1e-37))
            nats = minimum(maximum(nats, 0.0), cap)
            store(terms, at, nats)
            sums += widen(nats)
        # The terms were capped in float32, so the cap's own rounding is taken out again.
        scores[pair] = total(sums) / (BANDS * active[0][pair, SIZE]) / np.float32(cap) * cap
    return scores, table, block
