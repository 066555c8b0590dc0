"""From transcribed recordings to a word model with all its conditions."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from ...errors import InputError, Unscorable
from ...kernels.models.synthesis import synthesise
from ...kernels.runtime.arrays import Floats
from ...signals.frames import RATE
from ...signals.signal import Signal
from ..common.features import analyse, at_unit_level, cepstra
from ..common.material import (
    CLEAN,
    Mixer,
    Plan,
    Recording,
    Step,
    clean_speech,
    recorded_twin,
    usable,
)
from ..common.texts import folded, words_of
from .adaptation import CUES, MODEL_CUES, ActivityExample, example, learn_activity
from .baum_welch import Aligned, Iteration
from .grammar import learn_network
from .mixtures import Mixtures
from .model import MAX_WORDS, Condition, WordHMM
from .recipe import CleanTraining, first_layout, synthesis_means, train_condition, train_detector

# Log-likelihoods are scaled by this for the posteriors, which would otherwise be all but certain.
_POSTERIOR_SCALE = 0.2
# A small corpus is mixed with each noise several times over, to about this many frames.
_NOISY_FRAMES, _MOST_COPIES = 750_000, 9


class _Utterance(NamedTuple):
    recording: Recording
    words: list[str]
    speech: Floats
    features: Floats
    envelopes: Floats


def train_words(recordings: Sequence[Recording], plan: Plan) -> WordHMM:
    """Train on the recordings that can be used, and tell `plan.skip` of the others."""
    keys = [recording.key for recording in recordings]
    utterances = usable(_read, recordings, keys, plan)
    if not utterances:
        raise InputError(f"none of the {len(recordings)} utterances can be used for training")
    spellings = {folded(word): word for u in reversed(utterances) for word in u.words}
    if len(spellings) > MAX_WORDS:
        raise InputError(
            f"the transcripts hold {len(spellings)} different words, and a word model takes up to "
            f"{MAX_WORDS}: train without transcripts for speech of any vocabulary"
        )
    numbers = {word: number for number, word in enumerate(sorted(spellings))}
    vocabulary = tuple(spellings[word] for word in numbers)
    transcripts = [[numbers[folded(word)] for word in u.words] for u in utterances]

    def observe(condition: str, number: int, step: Iteration) -> None:
        size = len(step.mixtures.sizes), len(step.mixtures.weights)
        plan.progress(Step(condition, number, *size, step.log_likelihood))

    features = [utterance.features for utterance in utterances]
    training = CleanTraining(transcripts, features, partial(observe, CLEAN), plan.threads)
    layout, loops, aligned = training.run(first_layout(list(numbers)))
    envelopes = [a._replace(features=u.envelopes) for a, u in zip(aligned, utterances, strict=True)]
    syn = synthesis_means(envelopes, len(loops), plan.threads)
    rec, detectors = {}, []
    recorded = dict.fromkeys(name for recording in recordings for name in recording.twins)
    for name in (CLEAN, *plan.noises, *recorded):
        twins, examples = _twins(name, utterances, aligned, syn, plan)
        detectors.append(train_detector([twin.features for twin in twins], plan.threads))
        # The clean condition also gets every faint noise, which it must not take for activity.
        activity = learn_activity(examples, MODEL_CUES if name == CLEAN else CUES)
        densities = train_condition(twins, len(loops), partial(observe, name), plan.threads)
        rec[name] = Condition(*densities, activity)
        del twins
    return WordHMM(
        vocabulary=vocabulary,
        conditions=tuple(rec),
        layout=layout,
        network=learn_network(transcripts, len(vocabulary)),
        loops=loops,
        rec=tuple(rec.values()),
        syn=syn,
        detector=Mixtures.joined(detectors),
        posterior_scale=_POSTERIOR_SCALE,
        training={"utterances": len(utterances), "snrs": list(plan.snrs), "seed": plan.seed},
    )


def _read(recording: Recording) -> _Utterance:
    words = words_of(recording.transcript)
    if not words:
        raise Unscorable("no_transcript", "it has no transcript")
    speech = clean_speech(recording, WordHMM.longest)
    mel, envelopes = analyse(Signal(speech, RATE))
    first_layout([folded(word) for word in words]).require_frames(range(len(words)), mel.shape[1])
    return _Utterance(recording, words, speech, cepstra(mel), at_unit_level(envelopes))


def _twins(
    name: str, utterances: Sequence[_Utterance], aligned: Sequence[Aligned], syn: Floats, plan: Plan
) -> tuple[list[Aligned], list[ActivityExample]]:
    """A condition's REC features with their clean twins' posteriors, and examples of activity."""
    make: Callable[[int, int], Signal]
    if name in plan.noises:
        frames = sum(utterance.features.shape[1] for utterance in utterances)
        copies = max(min(_NOISY_FRAMES // frames, _MOST_COPIES), 1)
        make = Mixer(name, [utterance.speech for utterance in utterances], copies, plan)
    else:
        copies = 1

        def make(index: int, _: int) -> Signal:
            recording, speech = utterances[index].recording, utterances[index].speech
            if name == CLEAN:
                return Signal(speech, RATE)
            if name not in recording.twins:
                raise Unscorable("unpaired", "it has no recorded twin")
            return recorded_twin(speech, recording.twins[name]())

    def twin(job: tuple[int, int]) -> tuple[Aligned, ActivityExample]:
        analysis, (states, _, posteriors) = analyse(make(*job)), aligned[job[0]]
        synthesised, clean = synthesise(posteriors, states, syn), utterances[job[0]].envelopes
        features = cepstra(analysis.mel)
        return Aligned(states, features, posteriors), example(synthesised, analysis, clean)

    jobs = [(index, copy) for copy in range(copies) for index in range(len(utterances))]
    keys = [f"{utterances[index].recording.key} in {name}" for index, _ in jobs]
    if not (made := usable(twin, jobs, keys, plan)):
        raise InputError(f"no utterance can be used for the condition {name}")
    return [twin for twin, _ in made], [frames for _, frames in made]
