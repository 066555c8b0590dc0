"""Blind intelligibility with twin HMMs (Karbasi, Abdelaziz, Meutzner and Kolossa, 2016).

Each state has two densities. The REC density recognises degraded speech, and the SYN density holds
the clean band amplitudes that go with it, which stand in for the reference of an intrusive metric.
"""

import os

from .common.model import TwinHMM
from .units.model import builtin_model
from .words.model import WordHMM

__all__ = ["TwinHMM", "WordHMM", "as_model"]


def as_model(model: TwinHMM | str | os.PathLike[str] | None) -> TwinHMM:
    """A model, the one in a file, or for None the built-in one."""
    if model is None:
        return builtin_model()
    if isinstance(model, str | os.PathLike):
        return TwinHMM.load(model)
    if not isinstance(model, TwinHMM):
        raise TypeError(f"model must be a TwinHMM or the path of its file; got {model!r:.60}")
    return model
