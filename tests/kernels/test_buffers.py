import pytest

from fastsimi.kernels.runtime.buffers import aligned_floats, empty_floats


@pytest.mark.parametrize("shape", [(0,), (15, 0), (2**19 - 1,), (2**19,), (15, 40001)])
def test_buffers_have_their_shape_and_large_ones_start_on_a_huge_page(shape):
    buffer = empty_floats(*shape)
    assert (buffer.shape, buffer.dtype, buffer.flags.carray) == (shape, "f4", True)
    assert buffer.nbytes < 2**21 or buffer.ctypes.data % 2**21 == 0


def test_a_kernels_room_starts_on_a_cache_line():
    rooms = [aligned_floats(count) for count in range(1, 40)]
    assert [(len(room), room.ctypes.data % 64) for room in rooms] == [(n, 0) for n in range(1, 40)]
