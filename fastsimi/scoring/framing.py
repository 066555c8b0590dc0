"""The band envelopes of pairs in their active frames, which SIMI, STOI and ESTOI start from."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..kernels.dsp.activity import active_starts
from ..kernels.dsp.delay import delay_evidence
from ..kernels.dsp.one_pass import TABLES, FramingPlan, Links, analyse_pairs
from ..kernels.dsp.samples import level
from ..kernels.dsp.spectra import band_envelopes
from ..kernels.runtime.links import NO_LINK, link
from ..kernels.runtime.ragged import Ragged
from ..signals.alignment import GLANCE, evidence_of, evidence_plan
from ..signals.frames import RATE, SQUARED_WINDOW, active_frames, envelopes, plan_third_octaves
from ..signals.resampling import Resampling, plan_resampling
from ..signals.signal import Levels, Signals
from .chunk import Chunk

_LONGEST_SECONDS = 900  # A longer pair goes kernel by kernel, since Ctrl-C waits for a call.


class Framing(NamedTuple):
    """How a metric frames a pair at `RATE`."""

    #: A frame is active within this much of its signal's loudest.
    range_db: float
    dft_size: int
    #: Whether the active frames are overlap-added and framed again, as in STOI.
    rejoin: bool
    #: Whether the metric also asks for the degraded signal's own active frames.
    both_active: bool

    def envelopes(self, pairs: Chunk) -> tuple[Ragged, Ragged]:
        """The clean and the degraded (15, frames) envelopes in the clean signal's active frames."""
        return pairs.clean.derived(_clean_envelopes, self), pairs.derived(_degraded_envelopes, self)

    def active(self, signals: Signals) -> Ragged:
        return signals.derived(active_frames, self.range_db)


def _clean_envelopes(clean: Signals, framing: Framing) -> Ragged:
    return envelopes(clean.at(RATE), framing.active(clean), framing.dft_size, framing.rejoin)


def _degraded_envelopes(pairs: Chunk, framing: Framing) -> Ragged:
    return envelopes(
        pairs.at(RATE)[1], framing.active(pairs.clean), framing.dft_size, framing.rejoin
    )


def glance(pairs: Chunk) -> Ragged:
    """The evidence for each pair's shortest delays."""
    return evidence_of(pairs.clean.at(RATE), pairs.degraded.at(RATE), GLANCE)


def fits_one_pass(pairs: Chunk) -> bool:
    """Whether `analyse_in_one_pass` takes these pairs, once they have equal lengths."""
    clean, degraded = pairs.clean, pairs.degraded
    plain = type(clean) is type(degraded) is Signals and clean.fs == degraded.fs
    return plain and pairs.options is None and (clean.lengths.max() <= _LONGEST_SECONDS * clean.fs)


def analyse_in_one_pass(pairs: Chunk, framings: Sequence[Framing], with_glance: bool) -> None:
    """Work out ahead what the checks and the framings will ask for, with the same bits.

    It keeps no copies of the signals, so a chunk can be long and still be quick.
    """
    clean, degraded = sides = pairs.clean, pairs.degraded
    resampling, links, plans = _plans(clean.fs, tuple(framings), with_glance)
    tables, block, levels, extents = analyse_pairs(
        (clean.samples.table, degraded.samples.table),
        links,
        resampling.span(),
        resampling.tables,
        SQUARED_WINDOW,
        evidence_plan(GLANCE),
        plans,
        len(framings),
    )
    for side, signals in enumerate(sides):
        if not signals.accept(Levels(levels[side, 0], levels[side, 1], extents[side])):
            return
    for k, framing in enumerate(framings):
        found = [Ragged(table, block) for table in tables[TABLES * k : TABLES * (k + 1)]]
        clean.remember(found[0], active_frames, framing.range_db)
        if framing.both_active:
            degraded.remember(found[1], active_frames, framing.range_db)
        clean.remember(found[2], _clean_envelopes, framing)
        pairs.remember(found[3], _degraded_envelopes, framing)
    if with_glance:
        pairs.remember(Ragged(tables[-1], block), glance)


@functools.lru_cache(maxsize=32)
def _plans(
    fs: int, framings: tuple[Framing, ...], with_glance: bool
) -> tuple[Resampling, Links, tuple[FramingPlan, ...]]:
    resampling, table = plan_resampling(fs, RATE), np.empty((0, 3), np.int64)
    plans = [
        (*plan_third_octaves(f.dft_size), f.rejoin, f.range_db, f.both_active) for f in framings
    ]
    links = Links(
        link(resampling.kernel, table, resampling.span(), resampling.tables),
        link(level, table, np.empty((0, 2))),
        link(active_starts, table, SQUARED_WINDOW, 0.0),
        link(band_envelopes, table, table, *plans[0][:3]),
        link(delay_evidence, table, table, *evidence_plan(GLANCE)) if with_glance else NO_LINK,
    )
    # Tuples of one length share their compiled code.
    return resampling, links, tuple(plans + plans[:1] * (2 - len(plans)))
