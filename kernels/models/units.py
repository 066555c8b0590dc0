"""From a clip to an estimate of STOI: recognise units, synthesise, compare and calibrate.

Stored models depend on all the arithmetic here and in `unit_inputs`.
"""

from typing import NamedTuple

import numpy as np

from ..dsp.activity import find_loud
from ..metrics.stoi import BANDS, centred_correlations
from ..runtime.arrays import Doubles, Floats
from ..runtime.buffers import aligned_floats
from ..runtime.elementary import exp
from ..runtime.jit import kernel, routine
from ..runtime.ragged import FLOATS, SIZE, Table, matrix_at, new_arrays
from ..runtime.tiles import transposed
from ..runtime.vector import LANES, load, sqrt, store
from .comparison import ENVELOPES, frame_powers
from .dense import Activations, Layers, run_layers
from .ergodic import forward_backward, softmax
from .synthesis import add_synthesis
from .unit_inputs import (
    FINE_BANDS,
    PAIR,
    calibration_inputs,
    network_inputs,
    relative_envelopes,
)

#: What `judge_pieces` finds: the estimate, the piece's weight among its recording's, the share of
#: it that is speech, and the frames within STOI's range of the loudest, whatever they hold.
ESTIMATE, WEIGHT, SPEECH, AUDIBLE = range(4)

# The network is never quite sure that a noise is not speech, and over minutes its doubts would
# outweigh a sentence. So a piece's weight is multiplied by a power of its likeliest steps' chance.
_LIKELIEST_STEPS, _DOUBT = 6, 8


class UnitTables(NamedTuple):
    recogniser: Layers
    calibration: Layers
    prior: Floats
    #: In the order of `ergodic.in_tiles`.
    transitions: Floats
    syn: Floats


class Estimate(NamedTuple):
    recogniser: Activations
    guesses: Floats  # (frames, units): the network's own posteriors, frame by frame
    posteriors: Floats  # (units, frames): the HMM's
    synthesised: Floats  # (ENVELOPES, frames)
    inputs: Floats  # Those of the calibration.
    calibration: Activations
    #: (steps, BANDS + 1): what STOI would find in each band around each step, and last the chance
    #: that STOI would count the step as speech.
    outputs: Floats


#: The same as a plain tuple, which is all that a kernel may return.
Estimated = tuple[Activations, Floats, Floats, Floats, Floats, Activations, Floats]


@kernel
def estimate(model: UnitTables, spectrum: Floats, summary: Floats, envelopes: Floats) -> Estimated:
    """All that the model computes from a clip's `network_inputs`."""
    frames, units = len(spectrum), len(model.prior)
    recogniser = run_layers(
        model.recogniser, spectrum.reshape(frames // PAIR, PAIR * FINE_BANDS), summary
    )
    guesses = softmax(recogniser[3].reshape(frames, units))
    likelihoods = aligned_floats(frames * units).reshape(frames, units)
    for at in range(0, guesses.size, LANES):
        # Neighbouring frames are judged on much the same input, so each counts for only half.
        store(likelihoods, at, sqrt(load(guesses, at) / load(model.prior, at % units)))
    by_frame, fits = forward_backward(likelihoods, model.prior, model.transitions)
    posteriors, synthesised = transposed(by_frame), np.zeros((ENVELOPES, frames), np.float32)
    for unit in range(units):
        add_synthesis(posteriors[unit], model.syn[unit], synthesised)
    bands = relative_envelopes(synthesised[:BANDS], frames)
    correlations = centred_correlations(bands, envelopes)
    inputs = calibration_inputs(recogniser[0][-1], correlations, bands, posteriors, fits)
    constant = np.empty((1, 1), np.float32)
    constant[0, 0] = 1
    calibration = run_layers(model.calibration, inputs, constant)
    outputs = np.empty(calibration[3].shape, np.float32)
    for at in range(0, outputs.size, LANES):
        store(outputs, at, 1.0 / (1.0 + exp(-load(calibration[3], at))))
    for step in range(len(outputs)):
        for band in range(BANDS):  # A correlation can be negative, and can be exactly 1.
            outputs[step, band] = 1.21 * outputs[step, band] - 0.2
    return recogniser, guesses, posteriors, synthesised, inputs, calibration, outputs


@routine
def _summarise(outputs: Floats, frames: int, largest: Floats, found: Doubles) -> None:
    weighted = activity = speech = likeliest = 0.0
    for i in range(_LIKELIEST_STEPS):
        largest[i] = 0.0
    for step in range(len(outputs)):
        chance = outputs[step, BANDS]
        activity, speech = activity + chance, speech + (chance > 0.5)
        for band in range(BANDS):
            weighted += outputs[step, band] * chance
        for i in range(_LIKELIEST_STEPS):
            largest[i], chance = max(largest[i], chance), min(largest[i], chance)
    for i in range(_LIKELIEST_STEPS):
        likeliest += largest[i] / _LIKELIEST_STEPS
    found[ESTIMATE] = min(max(weighted / BANDS / (activity + 1e-9), 0.0), 1.0)
    found[WEIGHT] = frames * activity / len(outputs) * likeliest**_DOUBT + 1e-30
    found[SPEECH] = speech / len(outputs)


@kernel
def judge_pieces(
    analyses: Table, model: UnitTables, range_db: float
) -> tuple[Doubles, Table, Floats]:
    """The (pieces, 4) findings from the analyses of pieces, and their synthesised envelopes."""
    height, sizes = ENVELOPES + FINE_BANDS, np.empty(len(analyses), np.int64)
    for row in range(len(analyses)):
        sizes[row] = analyses[row, SIZE] // height * ENVELOPES
    (syntheses, block), found = new_arrays(sizes, FLOATS, 0), np.empty((len(analyses), 4))
    largest = np.empty(_LIKELIEST_STEPS, np.float32)
    for row in range(len(analyses)):
        analysis, kept = matrix_at(analyses, row, height), matrix_at(syntheses, row, ENVELOPES)
        spectrum, summary, envelopes = network_inputs(analysis[ENVELOPES:], analysis[:BANDS])
        _, _, _, synthesised, _, _, outputs = estimate(model, spectrum, summary, envelopes)
        frames = analysis.shape[1]
        for band in range(ENVELOPES):
            for frame in range(frames):
                kept[band, frame] = synthesised[band, frame]
        _summarise(outputs, frames, largest, found[row])
        loud = np.empty(frames, np.int64)
        found[row, AUDIBLE] = find_loud(frame_powers(analysis), range_db, 1, loud)
    return found, syntheses, block
