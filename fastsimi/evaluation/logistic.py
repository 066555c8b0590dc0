"""The papers' mapping from a score to the fraction of words that listeners get right."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit

from ..errors import InputError

Values: TypeAlias = NDArray[np.float64]

_SEARCH_POINTS = 2000  # Enough to choose where the fit starts.


class Logistic(NamedTuple):
    """The curve 1 / (1 + exp(a * score + b)). It rises with the score if `a` is negative.

    >>> Logistic(a=-50, b=4)([0.08, 0.1]).round(2)
    array([0.5 , 0.73])
    """

    a: float
    b: float

    def __call__(self, scores: ArrayLike) -> Values:
        """Fractions of words correct, in the shape of `scores`."""
        return expit(self.log_odds(scores))

    def log_odds(self, scores: ArrayLike) -> Values:
        """The log-odds of a correct word, which keep their order where the curve is flat."""
        return -(self.a * np.asarray(scores, dtype=np.float64) + self.b)

    def score_for(self, fraction: float) -> float:
        """The score at which the curve reaches this fraction of words correct."""
        if not 0 < fraction < 1:
            raise InputError(f"a fraction of words must lie between 0 and 1, not {fraction}")
        return (math.log(1 / fraction - 1) - self.b) / self.a if self.a else math.nan


def paired(scores: ArrayLike, listeners: ArrayLike, name: str = "scores") -> tuple[Values, Values]:
    """Both as arrays of shape (conditions,), or an error if no curve can relate them."""
    x, y = np.asarray(scores, dtype=np.float64), np.asarray(listeners, dtype=np.float64)
    if x.ndim != 1 or x.shape != y.shape:
        raise InputError(
            f"{name} and listeners must hold one value a condition, "
            f"but have shapes {x.shape} and {y.shape}"
        )
    if len(x) < 3:
        raise InputError(f"too few conditions: a curve needs at least 3, and there are {len(x)}")
    if not np.isfinite(x).all():
        raise InputError(f"{name} holds NaN or infinity: leave those conditions out")
    if not ((y >= 0) & (y <= 1)).all():
        raise InputError("listeners must hold fractions of words correct, from 0 to 1")
    for label, values in (("the listeners' score", y), (name, x)):
        # Means of equal numbers can differ in their last bits.
        if np.ptp(values) <= 1e-13 * np.abs(values).max():
            raise InputError(
                f"{label} is constant, {values[0]:g} in every condition, so no curve can be fitted"
            )
    return x, y


def fit_logistic(scores: ArrayLike, listeners: ArrayLike) -> Logistic:
    """The least-squares curve through scores on any scale and fractions of words correct.

    >>> curve = fit_logistic([0.04, 0.08, 0.12], [0.1192, 0.5, 0.8808])
    >>> round(curve.a), round(curve.b)
    (-50, 4)
    """
    return best_curve(*paired(scores, listeners))


def best_curve(scores: Values, listeners: Values) -> Logistic:
    """`fit_logistic` without its checks. Scores that do not vary get a flat curve."""
    # Medians, so that one wild score does not squeeze all the others into a point.
    centre = float(np.median(scores))
    distances = np.abs(scores - centre)
    spread = float(np.median(distances[distances > 0])) if distances.any() else 1.0
    x = (scores - centre) / spread
    sample = np.argsort(x)[:: -(-len(x) // _SEARCH_POINTS)]
    few = x[sample], listeners[sample]
    line = min((_fit(*few, start) for start in _starts(*few)), key=lambda fit: fit.cost).x
    slope, offset = map(float, line if len(sample) == len(x) else _fit(x, listeners, line).x)
    return Logistic(-slope / spread, slope * centre / spread - offset)


def _fit(x: Values, y: Values, start: Values) -> Any:
    """The nearest least-squares line of log-odds, as SciPy reports it."""
    from scipy.optimize import least_squares

    design = np.column_stack([x, np.ones_like(x)])

    def residuals(line: Values) -> Values:
        fitted: Values = expit(line[0] * x + line[1])
        return fitted - y

    def jacobian(line: Values) -> Values:
        fitted = residuals(line) + y
        slopes: Values = design * (fitted * (1 - fitted))[:, None]
        return slopes

    tiny = 1e-13
    return least_squares(residuals, start, jacobian, method="lm", ftol=tiny, xtol=tiny, gtol=tiny)


def _starts(x: Values, y: Values) -> list[Values]:
    """A flat line, and the best midpoint at several slopes, since the error has local minima."""
    mean = min(max(float(y.mean()), 1e-6), 1 - 1e-6)
    starts = [np.array([0, math.log(mean / (1 - mean))])]
    if x.any():
        midpoints = np.quantile(x, np.linspace(0, 1, 41))
        for steepness in (0.5, 2, 8, 32):
            slopes = np.array([steepness, -steepness])
            curves = expit(slopes[:, None, None] * (x - midpoints[:, None]))
            direction, middle = divmod(int(((curves - y) ** 2).sum(axis=2).argmin()), 41)
            starts.append(slopes[direction] * np.array([1, -midpoints[middle]]))
    return starts
