"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from .cache import KernelFiles
from .numba_internals import (
    CALLED_BY_KERNELS,
    CALLED_BY_PYTHON,
    WITHOUT_ALLOCATION,
    ignore_constants,
    inside_kernels_use,
    use_cache,
)

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels are serial and release the GIL, because Numba's own thread pools do not survive a fork.
# Fused multiply-adds are the only liberty taken: sums keep their order, and NaN stays NaN.
_OPTIONS = {"nogil": True, "fastmath": {"contract", "nsz"}, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on first use, and keep it in the compile cache.

    It may return numbers, arrays and plain tuples of those.
    """
    dispatcher = numba.njit(**_OPTIONS, **CALLED_BY_PYTHON)(function)
    use_cache(dispatcher, KernelFiles(function))
    inside_kernels_use(dispatcher, lambda: subkernel(function))  # Else it would be optimised twice.
    return cast(Function, dispatcher)


def subkernel(function: Function) -> Function:
    """Compile a function that only kernels call, and that may allocate and return arrays."""
    return _internal(function, CALLED_BY_KERNELS)


def routine(function: Function) -> Function:
    """The same for one that does neither. It counts no references, so it is cheaper to call."""
    return _internal(function, WITHOUT_ALLOCATION)


def inline(function: Function) -> Function:
    """Compile a small routine that is always merged into its caller's loop."""
    return _internal(function, {**WITHOUT_ALLOCATION, "forceinline": True})


def _internal(function: Function, options: dict[str, Any]) -> Function:
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    ignore_constants(dispatcher)
    return cast(Function, dispatcher)
