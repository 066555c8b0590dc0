from fastsimi.kernels.runtime.buffers import aligned_floats
from tests.kernels.calling import from_python


def test_a_buffer_starts_on_a_cache_line_and_a_large_one_on_a_huge_page():
    for count in [*range(1, 40), 2**19 - 1, 2**19, 15 * 40001]:
        buffer = from_python(aligned_floats)(count)
        assert (len(buffer), buffer.dtype, buffer.flags.carray) == (count, "f4", True)
        assert buffer.ctypes.data % (64 if buffer.nbytes < 2**21 else 2**21) == 0
