"""A digest of what a class does, so that an edited learner is not taken for the old one."""

import dis
import hashlib
import io
import pickle
import site
import sys
import sysconfig
from collections.abc import Iterator
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

from holecard._util.version import PACKAGE

_INSTALLED = [
    Path(place).resolve()
    for place in (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
]
_DYNAMIC = {"eval", "exec", "globals", "__import__", "import_module"}  # These can reach any code.
_BOOKKEEPING = {  # What Python puts in a class or a module, and says nothing of what it does.
    *("__builtins__", "__cached__", "__dict__", "__doc__", "__file__", "__firstlineno__"),
    *("__loader__", "__module__", "__path__", "__slotnames__", "__spec__", "__weakref__"),
    *("__warningregistry__", "_abc_impl"),
}


def code_digest(kind: type) -> str | None:
    """A digest of a class as it is in memory, with its bases and all that its methods name.

    Files are not read, since a notebook has none and an edited one is not what runs.
    """
    described = io.BytesIO()
    try:
        _Describer(described).dump([(base, _members(base)) for base in _own_bases(kind)])
    except Exception:  # Pickling runs the objects' own code, which can raise anything.
        return None
    return hashlib.sha256(described.getvalue()).hexdigest()


def _own_bases(kind: type) -> list[type]:
    """holecard's own are looked into as well, because a notebook may have patched them."""
    return [base for base in kind.__mro__ if _library(base.__module__) in (None, "holecard")]


def _members(owner: type | ModuleType) -> dict[str, object]:
    """In order of name, since a class that was sent to another process has them so."""
    members = {name: vars(owner)[name] for name in sorted(vars(owner).keys() - _BOOKKEEPING)}
    if not members.get("__annotations__", True):  # Merely asking for them adds an empty dict.
        del members["__annotations__"]
    return members


def _library(module: str) -> str | None:
    """A stamp of the installed code that a module is part of, or None if it is the user's."""
    package = module.partition(".")[0]
    if package in sys.builtin_module_names:
        return sys.version
    if package == "__main__" or not package.isidentifier():
        return None
    if package in sys.modules:
        file = getattr(sys.modules[package], "__file__", None)
    else:
        file = getattr(find_spec(package), "origin", None)
    path = Path(file or "").resolve()
    if path.is_relative_to(PACKAGE.resolve()):
        return "holecard"
    if file and any(map(path.is_relative_to, _INSTALLED)):
        return f"installed at {path.stat().st_mtime_ns}"
    return None


def _library_name(thing: object) -> tuple[str, str, str] | None:
    """Where to find a library's class or function. What it made for the user has no such name."""
    module, name = getattr(thing, "__module__", None), getattr(thing, "__qualname__", None)
    if not (isinstance(module, str) and isinstance(name, str) and (stamp := _library(module))):
        return None
    found: object = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, part, None)
    built_in_type = module == "builtins" and isinstance(thing, type)  # Some have no public name.
    return (stamp, module, name) if found is thing or built_in_type else None


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _named_by(function: FunctionType) -> dict[str, object]:
    """The globals that a function reads, and the modules that it imports."""
    named: dict[str, object] = {}
    if _library(function.__globals__.get("__name__", "")):
        return named
    for step in _instructions(function.__code__):
        name = step.argval
        if step.opname == "IMPORT_NAME":
            # A module of the user's that is not imported yet is a KeyError: its code is unknown.
            named[f"import {name}"] = _library(name) or sys.modules[name]
        elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            if name in _DYNAMIC:
                raise pickle.PicklingError(name)
            named[name] = function.__globals__.get(name)
    return named


class _Describer(pickle.Pickler):
    """Pickles data as usual, and code as a description of it. Nothing is ever unpickled."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=4)
        self.fast = True  # Equal values give equal bytes, whether or not they are one object.
        self.met: dict[int, tuple[int, object]] = {}

    def persistent_id(self, thing: Any) -> object:
        if isinstance(thing, set | frozenset):
            return "set", sorted(thing, key=repr)
        if isinstance(thing, MappingProxyType):
            return "mapping", dict(thing)
        if isinstance(thing, CodeType):
            shape = thing.co_argcount, thing.co_kwonlyargcount, thing.co_varnames
            return thing.co_code, thing.co_exceptiontable, thing.co_consts, thing.co_names, shape
        if isinstance(thing, property):
            return "property", thing.fget, thing.fset
        if isinstance(thing, cached_property):
            return "cached property", thing.func
        if isinstance(thing, ModuleType) and (stamp := _library(thing.__name__)):
            return stamp, thing.__name__
        if name := _library_name(thing):
            return name
        if isinstance(thing, type | FunctionType | ModuleType):
            return self._code(thing)
        if _library_name(type(thing)) and hasattr(thing, "__wrapped__"):
            return type(thing), thing.__wrapped__  # Such as a static method or a Numba kernel.
        return None

    def _code(self, thing: type | FunctionType | ModuleType) -> object:
        if id(thing) in self.met:
            return "met before", self.met[id(thing)][0]
        self.met[id(thing)] = len(self.met), thing  # Held, so that its id is not used again.
        if isinstance(thing, FunctionType):
            closure = [cell.cell_contents for cell in thing.__closure__ or ()]
            defaults = thing.__defaults__, thing.__kwdefaults__
            return thing.__code__, defaults, closure, vars(thing), _named_by(thing)
        bases = (type(thing), *thing.__bases__) if isinstance(thing, type) else ()
        return bases, _members(thing)
