"""Memory that a kernel knows only by its address."""

import sys
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from .numba_internals import call_function, unowned_array

_BYTES = ir.IntType(8).as_pointer()
_MADV_HUGEPAGE = 14


def _array_at(_: Any, address: Any, shape: Any, dtype: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sizes = [builder.extract_value(values[1], axis) for axis in range(len(shape))]
        return unowned_array(context, builder, signature.return_type, values[0], sizes)

    array = types.Array(dtype.dtype, len(shape), "C")
    return array(types.intp, types.UniTuple(types.intp, len(shape)), dtype), generate


def _ask_for_huge_pages(_: Any, address: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        if sys.platform == "linux":
            flag = ir.IntType(32)
            kind = ir.FunctionType(flag, [_BYTES, values[1].type, flag])
            operands = [builder.inttoptr(values[0], _BYTES), values[1], flag(_MADV_HUGEPAGE)]
            call_function(builder, "madvise", kind, operands)

    return types.none(types.intp, types.intp), generate


#: The array of a shape and type at an address. Unlike `numba.carray`, routines can call it.
array_at = cast(Callable[[int, tuple[int, ...], type], NDArray[Any]], intrinsic(_array_at))
#: Advice to Linux about the bytes from the start of a page. Elsewhere it does nothing.
ask_for_huge_pages = cast(Callable[[int, int], None], intrinsic(_ask_for_huge_pages))
