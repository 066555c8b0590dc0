"""Polyphase resampling by a rational factor.

The signal is taken in groups of sixteen stretches, each a whole number of the filter's cycles, and
turned so that a row holds one instant of all sixteen. Every lane then needs the same taps. A group
is filtered either directly or, where a cycle has few phases, by fast convolution; both apply the
same taps exactly.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import Floats, Indices
from .fft import POINT, Complex, Fft, load_point, store_point, transform
from .jit import inline, kernel, routine
from .samples import (
    Extent,
    Samples,
    extent_of,
    include,
    join_extents,
    locate_samples,
    no_samples,
    read_samples,
    sample_count,
)
from .tiles import gather_tile, load_tile, narrow_tile, scatter_tile, store_tile
from .vector import (
    LANES,
    absolute,
    broadcast,
    greatest,
    item,
    lane_numbers,
    load,
    maximum,
    prefetch,
    splat,
    store,
    transpose,
    where_greater,
)

STRETCHES = POINT
#: Outputs computed together. Their ten accumulators keep two multiply-add units busy.
BUNDLE = 5
_FEW = 4

# Fast convolution spreads rounding noise over a stretch, which would fill digital silence with a
# faint copy of its neighbours. A group that falls this far below its peak is filtered directly.
_NOISE_MARGIN = 2.0**-17

#: The address and size of the next group's samples. The filters prefetch them at an even pace,
#: which hides the wait for memory behind their arithmetic.
Memory = tuple[int, int]
_CACHE_LINE = 64


class Layout(NamedTuple):
    """Where each input row of a stretch goes and each output row comes from, in floats."""

    inputs: Indices
    outputs: Indices


class Resampler(NamedTuple):
    #: Input samples before a stretch's first output that still reach it.
    lead: int
    #: Samples from one stretch to the next.
    input_step: int
    output_step: int
    #: Input samples in a cycle, after which the taps repeat.
    cycle: int
    #: (bundles of a cycle, rows and one of padding, BUNDLE), and the first row of each bundle.
    taps: Floats
    first_rows: Indices
    direct: Layout
    #: (bins, bundles of a cycle, cycle, BUNDLE, real and imaginary). Empty to filter directly.
    responses: Floats
    spectral: Layout
    fft: Fft


@routine
def _turn(source: NDArray[Any], start: int, step: int, slots: Indices, rows: Floats) -> Extent:
    seen = no_samples()
    for row in range(0, slots.size, LANES):
        for half in (0, LANES):
            tile = transpose(narrow_tile(load_tile(source, start + half * step + row, step)))
            scatter_tile(rows, half, slots, row, tile)
            a, b, c, d, e, f, g, h = tile
            seen = include(include(seen, a, b, c, d), e, f, g, h)
    return extent_of(seen)


@routine
def _to_rows(
    samples: Samples, start: int, step: int, slots: Indices, rows: Floats, edge: Floats
) -> Extent:
    """Turn a group into rows. One that overhangs the signal is first padded in `edge`."""
    if start < 0 or start + edge.size > sample_count(samples):
        extent = read_samples(samples, start, edge.size, edge)
        _turn(edge, 0, step, slots, rows)
        return extent
    if samples.floats.size:
        return _turn(samples.floats, start, step, slots, rows)
    if samples.doubles.size:
        return _turn(samples.doubles, start, step, slots, rows)
    return _turn(samples.shorts, start, step, slots, rows)


@routine
def _from_rows(rows: Floats, slots: Indices, out: Floats, at: int) -> None:
    step = slots.size
    for start in range(0, step, LANES):
        row = min(start, step - LANES)
        for half in (0, LANES):
            tile = transpose(gather_tile(rows, half, slots, row))
            store_tile(out, at + half * step + row, step, tile)


@inline
def _add_scaled(sums: Complex, row: Complex, taps: Floats, at: int) -> Complex:
    tap = broadcast(taps, at)
    return sums[0] + row[0] * tap, sums[1] + row[1] * tap


@inline
def _add_rotated(sums: Complex, point: Complex, table: Floats, at: int) -> Complex:
    real, imaginary = broadcast(table, at), broadcast(table, at + 1)
    return (
        (sums[0] + point[0] * real) - point[1] * imaginary,
        (sums[1] + point[1] * real) + point[0] * imaginary,
    )


@inline
def _store_bundle(out: Floats, at: int, stride: int, bundle: tuple[Complex, ...]) -> None:
    for i in range(BUNDLE):
        store_point(out, at + i * stride, bundle[i])


@routine
def _filter_directly(rows: Floats, plan: Resampler, out: Floats, upcoming: Memory) -> None:
    taps = plan.taps
    bundles, width, _ = taps.shape
    cycles = plan.input_step // plan.cycle
    address, pace = upcoming[0], upcoming[1] // (cycles * bundles * width) + 1
    for cycle in range(cycles):
        for bundle in range(bundles):
            first = (cycle * plan.cycle + item(plan.first_rows, bundle)) * POINT
            a = b = c = d = e = (splat(0.0), splat(0.0))
            for i in range(width - 1):
                row, at = load_point(rows, first + i * POINT), (bundle * width + i) * BUNDLE
                a = _add_scaled(a, row, taps, at)
                b = _add_scaled(b, row, taps, at + 1)
                c = _add_scaled(c, row, taps, at + 2)
                d = _add_scaled(d, row, taps, at + 3)
                e = _add_scaled(e, row, taps, at + 4)
                prefetch(address)
                address += pace
            _store_bundle(out, (cycle * bundles + bundle) * BUNDLE * POINT, POINT, (a, b, c, d, e))


@routine
def _filter_remainder(staged: Floats, plan: Resampler, out: Floats, at: int, count: int) -> None:
    """Filter a few cycles, four at a time, with a bundle's outputs in the lanes.

    At odd rates a cycle lasts a second, so a short signal would leave most of a group empty.
    """
    taps, cycle = plan.taps, plan.cycle
    bundles, width, _ = taps.shape
    phases = bundles * BUNDLE
    for first in range(0, count, _FEW * phases):
        for bundle in range(min(bundles, (count - first + BUNDLE - 1) // BUNDLE)):
            row = first // phases * cycle + item(plan.first_rows, bundle)
            a = b = c = d = splat(0.0)
            for i in range(width - 1):
                tap = load(taps, (bundle * width + i) * BUNDLE)
                a += tap * broadcast(staged, row + i)
                b += tap * broadcast(staged, row + i + cycle)
                c += tap * broadcast(staged, row + i + 2 * cycle)
                d += tap * broadcast(staged, row + i + 3 * cycle)
            to = at + first + bundle * BUNDLE
            for sums in (a, b, c, d):
                # The lanes past the bundle hold nothing of use.
                store(out, to, where_greater(BUNDLE, lane_numbers(), sums, load(out, to)))
                to += phases


@routine
def _transform_phases(data: Floats, phases: int, fft: Fft, address: int, share: int) -> None:
    for phase in range(phases):
        for offset in range(phase * share, (phase + 1) * share, _CACHE_LINE):
            prefetch(address + offset)
        transform(data, phase * (fft.slots.size + 1) * POINT, fft)


@routine
def _filter_spectrally(rows: Floats, plan: Resampler, out: Floats, upcoming: Memory) -> None:
    """Transform each input phase, mix the phases bin by bin, and transform each output phase.

    The filter is real, so eight stretches travel as real parts and eight as imaginary parts.
    """
    responses = plan.responses
    bins, bundles, phases, _, _ = responses.shape
    stride = (bins + 1) * POINT
    address, size = upcoming
    pace = min(size // (2 * bins * bundles * phases) + 1, _CACHE_LINE)
    share = (size - pace * bins * bundles * phases) // (phases + bundles * BUNDLE) + 1
    _transform_phases(rows, phases, plan.fft, address, share)
    address, at = address + phases * share, 0
    for k in range(bins):
        slot = item(plan.fft.slots, k)
        for bundle in range(bundles):
            a = b = c = d = e = (splat(0.0), splat(0.0))
            for phase in range(phases):
                point = load_point(rows, phase * stride + slot)
                a = _add_rotated(a, point, responses, at)
                b = _add_rotated(b, point, responses, at + 2)
                c = _add_rotated(c, point, responses, at + 4)
                d = _add_rotated(d, point, responses, at + 6)
                e = _add_rotated(e, point, responses, at + 8)
                prefetch(address)
                address, at = address + pace, at + 2 * BUNDLE
            _store_bundle(out, bundle * BUNDLE * stride + k * POINT, stride, (a, b, c, d, e))
    _transform_phases(out, bundles * BUNDLE, plan.fft, address, share)


@routine
def _falls_below(signal: Floats, start: int, stop: int, level: float) -> bool:
    """Whether any run of 64 samples stays under `level`."""
    for run in range(start, stop - 63, 64):
        peak = splat(0.0)
        for i in range(8):
            peak = maximum(peak, absolute(load(signal, run + i * LANES)))
        if greatest(peak) < level:
            return True
    return False


@kernel
def resample(samples: Samples, first: int, plan: Resampler, out: Floats, count: int) -> Extent:
    """Write `count` outputs, the first at the instant of input `first`, and return the extent.

    `out` needs room for whole groups.
    """
    edge = np.empty((STRETCHES - 1) * plan.input_step + plan.direct.inputs.size, np.float32)
    # Room for either layout, with the spare row that the spectral one leaves after each phase.
    rows = np.empty((plan.direct.inputs.size + plan.cycle) * POINT, np.float32)
    phases = plan.responses.shape[1] * BUNDLE
    filtered = np.empty(
        max(plan.output_step, phases * (plan.fft.slots.size + 1)) * POINT, np.float32
    )
    extent = (np.inf, -np.inf)
    start, step = first - plan.lead, plan.input_step
    for at in range(0, count, STRETCHES * plan.output_step):
        upcoming = locate_samples(samples, start + edge.size, STRETCHES * step)
        stop = min(count, at + STRETCHES * plan.output_step)
        if not plan.responses.size and 2 * (stop - at) <= STRETCHES * plan.output_step:
            cycles = -((at - stop) // (_FEW * plan.taps.shape[0] * BUNDLE)) * _FEW
            span = cycles * plan.cycle + plan.taps.shape[1]
            extent = join_extents(extent, read_samples(samples, start, span, edge))
            _filter_remainder(edge, plan, out, at, stop - at)
            break
        for spectrally in range(min(plan.responses.size, 1), -1, -1):
            layout = plan.spectral if spectrally else plan.direct
            low, high = _to_rows(samples, start, step, layout.inputs, rows, edge)
            extent = join_extents(extent, (low, high))
            if spectrally:
                _filter_spectrally(rows, plan, filtered, upcoming)
            else:
                _filter_directly(rows, plan, filtered, upcoming)
            _from_rows(filtered, layout.outputs, out, at)
            if not (spectrally and _falls_below(out, at, stop, max(high, -low) * _NOISE_MARGIN)):
                break
        start += STRETCHES * step
    return extent
