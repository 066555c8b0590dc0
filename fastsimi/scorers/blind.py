"""Scoring speech that has no clean reference."""

import copy
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..metrics.registry import METRICS, metric_names
from ..scoring.batches import score_batch
from ..scoring.metric import Takes
from ..scoring.options import Options
from ..scoring.results import Columns
from ..scoring.scorer import MetricScorer
from ..signals.arguments import Audio, as_batch
from ..signals.limits import check_rate
from ..signals.windows import check_window, windows
from ..twin import as_model
from ..twin.common.texts import Texts, as_texts
from ..twin.units.model import NO_WORDS
from .named import Model, NamedScorer


class BlindScorer(NamedScorer):
    """A model and a checked choice of blind metrics, which can travel to other processes."""

    def __init__(
        self,
        model: Model = None,
        metrics: str | Iterable[str] | None = None,
        options: Options | None = None,
    ) -> None:
        self.model, self.options = as_model(model), copy.deepcopy(options)
        others = [m.name for m in METRICS.values() if not m.takes & (Takes.PAIR | Takes.MODEL)]
        chosen = self.model.default_metrics if metrics is None else metrics
        self.metrics = metric_names(chosen, [*self.model.metrics, *others])
        _ = self._scorer  # Wrong options are refused before any work.

    def _build(self) -> MetricScorer:
        return self._of_names(self.model, False)

    def check_takes_transcripts(self) -> None:
        """Refuse transcripts that every metric would ignore."""
        takers = [m.takes for m in self.needs.metrics if Takes.TRANSCRIPT in m.takes]
        if not any(Takes.MODEL not in takes or self.model.knows_words for takes in takers):
            raise InputError(f"transcripts were given, but {NO_WORDS}")


def blind(
    degraded: Audio,
    fs: int,
    model: Model = None,
    transcripts: Texts | None = None,
    *,
    metrics: str | Iterable[str] | None = None,
    options: Options | None = None,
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
        options: Values by metric and by option, as for `score`.
        lengths: The samples in each signal of a padded batch.
        threads: By default, as many as the process may use. Scores do not depend on it.

    Returns:
        A dict of (batch,) arrays, even for one signal: each metric, `status` ("ok", or a word for
        why a score is NaN) and `reason` (the same in a sentence). A model of units adds `speech_s`,
        the seconds of speech that it found. A word model adds `transcript`, and the `condition`
        that fitted best.

    Example:
        >>> import fastsimi
        >>> from fastsimi.stimuli import add_noise, demo_sentences, white_noise
        >>> speech = demo_sentences()[0].samples
        >>> noisy = add_noise(speech, white_noise(160000), -5)
        >>> (fastsimi.blind([speech, noisy], 16000)["blind_stoi"] > 0.9).tolist()
        [True, False]
    """
    scorer = BlindScorer(model, metrics, options)

    def texts_for(count: int) -> list[str | None]:
        texts = as_texts(transcripts, count)
        if any(text is not None for text in texts):
            scorer.check_takes_transcripts()
        return texts

    texts = None if transcripts is None else texts_for
    results, _ = score_batch(
        scorer, None, degraded, fs, lengths=lengths, threads=threads, transcripts=texts
    )
    return results.columns()


def blind_windows(
    degraded: Audio,
    fs: int,
    window: float = 5.0,
    model: Model = None,
    *,
    metrics: str | Iterable[str] | None = None,
    options: Options | None = None,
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
    fs, signals = check_rate(fs), as_batch("degraded", degraded, lengths)
    seconds = check_window(window)
    spans = [(i, *span) for i, x in enumerate(signals) for span in windows(len(x), fs, seconds)]
    parts = [signals[index][start:end] for index, start, end in spans]
    recording, start, end = np.array(spans, np.int64).reshape(-1, 3).T
    scores = blind(parts, fs, model, metrics=metrics, options=options, threads=threads)
    return {"recording": recording, "start_s": start / fs, "end_s": end / fs, **scores}
