"""NCM, the normalised covariance measure, as Ma, Hu and Loizou (2009) compute it."""

import functools

import numpy as np

from ..kernels.dsp.hilbert import plan_shifter
from ..kernels.metrics.ncm import MOMENTS, Filterbank, hilbert_envelopes, ncm_scores
from ..kernels.runtime.arrays import Doubles
from ..kernels.runtime.ragged import Ragged
from ..kernels.runtime.vector import LANES
from ..scoring.chunk import Chunk
from ..scoring.functions import function_of
from ..scoring.metric import Metric, Scores, Takes
from ..signals.signal import Signals
from .importance import CENTRES, IMPORTANCE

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


def _clean_envelopes(clean: Signals, rate: int) -> Ragged:
    return hilbert_envelopes(clean.at(rate), filterbank(rate))


def _compute(pairs: Chunk, _: None) -> Scores:
    pairs = pairs.at_lower_rate()
    rate = analysis_rate(pairs.clean.fs)
    clean = pairs.clean.derived(_clean_envelopes, rate)
    degraded = hilbert_envelopes(pairs.at(rate)[1], filterbank(rate))
    return Scores(ncm_scores(clean.table, degraded.table, _weights(rate)))


NCM = Metric(
    name="ncm",
    summary="Normalised covariance of Hilbert envelopes in 20 bands",
    takes=Takes.PAIR,
    compute=_compute,
    low=0.0,
    high=1.0,
    silent=0.0,
    gain_matters=False,
    rate=analysis_rate,
    speed=1500,
    checked_against="stored scores of pysepm",
)
ENTRIES = (NCM,)


ncm = function_of(
    NCM, "Normalised covariance of Hilbert envelopes (Ma, Hu and Loizou 2009), from 0 to 1."
)
