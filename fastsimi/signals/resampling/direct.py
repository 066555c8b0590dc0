"""The filter as weighted sums of rows, with fewer terms than it has taps.

Some way from an output, the sinc is a fixed sine times a slow curve. So all distant outputs see a
run of rows through the same few sums, its summary, to within the rounding of floats. The same
holds again for two neighbouring summaries. A summary serves only outputs that its whole run
reaches, which keeps digital silence exactly silent.
"""

from typing import NamedTuple

import numpy as np

from ...kernels.dsp.resampling.direct import BUNDLE, Sums
from ...kernels.runtime.arrays import Doubles, Indices
from ...kernels.runtime.vector import FULL
from .lowpass import Lowpass

# What a summary may miss of a run of unit norm, in all the outputs that it serves together.
_TOLERANCE = 1.5e-7
_RUNS_PER_BUNDLE = 1.5
_SHORTEST_RUN = 7


class Direct(NamedTuple):
    summaries: Sums
    outputs: Sums
    #: The input rows and the summaries that the first cycle's outputs need.
    first_rows: int
    first_summaries: int


class _Terms(NamedTuple):
    """Rows of a cycle, whose summaries follow its inputs, and their weights in every output."""

    rows: Indices
    #: (bundles, rows, BUNDLE). The bundles end with the cycle's own.
    weights: Doubles


def plan_direct(lowpass: Lowpass, phases: int, cycle: int) -> Direct:
    """The sums for a cycle of `phases` outputs and `cycle` inputs."""
    bundles = phases // BUNDLE
    earlier = 2 * lowpass.reach // (lowpass.down * BUNDLE) + 1
    outputs = np.arange(-earlier * BUNDLE, phases).reshape(-1, 1, BUNDLE)
    inputs = np.arange(cycle)
    taps = lowpass.taps(outputs * lowpass.down - (inputs[:, None] - lowpass.lead) * lowpass.up)
    terms: list[_Terms] = []
    summaries: list[tuple[Indices, Doubles]] = []

    def summarised(run: _Terms) -> _Terms:
        """Keep the run's terms for the outputs that need them, and give its summary's."""
        basis, served = _summary(run.weights)
        if len(served) * (len(run.rows) - BUNDLE) <= len(run.rows):
            return run
        weights = np.zeros((len(taps), BUNDLE, BUNDLE))
        weights[served] = basis.T @ run.weights[served]
        run.weights[served] = 0
        terms.append(run)
        summaries.append((run.rows, basis))
        return _Terms(cycle + (len(summaries) - 1) * BUNDLE + np.arange(BUNDLE), weights)

    runs = np.array_split(
        inputs, max(min(int(bundles * _RUNS_PER_BUNDLE), cycle // _SHORTEST_RUN), 1)
    )
    for first in range(0, len(runs), 2):
        pair = [summarised(_Terms(run, taps[:, run])) for run in runs[first : first + 2]]
        terms.append(summarised(_joined(pair)))

    stride = cycle + len(summaries) * BUNDLE
    rows, weights = _joined(terms)
    bundle, term = np.nonzero(weights.any(axis=2))
    # What a row adds to an earlier cycle's output, a later cycle's row adds to this one's.
    cycles_back, own = np.divmod(bundle - earlier, bundles)
    sources, chosen = rows[term] - cycles_back * stride, weights[bundle, term]
    later, row = np.divmod(sources, stride)
    summary = later * len(summaries) + (row - cycle) // BUNDLE
    return Direct(
        _packed(summaries, cycle, stride, stride),
        _packed([(sources[own == i], chosen[own == i]) for i in range(bundles)], 0, stride, phases),
        first_rows=lowpass.lead + ((phases - 1) * lowpass.down + lowpass.reach) // lowpass.up + 1,
        first_summaries=int(summary[row >= cycle].max(initial=-1)) + 1,
    )


def _summary(weights: Doubles) -> tuple[Doubles, list[int]]:
    """A (rows, BUNDLE) basis, and the bundles that it serves: all but the nearest and the cut."""
    whole = np.flatnonzero(weights.all(axis=(1, 2))).tolist()
    served = sorted(whole, key=lambda bundle: np.abs(weights[bundle]).max())
    while served and weights.shape[1] > BUNDLE:
        basis, sizes, _ = np.linalg.svd(np.hstack(list(weights[served])), full_matrices=False)
        if sizes[BUNDLE:].max(initial=0) < _TOLERANCE:
            return basis[:, :BUNDLE], served
        served.pop()
    return np.empty((0, BUNDLE)), []


def _joined(terms: list[_Terms]) -> _Terms:
    rows, weights = zip(*terms, strict=True)
    return _Terms(np.concatenate(rows), np.concatenate(weights, axis=1))


def _packed(
    bundles: list[tuple[Indices, Doubles]], target: int, source_stride: int, target_stride: int
) -> Sums:
    rows, weights = zip((np.empty(0, np.int64), np.empty((0, BUNDLE))), *bundles, strict=True)
    return Sums(
        np.cumsum(list(map(len, rows)), dtype=np.int64),
        np.concatenate(rows) * FULL,
        np.ascontiguousarray(np.concatenate(weights), np.float32),
        target * FULL,
        source_stride * FULL,
        target_stride * FULL,
    )
