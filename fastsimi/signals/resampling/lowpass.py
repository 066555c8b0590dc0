"""The resampling filter that pystoi takes from Octave."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ...kernels.runtime.arrays import Doubles

_KAISER_BETA = 0.1102 * 51.3
# At odd rates there are millions of taps, and their sum is known to 1e-9 from this many.
_SUMMED_TAPS = 4096


class Lowpass:
    """A Kaiser-windowed sinc. Time is in ticks: `up` to an input sample, `down` to an output."""

    def __init__(self, fs: int, rate: int) -> None:
        self.up, self.down = rate // math.gcd(fs, rate), fs // math.gcd(fs, rate)
        self._period = max(self.up, self.down)
        #: The ticks from the middle tap to the last.
        self.reach = math.ceil(52 * 20 * self._period / 28.714)
        #: The input samples before an output's instant that still reach it, if that is a sample's.
        self.lead = self.reach // self.up
        half = self._shape(np.linspace(0, self.reach, min(self.reach, _SUMMED_TAPS) + 1))
        spacing = self.reach / (len(half) - 1)
        self._gain = self.up / ((2 * half.sum() - half[0] - half[-1]) * spacing + half[-1])

    def taps(self, ticks: ArrayLike) -> Doubles:
        within = np.abs(ticks) <= self.reach
        taps = np.zeros(within.shape)
        taps[within] = self.continued(np.asarray(ticks)[within])
        return taps

    def continued(self, ticks: Doubles) -> Doubles:
        """The taps, carried on smoothly a little way past the reach."""
        return np.asarray(self._shape(ticks) * self._gain)

    def _shape(self, ticks: Doubles) -> Doubles:
        # Unlike numpy.i0 of a root, the Bessel function's power series holds past the reach.
        argument = (_KAISER_BETA / 2) ** 2 * (1 - (ticks / self.reach) ** 2)
        window = np.zeros(argument.shape)
        for k in range(16, -1, -1):
            window *= argument
            window += math.factorial(k) ** -2
        return np.asarray(window * np.sinc(ticks / self._period))
