"""The scores of a twin HMM (Karbasi et al. 2016), which `fastsimi.blind` gives."""

from dataclasses import replace
from functools import partial

from ..scoring.chunk import Chunk
from ..scoring.metric import Metric, Scores, Takes
from .simi import SIMI
from .stoi import ESTOI, STOI

_SPEED = 3000


def _from_model(name: str, chunk: Chunk, _: None) -> Scores:
    assert chunk.model
    scores: Scores = chunk.derived(chunk.model)[name]
    return scores


def _against_synthesis(metric: Metric) -> Metric:
    name = f"thmm_{metric.name}"
    return replace(
        metric,
        name=name,
        summary=f"{metric.name.upper()} against the speech that a twin HMM synthesises",
        takes=Takes.ONE_SIGNAL | Takes.MODEL | Takes.TRANSCRIPT,
        compute=partial(_from_model, name),
        options=None,
        framing=None,
        speed=3 * _SPEED,
        needs=f"a twin HMM, and {metric.needs}",
        checked_against="hmmlearn, for the HMM's arithmetic only; not its authors' code",
    )


BLIND_STOI = Metric(
    name="blind_stoi",
    summary="An estimate of true STOI, calibrated from a twin HMM's evidence",
    takes=Takes.ONE_SIGNAL | Takes.MODEL,
    compute=partial(_from_model, "blind_stoi"),
    low=0.0,
    high=1.0,
    silent=0.0,
    gain_matters=False,
    rate=STOI.rate,
    speed=_SPEED,
    needs="the built-in model, or one trained without transcripts",
    checked_against="stoi, on speech held out from training",
)
THMM_STOI, THMM_ESTOI, THMM_SIMI = map(_against_synthesis, (STOI, ESTOI, SIMI))
ENTRIES = (BLIND_STOI, THMM_STOI, THMM_ESTOI, THMM_SIMI)
