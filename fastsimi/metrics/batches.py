"""Running a scorer over the clean and degraded arguments of a public call."""

from collections.abc import Callable

from numpy.typing import ArrayLike

from ..errors import InputError
from ..scoring.rows import Row
from ..scoring.threads import map_threads
from ..signals.arguments import Audio, as_batch
from ..signals.signal import Signal, check_rate


def score_batch(
    scorer: Callable[[Signal, Signal], Row],
    arguments: tuple[Audio, Audio, int],
    lengths: ArrayLike | None,
    threads: int | None,
) -> tuple[list[Row], bool]:
    """A row for each pair in (clean, degraded, fs), and whether that was one pair, not a batch."""
    clean, one_clean = as_batch("clean", arguments[0])
    degraded, one_degraded = as_batch("degraded", arguments[1], lengths)
    fs = check_rate(arguments[2])
    if one_clean and one_degraded and lengths is None and threads is None:
        return [scorer(Signal(clean[0], fs), Signal(degraded[0], fs))], True
    if len(clean) not in (1, len(degraded)):
        raise InputError(
            f"clean holds {len(clean)} signals and degraded {len(degraded)}; "
            "give one clean signal for each degraded one, or one for all"
        )
    shared = Signal(clean[0], fs) if len(clean) == 1 else None

    def score_item(i: int) -> Row:
        x, y = shared or Signal(clean[i], fs), Signal(degraded[i], fs)
        return scorer(x if lengths is None else x.cut(0, min(x.length, y.length)), y)

    return map_threads(score_item, range(len(degraded)), threads), one_clean and one_degraded
