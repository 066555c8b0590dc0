"""The twin HMM over acoustic units as a kind of `TwinHMM`: its rows, and its file."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ...errors import InputError
from ...kernels.dsp.spectra import Bands
from ...kernels.models.ergodic import SMALLEST_TRANSITION
from ...kernels.runtime.arrays import Floats
from ...metrics.blind import BLIND_STOI, THMM_STOI
from ...scoring.chunk import Chunk
from ...scoring.metric import Scores
from ...signals.frames import BANDS
from ...signals.limits import MAX_SECONDS
from ..common.compare import RAW_METRICS
from ..common.features import Analysis
from ..common.file import Contents, ModelFile
from ..common.model import Alignment, TwinHMM
from .estimator import CALIBRATION, RECOGNISER, Estimator
from .inputs import FINE_ANALYSIS, inputs_of
from .inventory import UNITS, Inventory
from .network import Architecture, Network
from .pieces import cut_up, pooled_scores

BUILTIN = Path(__file__).with_name("builtin.npz")
NO_WORDS = "a model of acoustic units knows no words: train a word model on transcribed speech"

_LARGEST_WEIGHT = 100.0


@dataclass(frozen=True, eq=False, repr=False)
class UnitHMM(TwinHMM):
    """A model of any speech, as `fastsimi.train` makes without transcripts."""

    kind: ClassVar[str] = "units"
    metrics: ClassVar[tuple[str, ...]] = (BLIND_STOI.name, *RAW_METRICS)
    default_metrics: ClassVar[tuple[str, ...]] = (BLIND_STOI.name, THMM_STOI.name)
    findings: ClassVar[dict[str, type]] = {"speech_s": float}
    knows_words: ClassVar[bool] = False
    longest: ClassVar[float] = MAX_SECONDS
    _bands: ClassVar[Bands] = FINE_ANALYSIS

    estimator: Estimator
    training: dict[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<TwinHMM of {UNITS} acoustic units>"

    def recognise(self, degraded: ArrayLike, fs: int) -> str:
        raise InputError(NO_WORDS)

    def _align(self, analysis: Analysis, transcript: str | None) -> Alignment:
        if transcript is not None:
            raise InputError(NO_WORDS)
        posteriors = np.empty((UNITS, analysis.mel.shape[1]), np.float32)
        _, firsts, frames = cut_up(np.array([analysis.mel.shape[1]]))
        for first, last in zip(firsts, firsts + frames, strict=True):
            clip = inputs_of(Analysis(*(rows[:, first:last].copy() for rows in analysis)))
            posteriors[:, first:last] = self.estimator.estimate(clip).posteriors[:, : last - first]
        return Alignment(np.arange(UNITS), posteriors, "", "")

    def _synthesis_means(self, condition: str) -> Floats:
        return self.estimator.inventory.syn

    def _score(self, chunk: Chunk, metrics: Sequence[str]) -> dict[str, Scores]:
        return pooled_scores(self.estimator.tables, chunk.degraded, metrics)

    def _contents(self) -> Contents:
        arrays = self.estimator.inventory._asdict()
        for part in ("recogniser", "calibration"):
            weights = getattr(self.estimator, part).weights
            arrays |= {f"{part}_{name}": weight for name, weight in weights.items()}
        return {"training": self.training}, arrays

    @classmethod
    def _from_file(cls, file: ModelFile) -> Self:
        inventory = Inventory(
            file.array("centres", np.float32, (2 * BANDS, UNITS)),
            file.array("prior", np.float32, (UNITS,)),
            file.array("transitions", np.float32, (UNITS, UNITS)),
            file.syn(UNITS),
        )
        chances = np.vstack([inventory.prior, inventory.transitions])
        file.require(
            ((chances >= SMALLEST_TRANSITION) & (chances <= 1)).all()
            and np.allclose(chances.sum(axis=1), 1, atol=1e-3),
            "its transitions are not probabilities",
        )
        file.require(np.abs(inventory.centres).max() < 1e6, "a centre is out of range")
        recogniser = _read_network(file, "recogniser", RECOGNISER)
        calibration = _read_network(file, "calibration", CALIBRATION)
        return cls(Estimator(inventory, recogniser, calibration), file.training())


@functools.cache
def builtin_model() -> UnitHMM:
    model = TwinHMM.load(BUILTIN)
    assert isinstance(model, UnitHMM)
    return model


def _read_network(file: ModelFile, part: str, architecture: Architecture) -> Network:
    shapes = architecture.shapes()
    weights = {name: file.array(f"{part}_{name}", np.float32, shapes[name]) for name in shapes}
    largest = max(np.abs(weight).max() for weight in weights.values())
    file.require(largest < _LARGEST_WEIGHT, f"a weight of its {part} is out of range")
    return Network(architecture, weights)
