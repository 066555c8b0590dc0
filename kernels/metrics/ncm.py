"""NCM: the Hilbert envelopes of Butterworth bands, resampled to a low rate.

A band is filtered from rest, but its Hilbert transform is circular. The two would commute if the
filter ran round the circle too, and it does but for one thing: between the last sample and the
first, its state is wiped. That is the same as two impulses into each section. So the transform of a
band is the filter's response, round the circle, to the transforms of the signal and of those
impulses. The filter is deaf near 0 Hz and Nyquist, so a short filter can stand in for the first.
"""

import math
from typing import NamedTuple

import numpy as np

from ..dsp.filter_state import TINY_POWER, Cascade, Section, at_rest, flushed
from ..dsp.hilbert import Shifter, shift_phases, shifted_impulses
from ..dsp.samples import fill_zeros
from ..runtime.arrays import Doubles, Floats, Indices
from ..runtime.jit import inline, kernel, routine, subkernel
from ..runtime.ragged import Ragged, Table, floats_at, matrix_at
from ..runtime.vector import (
    LANES,
    Vector,
    broadcast,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    widen,
)

#: The resampling filter is so smooth that this many polynomials span each block of its taps.
MOMENTS = 4


class Filterbank(NamedTuple):
    #: (groups, 4 sections, 2, LANES) feedback gains. Each section has the numerator 1 - z^-2.
    poles: Floats
    #: The samples, in whole blocks, after which each group has forgotten its state.
    memories: Indices
    shifter: Shifter
    #: (samples of a block, MOMENTS) orthonormal polynomials.
    basis: Floats
    #: (blocks from one output to the next, outputs that a block reaches, MOMENTS).
    taps: Floats


@inline
def _section(
    sample: Vector, later: Vector, state: Section, poles: Floats, index: int
) -> tuple[Vector, Section]:
    """One step, in transposed direct form. `later` is taken off the output two steps on."""
    out = sample + state[0]
    first, second = load(poles, 2 * index * LANES), load(poles, (2 * index + 1) * LANES)
    return out, (state[1] + out * first, out * second - later)


@inline
def _step(sample: Vector, state: Cascade, poles: Floats) -> tuple[Vector, Cascade]:
    sample, a = _section(sample, sample, state[0], poles, 0)
    sample, b = _section(sample, sample, state[1], poles, 1)
    sample, c = _section(sample, sample, state[2], poles, 2)
    sample, d = _section(sample, sample, state[3], poles, 3)
    return sample, (a, b, c, d)


@inline
def _plus(sample: Vector, wiped: Section, impulses: Section) -> Vector:
    return (sample + wiped[0] * impulses[0]) + wiped[1] * impulses[1]


@inline
def _step_wiping(
    sample: Vector, state: Cascade, poles: Floats, wiped: Cascade, impulses: Section
) -> tuple[Vector, Cascade]:
    sample, a = _section(sample, _plus(sample, wiped[0], impulses), state[0], poles, 0)
    sample, b = _section(sample, _plus(sample, wiped[1], impulses), state[1], poles, 1)
    sample, c = _section(sample, _plus(sample, wiped[2], impulses), state[2], poles, 2)
    sample, d = _section(sample, _plus(sample, wiped[3], impulses), state[3], poles, 3)
    return sample, (a, b, c, d)


@routine
def _final_state(signal: Floats, poles: Floats, memory: int, block: int) -> Cascade:
    state = at_rest()
    for start in range(signal.size - memory, signal.size, block):
        for time in range(max(start, 0), start + block):
            state = _step(broadcast(signal, time), state, poles)[1]
        state = flushed(state)
    return state


