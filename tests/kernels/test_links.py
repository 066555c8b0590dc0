import numba
import numpy as np
import pytest

from fastsimi.kernels.dsp.activity import all_starts
from fastsimi.kernels.metrics.nsec import modulations
from fastsimi.kernels.runtime.links import caller, link
from fastsimi.kernels.runtime.ragged import Ragged

SIGNALS = Ragged.of([np.ones(700, np.float32)])
call = caller(SIGNALS.table, np.ones(1, np.float32))


@numba.njit
def through(target, table, other):
    return call(target, (table, other))


def test_a_linked_kernel_gives_its_result_and_refuses_other_types():
    target = link(all_starts, SIGNALS.table, 1)
    assert Ragged(*through(target, SIGNALS.table, 128))[0].tolist() == [0, 128, 256, 384]
    for arguments in [(SIGNALS.table, 128.0), (np.tile(SIGNALS.table, (4, 1))[::2], 128)]:
        with pytest.raises(TypeError, match="other types"):
            through(target, *arguments)


def test_an_error_in_a_linked_kernel_reaches_python():
    doubles, filters = Ragged.of([np.ones(9000)]), np.ones((6, 16), np.float32)
    with pytest.raises(AssertionError):
        through(link(modulations, doubles.table, filters), doubles.table, filters)
