"""Fast prediction of speech intelligibility."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .errors import InputError as InputError
    from .errors import ScoreWarning as ScoreWarning
    from .metrics.api import estoi as estoi
    from .metrics.api import score as score
    from .metrics.api import simi as simi
    from .metrics.api import simi_detail as simi_detail
    from .metrics.api import stoi as stoi
    from .metrics.comparison import csii_bif as csii_bif
    from .metrics.comparison import csii_high as csii_high
    from .metrics.comparison import csii_low as csii_low
    from .metrics.comparison import csii_mid as csii_mid
    from .metrics.comparison import ncm as ncm
    from .metrics.comparison import nsec as nsec
    from .metrics.simi import SimiDetail as SimiDetail
    from .metrics.table import METRICS as METRICS
    from .twin.model import TwinHMM as TwinHMM
    from .twin.scorer import BlindScorer as BlindScorer
    from .twin.scorer import blind as blind
    from .twin.scorer import blind_windows as blind_windows
    from .twin.texts import word_accuracy as word_accuracy
    from .twin.training import train as train

# Names load on first use, which keeps Numba's import away from `fastsimi --help`.
_HOMES = {
    "InputError": "errors",
    "ScoreWarning": "errors",
    "estoi": "metrics.api",
    "score": "metrics.api",
    "simi": "metrics.api",
    "simi_detail": "metrics.api",
    "stoi": "metrics.api",
    "csii_bif": "metrics.comparison",
    "csii_high": "metrics.comparison",
    "csii_low": "metrics.comparison",
    "csii_mid": "metrics.comparison",
    "ncm": "metrics.comparison",
    "nsec": "metrics.comparison",
    "SimiDetail": "metrics.simi",
    "METRICS": "metrics.table",
    "TwinHMM": "twin.model",
    "BlindScorer": "twin.scorer",
    "blind": "twin.scorer",
    "blind_windows": "twin.scorer",
    "train": "twin.training",
    "word_accuracy": "twin.texts",
}
_SUBMODULES = ("compat", "corpus", "evaluation", "plots", "reference", "stimuli")

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name in _HOMES:
        globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
        return globals()[name]
    if name in _SUBMODULES:
        return import_module(f".{name}", __name__)
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES]
