"""Blind scoring of one signal into one row, whatever is wrong with it, and of a batch."""

import os
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError, Unscorable
from ..metrics.registry import metric_names
from ..scoring.rows import OK, Columns, Row, to_columns
from ..scoring.scorer import blank_row
from ..scoring.threads import map_threads
from ..signals.arguments import Audio, as_batch
from ..signals.signal import Signal, check_rate
from ..signals.windows import check_window, windows
from .common.model import TwinHMM, check_signal
from .common.texts import Texts, as_texts
from .units.model import NO_WORDS, builtin_model

Model = TwinHMM | str | os.PathLike[str] | None


def as_model(model: Model) -> TwinHMM:
    """A model, the one in a file, or for None the built-in one."""
    if model is None:
        return builtin_model()
    if isinstance(model, str | os.PathLike):
        return TwinHMM.load(model)
    if not isinstance(model, TwinHMM):
        raise TypeError(f"model must be a TwinHMM or the path of its file; got {model!r:.60}")
    return model


class BlindScorer:
    """A model and a checked choice of its metrics, which can travel to other processes."""

    paired = False

    def __init__(self, model: Model = None, metrics: str | Iterable[str] | None = None) -> None:
        self.model = as_model(model)
        chosen = self.model.default_metrics if metrics is None else metrics
        self.metrics = metric_names(chosen, self.model.metrics)
        #: Seconds. A longer file is refused before it is decoded.
        self.longest = self.model.longest

    @property
    def columns(self) -> dict[str, type]:
        return {**dict.fromkeys(self.metrics, float), **self.model.findings, "status": str}

    @property
    def settings(self) -> dict[str, object]:
        return {"metrics": list(self.metrics), "model": self.model.fingerprint}

    def check_takes_transcripts(self) -> None:
        """Refuse transcripts that the model would ignore."""
        if "transcript" not in self.model.findings:
            raise InputError(f"transcripts were given, but {NO_WORDS}")

    def __call__(self, degraded: Signal, transcript: str | None = None) -> Row:
        row = blank_row(self, OK, "")
        try:
            check_signal(degraded, self.model.longest)
            if degraded.silent:
                # Silence is a real score: dropping a system's failures would flatter its mean.
                return row | {name: 0.0 for name, kind in self.columns.items() if kind is float}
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
        model: A `TwinHMM` or the path of its file. By default the built-in model of acoustic units,
            which takes any speech.
        transcripts: What each signal says, for a word model: the paper's oracle variant. Without
            them, or where one is None, the model recognises the words.
        metrics: Any of "thmm_stoi", "thmm_estoi", "thmm_simi" and, with a model of units,
            "blind_stoi", an estimate on true STOI's scale. By default it and "thmm_stoi".
        lengths: The samples in each signal of a padded batch.
        threads: By default, as many as the process may use. Scores do not depend on it.

    Returns:
        A dict of (batch,) arrays, even for one signal: each metric, and `status` ("ok", or why a
        score is NaN). A model of units adds `speech_s`, the seconds of speech that it found, and a
        word model adds `transcript` and the `condition` that fitted best.

    Example:
        >>> import fastsimi
        >>> from fastsimi.stimuli import add_noise, demo_sentences, white_noise
        >>> speech = demo_sentences()[0].samples
        >>> noisy = add_noise(speech, white_noise(160000), -5)
        >>> (fastsimi.blind([speech, noisy], 16000)["blind_stoi"] > 0.9).tolist()
        [True, False]
    """
    fs, signals = check_rate(fs), as_batch("degraded", degraded, lengths).items
    items = list(zip(signals, as_texts(transcripts, len(signals)), strict=True))
    scorer = BlindScorer(model, metrics)
    if any(text is not None for _, text in items):
        scorer.check_takes_transcripts()
    rows = map_threads(lambda item: scorer(Signal(item[0], fs), item[1]), items, threads)
    return to_columns(rows, scorer.columns)


def blind_windows(
    degraded: Audio,
    fs: int,
    window: float = 5.0,
    model: Model = None,
    *,
    metrics: str | Iterable[str] | None = None,
    lengths: ArrayLike | None = None,
    threads: int | None = None,
) -> Columns:
    """`blind` for each `window` seconds of each signal, to find the bad stretches.

    Returns:
        A dict of (windows,) arrays: `recording` (its index in the batch), `start_s`, `end_s`, and
        the columns of `blind`. A remainder of less than half a window joins the one before.

    Example:
        >>> import fastsimi
        >>> from fastsimi.stimuli import demo_sentences
        >>> talk = np.concatenate([sentence.samples for sentence in demo_sentences()])
        >>> fastsimi.blind_windows(talk, 16000, window=4)["start_s"][:3]
        array([0., 4., 8.])
    """
    fs, signals = check_rate(fs), as_batch("degraded", degraded, lengths).items
    seconds = check_window(window)
    spans = [(i, *span) for i, x in enumerate(signals) for span in windows(len(x), fs, seconds)]
    parts = [signals[index][start:end] for index, start, end in spans]
    recording, start, end = np.array(spans, np.int64).reshape(-1, 3).T
    scores = blind(parts, fs, model, metrics=metrics, threads=threads)
    return {"recording": recording, "start_s": start / fs, "end_s": end / fs, **scores}
