"""Snapshots of a learner's code, which keep runs apart and identify what was run.

A learner can keep state outside its instance: on its class, in a module, or in the global random
generators. So an experiment takes one snapshot, and every run restores a new copy from it, on
whichever thread, process or machine it lands.

- A `FILE.py:Class` or `FILE.py:function` learner is kept as source, with the user's files that it
  imports. Every run executes that source again.
- A class or function object is pickled by value, with the functions and global variables that it
  uses. This needs no file, so it works in a notebook too.
- A built-in learner keeps no such state, and is not copied.

The digest covers what a run receives, so results with the same digest come from the same code.
"""

import functools
import hashlib
import importlib
import io
import pickle
import random
import re
import sys
import threading
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
from numba.extending import is_jitted

from holecard._util.errors import InputError
from holecard._util.modules import (
    LOADED_FILES,
    ImportedCode,
    describe_error,
    fresh_imports,
    user_modules,
)
from holecard.experiments.training import Training, is_built_in, seeded_globals
from holecard.learners.interface import Learner
from holecard.learners.loop import TrainingLoop

# Imported modules and global random generators belong to the whole process.
_ONE_USER_RUN_AT_A_TIME = threading.RLock()
_CODE = type, FunctionType, ModuleType
_IMPORT_STATE = "__builtins__", "__loader__", "__spec__"
_CONSTANT = int, float, str, tuple


class Snapshot:
    """A frozen copy of a training run's specification and of its learner's code.

    Every run of an experiment restores its own copy, so that no run can leave state behind for the
    next, and edits made while the experiment runs have no effect.

    Attributes:
        digest: A hash of the learner's code and settings. None if the code cannot be known, as when
            it uses `eval`.
        shared: Objects that cannot be copied, such as open files. If there are any, the snapshot
            can be restored only in this process.
    """

    def __init__(self, training: Training) -> None:
        learner = training.function or training.learner
        classes = () if training.function else training.learner.__mro__
        self.rounds, self.built_in = training.rounds, bool(classes) and is_built_in(classes[0])
        self.built_in_bases = [*filter(is_built_in, classes)]
        own: list[Any] = [base for base in classes if issubclass(base, Learner)]
        own += [learner] * isinstance(learner, FunctionType)
        # The learner's own packages are copied like the user's files, even if they are installed.
        packages = {str(one.__module__).partition(".")[0] for one in own} - {"holecard"}
        with nullcontext() if self.built_in else _pickling_by_value(packages):
            pickler, self.pickled = _pickle(training)
            code = ImportedCode(pickler.modules, pickler.main_code, packages)
            self.shared, self.sources = pickler.shared, code.sources
            self.imports_torch = "torch" in code.versions
            self.constants, self.digest = _constants_digest(self.built_in_bases), None
            if code.complete and self.constants and not self.shared:
                parts = sorted(code.versions.items()), self.constants, learner, training.settings
                self.digest = hashlib.sha256(_DigestPickler().dumps(parts)).hexdigest()

    def constants_hold(self) -> bool:
        """Return whether holecard's learning code still has the constants it had at the snapshot.

        A user can change a module's constant in memory, such as a default step size. A worker
        process would not have that change, so before it trains it compares a hash of its own
        constants with the snapshot's. The answer is always False if the user had replaced part of
        the built-in code with their own, since that cannot be hashed.
        """
        return bool(self.constants) and self.constants == _constants_digest(self.built_in_bases)

    @contextmanager
    def restored(self, seed: int) -> Iterator[Training]:
        """Return a context manager that gives a new copy of the saved `Training`, with this seed.

        A `Training` specifies one run: its learner, rules and length. For a user's learner, the
        class and the user's modules are new copies too, so they hold no state from earlier runs,
        and the global random generators are seeded.
        """
        with ExitStack() as stack:
            if self.imports_torch:  # An import inside a function would come too late to seed it.
                importlib.import_module("torch")
            if not self.built_in:
                stack.enter_context(_ONE_USER_RUN_AT_A_TIME)
                stack.enter_context(fresh_imports(self.sources))
                stack.enter_context(seeded_globals(seed))  # A module may draw as it is imported.
            yield replace(_Unpickler(self.pickled, self.shared).load(), seed=seed)


