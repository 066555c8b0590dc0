"""Calling kernels on one array, and calling those that only other kernels can."""

import functools

import numba

from fastsimi.kernels.runtime.ragged import Ragged


@functools.cache
def from_python(subkernel):
    return numba.njit(error_model="numpy")(subkernel.py_func)


def on_one(kernel, *arguments, arrays=1):
    """Call a kernel whose first arguments are tables, and give its one array or its one value."""
    tables = [Ragged.of([array.ravel()]) for array in arguments[:arrays]]
    result = kernel(*[table.table for table in tables], *arguments[arrays:])
    return (Ragged(*result) if isinstance(result, tuple) else result)[0]
