"""The intrusive metrics' own last stages, with synthesised envelopes as the clean signal."""

from collections.abc import Collection

from ...kernels.metrics.stoi import SEGMENT
from ...kernels.models.comparison import ENVELOPES, active_in, bands_in
from ...kernels.runtime.ragged import Ragged
from ...metrics.blind import THMM_ESTOI, THMM_SIMI, THMM_STOI
from ...metrics.simi import SimiOptions, simi_of_envelopes
from ...metrics.stoi import DYNAMIC_RANGE_DB, estoi_of_envelopes, stoi_of_envelopes
from ...scoring.metric import Scores
from .features import SIMI_ROWS, STOI_ROWS

RAW_METRICS = (THMM_STOI.name, THMM_ESTOI.name, THMM_SIMI.name)

# While one state lasts, the synthesis is flat, and a correlation would magnify its rounding errors.
# This relative ripple, faster than any envelope can follow, makes such a stretch count as 0.
_RIPPLE = 0.1
_CORRELATIONS = {THMM_STOI.name: stoi_of_envelopes, THMM_ESTOI.name: estoi_of_envelopes}
_SIMI = SimiOptions()


def loud_frames(
    features: Ragged, range_db: float, height: int = ENVELOPES, fewest: int = 0
) -> Ragged:
    return Ragged(*active_in(features.table, height, range_db, fewest))


def compare(
    synthesised: Ragged,
    observed: Ragged,
    metrics: Collection[str],
    *,
    height: int = ENVELOPES,
    always: bool = False,
) -> dict[str, Scores]:
    """Those of `metrics` that compare SYN features. `observed` ones have `height` rows.

    With `always`, all frames count where there is too little speech to leave out the pauses.
    """

    def in_speech(rows: slice, range_db: float) -> tuple[Ragged, Ragged, Ragged]:
        active = loud_frames(synthesised, range_db, fewest=SEGMENT * always)
        clean = bands_in(synthesised.table, ENVELOPES, rows.start, active.table, _RIPPLE)
        degraded = bands_in(observed.table, height, rows.start, active.table, 0.0)
        return Ragged(*clean), Ragged(*degraded), active

    scores = {}
    if asked := [name for name in metrics if name in _CORRELATIONS]:
        clean, degraded, _ = in_speech(STOI_ROWS, DYNAMIC_RANGE_DB)
        scores = {name: _CORRELATIONS[name](clean, degraded) for name in asked}
    if THMM_SIMI.name in metrics:
        clean, degraded, active = in_speech(SIMI_ROWS, _SIMI.dynamic_range_db)
        heard = loud_frames(observed, _SIMI.dynamic_range_db, height)
        scores[THMM_SIMI.name] = simi_of_envelopes((clean, degraded), (active, heard), _SIMI)[0]
    return scores