def _constants_digest(bases: list[type]) -> str | None:
    """Hash the constants of the built-in code that a learner uses, as they now are in memory.

    The hash reveals changes that a user has patched in without editing a file. It covers the
    training loop, the classes in `bases`, and the modules of `holecard.learners` that they import.

    Args:
        bases: The classes of holecard that the learner is, or inherits from.

    Returns:
        The digest, or None if part of that code has been replaced by the user's own.
    """
    digest, foreign = hashlib.sha256(), {"__main__", *user_modules()}
    owners: list[Any] = [TrainingLoop, *bases]
    for owner in owners:  # The list grows as it is read.
        for name, value in sorted(vars(owner).items()):
            module = _module_of(value)
            if module in foreign:
                return None
            if module.startswith("holecard.learners."):
                found = [sys.modules[module], *([value] if isinstance(value, type) else [])]
                owners += [one for one in found if one not in owners]
            if type(value) is np.ndarray:
                digest.update(name.encode() + value.tobytes())
            elif not name.startswith("__") and (name.isupper() or isinstance(value, _CONSTANT)):
                without_addresses = re.sub(r" at 0x\w+", "", repr(value))
                digest.update(f"{name}={without_addresses}".encode())
    return digest.hexdigest()


def _module_of(value: Any) -> str:
    """Return the name of the module that defines a function, a class or another value.

    A function's module is read from its globals, because `functools.wraps` overwrites `__module__`.
    """
    if isinstance(value, FunctionType):
        return value.__globals__.get("__name__", "__main__")
    if isinstance(value, ModuleType):
        return value.__name__
    return str(getattr(value, "__module__", ""))


@contextmanager
def _pickling_by_value(packages: Collection[str]) -> Iterator[None]:
    """Within the block, make cloudpickle copy the user's code, and not just refer to it by name.

    The pickle then holds the user's modules as they are in memory, which may differ from the files.

    Args:
        packages: Top-level packages that count as the user's even if they are installed.
    """
    with _ONE_USER_RUN_AT_A_TIME, ExitStack() as stack:
        registered = cloudpickle.list_registry_pickle_by_value()
        for name, module in user_modules(packages).items():
            if name not in registered and name not in LOADED_FILES:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


