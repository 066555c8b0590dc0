"""What the two networks of a unit model see. Stored models depend on all of this arithmetic."""

import numpy as np

from ..runtime.arrays import Floats
from ..runtime.elementary import log
from ..runtime.jit import kernel, routine, subkernel
from ..runtime.vector import LANES, item, load, maximum, minimum, splat, sqrt, store, total

FINE_BANDS = 80
#: The recogniser takes one step for two frames, and the calibration one for four.
PAIR, STEP = 2, 4


@kernel
def band_levels(amplitudes: Floats) -> Floats:
    """The mean of each row of (bands, frames), as (bands, 1). A nearly empty band stays so."""
    bands, frames = amplitudes.shape
    levels, whole, overall = np.empty((bands, 1), np.float32), frames - frames % LANES, 0.0
    for band in range(bands):
        sums = splat(0.0)
        for frame in range(0, whole, LANES):
            sums += load(amplitudes, band * frames + frame)
        level = np.float64(total(sums))
        for frame in range(whole, frames):
            level += amplitudes[band, frame]
        levels[band, 0] = level / frames
        overall += level / (frames * bands)
    for band in range(bands):
        levels[band, 0] += 3e-4 * overall + 1e-30
    return levels


@subkernel
def relative_envelopes(amplitudes: Floats, frames: int) -> Floats:
    """Each row over its level, with its last frame repeated to make up `frames`."""
    bands, given = amplitudes.shape
    levels, relative = band_levels(amplitudes), np.empty((bands, frames), np.float32)
    for band in range(bands):
        row, out, level = amplitudes[band], relative[band], levels[band, 0]
        for frame in range(given):
            out[frame] = item(row, frame) / level
        for frame in range(given, frames):
            out[frame] = out[given - 1]
    return relative


@routine
def _keep_smallest(logs: Floats, smallest: Floats) -> None:
    """Fill `smallest` with each column's least values in the even rows of `logs`, in order."""
    frames, bands = logs.shape
    for i in range(0, smallest.size, LANES):
        store(smallest, i, splat(np.inf))
    for start in range(0, frames * bands, 2 * bands):
        for band in range(0, bands, LANES):
            value = load(logs, start + band)
            for i in range(band, smallest.size, bands):
                held = load(smallest, i)
                store(smallest, i, minimum(held, value))
                value = maximum(held, value)


@subkernel
def relative_spectrum(powers: Floats, frames: int) -> tuple[Floats, Floats]:
    """From (bands, frames) powers in a multiple of 8 bands, the recogniser's inputs.

    They are the (frames, bands) logarithms of `relative_envelopes`, and a summary in one row:
    each band's level, each band's noise floor, and a constant.
    """
    bands, given = powers.shape
    amplitudes = np.empty((bands, given), np.float32)
    for i in range(0, powers.size, LANES):
        store(amplitudes, i, sqrt(load(powers, i)))
    levels, logs = band_levels(amplitudes), np.empty((frames, bands), np.float32)
    overall = 0.0
    for band in range(bands):
        overall += levels[band, 0] / bands
    for frame in range(frames):
        row, source = logs[frame], min(frame, given - 1)
        for band in range(bands):
            row[band] = item(amplitudes, band * given + source)
    for start in range(0, logs.size, bands):
        for i in range(0, bands, LANES):
            store(logs, start + i, log(load(logs, start + i) / load(levels, i) + 0.01) + 0.5)
    smallest = np.empty((frames // 16 + 1, bands), np.float32)
    _keep_smallest(logs, smallest)
    summary = np.empty((1, 2 * bands + 1), np.float32)
    for i in range(0, bands, LANES):
        store(summary, i, 0.2 * (log(load(levels, i) / overall) + 1.0))
        store(summary, bands + i, 0.4 * (load(smallest, smallest.size - bands + i) + 1.5))
    summary[0, 2 * bands] = 1.0
    return logs, summary


@kernel
def network_inputs(powers: Floats, bands: Floats) -> tuple[Floats, Floats, Floats]:
    """The `relative_spectrum` of fine powers, and the `relative_envelopes` of STOI's bands.

    The last frame is repeated to make up a whole number of `STEP`s.
    """
    frames = (powers.shape[1] + STEP - 1) // STEP * STEP
    spectrum, summary = relative_spectrum(powers, frames)
    return spectrum, summary, relative_envelopes(bands, frames)


@subkernel
def calibration_inputs(
    state: Floats, correlations: Floats, synthesis: Floats, posteriors: Floats, fits: Floats
) -> Floats:
    """A row for every four frames: the recogniser's state, then the means of the HMM's evidence.

    `state` has a row for every two frames, and `fits` is each frame's scaled likelihood. The others
    are (bands or units, frames). There must be at least 8 frames.
    """
    (bands, frames), width = synthesis.shape, state.shape[1]
    evidence = np.empty((2 * bands + 2, frames), np.float32)
    for block in range(0, frames, LANES):
        first = min(block, frames - LANES)  # The last block overlaps the one before.
        for i in range(first, bands * frames, frames):
            store(evidence, i, 3.0 * (load(correlations, i) - 0.6))
            store(evidence, bands * frames + i, log(load(synthesis, i) + 0.05))
        best = splat(0.0)
        for i in range(first, posteriors.size, frames):
            best = maximum(best, load(posteriors, i))
        store(evidence, 2 * bands * frames + first, 3.0 * best - 1.0)
        surprise = minimum(0.0 - log(load(fits, first)), 3.0)
        store(evidence, (2 * bands + 1) * frames + first, surprise + 1.0)
    inputs = np.empty((frames // 4, width + len(evidence)), np.float32)
    for step in range(len(inputs)):
        row, at = inputs[step], 2 * step * width
        for i in range(0, width, LANES):
            store(row, i, 0.25 * (load(state, at + i) + load(state, at + width + i)))
        for i in range(len(evidence)):
            at = i * frames + 4 * step
            early = item(evidence, at) + item(evidence, at + 1)
            row[width + i] = 0.25 * (early + item(evidence, at + 2) + item(evidence, at + 3))
    return inputs
