"""Blind intelligibility with twin HMMs (Karbasi, Abdelaziz, Meutzner and Kolossa, 2016).

Each state has two densities. The REC density recognises degraded speech, and the SYN density holds
the clean band amplitudes that go with it, which stand in for the reference of an intrusive metric.
"""

from .units.model import UnitHMM
from .words.model import WordHMM

__all__ = ["UnitHMM", "WordHMM"]
