"""Blind scoring of one signal into one row, whatever is wrong with it, and of a batch."""

import math
import os
from collections.abc import Iterable

from numpy.typing import ArrayLike

from ..errors import InputError, Unscorable
from ..metrics.table import metric_names
from ..signals.batch import Audio, as_batch
from ..signals.rows import OK, Columns, Row, to_columns
from ..signals.signal import Signal, check_rate
from ..signals.threads import map_threads
from .model import TwinHMM, check_signal
from .texts import Texts, as_texts

Model = TwinHMM | str | os.PathLike[str] | None


def as_model(model: Model) -> TwinHMM:
    """A model, or the one in a file."""
    if model is None:
        raise InputError("give a model: make one with `fastsimi train`")
    if isinstance(model, str | os.PathLike):
        return TwinHMM.load(model)
    if not isinstance(model, TwinHMM):
        raise TypeError(f"model must be a TwinHMM or the path of its file; got {model!r:.60}")
    return model


class BlindScorer:
    """A model and a checked choice of its metrics, which can travel to other processes."""

    def __init__(self, model: Model = None, metrics: str | Iterable[str] | None = None) -> None:
        self.model = as_model(model)
        chosen = self.model.default_metrics if metrics is None else metrics
        self.metrics = metric_names(chosen, self.model.metrics)

    @property
    def columns(self) -> dict[str, type]:
        texts = dict.fromkeys(("transcript", "condition", "status"), str)
        return {**dict.fromkeys(self.metrics, float), **texts}

    @property
    def settings(self) -> dict[str, object]:
        return {"metrics": list(self.metrics), "model": self.model.fingerprint}

    def __call__(self, degraded: Signal, transcript: str | None = None) -> Row:
        row: Row = dict.fromkeys(self.metrics, math.nan)
        row.update(transcript="", condition="", status=OK, reason="")
        try:
            check_signal(degraded, self.model.longest)
            if degraded.silent:
                # Silence is a real score: dropping a system's failures would flatter its mean.
                return row | dict.fromkeys(self.metrics, 0.0)
            return row | self.model._score(degraded, transcript, self.metrics)
        except Unscorable as failure:
            return row | {"status": failure.status, "reason": failure.reason}


def blind(
    degraded: Audio,
    fs: int,
    model: Model = None,
    transcripts: Texts | None = None,
    *,
    metrics: str | Iterable[str] | None = None,
    lengths: ArrayLike | None = None,
    threads: int | None = None,
) -> Columns:
    """Score speech with no clean reference, by a twin HMM (Karbasi et al. 2016).

    Args:
        degraded: (samples,), (batch, samples), or a list of signals.
        fs: The sample rate in Hz, from 8,000 to 192,000.
        model: A `TwinHMM`, or the path of its file.
        transcripts: What each signal says, for the paper's oracle variant. Without them, or where
            one is None, the model recognises the words.
        metrics: Any of "thmm_stoi" (the default), "thmm_estoi" and "thmm_simi".
        lengths: The samples in each signal of a padded batch.
        threads: By default, as many as the process may use. Scores do not depend on it.

    Returns:
        A dict of (batch,) arrays, even for one signal: each metric, `transcript`, the `condition`
        that fitted best, and `status` ("ok", or why a score is NaN).

    Example:
        >>> import fastsimi
        >>> from fastsimi.stimuli import add_noise, demo_sentences, white_noise
        >>> speech, texts = zip(*[(s.samples, s.text) for s in demo_sentences()])
        >>> model = fastsimi.train(speech, 16000, texts, noises=["white"])
        >>> noisy = add_noise(speech[0], white_noise(160000), -5)
        >>> result = fastsimi.blind([speech[0], noisy], 16000, model)
        >>> result["condition"].tolist(), bool(result["thmm_stoi"][0] > result["thmm_stoi"][1])
        (['clean', 'white'], True)
    """
    fs, signals = check_rate(fs), as_batch("degraded", degraded, lengths).items
    items = list(zip(signals, as_texts(transcripts, len(signals)), strict=True))
    scorer = BlindScorer(model, metrics)
    rows = map_threads(lambda item: scorer(Signal(item[0], fs), item[1]), items, threads)
    return to_columns(rows, scorer.columns)
