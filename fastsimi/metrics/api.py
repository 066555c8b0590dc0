"""The public calls that compare degraded speech with its clean reference.

The clean signal always comes first. Two 1-D signals are one pair. A (batch, samples) array, or a
list of signals of any lengths, is a batch, and one clean signal may serve a whole batch.
"""

from collections.abc import Iterable

from numpy.typing import ArrayLike

from ..errors import InputError, Unscorable
from ..kernels.runtime.arrays import Doubles
from ..scoring.rows import Columns, to_columns
from ..signals.arguments import Audio, as_mono
from ..signals.frames import RATE
from ..signals.pairs import LengthRule, prepare
from ..signals.signal import Signal, check_rate
from .bare import bare_call, bare_scores
from .batches import score_batch
from .pair_scorer import PairScorer, check_length_rule
from .registry import DEFAULT_METRICS, METRICS
from .simi import Simi, SimiDetail, Start


def score(
    clean: Audio,
    degraded: Audio,
    fs: int,
    metrics: str | Iterable[str] = DEFAULT_METRICS,
    *,
    lengths: ArrayLike | None = None,
    align: bool = True,
    length: LengthRule = "strict",
    threads: int | None = None,
) -> Columns:
    """Score pairs by several metrics, which share their common work.

    Args:
        clean, degraded: (samples,), (batch, samples), or a list of signals.
        fs: The sample rate in Hz, from 8,000 to 192,000.
        metrics: Names from `fastsimi.METRICS`.
        lengths: The samples in each pair of a padded batch.
        align: Remove a constant delay, where the evidence for it is clear.
        length: What to do when a pair's lengths differ by more than 0.1 s: fail that pair
            ("strict"), cut the longer signal ("trim"), or pad the shorter one ("pad").
        threads: By default, as many as the process may use. Scores do not depend on it.

    Returns:
        A dict of (batch,) arrays, even for one pair: each metric, `status` ("ok", or why a score is
        NaN) and `delay_ms` (positive if the degraded signal was late).

    Example:
        >>> import numpy as np, fastsimi
        >>> clean = np.random.default_rng(0).standard_normal(32000)
        >>> result = fastsimi.score(clean, [np.roll(clean, 480), clean[:100]], 16000, ["stoi"])
        >>> result["stoi"].round(3), result["status"].tolist(), result["delay_ms"]
        (array([ 1., nan]), ['ok', 'length_mismatch'], array([30.,  0.]))
    """
    scorer = PairScorer(metrics, align, length)  # type: ignore[arg-type]  # It checks them.
    rows, _ = score_batch(scorer, (clean, degraded, fs), lengths, threads)
    return to_columns(rows, scorer.columns)


stoi = bare_call(__name__, "stoi", "Taal, Hendriks, Heusdens and Jensen 2011")
estoi = bare_call(__name__, "estoi", "Jensen and Taal 2016")


def simi(
    clean: Audio,
    degraded: Audio,
    fs: int,
    *,
    alpha: float = Simi.alpha,
    dynamic_range_db: float = Simi.dynamic_range_db,
    cap: float = Simi.cap,
    start: Start = Simi.start,
    lengths: ArrayLike | None = None,
    length: LengthRule = "strict",
    threads: int | None = None,
) -> float | Doubles:
    """SIMI (Jensen and Taal 2013) of time-aligned signals, from 0 to `cap` nats. See `stoi`.

    Args:
        alpha: The share of each smoothed moment that carries over to the next frame.
        dynamic_range_db: A frame is active within this much of its signal's loudest.
        cap: The most that one band of one frame can contribute, in nats.
        start: The moments start at their "mean" over the signal, or at "zero", which overrates
            short clips.

    Example:
        >>> import numpy as np, fastsimi
        >>> clean = np.random.default_rng(0).standard_normal(32000)
        >>> fastsimi.simi(clean, clean, 16000)
        0.2
    """
    metric = METRICS["simi"]._replace(compute=Simi(alpha, dynamic_range_db, cap, start))
    return bare_scores(metric, (clean, degraded, fs), lengths, length, threads)


def simi_detail(
    clean: ArrayLike,
    degraded: ArrayLike,
    fs: int,
    *,
    alpha: float = Simi.alpha,
    dynamic_range_db: float = Simi.dynamic_range_db,
    cap: float = Simi.cap,
    start: Start = Simi.start,
    length: LengthRule = "strict",
) -> SimiDetail:
    """SIMI of one pair, with the information in every band and frame. Options are as in `simi`.

    Raises:
        InputError: If the pair has no score.

    Example:
        >>> import numpy as np, fastsimi
        >>> clean, noise = np.random.default_rng(0).standard_normal((2, 32000))
        >>> fastsimi.simi_detail(clean, clean + noise, 16000).information.shape
        (15, 155)
    """
    metric, fs = Simi(alpha, dynamic_range_db, cap, start), check_rate(fs)
    check_length_rule(length)
    x, y = Signal(as_mono("clean", clean), fs), Signal(as_mono("degraded", degraded), fs)
    try:
        return metric.detail(prepare(x, y, RATE, False, length).pair)
    except Unscorable as failure:
        raise InputError(f"SIMI is undefined ({failure.status}): {failure.reason}") from None