@inline
def _add_block(envelope: Floats, basis: Floats, taps: Floats, out: Floats, at: int) -> None:
    """Add a block's share to each output that it reaches."""
    a = b = c = d = splat(0.0)
    last = len(basis) - 1
    for i in range(last // 2 + 1):
        # The polynomials are even and odd by turns, so the block can be folded in two.
        early, late = load(envelope, i * LANES), load(envelope, (last - i) * LANES)
        a += (early + late) * broadcast(basis, i * MOMENTS)
        b += (early - late) * broadcast(basis, i * MOMENTS + 1)
        c += (early + late) * broadcast(basis, i * MOMENTS + 2)
        d += (early - late) * broadcast(basis, i * MOMENTS + 3)
    for i in range(len(taps)):
        share = load(out, at + i * LANES) + a * broadcast(taps, i * MOMENTS)
        share += b * broadcast(taps, i * MOMENTS + 1)
        share += c * broadcast(taps, i * MOMENTS + 2)
        store(out, at + i * LANES, share + d * broadcast(taps, i * MOMENTS + 3))


@subkernel
def _group_envelopes(
    signal: Floats,
    shifted: Floats,
    impulse: Floats,
    bank: Filterbank,
    group: int,
    out: Floats,
) -> None:
    poles, basis, memory = bank.poles[group], bank.basis, bank.memories[group]
    block, lead = len(basis), bank.memories[0]
    scratch = np.empty(block * LANES, np.float32)
    wiped = _final_state(signal, poles, memory, block)
    real = imaginary = at_rest()
    for start in range(-memory, signal.size, block):
        count = min(block, signal.size - start)
        for i in range(count):
            at = lead + start + i
            impulses = broadcast(impulse, at + 2), broadcast(impulse, at + 1)
            value, imaginary = _step_wiping(
                broadcast(shifted, at), imaginary, poles, wiped, impulses
            )
            store(scratch, i * LANES, value * value + TINY_POWER)
        imaginary = flushed(imaginary)
        if start < 0:  # The transform comes round the circle, but the band starts from rest.
            continue
        for i in range(count):
            value, real = _step(broadcast(signal, start + i), real, poles)
            store(scratch, i * LANES, sqrt(value * value + load(scratch, i * LANES)))
        real = flushed(real)
        fill_zeros(scratch, count * LANES, scratch.size)
        period, phase = divmod(start // block, len(bank.taps))
        _add_block(scratch, basis, bank.taps[phase], out, period * LANES)


@kernel
def _fill_group(signals: tuple[Table, ...], bank: Filterbank, group: int, envelopes: Table) -> None:
    reached = bank.taps.shape[1]
    for row in range(len(envelopes)):
        out = matrix_at(envelopes, row, len(bank.poles))[group]
        padded = np.zeros(out.size + reached * LANES, np.float32)
        signal, shifted = floats_at(signals[0], row), floats_at(signals[1], row)
        _group_envelopes(signal, shifted, floats_at(signals[2], row), bank, group, padded)
        for at in range(0, out.size, LANES):
            store(out, at, load(padded, at + (reached // 2 - 1) * LANES))


def hilbert_envelopes(signals: Ragged, bank: Filterbank) -> Ragged:
    """Each signal's (groups, outputs, LANES) envelopes, each on a scale of its own."""
    outputs = -(-signals.sizes // (len(bank.taps) * len(bank.basis)))
    lead, envelopes = int(bank.memories[0]), Ragged.empty(outputs * len(bank.poles) * LANES)
    shifted = Ragged(*shift_phases(signals.table, lead, bank.shifter))
    impulses = Ragged(*shifted_impulses(signals.table, lead))
    for group in range(len(bank.poles)):  # A call for each, since Ctrl-C waits for a call.
        _fill_group((signals.table, shifted.table, impulses.table), bank, group, envelopes.table)
    return envelopes


@routine
def _shared_variance(x: Floats, y: Floats) -> Vector:
    """The squared correlation of each lane of two (outputs, LANES) envelopes."""
    x_mean = y_mean = xx = yy = xy = widen(splat(0.0))
    for at in range(0, x.size, LANES):
        x_mean, y_mean = x_mean + widen(load(x, at)), y_mean + widen(load(y, at))
    x_mean, y_mean = x_mean / (x.size // LANES), y_mean / (x.size // LANES)
    for at in range(0, x.size, LANES):
        a, b = widen(load(x, at)) - x_mean, widen(load(y, at)) - y_mean
        xx, yy, xy = xx + a * a, yy + b * b, xy + a * b
    return xy * xy / (xx * yy + 1e-300)


@kernel
def ncm_scores(cleans: Table, degradeds: Table, weights: Doubles) -> Doubles:
    """The weighted mean of the bands' indices, for each pair of `hilbert_envelopes`."""
    groups = (weights.size + LANES - 1) // LANES
    scores, shared = np.empty(len(cleans)), np.empty(groups * LANES)
    for pair in range(len(cleans)):
        x, y = matrix_at(cleans, pair, groups), matrix_at(degradeds, pair, groups)
        for group in range(groups):
            # The index is flat beyond 15 dB either way, so these limits change nothing.
            limited = minimum(maximum(_shared_variance(x[group], y[group]), 0.01), 0.99)
            store(shared, group * LANES, limited)
        score = weight = 0.0
        for band in range(weights.size):
            index = math.log10(shared[band] / (1 - shared[band])) / 3 + 0.5
            score, weight = (
                score + weights[band] * min(max(index, 0.0), 1.0),
                weight + weights[band],
            )
        scores[pair] = score / weight
    return scores
