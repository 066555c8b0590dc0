"""Checking fastsimi against the reference implementations, on a user's own files and machine."""

import random
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from ...errors import InputError, Unscorable
from ...io.audio.clips import Clip, open_audio
from ...io.audio.decoder import Channel
from ...kernels.runtime.arrays import Doubles
from ...metrics.registry import METRICS
from ...scorers.pairs import PairScorer
from ...scoring.batches import score_batch
from ...scoring.metric import Takes
from ...signals.limits import check_rate
from ..items import Corpus
from ..reading import Reader
from .each_channel import by_channel

LONGEST = 60  # Seconds taken from each file: the references need gigabytes for an hour.

_FROM_PYSTOI = ("stoi", "estoi")

_Pair = tuple[Doubles, Doubles, int]


class Comparison(NamedTuple):
    """One metric beside its reference, each on one thread, over `pairs` pairs."""

    metric: str
    reference: str
    pairs: int
    largest_difference: float
    seconds: float
    reference_seconds: float


def lacking_references(metrics: Sequence[str]) -> list[str]:
    """Those of the metrics whose reference is not installed."""
    return [name for name in metrics if name in _FROM_PYSTOI and not find_spec("pystoi")]


def compare_with_references(
    corpus: Corpus, metrics: Sequence[str], *, count: int, channel: Channel = "auto", seed: int = 0
) -> Iterator[Comparison]:
    """Score a seeded sample of the corpus both ways, on the same samples, without alignment."""
    if blind := [name for name in metrics if Takes.PAIR not in METRICS[name].takes]:
        raise InputError(f"{blind[0]} is a blind metric, which has no reference to compare with")
    pairs = _sample(corpus, count, channel, seed)
    for name in metrics:
        ours = partial(_score, PairScorer((name,), align=False))
        # Where the formula is undefined, the references give stand-ins that mean nothing.
        usable = [pair for pair in pairs if not np.isnan(ours(*pair)) and np.ptp(pair[1])]
        if not usable:
            raise InputError(f"none of the sampled pairs has a {name}: `fastsimi score` says why")
        label = "pystoi" if name in _FROM_PYSTOI else "fastsimi.reference"
        scores, seconds = _timed(ours, usable)
        with warnings.catch_warnings(action="ignore"):
            expected, reference_seconds = _timed(METRICS[name].reference, usable)
        difference = float(np.abs(scores - expected).max())
        yield Comparison(name, label, len(usable), difference, seconds, reference_seconds)


def _score(scorer: PairScorer, clean: Doubles, degraded: Doubles, fs: int) -> float:
    return float(score_batch(scorer, clean, degraded, fs)[0].values[scorer.metrics[0]][0])


def _timed(score: Callable[..., float], pairs: list[_Pair]) -> tuple[Doubles, float]:
    score(*pairs[0])  # Neither side pays for its start-up.
    started = time.perf_counter()
    scores = np.array([score(*pair) for pair in pairs])
    return scores, time.perf_counter() - started


def _sample(corpus: Corpus, count: int, channel: Channel, seed: int) -> list[_Pair]:
    from scipy.signal import resample_poly

    corpus, channel = by_channel(corpus, channel)
    sound = sum(not item.problem for item in corpus)
    chosen = set(random.Random(seed).sample(range(sound), min(count, sound)))
    reader, pairs = Reader(), []
    for position, item in enumerate(item for item in corpus if not item.problem):
        if position not in chosen:
            continue
        try:
            (degraded, rate), (clean, fs) = (_start(clip, channel) for clip in reader.clips(item))
        except (Unscorable, InputError):
            continue
        if rate != fs:  # The references take one rate.
            degraded = resample_poly(degraded, fs, rate)
        length = min(len(clean), len(degraded))
        pairs.append((clean[:length], degraded[:length], fs))
    return pairs


def _start(clip: Clip, channel: Channel) -> tuple[Doubles, int]:
    with open_audio(clip, channel=channel) as decoder:
        wanted = LONGEST * check_rate(decoder.fs)
        samples = decoder.read(wanted)[:wanted]
    return samples.astype(np.float64) / (32768 if samples.dtype == np.int16 else 1), decoder.fs
