import re
from pathlib import Path

import numpy as np
import pytest
from numba import TypingError

import fastsimi
from fastsimi.kernels.models.unit_inputs import band_levels

ROOT = Path(fastsimi.__file__).parents[1]


def test_a_strided_array_is_refused_also_after_a_contiguous_one():
    amplitudes = np.arange(32, dtype=np.float32).reshape(2, 16)
    np.testing.assert_allclose(band_levels(amplitudes).ravel(), [7.5, 23.5], rtol=1e-3)
    with pytest.raises(TypingError):
        band_levels(amplitudes[:, ::2])


def test_one_module_holds_numbas_private_names():
    private = re.compile(r"numba\.core|magic_tuple|make_array|\._cache\b|\b_nrt\b")
    sources = [*ROOT.glob("kernels/**/*.py"), *ROOT.glob("fastsimi/**/*.py")]
    users = {path.name for path in sources if private.search(path.read_text("utf-8"))}
    assert users == {"numba_internals.py"}
