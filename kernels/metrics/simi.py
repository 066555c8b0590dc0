"""SIMI's lower bound on the mutual information of each band and frame."""

import numpy as np

from ..runtime.arrays import Floats, Indices
from ..runtime.elementary import log
from ..runtime.jit import kernel, routine
from ..runtime.vector import LANES, item, load, maximum, minimum, splat, store, total, widen
from .moments import ROW, unexplained_variance


@routine
def _to_rows(envelopes: Floats, frames: Indices, out: Floats) -> None:
    bands, width = envelopes.shape
    for row in range(frames.size):
        store(out, row * ROW + LANES, splat(0.0))
        for band in range(bands):
            out[np.uintp(row), np.uintp(band)] = item(envelopes, band * width + item(frames, row))


@kernel
def information_bound(
    clean: Floats,
    degraded: Floats,
    frames: Indices,
    offsets: Floats,
    parameters: tuple[float, float, bool],
    rows: Floats,
) -> float:
    """The information in the chosen `frames` of two (15, frames) envelopes, in nats.

    `offsets` holds each band's entropy term, padded to `ROW`, and the `parameters` are alpha, the
    cap, and whether the moments start from their mean. `rows` is (2, chosen frames, ROW), and its
    first half receives the terms of the sum.
    """
    alpha, cap, from_mean = parameters
    terms, degraded_rows = rows[0], rows[1]
    _to_rows(clean, frames, terms)
    _to_rows(degraded, frames, degraded_rows)
    unexplained_variance(terms, degraded_rows, alpha, from_mean)
    sums = widen(splat(0.0))
    for at in range(0, terms.size, LANES):
        nats = load(offsets, at % ROW) - 0.5 * log(maximum(load(terms, at), 1e-37))
        nats = minimum(maximum(nats, 0.0), cap)
        store(terms, at, nats)
        sums += widen(nats)
    return total(sums)
