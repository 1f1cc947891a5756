"""A replacement for `numba.njit` that compiles in half the time, and loads from the cache sooner.

It differs from `numba.njit` in these ways:

- Numba optimises every function, wraps it for Python and generates its machine code, and then does
  so again inside each of its callers. Here a function that compiled code calls is only translated
  to LLVM's intermediate representation (IR). The rest is done once, for the outermost function.
- A function can ask for lighter optimisation.
- Numba imports its whole compiler before it reads its cache. Here that waits for a cache miss.

All this relies on Numba's internals. So `_util/compiled.py` imports this module only under the
versions of Numba that it lists in `TUNED_VERSIONS`. To add a version, run the tests and
`make bench` with it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, partial
from importlib import import_module
from typing import Any

import numba
from numba.core.caching import Cache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher

_LIGHT_OPTIMISATION = 2  # LLVM's level 3 also copies a loop for each branch in it.


@contextmanager
def _replaced(module: Any, name: str, value: Any) -> Iterator[None]:
    """Within the block, give one of Numba's module attributes another value."""
    before = getattr(module, name)
    setattr(module, name, value)
    try:
        yield
    finally:
        setattr(module, name, before)


@cache
def _import_array_functions() -> None:
    """Import Numba's NumPy functions, skipping its slow test of whether SciPy can be imported.

    holecard depends on SciPy, so the answer is known.
    """
    with _replaced(import_module("numba.np.linalg"), "ensure_blas", lambda: None):
        import_module("numba.np.arraymath")


class _WholeLibrary(JITCodeLibrary):  # type: ignore[misc]
    """The LLVM IR of a kernel and of all that it calls, which is optimised once it is complete."""

    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        super()._optimize_functions(self._final_module)
        super()._optimize_final_module()


class _LightLibrary(_WholeLibrary):
    """The LLVM IR of a kernel that gets fewer optimisation passes."""

    def _optimize_final_module(self) -> None:
        with _replaced(numba.config, "OPT", min(numba.config.OPT, _LIGHT_OPTIMISATION)):
            JITCodeLibrary._optimize_final_module(self)


class _CalleeLibrary(_WholeLibrary):
    """A function's unoptimised LLVM IR, which is linked into its callers and never run alone."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Compiler(Compiler):  # type: ignore[misc]
    """Numba's usual compiler pipeline, which puts its LLVM IR in a library of the given class."""

    def __init__(self, library: type[_WholeLibrary], *arguments: Any) -> None:
        _import_array_functions()
        super().__init__(*arguments)
        self._library = library

    def define_pipelines(self) -> Any:
        state = self.state
        state.library = self._library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        if self._library is _CalleeLibrary:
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
        pipeline = partial(_Compiler, _CalleeLibrary)
        return _Callee(self.py_func, {}, self.targetoptions, pipeline_class=pipeline)

    @property
    def _numba_type_(self) -> Any:
        return numba.typeof(self._callee)

    def enable_caching(self) -> None:
        """Cache the machine code on disk, and load it without first importing Numba's compiler.

        That import also sets up Numba's memory allocator, so a function that may allocate arrays
        still waits for it.
        """
        super().enable_caching()
        disk = self._cache
        if not isinstance(disk, Cache) or self.targetoptions.get("_nrt", True):
            return

        def load_overload(signature: Any, context: Any) -> Any:
            with disk._guard_against_spurious_io_errors():
                return disk._load_overload(signature, context)

        disk.load_overload = load_overload


def tuned_jit(function: Callable[..., Any], light: bool, options: dict[str, Any]) -> Any:
    """Return a function that is compiled when first called, as `numba.njit(**options)` does.

    Args:
        function: The Python function.
        light: Whether to optimise less, which halves the time to compile.
        options: Keywords of `numba.njit`, other than `cache`.
    """
    pipeline = partial(_Compiler, _LightLibrary if light else _WholeLibrary)
    options = options | {"nopython": True, "no_cfunc_wrapper": True}
    return _Kernel(function, {}, options, pipeline_class=pipeline)
