"""Two views of the circular Hilbert transform of a signal's own length, neither needing its DFT.

Both start `lead` samples before the signal, where the circle brings its end.
"""

from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Floats
from ..runtime.buffers import aligned_floats
from ..runtime.jit import kernel, routine, subkernel
from ..runtime.ragged import FLOATS, SIZE, NewArrays, Table, floats_at, new_arrays
from ..runtime.tiles import gather_tile, load_runs, store_runs, store_tile
from ..runtime.vector import FULL, LANES, item
from .fft import POINT, Fft, load_point, plan_fft, rotate, store_point, transform


class Shifter(NamedTuple):
    """A filter that turns all phases by a quarter, but for those near 0 Hz and Nyquist."""

    #: Taps on either side of the middle one.
    reach: int
    fft: Fft
    #: Interleaved real and imaginary parts, bin by bin.
    response: Floats


def plan_shifter(reach: int) -> Shifter:
    """Tables for a power of two. The gain is 1 from 2 / `reach` cycles a sample, to 1e-5."""
    time = np.arange(1, reach, 2)
    taps = np.zeros(4 * reach)
    taps[time] = 2 / (np.pi * time) * np.kaiser(2 * reach + 1, 11.0)[reach + time]
    taps[-time] = -taps[time]
    response = (np.fft.fft(taps) / len(taps)).astype(np.complex64)
    return Shifter(reach, plan_fft(len(taps)), response.view(np.float32))


@routine
def _read_around(signal: Floats, first: int, out: Floats) -> None:
    done = 0
    while done < out.size:
        start = (first + done) % signal.size
        count = min(signal.size - start, out.size - done)
        for i in range(count):
            out[np.uintp(done + i)] = item(signal, start + i)
        done += count


@kernel
def shift_phases(signals: Table, lead: int, plan: Shifter) -> NewArrays:
    """Each repeating signal, filtered in a real and an imaginary stretch for each lane."""
    sizes, group = np.empty(len(signals), np.int64), POINT * (plan.fft.slots.size - 2 * plan.reach)
    for row in range(len(signals)):
        sizes[row] = (lead + signals[row, SIZE] + group - 1) // group * group
    table, block = new_arrays(sizes, FLOATS, 0)
    for row in range(len(signals)):
        _shift_phase(floats_at(signals, row), lead, plan, floats_at(table, row))
    return table, block


@subkernel
def _shift_phase(signal: Floats, lead: int, plan: Shifter, out: Floats) -> None:
    slots = plan.fft.slots
    size, step = slots.size, slots.size - 2 * plan.reach
    staged = np.empty(POINT * step + 2 * plan.reach, np.float32)
    spectrum, rows = aligned_floats(size * POINT), aligned_floats(size * POINT)
    for at in range(0, out.size, POINT * step):
        _read_around(signal, at - lead - plan.reach, staged)
        for row in range(0, size, LANES):
            for half in (0, FULL):
                tile = load_runs(staged, half * step + row, step)
                store_tile(spectrum, row * POINT + half, POINT, tile)
        transform(spectrum, 0, plan.fft)
        for k in range(size):
            # With its bins reversed, a forward transform is the inverse one.
            point = rotate(load_point(spectrum, item(slots, k)), plan.response, 2 * k)
            store_point(rows, (-k & (size - 1)) * POINT, point)
        transform(rows, 0, plan.fft)
        for row in range(0, step, LANES):
            for half in (0, FULL):
                tile = gather_tile(rows, half, slots, plan.reach + row)
                store_runs(out, at + half * step + row, step, tile)


@kernel
def shifted_impulses(signals: Table, lead: int) -> NewArrays:
    """The exact transform of an impulse at 0, on each signal's circle and for two samples more."""
    sizes = np.empty(len(signals), np.int64)
    for row in range(len(signals)):
        sizes[row] = lead + signals[row, SIZE] + 2
    table, block = new_arrays(sizes, FLOATS, 0)
    for row in range(len(signals)):
        _shift_impulse(signals[row, SIZE], lead, floats_at(table, row))
    return table, block


@routine
def _shift_impulse(length: int, lead: int, out: Floats) -> None:
    f = np.float32
    for i in range(out.size):
        time = np.int32(i - lead - length if 2 * (i - lead) > length else i - lead)
        # Up to a radian, the tangent is rise / run, by its continued fraction.
        angle = f(time) * f(np.pi / 2 / length)
        square = angle * angle
        rise = angle * (f(945) + square * (square - f(105)))
        run = f(945) + square * (square * f(15) - f(420))
        odd = time & 1
        # Odd times have the cotangent, and times an odd way short of `length` minus the tangent.
        numerator = f(odd) * run * run - f(odd ^ (length & 1)) * rise * rise
        out[i] = numerator / (rise * run * f(length)) if time else f(0)
