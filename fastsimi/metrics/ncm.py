"""NCM, the normalised covariance measure, as Ma, Hu and Loizou (2009) compute it."""

import functools

import numpy as np

from ..kernels.dsp.hilbert import plan_shifter
from ..kernels.metrics.ncm import MOMENTS, Filterbank, hilbert_envelopes
from ..kernels.runtime.arrays import Doubles, Floats
from ..kernels.runtime.vector import LANES
from ..signals.pairs import Pair
from ..signals.signal import Signal
from .importance import CENTRES, IMPORTANCE
from .rates import at_lower_rate

BANDS = 20
ENVELOPE_RATE = 32

# Blocks from one output to the next: 50 or 100 samples, which the kernel folds in two.
_BLOCKS = 5
# Outputs on either side that the envelopes' resampling filter reaches.
_REACH = 10
# A filter has forgotten a state that has decayed by this factor.
_FORGOTTEN = 1e-6


def analysis_rate(fs: int) -> int:
    return 16_000 if fs >= 16_000 else 8_000


def _edges(rate: int) -> Doubles:
    """Greenwood's spacing, from 300 Hz to 600 Hz short of Nyquist."""
    return np.asarray(465 * ((rate / 2 - 435) / 465) ** (np.arange(BANDS + 1) / BANDS) - 165)


@functools.cache
def _weights(rate: int) -> Doubles:
    edges = _edges(rate)
    return np.asarray(np.interp((edges[:-1] + edges[1:]) / 2, CENTRES, IMPORTANCE))


@functools.cache
def filterbank(rate: int) -> Filterbank:
    """Butterworth bands without their gains, which no correlation sees, and MATLAB's resampler."""
    warped = np.tan(np.pi * _edges(rate) / rate)
    prototype = np.outer(np.exp(1j * np.pi * np.array([5, 7]) / 8), np.diff(warped) / 2)
    offset = np.sqrt(prototype**2 - warped[:-1] * warped[1:])
    analogue = np.concatenate([prototype + offset, prototype - offset])
    poles = np.pad((1 + analogue) / (1 - analogue), ((0, 0), (0, -BANDS % LANES)), "edge")
    poles = poles.reshape(4, -1, LANES).swapaxes(0, 1)

    period = rate // ENVELOPE_RATE
    block = period // _BLOCKS
    memories = np.log(_FORGOTTEN) / np.log(np.abs(poles).max(axis=(1, 2)))
    time = np.arange(-_REACH * period, _REACH * period + 1)
    lowpass = (np.sinc(time / period) * np.kaiser(len(time), 5.0))[:-1] / period
    basis = np.linalg.qr(np.vander(np.linspace(-1, 1, block), MOMENTS, increasing=True))[0]
    taps = lowpass.reshape(-1, _BLOCKS, block)[::-1].swapaxes(0, 1) @ basis
    return Filterbank(
        poles=np.ascontiguousarray(
            np.stack([2 * poles.real, -(np.abs(poles) ** 2)], 2), np.float32
        ),
        memories=np.ceil(memories / block).astype(np.int64) * block,
        shifter=plan_shifter(512 * rate // 16_000),
        basis=np.ascontiguousarray(basis, np.float32),
        taps=np.ascontiguousarray(taps, np.float32),
    )


def envelopes(samples: Floats, rate: int) -> Doubles:
    """The (BANDS, outputs) envelopes, each on a scale of its own."""
    groups = hilbert_envelopes(samples, filterbank(rate))
    return groups.swapaxes(1, 2).astype(np.float64, order="C").reshape(-1, groups.shape[1])[:BANDS]


def _deviations(samples: Floats, rate: int) -> tuple[Doubles, Doubles]:
    """The envelopes less their means, and each one's sum of squares."""
    centred = envelopes(samples, rate)
    centred -= centred.mean(axis=1, keepdims=True)
    return centred, (centred * centred).sum(axis=1)


def _analyse_clean(clean: Signal) -> tuple[Doubles, Doubles]:
    rate = analysis_rate(clean.fs)
    return _deviations(clean.at(rate), rate)


def ncm(pair: Pair) -> float:
    pair = at_lower_rate(pair)
    rate = analysis_rate(pair.clean.fs)
    x, x_squares = pair.clean.derived(_analyse_clean)
    y, y_squares = _deviations(pair.degraded_at(rate), rate)
    # The index is flat beyond 15 dB either way, so these limits on r^2 change nothing.
    shared = ((x * y).sum(axis=1) ** 2 / (x_squares * y_squares + 1e-300)).clip(0.01, 0.99)
    index = (np.log10(shared / (1 - shared)) / 3 + 0.5).clip(0, 1)
    return float((_weights(rate) * index).sum() / _weights(rate).sum())
