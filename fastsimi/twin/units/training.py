"""The recipe for a model of acoustic units: from nothing, or by adapting the built-in one."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np
from numpy.random import Generator

from ...errors import InputError, Unscorable
from ...kernels.metrics.stoi import SEGMENT
from ...kernels.runtime.arrays import Floats
from ...metrics.stoi import DYNAMIC_RANGE_DB
from ...signals.frames import RATE, active_frames
from ...signals.limits import MAX_SECONDS
from ...signals.signal import Signal
from ..common.features import analyse
from ..common.material import Plan, Reader, Recording, Update, clean_speech, recorded_twin, usable
from .clips.degradation import Material, clean_clip, degraded_pair
from .descent import descend
from .estimator import CALIBRATION, RECOGNISER, Estimator
from .examples import Example, Talkers, example_of, twin_excerpt
from .inventory import find_units
from .model import UnitHMM, builtin_model
from .network import Network

#: The steps and the learning rate, when starting from nothing and from the built-in model.
FROM_SCRATCH, ADAPTING = (7000, 0.004), (300, 0.001)
_CLUSTERED_CLIPS = 600
_MOST_SECONDS = 5 * 3600  # A larger corpus is sampled, which bounds the memory.
_READ_AT_ONCE = 16
_REPORT_EVERY = 25
_TWIN_SHARE = 0.4


def train_units(recordings: Sequence[Recording], plan: Plan) -> UnitHMM:
    """The plan's recorded noises and twins are learnt beside the synthetic degradations."""
    speech, twins = _read(recordings, plan)
    noises = {name: noise for name, noise in plan.noises.items() if isinstance(noise, Signal)}
    material = Material(RATE, Talkers(speech), [noise.at(RATE) for noise in noises.values()])
    start = None if plan.from_scratch else builtin_model()
    estimator = start.estimator if start else _untrained(material, plan.seed)
    inventory = estimator.inventory

    def draw(rng: Generator) -> Example:
        while True:
            recorded = twins and rng.random() < _TWIN_SHARE
            pair = twin_excerpt(rng, twins) if recorded else degraded_pair(rng, material)
            with suppress(Unscorable):
                return example_of(*pair, inventory)

    usual_steps, rate = ADAPTING if start else FROM_SCRATCH
    steps, errors = plan.steps or usual_steps, []
    lessons = descend(estimator, draw, steps=steps, rate=rate, seed=plan.seed, threads=plan.threads)
    for step, lesson in enumerate(lessons, 1):
        estimator = lesson[0]
        errors += [error for error in lesson[1] if not math.isnan(error)]
        if step % _REPORT_EVERY == 0 or step == steps:
            plan.progress(Update(step, steps, math.hypot(*errors) / max(len(errors), 1) ** 0.5))
            errors = []
    record = {
        "utterances": len(speech),
        "noises": list(noises),
        "twins": len(twins),
        "steps": steps,
        "seed": plan.seed,
        "adapted_from": start and start.fingerprint,
    }
    return UnitHMM(estimator, record)


def _read(
    recordings: Sequence[Recording], plan: Plan
) -> tuple[list[Floats], list[tuple[Floats, Floats]]]:
    """Clean utterances, and pairs of one with a recorded twin."""
    order = np.random.default_rng(plan.seed).permutation(len(recordings)).tolist()
    speech: list[Floats] = []
    twins: list[tuple[Floats, Floats]] = []
    held = 0
    for first in range(0, len(order), _READ_AT_ONCE):
        chosen = [recordings[index] for index in order[first : first + _READ_AT_ONCE]]
        for clean, recording in usable(_speech_of, chosen, [r.key for r in chosen], plan):
            keys = [f"{recording.key} ({name})" for name in recording.twins]
            pairs = usable(partial(_paired, clean), list(recording.twins.values()), keys, plan)
            speech.append(clean)
            twins += pairs
            held += len(clean) * (1 + len(pairs))
        if held > _MOST_SECONDS * RATE:
            break
    if not speech:
        raise InputError("no utterance can be used for training")
    return speech, twins


def _speech_of(recording: Recording) -> tuple[Floats, Recording]:
    speech = clean_speech(recording, MAX_SECONDS)
    if active_frames(Signal(speech, RATE).alone, DYNAMIC_RANGE_DB).sizes[0] <= SEGMENT:
        raise Unscorable("too_short", "it holds too little speech to have a STOI")
    return speech, recording


def _paired(clean: Floats, read_twin: Reader) -> tuple[Floats, Floats]:
    return clean, recorded_twin(clean, read_twin()).at(RATE)


def _untrained(material: Material, seed: int) -> Estimator:
    rng = np.random.default_rng(seed)
    clips = (clean_clip(rng, material) for _ in range(_CLUSTERED_CLIPS))
    inventory = find_units([analyse(Signal(clip, RATE)).envelopes for clip in clips], rng)
    return Estimator(inventory, Network.random(RECOGNISER, rng), Network.random(CALIBRATION, rng))
