"""Decorators that compile a function with Numba and cache the machine code safely.

A compiled function is called a kernel. Numba does not check array bounds, so Python code validates
all input before it calls one.

Plain `numba.njit` would make a user wait several times as long, so the decorators differ from it in
two ways:

- Numba optimises every function, wraps it for Python and generates its machine code, and then does
  so again inside each of its callers. Here a kernel that is called by another kernel is only
  translated to LLVM's intermediate representation (IR). The rest is done once, for the outermost.
- Numba imports its whole compiler before it reads its cache. Here that waits for a cache miss.

The first run is also slowed by what a kernel contains. An array expression, a slice assignment or a
method such as `max` can each add a second, so kernels use plain loops, and take their working
arrays as arguments.
"""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # One element of a structured array. Kernels get it by reference.
Unsigned: TypeAlias = Any  # An index as np.uint64, which Numba need not test for being negative.
Function = TypeVar("Function", bound=Callable[..., Any])

PACKAGE = Path(__file__).parents[1]


@cache
def _fingerprint(source: Path) -> str:
    """Return a digest of a source file and of all the holecard modules that it depends on."""
    text = source.read_bytes()
    digest = hashlib.sha256(text)
    for module in re.findall(rb"^from holecard\.([\w.]+) import", text, re.MULTILINE):
        imported = PACKAGE / f"{module.decode().replace('.', '/')}.py"
        if imported.exists():
            digest.update(_fingerprint(imported).encode())
    return digest.hexdigest()


class _UnoptimisedLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A function's LLVM IR, which is only linked into its callers and never run by itself.

    The methods below replace private steps of Numba's. If a version of Numba renames them, those
    steps run again, which is slower but still correct.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _CalleeCompiler(Compiler):  # type: ignore[misc]
    """Numba's usual compiler pipeline, stopping at unoptimised LLVM IR."""

    def define_pipelines(self) -> Any:
        state = self.state
        state.library = _UnoptimisedLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        state.flags.no_compile = state.flags.no_cpython_wrapper = True
        return super().define_pipelines()


class _Callee(CPUDispatcher):  # type: ignore[misc]
    """The form of a kernel that other kernels call. It has no machine code of its own."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Compile for a call's argument types, without a separate version for each constant."""
        return super().get_call_template(tuple(map(numba.types.unliteral, args)), kws)

    def add_overload(self, result: Any) -> None:
        """Make a newly compiled version available to callers, which link its IR into their own."""
        self.targetctx.insert_user_function(result.fndesc, result.fndesc, [result.library])
        self.overloads[tuple(result.signature.args)] = result._replace(entry_point=result.fndesc)


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    """A compiled function that Python can call. Compiled code calls its `_Callee` instead."""

    @cached_property
    def _callee(self) -> _Callee:
        return _Callee(self.py_func, {}, self.targetoptions, pipeline_class=_CalleeCompiler)

    @property
    def _numba_type_(self) -> Any:
        return numba.typeof(self._callee)


def _compile(function: Function, **options: bool) -> Function:
    """Compile a function that releases the GIL, and cache it on disk if that is safe.

    Numba's cache checks only the function's own file, so a change to a function in another file
    would leave stale code inlined in its callers. We therefore add a digest of the file's imports
    to the cache key. That needs private attributes; if they are missing, nothing is cached.
    """
    flags = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = _Kernel(function, {}, flags | options)
    stamp = _fingerprint(Path(function.__code__.co_filename)), os.getenv("NUMBA_BOUNDSCHECK")
    try:
        compiled.enable_caching()
        index = compiled._cache._cache_file
        index._source_stamp = index._source_stamp, stamp  # Fails if the attribute is renamed.
    except (AttributeError, RuntimeError):  # RuntimeError: no writable cache folder.
        compiled = _Kernel(function, {}, flags | options)
    if "_nrt" in options:
        with suppress(AttributeError):
            _load_without_compiler(compiled._cache)
    return cast(Function, compiled)


def _load_without_compiler(disk_cache: Any) -> None:
    """Make a kernel's Numba cache load machine code without first importing Numba's compiler.

    That import also sets up Numba's memory allocator, so this is only for a kernel that allocates
    no arrays.
    """
    load, guard = disk_cache._load_overload, disk_cache._guard_against_spurious_io_errors

    def load_overload(signature: Any, context: Any) -> Any:
        with guard():
            return load(signature, context)

    disk_cache.load_overload = load_overload


def _no_reference_counting() -> dict[str, bool]:
    """Return the keywords for `numba.njit` that turn off the reference counting of arrays.

    Code that allocates no arrays runs faster without it. The option is private to Numba, so the
    result is empty if the installed version lacks it.
    """
    try:
        return {"_nrt": False} if numba.core.cpu.CPUTargetOptions._nrt else {}
    except AttributeError:
        return {}


def kernel(function: Function) -> Function:
    """Compile with Numba a function that allocates no arrays, and inline it into its callers."""
    return _compile(function, forceinline=True, **_no_reference_counting())


def called_kernel(function: Function) -> Function:
    """Compile with Numba a function that allocates no arrays, without forcing it to be inlined.

    This suits code that seldom runs, and inner loops that need all the registers.
    """
    return _compile(function, **_no_reference_counting())


def allocating_kernel(function: Function) -> Function:
    """Compile with Numba a function that allocates arrays, and so needs reference counting."""
    return _compile(function)


def read_only(array: Array, dtype: type) -> Array:
    """Return a contiguous, read-only array of `dtype`, copying the data only if that is needed.

    Numba compiles a kernel again for each layout, type and writability of its arrays. Passing an
    argument through this function gives all callers the same compiled code.
    """
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view
