"""NSEC: energies in sixteen gammatone bands, and their modulations."""

import math

import numpy as np

from ..dsp.filter_state import TINY_POWER, Section, at_rest, flushed
from ..runtime.arrays import Doubles, Floats
from ..runtime.elementary import exp, log
from ..runtime.jit import inline, kernel, routine, subkernel
from ..runtime.ragged import FLOATS, SIZE, NewArrays, Table, floats_at, new_arrays
from ..runtime.vector import LANES, Vector, broadcast, item, load, narrow, splat, sqrt, store, widen

BANDS = 2 * LANES
HOP = 800
_RUN = 100
_COMPRESSION = 0.15
_HIGH_PASS_POLE = 0.95


@inline
def _section(
    sample: Vector, state: Section, zero: Vector, poles: tuple[Vector, Vector]
) -> tuple[Vector, Section]:
    # Direct form II, with the new state kept off the way to the output so that neither waits.
    early = sample + state[1] * poles[1]
    return early + state[0] * zero, (early + state[0] * poles[0], state[0])


@subkernel
def _hop_energies(signal: Floats, filters: Floats) -> Floats:
    """Each band's energy in each whole hop, as (hops, BANDS).

    `filters` is (6, BANDS): the two feedback gains that all four sections share, then each
    section's first numerator coefficient plus the first of those gains.
    """
    out = np.empty((signal.size // HOP, BANDS), np.float32)
    for first in range(0, BANDS, LANES):
        poles = load(filters, first), load(filters, BANDS + first)
        a, b, c, d = at_rest()
        for hop in range(len(out)):
            energy = splat(TINY_POWER)
            for start in range(hop * HOP, (hop + 1) * HOP, _RUN):
                for time in range(start, start + _RUN):
                    sample = broadcast(signal, time)
                    sample, a = _section(sample, a, load(filters, 2 * BANDS + first), poles)
                    sample, b = _section(sample, b, load(filters, 3 * BANDS + first), poles)
                    sample, c = _section(sample, c, load(filters, 4 * BANDS + first), poles)
                    sample, d = _section(sample, d, load(filters, 5 * BANDS + first), poles)
                    energy += sample * sample
                a, b, c, d = flushed((a, b, c, d))
            store(out, hop * BANDS + first, energy)
    return out


@routine
def _modulate(energies: Floats, out: Floats) -> None:
    """The normalised, compressed and high-passed energy of frames two hops long."""
    for first in range(0, BANDS, LANES):
        squares = sums = widen(splat(0.0))
        for at in range(first, out.size, BANDS):
            energy = widen(load(energies, at) + load(energies, at + BANDS))
            squares += energy * energy
        log_norm = log(narrow(sqrt(squares)))
        for at in range(first, out.size, BANDS):
            level = log(load(energies, at) + load(energies, at + BANDS)) - log_norm
            store(out, at, exp(level * _COMPRESSION))
            sums += widen(load(out, at))
        # From rest, the high-pass would open both signals with the same transient.
        previous, passed = narrow(sums / (out.size // BANDS)), splat(0.0)
        for at in range(first, out.size, BANDS):
            passed = (load(out, at) - previous) + passed * _HIGH_PASS_POLE
            previous = load(out, at)
            store(out, at, passed)


@kernel
def modulations(signals: Table, filters: Floats) -> NewArrays:
    """Each signal's (frames, BANDS) modulations."""
    sizes = np.empty(len(signals), np.int64)
    for row in range(len(signals)):
        sizes[row] = (signals[row, SIZE] // HOP - 1) * BANDS
    table, block = new_arrays(sizes, FLOATS, 0)
    for row in range(len(signals)):
        _modulate(_hop_energies(floats_at(signals, row), filters), floats_at(table, row))
    return table, block


@kernel
def nsec_scores(cleans: Table, degradeds: Table, bands: int) -> Doubles:
    """The cosine between each pair of `modulations`, in their first `bands`."""
    scores = np.empty(len(cleans))
    for pair in range(len(cleans)):
        x, y = floats_at(cleans, pair), floats_at(degradeds, pair)
        xx = yy = xy = 0.0
        for frame in range(0, x.size, BANDS):
            for at in range(frame, frame + bands):
                a, b = np.float64(item(x, at)), np.float64(item(y, at))
                xx, yy, xy = xx + a * a, yy + b * b, xy + a * b
        scores[pair] = min(max(xy / math.sqrt(xx * yy), -1.0), 1.0) if xx * yy else 0.0
    return scores
