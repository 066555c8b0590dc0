"""Polyphase resampling by a rational factor whose filter has a short cycle.

The signal is taken in groups of stretches, each a whole number of the filter's cycles, and
turned so that a row has one instant of a stretch in each lane. Every lane then needs the same
taps. A group is filtered either directly or, where a cycle has few phases, by fast convolution.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...runtime.addresses import array_at
from ...runtime.arrays import Floats, Indices
from ...runtime.buffers import aligned_floats
from ...runtime.jit import kernel, routine
from ...runtime.ragged import ADDRESS, DOUBLES, FLOATS, SIZE, Table
from ...runtime.tiles import gather_tile, load_runs, scatter_tile, store_runs
from ...runtime.vector import FULL, LANES, absolute, greatest, load
from ..samples import (
    Copies,
    Extent,
    Samples,
    Span,
    extent_of,
    include,
    join_extents,
    locate_samples,
    no_samples,
    read_samples,
    resampled_arrays,
    samples_at,
)
from .direct import BUNDLE, Sums, add_up
from .spectral import OUTPUTS, TRANSFORM_STRIDE, Convolution, convolve

STRETCHES = FULL

# Fast convolution spreads rounding noise over a stretch, which would fill digital silence with a
# faint copy of its neighbours. A group that falls this far below its peak is filtered directly.
_NOISE_MARGIN = 2.0**-17


class RowSlots(NamedTuple):
    """Where each input row of a stretch goes and each output row comes from, in floats."""

    inputs: Indices
    outputs: Indices


class Resampler(NamedTuple):
    #: Input samples that a stretch reads before the instant of its first output.
    lead: int
    #: Input samples in a cycle, after which the taps repeat, and the cycles in a stretch.
    cycle: int
    cycles: int
    #: The input rows and the bundles of summaries that a stretch of one cycle needs.
    first_rows: int
    first_summaries: int
    #: Far from an output the filter is so smooth that a few sums of a run of rows stand for it.
    summaries: Sums
    outputs: Sums
    direct: RowSlots
    #: Both are empty to filter directly.
    convolution: Convolution
    spectral: RowSlots


@routine
def _turn(source: NDArray[Any], start: int, step: int, slots: Indices, rows: Floats) -> Extent:
    seen = no_samples()
    for row in range(0, slots.size, LANES):
        tile = load_runs(source, start + row, step)
        scatter_tile(rows, slots, row, tile)
        a, b, c, d, e, f, g, h = tile
        seen = include(include(seen, a, b, c, d), e, f, g, h)
    return extent_of(seen)


@routine
def _to_rows(
    samples: Samples, start: int, step: int, slots: Indices, rows: Floats, edge: Floats
) -> Extent:
    """Turn a group into rows. One that overhangs the signal is first padded in `edge`."""
    span = (STRETCHES - 1) * step + slots.size
    address, size, kind = samples
    if start < 0 or start + span > size:
        extent = read_samples(samples, start, span, edge)
        _turn(edge, 0, step, slots, rows)
        return extent
    if kind == FLOATS:
        return _turn(array_at(address, (size,), np.float32), start, step, slots, rows)
    if kind == DOUBLES:
        return _turn(array_at(address, (size,), np.float64), start, step, slots, rows)
    return _turn(array_at(address, (size,), np.int16), start, step, slots, rows)


@routine
def _from_rows(rows: Floats, slots: Indices, step: int, out: Floats, at: int) -> None:
    for start in range(0, step, LANES):
        row = min(start, step - LANES)
        store_runs(out, at + row, step, gather_tile(rows, 0, slots, row))


@routine
def _falls_below(signal: Floats, start: int, stop: int, level: float) -> bool:
    """Whether any run of 64 samples stays under `level`."""
    for run in range(start, stop - 63, 64):
        at = run
        while greatest(absolute(load(signal, at))) < level:
            at += LANES
            if at == run + 64:
                return True
    return False


@kernel
def resample(signals: Table, span: Span, plan: Resampler) -> Copies:
    """A span of each signal at the new rate."""
    direct, spectral, cycle = plan.direct, plan.spectral, plan.cycle
    bundles, summaries = plan.outputs.bounds.size - 1, plan.summaries.bounds.size - 1
    step, made = plan.cycles * cycle, direct.outputs.size
    reach = (STRETCHES - 1) * step + max(direct.inputs.size, spectral.inputs.size)
    edge = aligned_floats(reach)
    room = (direct.inputs.size // cycle + 1) * plan.outputs.source_stride
    rows = aligned_floats(
        max(room, (cycle + 1) // 2 * TRANSFORM_STRIDE if spectral.inputs.size else 0)
    )
    filtered = aligned_floats(max(made * FULL, OUTPUTS * TRANSFORM_STRIDE))
    copies, out = resampled_arrays(signals, span, STRETCHES * made)
    extents = np.empty((len(signals), 2))
    for row in range(len(signals)):
        samples, extent = samples_at(signals, row), (np.inf, -np.inf)
        start = span[0] - plan.lead - STRETCHES * step
        first = (copies[row, ADDRESS] - copies[0, ADDRESS]) // 4
        end = first + copies[row, SIZE]
        for at in range(first, end, STRETCHES * made):
            start += STRETCHES * step
            stop = min(end, at + STRETCHES * made)
            upcoming = locate_samples(samples, start + reach, STRETCHES * step)
            if stop == end and row + 1 < len(signals):
                upcoming = locate_samples(samples_at(signals, row + 1), 0, STRETCHES * step)
            # The last group's stretches can be shorter, unless it is convolved.
            cycles = (max(stop - at, STRETCHES * LANES) - 1) // (STRETCHES * bundles * BUNDLE) + 1
            if spectral.inputs.size and 5 * cycles > 2 * plan.cycles:
                low, high = _to_rows(samples, start, step, spectral.inputs, rows, edge)
                extent = join_extents(extent, (low, high))
                convolve(rows, cycle, plan.convolution, filtered, upcoming)
                _from_rows(filtered, spectral.outputs, made, out, at)
                if not _falls_below(out, at, stop, max(high, -low) * _NOISE_MARGIN):
                    continue
            slots = direct.inputs[: ((cycles - 1) * cycle + plan.first_rows + LANES - 1) & -LANES]
            read = _to_rows(samples, start, cycles * cycle, slots, rows, edge)
            extent = join_extents(extent, read)
            needed = (cycles - 1) * summaries + plan.first_summaries
            add_up(rows, plan.summaries, needed, rows, (upcoming[0], 0))
            add_up(rows, plan.outputs, cycles * bundles, filtered, upcoming)
            _from_rows(filtered, direct.outputs, cycles * bundles * BUNDLE, out, at)
        extents[row, 0], extents[row, 1] = extent
    return copies, out, extents
