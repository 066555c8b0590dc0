"""What the networks see of a clip: a spectrum fine enough to show harmonics, free of gain."""

from typing import NamedTuple

import numpy as np

from ...kernels.models.unit_inputs import FINE_BANDS, network_inputs
from ...kernels.runtime.arrays import Doubles, Floats
from ...metrics.stoi import DFT_SIZE
from ...signals.frames import BANDS, RATE
from ..common.features import Analysis, plan_analysis

SUMMARY = 2 * FINE_BANDS + 1


class NetworkInputs(NamedTuple):
    """Its last frame is repeated to make up a whole number of `STEP`s."""

    spectrum: Floats  # (frames, FINE_BANDS): log amplitudes, relative to each band's mean
    summary: Floats  # (1, SUMMARY): each band's mean and its noise floor, and a constant
    envelopes: Floats  # (BANDS, frames): STOI's bands, each relative to its mean


def _fine_weights() -> Doubles:
    """Triangles 39 Hz apart up to 2 kHz and widening up to 4.3 kHz."""
    order = np.arange(FINE_BANDS + 2)
    edges = 39.0625 * (order + 1) + 1.25 * np.maximum(order - 50, 0) ** 2
    hertz = np.fft.rfftfreq(DFT_SIZE, 1 / RATE)
    return np.array([np.interp(hertz, edges[i : i + 3], [0, 1, 0]) for i in range(FINE_BANDS)])


FINE_ANALYSIS = plan_analysis(_fine_weights())


def inputs_of(analysis: Analysis) -> NetworkInputs:
    """STOI ignores each band's gain, so the inputs do too, and no microphone is new to them."""
    return NetworkInputs(*network_inputs(analysis.mel, analysis.envelopes[:BANDS]))
