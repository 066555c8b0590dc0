"""The intrusive metrics' own last stages, with synthesised envelopes as the clean signal."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from ...errors import Unscorable
from ...kernels.dsp.activity import loud_frames, shared_positions
from ...kernels.metrics.stoi import SEGMENT, estoi_correlation, stoi_correlation
from ...kernels.runtime.arrays import Floats, Indices
from ...metrics.simi import Simi
from ...metrics.stoi import DYNAMIC_RANGE_DB
from ...scoring.rows import Row, metric_row
from .features import LEVEL_ROW, SIMI_ROWS, STOI_ROWS

# While one state lasts, the synthesis is flat, and a correlation would magnify its rounding errors.
# This relative ripple, faster than any envelope can follow, makes such a stretch count as 0.
_RIPPLE = 0.1


def _active(envelopes: Floats, range_db: float) -> Indices:
    return loud_frames(np.square(envelopes[LEVEL_ROW]), range_db, 1)


class _Envelopes:
    """The SYN features of a synthesis and of the signal that it stands beside."""

    def __init__(self, synthesised: Floats, observed: Floats) -> None:
        self._synthesised, self._observed = synthesised, observed

    def _speech(self, rows: slice, active: Indices) -> tuple[Floats, Floats]:
        """Both signals' bands in the frames where the synthesis is active."""
        clean = self._synthesised[rows].take(active, axis=1)
        clean *= np.where(active & 1, np.float32(1 - _RIPPLE), np.float32(1 + _RIPPLE))
        return clean, self._observed[rows].take(active, axis=1)

    @cached_property
    def stoi_bands(self) -> tuple[Floats, Floats]:
        active = _active(self._synthesised, DYNAMIC_RANGE_DB)
        if len(active) < SEGMENT:
            reason = f"it takes {SEGMENT} frames of speech, and the model finds {len(active)}"
            raise Unscorable("too_short", reason)
        return self._speech(STOI_ROWS, active)

    def simi(self) -> float:
        simi = Simi()
        active = _active(self._synthesised, simi.dynamic_range_db)
        kept = shared_positions(active, _active(self._observed, simi.dynamic_range_db))
        return simi.of_envelopes(*self._speech(SIMI_ROWS, active), kept)[0]


TWIN_METRICS: dict[str, Callable[[_Envelopes], float]] = {
    "thmm_stoi": lambda both: stoi_correlation(*both.stoi_bands),
    "thmm_estoi": lambda both: estoi_correlation(*both.stoi_bands),
    "thmm_simi": _Envelopes.simi,
}


def compare(synthesised: Floats, observed: Floats, metrics: Iterable[str]) -> Row:
    """`metrics`, `status` and `reason`, from two sets of (31, frames) SYN features."""
    chosen = {name: TWIN_METRICS[name] for name in metrics}
    return metric_row(chosen, _Envelopes(synthesised, observed))
