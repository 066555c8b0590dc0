"""All that fastsimi uses of Numba beyond its documented interface.

Check this file first when a new Numba comes out. pyproject.toml names the tested versions.
"""

import functools
import os
import pickle
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite.binding import add_symbol, parse_assembly
from numba.core import cgutils, codegen, compiler, config, pythonapi, registry, serialize
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.core.types import intp, unliteral

if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would inherit a lock that nobody can release.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


add_symbol("fastsimi_ndarray", id(np.ndarray))


class _PlainBoxing(pythonapi.PythonAPI):  # type: ignore[misc]
    """Returns arrays without running Python code, as Numba does to find their class.

    A Ctrl-C during a kernel would be raised inside that code, and come out as a SystemError.
    """

    def nrt_adapt_ndarray_to_python(self, *arguments: Any) -> Any:
        self.unserialize = lambda _: self.get_c_object("fastsimi_ndarray")
        try:
            return super().nrt_adapt_ndarray_to_python(*arguments)
        finally:
            del self.unserialize


class _KernelCompiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx = self.state.targetctx.subtarget()
        context.get_python_api = functools.partial(_PlainBoxing, context)
        return super().compile_extra(function)


class _LinkedOnly(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Code that runs only inside its callers, and is optimised and assembled there."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        # Numba writes to the function's environment variable, so that alone gets a place.
        names = [variable.name for variable in self._final_module.global_variables]
        source = [f'@"{name}" = common global i8* null' for name in names if "NumbaEnv" in name]
        stub = parse_assembly("\n".join(source))
        stub.triple, stub.data_layout = self._final_module.triple, self._final_module.data_layout
        self._codegen._add_module(stub)
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _LinkedOnlyCompiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkedOnly(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


#: Options of `numba.njit` for a kernel, for a function that only kernels call, and for one of
#: those that counts no references to arrays.
CALLED_BY_PYTHON = {"no_cfunc_wrapper": True, "pipeline_class": _KernelCompiler}
CALLED_BY_KERNELS = {
    **CALLED_BY_PYTHON,
    "no_cpython_wrapper": True,
    "pipeline_class": _LinkedOnlyCompiler,
}
WITHOUT_ALLOCATION = {**CALLED_BY_KERNELS, "_nrt": False}


def ignore_constants(dispatcher: Any) -> None:
    """Stop Numba from compiling a function again for each constant that a caller passes."""
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda given, named: resolve(tuple(map(unliteral, given)), named)


class _Kernel(registry.CPUDispatcher):  # type: ignore[misc]
    @property
    def _numba_type_(self) -> Any:
        return self.inner()._numba_type_


def inside_kernels_use(dispatcher: Any, inner: Callable[[], Any]) -> None:
    """Have other kernels call the result of `inner` where they name `dispatcher`."""
    dispatcher.__class__, dispatcher.inner = _Kernel, functools.cache(inner)


def use_cache(dispatcher: Any, files: Any) -> None:
    """Keep compiled code in `files`, which has `read(variant)` and `write(variant, code)`."""
    dispatcher._cache = _Cache(files)


class _Cache:
    """The part of Numba's cache interface that a dispatcher uses."""

    cache_path = None

    def __init__(self, files: Any) -> None:
        self._files = files

    def load_overload(self, signature: object, context: Any) -> Any:
        code = self._files.read((str(signature), context.codegen().magic_tuple()))
        if code is None:
            return None
        # Cached code needs only Numba's runtime, which starts much sooner than its compiler.
        rtsys.initialize(context)
        return compiler.CompileResult._rebuild(context, *pickle.loads(code))

    def save_overload(self, signature: object, result: Any) -> None:
        if not result.library.has_dynamic_globals:
            variant = str(signature), result.target_context.codegen().magic_tuple()
            self._files.write(variant, serialize.dumps(_essentials(result)))


def _essentials(result: Any) -> tuple[Any, ...]:
    """What Numba would store, less two parts that are slow to load and that no kernel needs.

    One is the code for linking into a caller: the names of the entry points stand in for it. The
    other is the environments with no constants, for each of which a module would be imported.
    """
    entries = result.fndesc.llvm_func_name, result.fndesc.llvm_cpython_wrapper_name
    stubs = [f'define void @"{name}"() {{ ret void }}' for name in entries]
    result.library._shared_module = parse_assembly("\n".join(stubs))
    *fields, environments = result._reduce()
    return *fields, tuple(environment for environment in environments if environment.consts)


def cpu_features() -> list[str]:
    """Those of the CPU that Numba compiles for, such as `+avx2`."""
    chosen = config.CPU_FEATURES
    return list((codegen.get_host_cpu_features() if chosen is None else chosen).split(","))


def item_pointer(context: Any, builder: Any, signature: Any, values: Any, count: int) -> Any:
    """For an intrinsic of (array, index): where `count` items start in the flattened array."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    index = context.cast(builder, values[1], signature.args[1], intp)
    if context.enable_boundscheck:
        for end in (index, builder.add(index, index.type(count - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    return builder.gep(array.data, [index], inbounds=True)


def unowned_array(context: Any, builder: Any, kind: Any, address: Any, shape: list[Any]) -> Any:
    """For an intrinsic: a C-contiguous array over memory that something else keeps alive."""
    array, item = context.make_array(kind)(context, builder), context.get_data_type(kind.dtype)
    strides = [context.get_constant(intp, context.get_abi_sizeof(item))]
    for size in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], size))
    data = builder.inttoptr(address, item.as_pointer())
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
    )
    return array._getvalue()


def call_function(builder: Any, name: str, kind: Any, operands: Any) -> Any:
    """Call one of LLVM's own functions."""
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


def native_address(dispatcher: Any, types: tuple[Any, ...]) -> tuple[int, Any]:
    """Where the code for these compiled argument types starts, and its signature."""
    result = dispatcher.overloads[types]
    with global_compiler_lock:
        return result.library.get_pointer_to_function(
            result.fndesc.llvm_func_name
        ), result.signature


def call_address(
    context: Any, builder: Any, address: Any, fits: Any, signature: Any, values: Any
) -> Any:
    """For an intrinsic: call the code at a `native_address` if it `fits`. Errors pass on."""
    convention, types = context.call_conv, (signature.return_type, signature.args)
    with cgutils.if_unlikely(builder, builder.not_(fits)):
        convention.return_user_exc(builder, TypeError, ("a linked kernel has other types",))
    function = builder.inttoptr(address, convention.get_function_type(*types).as_pointer())
    status, result = convention.call_function(builder, function, *types, values)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return result
