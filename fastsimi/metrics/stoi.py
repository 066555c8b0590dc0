"""STOI (Taal et al. 2011) and ESTOI (Jensen and Taal 2016), as pystoi 0.4.1 computes them."""

from ..errors import Unscorable
from ..kernels.dsp.spectra import band_envelopes, plan_bands, plan_real_fft
from ..kernels.metrics.stoi import SEGMENT, estoi_correlation, stoi_correlation
from ..kernels.runtime.arrays import Floats, Indices
from ..signals.frames import RATE, WINDOW, active_frames, third_octave_weights
from ..signals.pairs import Pair
from ..signals.signal import Signal

DYNAMIC_RANGE_DB = 40.0
DFT_SIZE = 512

_FFT = plan_real_fft(WINDOW, DFT_SIZE)
_BANDS = plan_bands(third_octave_weights(DFT_SIZE))


def _analyse_clean(clean: Signal) -> tuple[Indices, Floats]:
    starts = active_frames(clean, DYNAMIC_RANGE_DB)
    return starts, band_envelopes(clean.at(RATE), starts, _FFT, _BANDS, True)


def envelopes(pair: Pair) -> tuple[Floats, Floats]:
    """Both signals' (15, frames) band envelopes, once the clean signal's silences are removed."""
    starts, clean = pair.clean.derived(_analyse_clean)
    if clean.shape[1] < SEGMENT:
        reason = f"STOI and ESTOI need {SEGMENT} frames of speech, and there are {clean.shape[1]}"
        raise Unscorable("too_short", reason)
    return clean, band_envelopes(pair.degraded_at(RATE), starts, _FFT, _BANDS, True)


def stoi(pair: Pair) -> float:
    return stoi_correlation(*pair.derived(envelopes))


def estoi(pair: Pair) -> float:
    return estoi_correlation(*pair.derived(envelopes))
