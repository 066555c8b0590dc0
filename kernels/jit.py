"""How every kernel is compiled."""

import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.core.types import unliteral

from .cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels are serial and release the GIL, because Numba's own thread pools do not survive a fork.
# Fused multiply-adds are the only liberty taken: sums keep their order, and NaN stays NaN.
_OPTIONS = {
    "nogil": True,
    "fastmath": {"contract", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}

if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would inherit a lock that nobody can release.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on first use, and keep it in the compile cache."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def with_fixed_types(compiled: Function) -> Function:
    """A kernel for one call site whose argument types never vary, without Numba's look-up of them.

    For named tuples that look-up takes microseconds, under the GIL. With bounds checks on, every
    call is checked against the first.
    """
    dispatcher: Any = compiled
    entry = first_types = None

    def call(*arguments: object) -> object:
        nonlocal entry, first_types
        if entry is None or numba.config.BOUNDSCHECK:
            found = tuple(map(numba.typeof, arguments))
            first_types = first_types or found
            if found != first_types:
                raise TypeError(f"{compiled.__name__} got {found} after {first_types}")
            entry = dispatcher.compile(found)
        return entry(*arguments)

    return cast(Function, call)


def routine(function: Function) -> Function:
    """Compile a function that only kernels call. It may not allocate or return arrays.

    Without a Python wrapper or reference counts it compiles sooner and is cheaper to call.
    """
    return _internal(function, forceinline=False)


def inline(function: Function) -> Function:
    """Compile a small routine that is always merged into its caller's loop."""
    return _internal(function, forceinline=True)


def _internal(function: Function, forceinline: bool) -> Function:
    options = {"no_cpython_wrapper": True, "_nrt": False, "forceinline": forceinline}
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    # Numba would compile it anew for every constant that a caller passes.
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda given, named: resolve(tuple(map(unliteral, given)), named)
    return cast(Function, dispatcher)
