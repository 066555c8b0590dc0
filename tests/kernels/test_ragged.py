import gc
import pickle

import numpy as np
import pytest

from fastsimi.kernels.dsp.activity import active_starts
from fastsimi.kernels.runtime.ragged import DTYPES, OTHER, TYPE, Ragged
from fastsimi.signals.frames import SQUARED_WINDOW

VALUES = np.arange(12.0)


def test_a_table_holds_what_numpy_says_of_each_array():
    arrays = [VALUES[start:].astype(dtype) for dtype in DTYPES for start in (0, 5, 11, 12)]
    arrays += [VALUES[3:7], np.frombuffer(VALUES.tobytes()), pickle.loads(pickle.dumps(VALUES))]
    expected = [[x.ctypes.data, x.size, DTYPES.index(x.dtype)] for x in arrays]
    assert Ragged.of(arrays).table.tolist() == expected


def test_whatever_cannot_be_read_in_place_is_marked():
    others = [
        VALUES[::2],
        VALUES[::-1],
        np.broadcast_to(1.0, 9),
        VALUES.astype(VALUES.dtype.newbyteorder()),
        np.frombuffer(b"." + VALUES.tobytes(), offset=1),
        VALUES.reshape(3, 4),
        np.array(1.0),
        np.ma.array(VALUES),
        *(VALUES.astype(dtype) for dtype in ("f2", "i4", "u2", "c8", "O", "M8[s]", "U1")),
        VALUES.tolist(),
        np.float64(1),
        None,
        "text",
    ]
    assert Ragged.of(others).table[:, TYPE].tolist() == [OTHER] * len(others)


@pytest.mark.parametrize("view", [np.s_[:], np.s_[::-1], np.s_[::2, 1:3]])
def test_the_rows_of_a_matrix_are_its_arrays(view):
    matrix = VALUES.reshape(3, 4)[view]
    assert [row.tolist() for row in Ragged.of(matrix)] == matrix.tolist()
    assert set(Ragged.of(matrix.T.copy().T).table[:, TYPE]) == {OTHER}


@pytest.mark.parametrize("dtype", DTYPES)
def test_cuts_agree_with_numpy_and_outlive_their_arrays(dtype):
    rng = np.random.default_rng(0)
    arrays = [rng.integers(1, 99, size).astype(dtype) for size in rng.integers(0, 70, 50)]
    starts = np.array([rng.integers(len(x) + 1) for x in arrays])
    stops = starts + rng.integers(0, 70, 50)
    expected = [
        np.pad(x, (0, 70))[a:b].tolist() for x, a, b in zip(arrays, starts, stops, strict=True)
    ]
    parts = list(Ragged.of(arrays).cut(starts, stops))
    arrays.clear()
    gc.collect()
    assert [part.tolist() for part in parts] == expected


@pytest.mark.parametrize("array", [np.ones(999), np.ones(999, np.float32)[::2]])
def test_a_kernel_refuses_a_table_of_another_type(array):
    with pytest.raises(AssertionError):
        active_starts(Ragged.of([array]).table, SQUARED_WINDOW, 40.0)
