"""From pairs to their band envelopes in one call, a few seconds of audio at a time.

It only runs other kernels. Run one after another on a whole chunk, they would pass their copies of
the signals through main memory. Here the copies stay in the cache, and only small results are kept.
"""

from typing import Any, NamedTuple

import numpy as np

from ..runtime.addresses import array_at
from ..runtime.arrays import Doubles, Floats, Indices
from ..runtime.buffers import CACHE_LINE, aligned_floats
from ..runtime.jit import kernel, routine
from ..runtime.links import Link, caller
from ..runtime.ragged import ADDRESS, INDICES, SIZE, TYPE, Table
from .delay import Inverse
from .samples import Span
from .spectra import Bands, RealFft

_AT_ONCE = 40_000  # Samples of a side, once they are resampled.
#: The tables that each framing gives: the clean and the degraded signals' active frames, and then
#: their envelopes in the clean ones.
TABLES = 4

_TABLE, _BLOCK, _ROW = np.empty((0, 3), np.int64), np.empty(0, np.float32), np.empty(0, np.int64)
_call_for_arrays = caller(_TABLE, _BLOCK)
_call_for_copies = caller(_TABLE, _BLOCK, np.empty((0, 2)))
_call_for_levels = caller(_ROW, _ROW)


class Links(NamedTuple):
    resample: Link
    level: Link
    active_starts: Link
    band_envelopes: Link
    #: `NO_LINK` leaves the evidence out.
    delay_evidence: Link


#: The last arguments of `band_envelopes`, the range of active frames in dB, and whether the
#: degraded signals' own active frames are wanted.
FramingPlan = tuple[RealFft, Bands, bool, float, bool]
#: The last arguments of `delay_evidence`.
EvidencePlan = tuple[int, RealFft, Inverse, int]


@routine
def _keep(part: Table, kept: Table, first: int, address: int) -> int:
    """Copy arrays to `address`, list them from row `first`, and return the next free address."""
    for row in range(len(part)):
        size, kind = part[row, SIZE], part[row, TYPE]
        words = (2 * size if kind == INDICES else size,)
        source, copy = (
            array_at(part[row, ADDRESS], words, np.int32),
            array_at(address, words, np.int32),
        )
        for i in range(words[0]):
            copy[np.uintp(i)] = source[np.uintp(i)]
        kept[first + row, ADDRESS], kept[first + row, SIZE], kept[first + row, TYPE] = (
            address,
            size,
            kind,
        )
        address += (4 * words[0] + CACHE_LINE - 1) & -CACHE_LINE
    return address


@routine
def _hold(_: object) -> None:
    """Numba frees a block after its last use, and does not know that a table points into it."""


@kernel
def analyse_pairs(
    pairs: tuple[Table, Table],
    links: Links,
    span: Span,
    resampler: Any,
    squared_window: Floats,
    evidence: EvidencePlan,
    framings: tuple[FramingPlan, ...],
    count: int,
) -> tuple[Indices, Floats, Indices, Doubles]:
    """Analyse pairs of equal lengths by the first `count` framings.

    Returns the tables of each framing and last that of the evidence, the block that holds their
    arrays, each side's states and exponents, and each side's extents.
    """
    rows, (_, _, up, down), hop = len(pairs[0]), span, squared_window.size // 2
    frames, floats = 0, rows * (2 * evidence[0] + 1 + CACHE_LINE)
    for row in range(rows):
        frames += pairs[0][row, SIZE] * up // (down * hop) + CACHE_LINE // 4
    for k in range(count):
        floats += frames * (2 * framings[k][1].first_bins.size + 4)
    tables, block = np.empty((TABLES * count + 1, rows, 3), np.int64), aligned_floats(floats)
    levels, extents = np.empty((2, 2, rows), np.int64), np.empty((2, rows, 2))
    free, stop = int(np.intp(block.ctypes.data)), 0
    while stop < rows:
        first, samples = stop, 0
        while stop < rows and samples * up < _AT_ONCE * down:
            samples, stop = samples + pairs[0][stop, SIZE], stop + 1
        x = _call_for_copies(links.resample, (pairs[0][first:stop], span, resampler))
        y = _call_for_copies(links.resample, (pairs[1][first:stop], span, resampler))
        for side in range(2):
            copies, _, found = y if side else x
            states, exponents = _call_for_levels(links.level, (copies, found))
            for i in range(stop - first):
                levels[side, 0, first + i], levels[side, 1, first + i] = states[i], exponents[i]
                extents[side, first + i, 0], extents[side, first + i, 1] = found[i, 0], found[i, 1]
        if links.delay_evidence[0]:
            made = _call_for_arrays(links.delay_evidence, (x[0], y[0], *evidence))
            free = _keep(made[0], tables[TABLES * count], first, free)
            _hold(made)
        for k in range(count):
            fft, bands, rejoin, range_db, both = framings[k]
            active = _call_for_arrays(links.active_starts, (x[0], squared_window, range_db))
            free = _keep(active[0], tables[TABLES * k], first, free)
            if both:
                made = _call_for_arrays(links.active_starts, (y[0], squared_window, range_db))
                free = _keep(made[0], tables[TABLES * k + 1], first, free)
                _hold(made)
            for side in range(2):
                arguments = y[0] if side else x[0], active[0], fft, bands, rejoin
                made = _call_for_arrays(links.band_envelopes, arguments)
                free = _keep(made[0], tables[TABLES * k + 2 + side], first, free)
                _hold(made)
            _hold(active)
        _hold(x)
        _hold(y)
    return tables, block, levels, extents
