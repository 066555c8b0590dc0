"""The intrusive metrics' own last stages, with synthesised envelopes as the clean signal."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from ..errors import Unscorable
from ..kernels.activity import loud_frames, shared_positions
from ..kernels.arrays import Floats, Indices
from ..kernels.correlation import SEGMENT, estoi_correlation, stoi_correlation
from ..metrics.simi import Simi
from ..metrics.stoi import DYNAMIC_RANGE_DB
from ..signals.rows import OK, Row
from .features import LEVEL_ROW, SIMI_ROWS, STOI_ROWS

# While one state lasts, the synthesis is flat, and a correlation would magnify its rounding errors.
# This relative ripple, faster than any envelope can follow, makes such a stretch count as 0.
_RIPPLE = 0.1


def _active(envelopes: Floats, range_db: float) -> Indices:
    return loud_frames(np.square(envelopes[LEVEL_ROW]), range_db, 1)


def _speech(
    synthesised: Floats, observed: Floats, rows: slice, active: Indices
) -> tuple[Floats, Floats]:
    """Both signals' bands in the frames where the synthesis is active."""
    clean = synthesised[rows].take(active, axis=1)
    clean *= np.where(active & 1, np.float32(1 - _RIPPLE), np.float32(1 + _RIPPLE))
    return clean, observed[rows].take(active, axis=1)


def _stoi_bands(synthesised: Floats, observed: Floats) -> tuple[Floats, Floats]:
    active = _active(synthesised, DYNAMIC_RANGE_DB)
    if len(active) < SEGMENT:
        reason = f"it takes {SEGMENT} frames of speech, and the model finds {len(active)}"
        raise Unscorable("too_short", reason)
    return _speech(synthesised, observed, STOI_ROWS, active)


def _simi(synthesised: Floats, observed: Floats) -> float:
    simi = Simi()
    active = _active(synthesised, simi.dynamic_range_db)
    kept = shared_positions(active, _active(observed, simi.dynamic_range_db))
    return simi.of_envelopes(*_speech(synthesised, observed, SIMI_ROWS, active), kept)[0]


TWIN_METRICS: dict[str, Callable[[Floats, Floats], float]] = {
    "thmm_stoi": lambda x, y: stoi_correlation(*_stoi_bands(x, y)),
    "thmm_estoi": lambda x, y: estoi_correlation(*_stoi_bands(x, y)),
    "thmm_simi": _simi,
}


def compare(synthesised: Floats, observed: Floats, metrics: Iterable[str]) -> Row:
    """`metrics`, `status` and `reason`, from two sets of (31, frames) SYN features."""
    row: Row = {"status": OK, "reason": ""}
    for name in metrics:
        try:
            row[name] = TWIN_METRICS[name](synthesised, observed)
        except Unscorable as failure:
            row[name] = math.nan
            if row["status"] == OK:
                row.update(status=failure.status, reason=failure.reason)
    return row
