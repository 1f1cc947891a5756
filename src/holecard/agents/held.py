"""Asking an agent without leaving a trace on it."""

import inspect
import random
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from types import ModuleType
from typing import Any

import gymnasium as gym
import numpy as np

_DEPTH = 4  # As from a lambda to an agent, its table, that table's default and its generator.


def is_module(given: object) -> bool:
    """Whether it is a PyTorch module. Whoever has one has imported torch."""
    return "torch" in sys.modules and isinstance(given, sys.modules["torch"].nn.Module)


@contextmanager
def modes_kept(module: Any) -> Iterator[None]:
    """Each layer is put back in training or in evaluation, as it was."""
    modes = [(layer, layer.training) for layer in module.modules()]
    try:
        yield
    finally:
        for layer, training in modes:
            layer.training = training


def _parts(holder: object) -> list[object]:
    if inspect.ismethod(holder):
        return [*_parts(holder.__self__), *_parts(holder.__func__)]
    if inspect.isfunction(holder):
        named = [holder.__globals__.get(name) for name in holder.__code__.co_names]
        cells = []
        for cell in holder.__closure__ or ():
            with suppress(ValueError):  # It has no value yet.
                cells.append(cell.cell_contents)
        return [*named, *cells, *(holder.__defaults__ or ())]
    if inspect.isbuiltin(holder):
        return [holder.__self__]
    if isinstance(holder, partial):
        return [holder.func, *holder.args, *holder.keywords.values()]
    if isinstance(holder, defaultdict):
        return [holder.default_factory]
    if isinstance(holder, ModuleType | type):
        return []
    return [*getattr(holder, "__dict__", {}).values()]


def _held_by(roots: list[object]) -> list[object]:
    """What these objects have as attributes, or name in their code, and so on."""
    found = {id(root): root for root in roots}
    for _ in range(_DEPTH):
        parts = {id(part): part for root in roots for part in _parts(root)}
        roots = [part for key, part in parts.items() if key not in found]
        found |= parts
    return [*found.values()]


def _drop_keys_after(table: dict[Any, Any], count: int) -> None:
    while len(table) > count:
        table.popitem()


@contextmanager
def undisturbed(agent: object, env: gym.Env[Any, Any]) -> Iterator[None]:
    """Afterwards, random numbers go on as before, and no defaultdict has gained a key."""
    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        if torch := sys.modules.get("torch"):
            in_use = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
            undo.enter_context(torch.random.fork_rng(devices=in_use))
        for held in _held_by([agent, env.action_space, env.unwrapped]):
            if isinstance(held, np.random.Generator):
                undo.callback(setattr, held.bit_generator, "state", held.bit_generator.state)
            elif isinstance(held, np.random.RandomState):
                undo.callback(held.set_state, held.get_state(legacy=False))
            elif type(held) is random.Random:
                undo.callback(held.setstate, held.getstate())
            elif isinstance(held, defaultdict):
                undo.callback(_drop_keys_after, held, len(held))
            elif is_module(held):
                undo.enter_context(modes_kept(held))
        yield
