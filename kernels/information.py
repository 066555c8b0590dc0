"""SIMI's lower bound on the mutual information of each band and frame."""

from typing import NamedTuple

import numpy as np

from .arrays import Floats, Indices
from .elementary import log
from .jit import kernel, routine
from .moments import ROW, unexplained_variance
from .vector import LANES, item, load, maximum, minimum, splat, store, total, widen


class Bound(NamedTuple):
    #: The entropy term of each band, padded to `ROW`.
    offsets: Floats
    alpha: float
    cap: float
    from_mean: bool


@routine
def _to_rows(envelopes: Floats, frames: Indices, out: Floats) -> None:
    bands, width = envelopes.shape
    for row in range(frames.size):
        store(out, row * ROW + LANES, splat(0.0))
        for band in range(bands):
            out[np.uintp(row), np.uintp(band)] = item(envelopes, band * width + item(frames, row))


@kernel
def information_bound(
    clean: Floats, degraded: Floats, frames: Indices, bound: Bound
) -> tuple[float, Floats]:
    """The information in the chosen `frames` of two (15, frames) envelopes, in nats.

    Returns the sum, and the terms as (chosen frames, ROW).
    """
    terms = np.empty((frames.size, ROW), np.float32)
    degraded_rows = np.empty((frames.size, ROW), np.float32)
    _to_rows(clean, frames, terms)
    _to_rows(degraded, frames, degraded_rows)
    unexplained_variance(terms, degraded_rows, bound.alpha, bound.from_mean)
    sums = widen(splat(0.0))
    for at in range(0, terms.size, LANES):
        nats = load(bound.offsets, at % ROW) - 0.5 * log(maximum(load(terms, at), 1e-37))
        nats = minimum(maximum(nats, 0.0), bound.cap)
        store(terms, at, nats)
        sums += widen(nats)
    return total(sums), terms
