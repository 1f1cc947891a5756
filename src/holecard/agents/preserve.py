"""Asking an agent for its actions without changing it.

Looking up a key in a `defaultdict` adds the key, and a call may draw random numbers or switch a
network's mode. These context managers find such objects among those that an agent refers to, and
restore them afterwards.
"""

import gc
import random
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from types import (
    BuiltinMethodType,
    CodeType,
    FunctionType,
    MethodType,
    MethodWrapperType,
    ModuleType,
)
from typing import Any

import numpy as np

# Enough to go from an `Agent` to a method, its object, a table, its default and a generator.
_DEPTH = 6


def is_torch_module(given: object) -> bool:
    """Return whether `given` is a `torch.nn.Module`, without importing PyTorch."""
    return "torch" in sys.modules and isinstance(given, sys.modules["torch"].nn.Module)


def _names_in(code: CodeType) -> list[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *(name for function in inner for name in _names_in(function))]


def _references(holder: object) -> list[object]:
    """Return the objects that `holder` refers to directly, in a search for an agent's state.

    For a function, these are the globals that it names, its closure and its default arguments. For
    a dict, they are its default factory and nested dicts. For most other objects, they are the
    attributes. Modules and classes are not searched.
    """
    match holder:
        case FunctionType():
            named = map(holder.__globals__.get, _names_in(holder.__code__))
            enclosed = gc.get_referents(*holder.__closure__ or ())
            return [*named, *enclosed, *(holder.__defaults__ or ())]
        case MethodType() | BuiltinMethodType() | MethodWrapperType():
            return gc.get_referents(holder)  # Its object and its function.
        case partial():
            return [holder.func, *holder.args, *holder.keywords.values()]
        case dict():
            nested = (value for value in holder.values() if isinstance(value, dict))
            return [getattr(holder, "default_factory", None), *nested]
        case ModuleType() | type():
            return []
    return [*getattr(holder, "__dict__", {}).values()]


def _reachable_from(*roots: object) -> list[object]:
    """Return `roots` and the objects that they refer to, following up to `_DEPTH` references.

    References include attributes, closures and the globals that a function names. This finds the Q
    tables, random generators and networks that a user's agent uses.
    """
    found = {id(root): root for root in roots}
    frontier = list(roots)
    for _ in range(_DEPTH):
        references = {id(one): one for holder in frontier for one in _references(holder)}
        frontier = [one for key, one in references.items() if key not in found]
        found |= references
    return [*found.values()]


@contextmanager
def preserve_tables(agent: object, on_missing: Callable[[], None]) -> Iterator[None]:
    """Keep lookups within the block from permanently growing an agent's `defaultdict` Q tables.

    Args:
        agent: A function or an object. Every `defaultdict` that it refers to, directly or not,
            loses its new keys on exit.
        on_missing: Called whenever a lookup finds no entry, so that unseen states can be counted.
    """

    def default(factory: Callable[[], object]) -> object:
        on_missing()
        return factory()

    def restore(table: defaultdict[Any, Any], factory: Callable[[], object], size: int) -> None:
        table.default_factory = factory
        while len(table) > size:
            table.popitem()

    with ExitStack() as undo:
        for table in _reachable_from(agent):
            if isinstance(table, defaultdict) and table.default_factory:
                undo.callback(restore, table, table.default_factory, len(table))
                table.default_factory = partial(default, table.default_factory)
        yield


@contextmanager
def preserve_modes(module: Any) -> Iterator[None]:
    """On exit, restore each layer of a PyTorch module to its training or evaluation mode."""
    modes = [(layer, layer.training) for layer in module.modules()]
    try:
        yield
    finally:
        for layer, training in modes:
            layer.training = training


@contextmanager
def preserve_agent_state(*roots: object) -> Iterator[None]:
    """On exit, undo what querying an agent did to random generators and to networks' modes.

    This keeps scoring an agent from changing the course of its training. It restores the global
    generators of Python, NumPy and PyTorch. It also restores every generator, and every PyTorch
    module's training or evaluation mode, that `roots` (such as the agent) refer to.
    """
    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        if torch := sys.modules.get("torch"):
            in_use = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
            undo.enter_context(torch.random.fork_rng(devices=in_use))
        for found in _reachable_from(*roots):
            if isinstance(found, np.random.Generator):
                undo.callback(setattr, found.bit_generator, "state", found.bit_generator.state)
            elif isinstance(found, np.random.RandomState):
                undo.callback(found.set_state, found.get_state(legacy=False))
            elif type(found) is random.Random:
                undo.callback(found.setstate, found.getstate())
            elif is_torch_module(found):
                undo.enter_context(preserve_modes(found))
        yield
