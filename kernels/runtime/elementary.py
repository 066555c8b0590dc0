"""Small functions of vectors. The logarithm and the exponential are good to a few last bits."""

from .jit import inline
from .vector import Vector, maximum, minimum, power_of_two, split_exponent

_LN2 = 0.6931471805599453
# ln 2 in two parts, the first so short that its product with an exponent is exact.
_LN2_HEAD = 0.693359375
_LN2_TAIL = _LN2 - _LN2_HEAD
_ROUNDER = 1.5 * 2.0**23

Two = tuple[Vector, Vector]


@inline
def add_scaled(sums: Two, values: Two, weight: float | Vector) -> Two:
    """Both take the weight at once, so that it does not hold one of AVX2's sixteen registers."""
    return sums[0] + values[0] * weight, sums[1] + values[1] * weight


@inline
def log(x: Vector) -> Vector:
    """The natural logarithm of positive, normal floats."""
    fraction, exponent = split_exponent(x)
    # ln f = 2 artanh((f - 1) / (f + 1))
    t = (fraction - 1.0) / (fraction + 1.0)
    u = t * t
    return t * (2.0 + u * (2 / 3 + u * (2 / 5 + u * (2 / 7 + u * (2 / 9))))) + exponent * _LN2


@inline
def exp(x: Vector) -> Vector:
    """The exponential: 0 below about -87.7, and held constant above 88."""
    x = minimum(maximum(x, -88.0), 88.0)
    exponent = (x * (1.0 / _LN2) + _ROUNDER) - _ROUNDER
    r = (x - exponent * _LN2_HEAD) - exponent * _LN2_TAIL
    tail = 1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040))))
    return (1.0 + r * (1.0 + r * (1 / 2 + r * tail))) * power_of_two(exponent)