class _CopyPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A pickler for a learner's code, such that every load gives an independent copy of it.

    Plain cloudpickle, when loading in the same process, hands back the original classes and
    `lru_cache` functions, through which state could leak from one training run to the next.

    Attributes:
        shared: The objects that were left out. Only `_SharingPickler` leaves any out.
        modules: The names of the modules whose code was copied or is referred to.
        main_code: The code of the functions that were copied from a script or a notebook.
    """

    def __init__(self) -> None:
        self.file = io.BytesIO()
        super().__init__(self.file)
        self.shared: list[object] = []
        self.modules: set[str] = set()
        self.main_code: list[CodeType] = []

    def dumps(self, value: object) -> bytes:
        self.dump(value)
        return self.file.getvalue()

    def reducer_override(self, value: Any) -> Any:
        """Tell pickle how to rebuild `value`, and record which module its code comes from.

        Pickle calls this hook as it meets each object. The user's classes, modules and cached
        functions are rebuilt as new copies. The global generators of `random` and `numpy.random`
        are not copied, so that seeding them still has effect.
        """
        if (module := _module_of(value)) != "__main__":
            self.modules.add(module)
        elif isinstance(value, FunctionType):
            self.main_code.append(value.__code__)
        if isinstance(value, functools._lru_cache_wrapper) and not _is_library_code(value):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, functools.cached_property):  # It holds a lock before Python 3.12.
            return type(value), (value.func,), {"attrname": value.attrname}
        for library in (random, np.random):  # As after `from random import choice`.
            if value is _generator_of(library):
                return _generator_of, (library,)
        if isinstance(value, ModuleType) and not _is_library_code(value):
            namespace = self.globals_ref.setdefault(id(vars(value)), {})
            members = {name: one for name, one in vars(value).items() if name not in _IMPORT_STATE}
            return _ModuleCopy, (namespace,), members
        reduced = super().reducer_override(value)
        if isinstance(value, type) and reduced is not NotImplemented and len(reduced) > 2:
            # The last argument but one is an id, by which cloudpickle would find the original.
            build, (*arguments, _, extra), *state = reduced
            return build, (*arguments, None, extra), *state
        return reduced


class _ModuleCopy:
    """Stands in for one of the user's modules in an unpickled copy of a learner's code.

    Its attributes are the dict `namespace`, which the module's copied functions use as their
    globals. So setting an attribute changes what those functions see, as with a real module.
    """

    def __init__(self, namespace: dict[str, object]) -> None:
        self.__dict__ = namespace


def _is_library_code(value: object) -> bool:
    return _module_of(value) not in {"__main__", *cloudpickle.list_registry_pickle_by_value()}


def _generator_of(module: ModuleType) -> object:
    """Return the global generator behind the functions of `random` or `numpy.random`."""
    return module.random.__self__


def _cached(function: FunctionType, parameters: dict[str, Any]) -> object:
    return functools.lru_cache(**parameters)(function)


class _SharingPickler(_CopyPickler):
    """The fallback pickler for a learner that uses objects that cannot be pickled, like open files.

    Each such object is put in the list `shared`, and only its index is pickled. Every copy of the
    learner then uses the same original object.
    """

    def persistent_id(self, value: object) -> int | None:
        if isinstance(value, (*_CODE, dict, list, tuple)) or not _is_library_code(type(value)):
            return None
        try:
            _DataPickler().dumps(value)
        except Exception:
            self.shared.append(value)
            return len(self.shared) - 1
        return None


class _DataPickler(_CopyPickler):
    """A pickler that is used only to test whether an object's own data can be pickled.

    It skips any functions, classes and modules that the object refers to.
    """

    def persistent_id(self, value: object) -> int | None:
        return 0 if isinstance(value, _CODE) else None


class _DigestPickler(_CopyPickler):
    """A pickler that gives the same bytes for the same learner's code in any process.

    The bytes are hashed to identify the code, and are never unpickled.
    """

    def persistent_id(self, value: Any) -> object:
        if isinstance(value, str):  # Pickle would note which equal strings are one object.
            return value.encode(errors="surrogatepass")
        if isinstance(value, set | frozenset):
            return sorted(value, key=repr)
        if isinstance(value, CodeType):  # A notebook's cell has another file name in each kernel.
            return value.replace(co_filename="")
        return (value.py_func,) if is_jitted(value) else None  # Numba adds a random id.


class _Unpickler(pickle.Unpickler):
    def __init__(self, pickled: bytes, shared: list[object]) -> None:
        super().__init__(io.BytesIO(pickled))
        self.shared = shared

    def persistent_load(self, index: int) -> object:
        return self.shared[index]


def _pickle(training: Training) -> tuple[_CopyPickler, bytes]:
    """Pickle a training run's specification with its learner, and return the pickler and the bytes.

    If some objects cannot be pickled, such as open files, they are left out and listed in the
    pickler's `shared`. If that fails too, raise InputError.
    """
    for pickler in (_CopyPickler(), _SharingPickler()):
        try:
            return pickler, pickler.dumps(training)
        except Exception as error:  # Pickling runs the objects' own code, which can raise anything.
            cause = describe_error(error)
    raise InputError(
        f"{training.algo} cannot be copied for each run ({cause}). Make that object in start(), "
        "or put the class in a file and name it as FILE.py:Class."
    )
