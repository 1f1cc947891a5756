"""Compiling kernels, and caching them safely."""

import hashlib
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # One element of a structured array. Kernels get it by reference.
Unsigned: TypeAlias = Any  # An index as np.uint64, which Numba need not test for being negative.
Function = TypeVar("Function", bound=Callable[..., Any])

PACKAGE = Path(__file__).parents[1]


@cache
def _fingerprint(source: Path) -> str:
    """A digest of this file and of every holecard module that it imports, however indirectly."""
    text = source.read_bytes()
    digest = hashlib.sha256(text)
    for module in re.findall(rb"^from holecard\.([\w.]+) import", text, re.MULTILINE):
        imported = PACKAGE / f"{module.decode().replace('.', '/')}.py"
        if imported.exists():
            digest.update(_fingerprint(imported).encode())
    return digest.hexdigest()


def _compile(function: Function, **options: bool) -> Function:
    """Compile with Numba, free of the GIL, and keep the machine code on disk if that is safe.

    Numba's cache watches only the function's own file, so a changed rule would leave stale
    copies of itself inside every caller. The cache is stamped with the imports too. Numba has
    no public way to do that, so if its insides are not as expected nothing is cached.
    """
    jit = numba.njit(nogil=True, error_model="numpy", **options)
    compiled = jit(function)
    stamp = _fingerprint(Path(function.__code__.co_filename)), os.getenv("NUMBA_BOUNDSCHECK")
    try:
        compiled.enable_caching()
        index = compiled._cache._cache_file
        index._source_stamp = index._source_stamp, stamp  # Read first, so a new name is noticed.
    except (AttributeError, RuntimeError):  # The latter: nowhere to write, not even at home.
        compiled = jit(function)
    return cast(Function, compiled)


def _uncounted() -> dict[str, bool]:
    """The private option that turns off reference counting, if this Numba has it."""
    try:
        return {"_nrt": False} if numba.core.cpu.CPUTargetOptions._nrt else {}
    except AttributeError:
        return {}


def kernel(function: Function) -> Function:
    """For code that makes no arrays: it is inlined into its callers and counts no references."""
    return _compile(function, forceinline=True, **_uncounted())


def called_kernel(function: Function) -> Function:
    """The same, but not inlined: for what seldom runs, or needs the registers to itself."""
    return _compile(function, **_uncounted())


def allocating_kernel(function: Function) -> Function:
    return _compile(function)
