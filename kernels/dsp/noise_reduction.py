"""The gains of classic noise reduction, whose estimate of the SNR runs from frame to frame."""

import numpy as np

from ..runtime.arrays import Floats
from ..runtime.elementary import exp
from ..runtime.jit import kernel
from ..runtime.vector import LANES, load, maximum, minimum, splat, sqrt, store


@kernel
def decision_directed(ratios: Floats, memory: float, log_mmse: bool) -> Floats:
    """Wiener or log-MMSE gains (Ephraim and Malah) for (frames, bins) powers over the noise's.

    There are a multiple of eight bins.
    """
    frames, bins = ratios.shape
    gains = np.empty_like(ratios)
    speech = np.ones(bins, np.float32)
    for frame in range(frames):
        for i in range(0, bins, LANES):
            ratio = maximum(load(ratios, frame * bins + i), 1e-6)
            snr = memory * load(speech, i) + (1.0 - splat(memory)) * maximum(ratio - 1.0, 0.0)
            snr = maximum(snr, 0.003)
            gain = snr / (1.0 + snr)
            if log_mmse:
                # Within 1 % of the estimator's exp(E1(v) / 2).
                v = gain * ratio
                gain = minimum(gain * sqrt(1.0 + 0.5615 * exp(-0.83 * minimum(v, 40.0)) / v), 1.0)
            store(gains, frame * bins + i, gain)
            store(speech, i, gain * gain * ratio)
    return gains
