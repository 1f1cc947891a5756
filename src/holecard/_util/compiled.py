"""Decorators that compile a function with Numba and cache the machine code safely.

A compiled function is called a kernel. Numba does not check array bounds, so Python code validates
all input before it calls one.

A user's first run waits for the compiler. An array expression, a slice assignment or a method such
as `max` can each add a second to that, so kernels use plain loops, and take their working arrays as
arguments. `_util/numba_tuning.py` shortens the wait further.
"""

import hashlib
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # One element of a structured array. Kernels get it by reference.
Unsigned: TypeAlias = Any  # An index as np.uint64, which Numba need not test for being negative.
Function = TypeVar("Function", bound=Callable[..., Any])

PACKAGE = Path(__file__).parents[1]
TUNED_VERSIONS = (0, 61), (0, 68)  # The versions of Numba on which `numba_tuning` has been tested.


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


def _is_tuned() -> bool:
    """Return whether Numba's JIT is enabled, in a version that `numba_tuning` was tested on."""
    return numba.version_info.short in TUNED_VERSIONS and not numba.config.DISABLE_JIT


def _jit(function: Function, light: bool, options: dict[str, Any]) -> Any:
    """Apply `numba.njit(**options)`, or its faster replacement if this version of Numba allows."""
    if _is_tuned():
        from holecard._util.numba_tuning import tuned_jit

        return tuned_jit(function, light, options)
    return numba.njit(**options)(function)


def _compile(function: Function, light: bool = False, **options: Any) -> Function:
    """Compile a function that releases the GIL, and cache it on disk if that is safe.

    Numba's cache checks only the function's own file, so a change to a function in another file
    would leave stale code inlined in its callers. We therefore add a digest of the file's imports
    to the cache key. That needs private attributes; if they are missing, nothing is cached.
    """
    options = {"nogil": True, "error_model": "numpy"} | options
    compiled = _jit(function, light, options)
    sources = Path(function.__code__.co_filename), Path(__file__).with_name("numba_tuning.py")
    stamp = *map(_fingerprint, sources), os.getenv("NUMBA_BOUNDSCHECK")
    try:
        compiled.enable_caching()
        index = compiled._cache._cache_file
        index._source_stamp = index._source_stamp, stamp  # Fails if the attribute is renamed.
    except (AttributeError, RuntimeError):  # RuntimeError: no writable cache folder.
        compiled = _jit(function, light, options)
    return cast(Function, compiled)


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


def light_kernel(function: Function) -> Function:
    """Compile with Numba a function that allocates no arrays, in about half the usual time.

    Its loops may run a little slower. This suits the solver, which even the shortest command needs.
    """
    return _compile(function, light=True, **_no_reference_counting())


def allocating_kernel(function: Function) -> Function:
    """Compile with Numba a function that allocates arrays, and so needs reference counting."""
    return _compile(function)


class DirectKernel:
    """A decorator for a short kernel that Python calls very often, such as an environment's step.

    Call it as `name.call(...)`. That skips Numba's check of the arguments' types and keeps the GIL,
    which halves the cost of a call. So every call must pass the same types as the first, and other
    kernels cannot call it. Like a `kernel`, it may allocate no arrays. Under a version of Numba
    that is not in `TUNED_VERSIONS`, the types are checked as usual.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._kernel: Any = _compile(function, nogil=False, **_no_reference_counting())
        self.call: Callable[..., Any] = self._first_call if _is_tuned() else self._kernel

    def _first_call(self, *arguments: Any) -> Any:
        self.call = self._kernel.compile(tuple(map(numba.typeof, arguments)))
        return self.call(*arguments)


def read_only(array: Array, dtype: type) -> Array:
    """Return a contiguous, read-only array of `dtype`, copying the data only if that is needed.

    Numba compiles a kernel again for each layout, type and writability of its arrays. Passing an
    argument through this function gives all callers the same compiled code.
    """
    view: Array = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view
