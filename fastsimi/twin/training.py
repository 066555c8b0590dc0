"""Training a twin HMM, on arrays or on recordings that are read as they are needed."""

import numbers
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..scoring.threads import usable_threads
from ..signals.arguments import Audio, as_batch, as_mono
from ..signals.frames import RATE
from ..signals.limits import check_rate
from ..signals.signal import Signal
from ..stimuli import NOISE_KINDS
from .common.material import (
    CLEAN,
    Mixer,
    Noise,
    Plan,
    Recording,
    Step,
    Update,
    check_noises,
    clean_speech,
    usable,
)
from .common.model import TwinHMM
from .common.texts import Texts, as_texts, word_accuracy
from .units.training import train_units
from .words.training import train_words

DEFAULT_SNRS = tuple(range(-10, 7, 2))


def train_recordings(recordings: Sequence[Recording], plan: Plan) -> TwinHMM:
    """The kind of model that suits the recordings."""
    check_noises(plan.noises, plan.snrs)
    recorded = {name for recording in recordings for name in recording.twins}
    for name in (*plan.noises, *recorded):
        if not isinstance(name, str) or not name:
            raise InputError(f"a condition needs a name; got {name!r:.60}")
        if name == CLEAN or (name in recorded and name in plan.noises):
            raise InputError(f"two conditions are called {name!r}: rename one")
    if all(recording.transcript is None for recording in recordings):
        if tuple(plan.snrs) != DEFAULT_SNRS:
            raise InputError("SNRs are for word models: without transcripts, training covers all")
        return train_units(recordings, plan)
    if plan.steps or plan.from_scratch:
        raise InputError("`steps` and `from_scratch` are for training without transcripts")
    return train_words(recordings, plan)


def dev_accuracies(
    model: TwinHMM, recordings: Sequence[Recording], plan: Plan
) -> Iterator[tuple[str, float]]:
    """Word accuracy on held-out recordings: as they are, and in each of the plan's noises."""
    keys = [recording.key for recording in recordings]
    read = usable(lambda r: (clean_speech(r, model.longest), r), recordings, keys, plan)
    if not read:
        return
    speech, kept = zip(*read, strict=True)

    def hear(mixer: Mixer | None, index: int) -> tuple[str, str]:
        signal = mixer(index, 0) if mixer else Signal(speech[index], RATE)
        try:
            return kept[index].transcript, model.recognise(signal.samples, RATE)
        except InputError:  # It hears no sentence that it knows.
            return kept[index].transcript, ""

    for name in (CLEAN, *plan.noises):
        mixer = None if name == CLEAN else Mixer(name, speech, 1, plan._replace(seed=plan.seed + 1))
        pairs = usable(partial(hear, mixer), range(len(kept)), [r.key for r in kept], plan)
        yield name, word_accuracy([said for said, _ in pairs], [heard for _, heard in pairs])


def train(
    clean: Audio,
    fs: int,
    transcripts: Texts | None = None,
    *,
    noises: Iterable[str] | Mapping[str, str | ArrayLike] | None = None,
    snrs: ArrayLike = DEFAULT_SNRS,
    twins: Mapping[str, Audio] | None = None,
    lengths: ArrayLike | None = None,
    steps: int | None = None,
    from_scratch: bool = False,
    seed: int = 0,
    threads: int | None = None,
    progress: Callable[[Step | Update], None] | None = None,
) -> TwinHMM:
    """Train a twin HMM on clean speech, for `fastsimi.blind`.

    With transcripts it is a word model. Without, it is a model of acoustic units: the built-in one,
    adapted to this speech, these noise recordings and these twins.

    An utterance that cannot be used is skipped, with a warning that names it.

    Args:
        clean: (batch, samples), or a list of signals.
        fs: The sample rate in Hz of the speech, the noises and the twins.
        transcripts: The words of each utterance, parted by spaces.
        noises: The conditions to mix, besides clean speech: any of "white", "speech-shaped" and
            "babble", or a dict from names to these or to noise recordings. By default all three,
            unless there are `twins`.
        snrs: The SNRs in dB at which noise is mixed for a word model.
        twins: A dict from names of conditions to noisy recordings of the same utterances.
        lengths: The samples in each utterance of a padded batch.
        steps: How long a model of units learns: by default 300 steps, or 7,000 from scratch.
        from_scratch: Find new units and start from random weights. That takes hours of speech.
        seed: The same seed gives the same model, at any number of threads.
        progress: Called after each iteration with its `condition`, `iteration`, `states`,
            `components` and `log_likelihood` per frame; for units, with `step`, `steps` and `rmse`.

    Example:
        >>> import fastsimi
        >>> from fastsimi.stimuli import demo_sentences
        >>> speech, texts = zip(*[(s.samples, s.text) for s in demo_sentences()])
        >>> fastsimi.train(speech, 16000, texts, noises=["white"]).conditions
        ('clean', 'white')
    """
    fs, speech = check_rate(fs), as_batch("clean", clean, lengths)
    if not speech:
        raise InputError("clean holds no utterances")
    if not isinstance(seed, numbers.Integral) or int(seed) < 0:
        raise InputError(f"seed must be a whole number from 0 up; got {seed!r:.60}")
    if steps is not None and (not isinstance(steps, numbers.Integral) or int(steps) < 1):
        raise InputError(f"steps must be a whole number from 1 up; got {steps!r:.60}")
    if not isinstance(twins, Mapping | None):
        raise TypeError("twins must be a dict from the name of a condition to its recordings")
    batches = {k: as_batch(f"twins[{k!r}]", v, lengths) for k, v in (twins or {}).items()}
    for name, batch in batches.items():
        if len(batch) != len(speech):
            raise InputError(f"twins[{name!r}] holds {len(batch)} signals, and clean {len(speech)}")
    recordings = [
        Recording(
            f"clean[{index}]",
            partial(Signal, speech[index], fs),
            text,
            {name: partial(Signal, batch[index], fs) for name, batch in batches.items()},
        )
        for index, text in enumerate(as_texts(transcripts, len(speech)))
    ]
    skipped: list[str] = []
    plan = Plan(
        _named_noises((() if twins else NOISE_KINDS) if noises is None else noises, fs),
        np.asarray(snrs, float).reshape(-1).tolist(),
        int(seed),
        usable_threads(threads),
        progress or (lambda _: None),
        lambda key, reason: skipped.append(f"{key}: {reason}"),
        steps and int(steps),
        from_scratch,
    )
    try:
        return train_recordings(recordings, plan)
    finally:
        if skipped:
            warnings.warn("\n".join(["training skipped", *skipped]), stacklevel=2)


def _named_noises(
    noises: Iterable[str] | Mapping[str, str | ArrayLike], fs: int
) -> dict[str, Noise]:
    if isinstance(noises, Mapping):
        return {
            name: noise if isinstance(noise, str) else Signal(as_mono(f"noise {name}", noise), fs)
            for name, noise in noises.items()
        }
    kinds = [noises] if isinstance(noises, str) else list(noises)
    if not all(isinstance(kind, str) for kind in kinds):
        raise TypeError("give noise recordings by name, such as noises={'cafe': samples}")
    return {kind: kind for kind in kinds}
