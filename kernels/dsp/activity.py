"""Voice activity: which half-overlapping frames are near the loudest one."""

import numpy as np

from ..runtime.arrays import Floats, Indices
from ..runtime.jit import kernel
from ..runtime.vector import LANES, load, splat, total


@kernel
def frame_energies(signal: Floats, squared_window: Floats) -> Floats:
    """The windowed energy of each frame that ends before the signal does."""
    length = squared_window.size
    hop = length // 2
    energies = np.empty(max((signal.size - length + hop - 1) // hop, 0), np.float32)
    for frame in range(energies.size):
        head, tail = splat(0.0), splat(0.0)
        for time in range(0, hop, LANES):
            a, b = load(signal, frame * hop + time), load(signal, (frame + 1) * hop + time)
            head += a * a * load(squared_window, time)
            tail += b * b * load(squared_window, hop + time)
        energies[frame] = total(head + tail)
    return energies


@kernel
def loud_frames(energies: Floats, range_db: float, step: int) -> Indices:
    """`step` times the index of each positive energy within `range_db` of the largest."""
    largest = 0.0
    for energy in energies:
        largest = energy if energy > largest else largest
    threshold = largest * 10.0 ** (-range_db / 10.0)
    found = np.empty(energies.size, np.int64)
    count = 0
    for frame in range(energies.size):
        found[count] = frame * step
        count += (energies[frame] >= threshold) & (energies[frame] > 0.0)
    return found[:count]


@kernel
def active_starts(signal: Floats, squared_window: Floats, range_db: float) -> Indices:
    """The first sample of each active frame."""
    return loud_frames(frame_energies(signal, squared_window), range_db, squared_window.size // 2)


@kernel
def shared_positions(first: Indices, second: Indices) -> Indices:
    """The positions in one ascending array of the values that another holds too."""
    positions = np.empty(first.size, np.int64)
    count = other = 0
    for position in range(first.size):
        while other < second.size and second[other] < first[position]:
            other += 1
        if other < second.size and second[other] == first[position]:
            positions[count] = position
            count += 1
    return positions[:count]
