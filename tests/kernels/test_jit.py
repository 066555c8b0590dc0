import re
from pathlib import Path

import numpy as np
import pytest
from numba import TypingError

import fastsimi
from fastsimi.kernels.dsp.activity import frame_energies, shared_positions

ROOT = Path(fastsimi.__file__).parents[1]


def test_a_strided_array_is_read_rightly_or_refused():
    values = np.arange(8)
    assert shared_positions(values, values).tolist() == list(range(8))
    assert shared_positions(values, values[::3]).tolist() == [0, 3, 6]
    signal, window = np.ones(2000, np.float32), np.ones(256, np.float32)
    assert frame_energies(signal, window)[0] == 256
    with pytest.raises(TypingError):
        frame_energies(signal[::2], window)


def test_one_module_holds_numbas_private_names():
    private = re.compile(r"numba\.core|magic_tuple|make_array|\._cache\b|\b_nrt\b")
    sources = [*ROOT.glob("kernels/**/*.py"), *ROOT.glob("fastsimi/**/*.py")]
    users = {path.name for path in sources if private.search(path.read_text("utf-8"))}
    assert users == {"numba_internals.py"}
