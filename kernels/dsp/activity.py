"""Voice activity: which half-overlapping frames are near the loudest one."""

import numpy as np

from ..runtime.arrays import Floats, Indices
from ..runtime.jit import inline, kernel, routine, subkernel
from ..runtime.ragged import INDICES, SIZE, NewArrays, Table, floats_at, indices_at, new_arrays
from ..runtime.vector import FULL, load_full, splat_full, total


@inline
def frame_count(length: int, hop: int) -> int:
    """As in STOI, no frame ends with the signal."""
    return max((length - hop - 1) // hop, 0)


@subkernel
def frame_energies(signal: Floats, squared_window: Floats) -> Floats:
    """The windowed energy of each frame that ends before the signal does."""
    hop = squared_window.size // 2
    energies = np.empty(frame_count(signal.size, hop), np.float32)
    head = splat_full(0.0)
    for half in range(energies.size + (energies.size > 0)):  # Each hop serves two frames.
        tail, next_head = splat_full(0.0), splat_full(0.0)
        for time in range(0, hop, FULL):
            squares = load_full(signal, half * hop + time) * load_full(signal, half * hop + time)
            tail += squares * load_full(squared_window, hop + time)
            next_head += squares * load_full(squared_window, time)
        if half:
            energies[np.uintp(half - 1)] = total(head + tail)
        head = next_head
    return energies


@routine
def find_loud(energies: Floats, range_db: float, step: int, found: Indices) -> int:
    """Write `step` times the index of each positive energy near the largest, and count them."""
    largest = 0.0
    for energy in energies:
        largest = energy if energy > largest else largest
    threshold = largest * 10.0 ** (-range_db / 10.0)
    count = 0
    for frame in range(energies.size):
        found[count] = frame * step
        count += (energies[frame] >= threshold) & (energies[frame] > 0.0)
    return count


@subkernel
def _room_for_frames(signals: Table, hop: int) -> NewArrays:
    counts = np.empty(len(signals), np.int64)
    for row in range(len(signals)):
        counts[row] = frame_count(signals[row, SIZE], hop)
    return new_arrays(counts, INDICES, 0)


@kernel
def active_starts(signals: Table, squared_window: Floats, range_db: float) -> NewArrays:
    """The first sample of each active frame of each signal."""
    hop = squared_window.size // 2
    starts, block = _room_for_frames(signals, hop)
    for row in range(len(signals)):
        energies = frame_energies(floats_at(signals, row), squared_window)
        starts[row, SIZE] = find_loud(energies, range_db, hop, indices_at(starts, row))
    return starts, block


@kernel
def all_starts(signals: Table, hop: int) -> NewArrays:
    """The first sample of every frame of each signal."""
    starts, block = _room_for_frames(signals, hop)
    for row in range(len(signals)):
        frames = indices_at(starts, row)
        for frame in range(frames.size):
            frames[frame] = frame * hop
    return starts, block


@subkernel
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
