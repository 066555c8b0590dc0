"""REC and SYN features, from one FFT of each of STOI's frames."""

from typing import NamedTuple

import numpy as np

from ...kernels.dsp.cepstra import cepstra_with_deltas
from ...kernels.dsp.spectra import Bands, band_envelopes, plan_bands, plan_real_fft
from ...kernels.models.comparison import ENVELOPES, LEVEL_ROW, finish_analyses
from ...kernels.runtime.arrays import Doubles, Floats
from ...kernels.runtime.ragged import Ragged
from ...metrics.stoi import DFT_SIZE
from ...signals import frames
from ...signals.frames import BANDS, FRAME, RATE
from ...signals.signal import Signal

# Stored models depend on every one of these: a change needs a new version of the model format.
MEL_BANDS, MEL_RANGE_HZ = 24, (60.0, 4900.0)
CEPSTRA = 13
POWER_FLOOR = 1e-5  # relative to the mean power in the mel bands
FEATURES = 3 * CEPSTRA
#: After the mel bands comes the power below them, which only counts towards a frame's level.
RUMBLE_ROW = MEL_BANDS

#: The rows of the SYN features that hold STOI's bands and SIMI's bands.
STOI_ROWS, SIMI_ROWS = slice(0, BANDS), slice(BANDS, 2 * BANDS)


class Analysis(NamedTuple):
    """What a twin HMM needs of a signal."""

    mel: Floats  # (bands, frames) powers, in the bands that the REC features come from
    envelopes: Floats  # (ENVELOPES, frames) amplitudes


def _mel_weights() -> Doubles:
    """Triangles of equal width on the mel scale, and then all the bins below them."""
    bins = np.log1p(np.fft.rfftfreq(DFT_SIZE, 1 / RATE) / 700)
    low, high = np.log1p(np.divide(MEL_RANGE_HZ, 700))
    edges = np.linspace(low, high, MEL_BANDS + 2)
    triangles = np.maximum(1 - abs(bins - edges[1:-1, None]) / (edges[1] - edges[0]), 0)
    return np.vstack([triangles, bins < low])


def plan_analysis(rec_weights: Doubles) -> Bands:
    """The SYN bands, followed by the bands from which a kind of model takes its REC features."""
    simi = np.zeros((BANDS, DFT_SIZE // 2 + 1))
    simi[:, :: DFT_SIZE // FRAME] = frames.third_octave_weights(FRAME)
    level = np.eye(1, DFT_SIZE // 2 + 1)  # It only keeps a row free for the level.
    return plan_bands(np.vstack([frames.third_octave_weights(DFT_SIZE), simi, level, rec_weights]))


_FFT = plan_real_fft(frames.WINDOW, DFT_SIZE)
MEL_ANALYSIS = plan_analysis(_mel_weights())
_ANGLES = np.pi / MEL_BANDS * np.outer(np.arange(CEPSTRA), np.arange(MEL_BANDS) + 0.5)
_DCT = (np.sqrt(2 / MEL_BANDS) * np.cos(_ANGLES)).astype(np.float32)


def analyse_all(signals: Ragged, plan: Bands) -> Ragged:
    """For every frame of finite signals at `RATE`: the SYN features, and below them the powers."""
    starts = frames.all_frames(signals)
    analyses = Ragged(*band_envelopes(signals.table, starts.table, _FFT, plan, False))
    finish_analyses(signals.table, frames.SQUARED_WINDOW, analyses.table, len(plan.first_bins))
    return analyses


def as_analysis(rows: Floats, plan: Bands) -> Analysis:
    """One array of `analyse_all`, in its two parts."""
    rows = rows.reshape(len(plan.first_bins), -1)
    return Analysis(rows[ENVELOPES:], rows[:ENVELOPES])


def analyse(signal: Signal, plan: Bands = MEL_ANALYSIS) -> Analysis:
    return as_analysis(analyse_all(signal.alone.at(RATE), plan)[0], plan)


def cepstra(mel: Floats) -> Floats:
    """The REC features, (39, frames): 13 MFCCs less their mean, their deltas and double deltas."""
    return cepstra_with_deltas(mel[:MEL_BANDS], _DCT, POWER_FLOOR)


def at_unit_level(envelopes: Floats) -> Floats:
    """SYN features scaled so that the frames within 30 dB of the loudest have unit power."""
    power = np.square(envelopes[LEVEL_ROW], dtype=np.float64)
    level = np.sqrt(power[power >= power.max() * 1e-3].mean())
    return envelopes / np.float32(level or 1)
