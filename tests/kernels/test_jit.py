import numba
import numpy as np
import pytest

from fastsimi.kernels.activity import shared_positions
from fastsimi.kernels.jit import with_fixed_types


def test_a_change_of_types_is_caught_under_bounds_checks(monkeypatch):
    call, values = with_fixed_types(shared_positions), np.arange(3)
    assert [call(values, values[1:]).tolist() for _ in range(2)] == [[1, 2]] * 2
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)
    with pytest.raises(TypeError, match="shared_positions got"):
        call(values, values / 2)
