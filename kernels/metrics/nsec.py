"""NSEC: energies in sixteen gammatone bands, and their modulations."""

import numpy as np

from ..dsp.filter_state import TINY_POWER, Section, at_rest, flushed
from ..runtime.arrays import Floats
from ..runtime.elementary import exp, log
from ..runtime.jit import inline, kernel
from ..runtime.vector import LANES, Vector, broadcast, load, narrow, splat, sqrt, store, widen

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


@kernel
def hop_energies(signal: Floats, filters: Floats) -> Floats:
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


@kernel
def modulations(energies: Floats) -> Floats:
    """The normalised, compressed and high-passed energy of frames two hops long."""
    out = np.empty((len(energies) - 1, BANDS), np.float32)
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
        previous, passed = narrow(sums / len(out)), splat(0.0)
        for at in range(first, out.size, BANDS):
            passed = (load(out, at) - previous) + passed * _HIGH_PASS_POLE
            previous = load(out, at)
            store(out, at, passed)
    return out
