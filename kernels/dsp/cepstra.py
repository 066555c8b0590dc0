"""Cepstral coefficients of band powers, with their first and second derivatives."""

import numpy as np

from ..runtime.arrays import Floats
from ..runtime.elementary import log
from ..runtime.jit import kernel, routine
from ..runtime.vector import LANES, broadcast, load, splat, store

_REACH = 2  # Frames on either side of a derivative.


@routine
def _differentiate(rows: Floats, source: int, target: int, frames: int) -> None:
    """The regression slope of one row, whose end values are repeated into its margins."""
    for i in range(_REACH):
        rows[source, i] = rows[source, _REACH]
        rows[source, _REACH + frames + i] = rows[source, _REACH + frames - 1]
    for frame in range(_REACH, _REACH + frames, LANES):
        at = source * rows.shape[1] + frame
        near, far = load(rows, at + 1) - load(rows, at - 1), load(rows, at + 2) - load(rows, at - 2)
        store(rows, target * rows.shape[1] + frame, near * 0.1 + far * 0.2)


@kernel
def cepstra_with_deltas(powers: Floats, transform: Floats, floor: float) -> Floats:
    """(3 * coefficients, frames) from (bands, frames) powers and a (coefficients, bands) transform.

    `floor` times the mean power is added before the logarithm, and each coefficient's mean is
    removed, so gain has no effect.
    """
    (count, bands), frames = transform.shape, powers.shape[1]
    width = frames + 2 * _REACH + LANES
    mean = 0.0
    for band in range(bands):
        for frame in range(frames):
            mean += powers[band, frame]
    gain = np.float32(powers.size / mean if mean > 1e-30 else 0.0)
    logs = np.zeros((bands, width), np.float32)
    for band in range(bands):
        for frame in range(frames):
            logs[band, frame] = powers[band, frame] * gain
        for at in range(band * width, band * width + frames, LANES):
            store(logs, at, log(load(logs, at) + floor))

    rows = np.zeros((3 * count, width), np.float32)
    for row in range(count):
        for frame in range(0, frames, LANES):
            value = splat(0.0)
            for band in range(bands):
                value += broadcast(transform, row * bands + band) * load(logs, band * width + frame)
            store(rows, row * width + _REACH + frame, value)
        mean = 0.0
        for frame in range(_REACH, _REACH + frames):
            mean += rows[row, frame]
        for frame in range(_REACH, _REACH + frames):
            rows[row, frame] -= np.float32(mean / frames)
    for row in range(2 * count):
        _differentiate(rows, row, row + count, frames)

    features = np.empty((3 * count, frames), np.float32)
    for row in range(3 * count):
        for frame in range(frames):
            features[row, frame] = rows[row, _REACH + frame]
    return features
