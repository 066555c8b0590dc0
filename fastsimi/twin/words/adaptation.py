"""What a word model takes from the signal itself, beyond the state means of equation 4.

Means know nothing of how this sentence was said: which syllable was stressed, or how loud its
pauses are beside its peak, which decides how much of them STOI counts.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels.models.adaptation import LEAST_SHARE, TINY, gains_and_noises, move_towards
from ...kernels.models.comparison import LEVEL_ROW
from ...kernels.runtime.arrays import Doubles, Floats, Indices
from ...kernels.runtime.ragged import Ragged
from ...metrics.stoi import DYNAMIC_RANGE_DB
from ...signals.frames import FRAME
from ..common.compare import loud_frames
from ..common.features import RUMBLE_ROW, STOI_ROWS, Analysis

#: The cues to a frame's activity. The first `MODEL_CUES` do not look at the signal.
CUES, MODEL_CUES = 7, 2

_MOST_CHANGE = 8.0  # in power. Without a limit, a distorted signal would become its own reference.
_RIDGE, _NEWTON_STEPS = 3e-6, 16
_LONGEST_STEP = 3.0  # Where the classes hardly overlap, a full step can overshoot.


class Adapted(NamedTuple):
    """Flattened SYN features: the state means, those moved towards the signal, and its own."""

    means: Floats
    moved: Floats
    observed: Floats


class ActivityExample(NamedTuple):
    """Frames to learn activity from."""

    cues: Doubles  # (CUES, frames)
    active: NDArray[np.bool_]  # (frames,)


def _broadband(envelopes: Floats) -> Floats:
    """(2, frames): the amplitude of the whole frame, and of the part that STOI's bands hold."""
    bands = envelopes[STOI_ROWS]
    return np.array([envelopes[LEVEL_ROW], np.sqrt(np.einsum("ij,ij->j", bands, bands) / FRAME)])


def activity_cues(synthesised: Floats, analysis: Analysis) -> Doubles:
    """(CUES, frames): a constant, then logarithms of powers beside the peak of the speech.

    They are the synthesised level, the same at the observed gain, the rumble below the bands, its
    mean in the pauses, the noise, and the loudest frame. docs/model-format.md defines them.
    """
    (_, gain), (noise, band_noise) = gains_and_noises(
        _broadband(synthesised), _broadband(analysis.envelopes)
    )
    level = np.square(synthesised[LEVEL_ROW], dtype=np.float64)
    loudest = float(analysis.envelopes[LEVEL_ROW].max()) ** 2
    ratios = np.ones((CUES, len(level)))
    ratios[1] = level / (level.max() + TINY)
    ratios[2], ratios[3] = gain * level, analysis.mel[RUMBLE_ROW] / FRAME
    ratios[5], ratios[6] = band_noise, loudest
    ratios[2:] /= max(loudest - noise, LEAST_SHARE * loudest, TINY)
    cues = np.log(ratios + 1e-6)
    quietness = np.exp(-cues[1])
    cues[0], cues[4] = 1, (cues[3] * quietness).sum() / quietness.sum()
    return cues


def example(synthesised: Floats, analysis: Analysis, clean: Floats) -> ActivityExample:
    """The cues of a noisy twin, and the frames that STOI keeps of its `clean` SYN features."""
    active = np.zeros(clean.shape[1], bool)
    active[loud_frames(Ragged.of([clean.ravel()]), DYNAMIC_RANGE_DB)[0]] = True
    return ActivityExample(activity_cues(synthesised, analysis), active)


def _chances(weights: Doubles, cues: Doubles) -> Doubles:
    from scipy.special import expit  # Only word models wait for its import.

    return np.asarray(expit(np.einsum("i,ij->j", weights, cues)))


def learn_activity(examples: Sequence[ActivityExample], used: int) -> Doubles:
    """The (CUES,) weights of a logistic regression on the first `used` cues."""
    cues = np.concatenate([e.cues[:used] for e in examples], axis=1)
    active = np.concatenate([e.active for e in examples])
    centre = np.append(0, cues[1:].mean(axis=1))
    cues -= centre[:, None]
    weights, ridge = np.zeros(used), _RIDGE * len(active)
    for _ in range(_NEWTON_STEPS):
        chances = _chances(weights, cues)
        slope = np.einsum("ij,j->i", cues, active - chances) - ridge * weights
        curvature = np.einsum("ij,kj->ik", cues * (chances * (1 - chances)), cues)
        step = np.linalg.solve(curvature + ridge * np.eye(used), slope)
        weights += step / max(np.abs(step).max() / _LONGEST_STEP, 1)
    weights[0] -= (weights * centre).sum()
    return np.pad(weights, (0, CUES - used))


def active_frames(weights: Doubles, cues: Doubles) -> Indices:
    """Frames spread so that every stretch keeps as many as it is expected to have active."""
    chances = _chances(weights, cues)
    chances[cues[1].argmax()] = 1  # The loudest is active by definition.
    kept = np.floor(np.cumsum(chances) + 0.5)
    return np.flatnonzero(kept > np.append(0, kept[:-1]))


def adapted(synthesised: Floats, analysis: Analysis, weights: Doubles) -> Adapted:
    """The features in the frames that are likely to be active, by a condition's `weights`."""
    frames = active_frames(weights, activity_cues(synthesised, analysis))
    means, observed = (x.take(frames, axis=1) for x in (synthesised, analysis.envelopes))
    # These frames are within STOI's range, whatever their mean level says.
    level = means[LEVEL_ROW]
    np.maximum(level, level.max() * 10 ** ((1 - DYNAMIC_RANGE_DB) / 20), out=level)
    moved, bands = means.copy(), (synthesised[STOI_ROWS], analysis.envelopes[STOI_ROWS])
    moved[STOI_ROWS] = move_towards(*bands, _MOST_CHANGE).take(frames, axis=1)
    return Adapted(means.ravel(), moved.ravel(), observed.ravel())
