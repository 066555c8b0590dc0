"""The features that a twin HMM synthesises, made ready for the intrusive metrics' last stages.

They are (ENVELOPES, frames) amplitudes: STOI's bands, SIMI's bands, and the whole frame. An
analysis has the same rows, and below them the powers from which the model recognises speech.
"""

import numpy as np

from ..dsp.activity import find_loud, frame_energies
from ..metrics.stoi import BANDS
from ..runtime.arrays import Floats
from ..runtime.jit import kernel, subkernel
from ..runtime.ragged import (
    FLOATS,
    INDICES,
    SIZE,
    NewArrays,
    Table,
    floats_at,
    indices_at,
    matrix_at,
    new_arrays,
)
from ..runtime.vector import item

LEVEL_ROW = 2 * BANDS
ENVELOPES = LEVEL_ROW + 1


@kernel
def finish_analyses(signals: Table, squared_window: Floats, analyses: Table, height: int) -> None:
    """In the band amplitudes of every frame, fill in the level and square the rows below it."""
    for row in range(len(signals)):
        bands = floats_at(analyses, row)
        frames, energies = (
            bands.size // height,
            frame_energies(floats_at(signals, row), squared_window),
        )
        for frame in range(frames):
            bands[LEVEL_ROW * frames + frame] = np.sqrt(energies[frame])
        powers = bands[ENVELOPES * frames :]
        for i in range(powers.size):
            powers[i] *= powers[i]


@subkernel
def frame_powers(envelopes: Floats) -> Floats:
    powers = np.empty(envelopes.shape[1], np.float32)
    for frame in range(powers.size):
        powers[frame] = envelopes[LEVEL_ROW, frame] * envelopes[LEVEL_ROW, frame]
    return powers


@kernel
def active_in(features: Table, height: int, range_db: float, fewest: int) -> NewArrays:
    """The frames within `range_db` of the loudest, or all frames if those are under `fewest`."""
    counts = np.empty(len(features), np.int64)
    for row in range(len(features)):
        counts[row] = features[row, SIZE] // height
    table, block = new_arrays(counts, INDICES, 0)
    for row in range(len(features)):
        frames = indices_at(table, row)
        count = find_loud(frame_powers(matrix_at(features, row, height)), range_db, 1, frames)
        if count >= fewest:
            table[row, SIZE] = count
        else:
            for frame in range(frames.size):
                frames[frame] = frame
    return table, block


@kernel
def bands_in(features: Table, height: int, first: int, active: Table, ripple: float) -> NewArrays:
    """The (BANDS, active frames) from row `first` on, raised and lowered by `ripple` in turn."""
    sizes = np.empty(len(features), np.int64)
    for row in range(len(features)):
        sizes[row] = BANDS * active[row, SIZE]
    table, block = new_arrays(sizes, FLOATS, 0)
    gains = np.float32(1 + ripple), np.float32(1 - ripple)
    for row in range(len(features)):
        given, frames, out = (
            matrix_at(features, row, height),
            indices_at(active, row),
            floats_at(table, row),
        )
        for band in range(BANDS):
            source, target = given[first + band], out[band * frames.size :]
            for i in range(frames.size):
                target[i] = item(source, frames[i]) * (gains[1] if frames[i] & 1 else gains[0])
    return table, block
