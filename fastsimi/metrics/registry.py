"""The one list of metrics. Batches, corpus runs, commands and benchmarks all read it."""

from collections.abc import Callable, Collection, Iterable
from importlib import import_module
from typing import NamedTuple, cast

from ..errors import InputError
from ..kernels.runtime.arrays import Doubles
from ..signals.frames import RATE
from ..signals.pairs import Pair
from . import csii, ncm, nsec, stoi
from .simi import Simi


class Metric(NamedTuple):
    name: str
    summary: str
    low: float
    high: float
    #: The rate at which it analyses a pair whose lower rate is given.
    rate: Callable[[int], int]
    #: Raises `Unscorable` where the metric is undefined. Any finite pair must be safe to pass.
    compute: Callable[[Pair], float]
    #: What the clean signal must hold.
    needs: str
    checked_against: str

    @property
    def reference(self) -> Callable[[Doubles, Doubles, int], float]:
        """The plain twin `f(clean, degraded, fs)`, imported on demand since it is slow to load."""
        twin = getattr(import_module("fastsimi.reference"), self.name)
        return cast(Callable[[Doubles, Doubles, int], float], twin)


def _frame_rate(_: int) -> int:
    return RATE


def _own_rate(fs: int) -> int:
    return fs


_STORED = "stored scores of pysepm"
_TWIN_ONLY = "fastsimi.reference only, not its authors' code"

METRICS = {
    metric.name: metric
    for metric in (
        Metric(
            name="simi",
            summary="Mutual information between band envelopes, in nats",
            low=0.0,
            high=0.2,
            rate=_frame_rate,
            compute=Simi(),
            needs="30 active frames (0.4 s of speech)",
            checked_against="fastsimi.reference only; no other implementation is known",
        ),
        Metric(
            name="stoi",
            summary="Short-time objective intelligibility",
            low=-1.0,
            high=1.0,
            rate=_frame_rate,
            compute=stoi.stoi,
            needs="30 active frames (0.4 s of speech)",
            checked_against="pystoi 0.4.1",
        ),
        Metric(
            name="estoi",
            summary="Extended STOI, which suits modulated noise",
            low=-1.0,
            high=1.0,
            rate=_frame_rate,
            compute=stoi.estoi,
            needs="30 active frames (0.4 s of speech)",
            checked_against="pystoi 0.4.1",
        ),
        Metric(
            name="csii_high",
            summary="Coherence speech intelligibility index of the loud frames",
            low=0.0,
            high=1.0,
            rate=_own_rate,
            compute=csii.csii_high,
            needs="2 frames at or above its mean power",
            checked_against=_STORED,
        ),
        Metric(
            name="csii_mid",
            summary="CSII of the frames 0 to 10 dB below the mean power",
            low=0.0,
            high=1.0,
            rate=_own_rate,
            compute=csii.csii_mid,
            needs="2 frames 0 to 10 dB below its mean power",
            checked_against=_STORED,
        ),
        Metric(
            name="csii_low",
            summary="CSII of the quieter frames, pauses included",
            low=0.0,
            high=1.0,
            rate=_own_rate,
            compute=csii.csii_low,
            needs="2 frames over 10 dB below its mean power",
            checked_against=_STORED,
        ),
        Metric(
            name="csii_bif",
            summary="Mid-level CSII with bands weighted by the clean spectrum",
            low=0.0,
            high=1.0,
            rate=_own_rate,
            compute=csii.csii_bif,
            needs="2 frames 0 to 10 dB below its mean power",
            checked_against=_TWIN_ONLY,
        ),
        Metric(
            name="ncm",
            summary="Normalised covariance of Hilbert envelopes in 20 bands",
            low=0.0,
            high=1.0,
            rate=ncm.analysis_rate,
            compute=ncm.ncm,
            needs="0.4 s of sound",
            checked_against=_STORED,
        ),
        Metric(
            name="nsec",
            summary="Normalised correlation of gammatone band envelopes",
            low=-1.0,
            high=1.0,
            rate=lambda _: nsec.RATE,
            compute=nsec.nsec,
            needs="0.4 s of sound",
            checked_against=_TWIN_ONLY,
        ),
    )
}

DEFAULT_METRICS = ("simi", "stoi", "estoi")


def metric_names(metrics: str | Iterable[str], known: Collection[str] = METRICS) -> tuple[str, ...]:
    """Checked names without repeats, from a list or a comma-separated string, in any case."""
    given = metrics.split(",") if isinstance(metrics, str) else metrics
    if not hasattr(given, "__iter__"):
        raise TypeError(f"metrics must be a list of names, such as ['stoi']; got {metrics!r}")
    names = tuple({str(name).strip().lower(): None for name in given})
    for name in names or ("",):
        if name not in known:
            raise InputError(f"there is no metric {name!r}; choose metrics from {', '.join(known)}")
    return names
