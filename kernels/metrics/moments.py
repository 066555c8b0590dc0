"""Recursively smoothed moments of two signals' band envelopes, eight bands at once."""

from ..runtime.arrays import Floats
from ..runtime.jit import routine
from ..runtime.vector import LANES, load, minimum, narrow, splat, store, where_greater, widen

#: Floats in a frame's row: the bands, padded to two vectors.
ROW = 2 * LANES

_FLAT = 1e-12


@routine
def unexplained_variance(clean: Floats, degraded: Floats, alpha: float, from_mean: bool) -> None:
    """Replace (frames, ROW) clean envelopes by 1 - rho^2, their smoothed correlation's complement.

    The moments are doubles, because a variance is a difference of nearly equal numbers.
    """
    frames = clean.shape[0]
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
