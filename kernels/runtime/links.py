"""Calling a kernel from another by its address.

A plain call would compile the callee again inside its caller. Through a link, each kernel is
compiled once, and one that is never linked is not compiled at all.
"""

import zlib
from collections.abc import Callable
from typing import Any, cast

import numba
from numba.extending import intrinsic

from .numba_internals import call_address, native_address

#: A kernel's address, and a checksum of its types, which every call compares with its own.
Link = tuple[int, int]
NO_LINK = (0, 0)


def link(kernel: Any, *examples: object) -> Link:
    """The link to a kernel, for arguments of the same types as `examples`."""
    types = tuple(map(numba.typeof, examples))
    kernel.compile(types)
    address, signature = native_address(kernel, types)
    return address, _checksum(signature)


def caller(*examples: object) -> Callable[[Link, tuple[Any, ...]], Any]:
    """`call(link, arguments)`, for kernels that return values of the same types as `examples`."""
    result = numba.typeof(examples)

    def call(_: Any, target: Any, arguments: Any) -> Any:
        callee = result(*arguments.types)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            address, found = (builder.extract_value(values[0], part) for part in (0, 1))
            fits = builder.icmp_signed("==", found, found.type(_checksum(callee)))
            given = [builder.extract_value(values[1], i) for i in range(len(arguments))]
            return call_address(context, builder, address, fits, callee, given)

        return result(target, arguments), generate

    return cast(Callable[[Link, tuple[Any, ...]], Any], intrinsic(call))


def _checksum(signature: Any) -> int:
    return zlib.crc32(str(signature).encode())
