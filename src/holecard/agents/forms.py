"""Which kind of agent a user's object is."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.agents.agents import Agent, Function, Greedy
from holecard.agents.held import is_module
from holecard.agents.models import Model, Predicts
from holecard.agents.networks import Network
from holecard.readers.frames import Frame, is_pandas
from holecard.readers.qtables import QTable

_TABLE_NAMES = "q_values", "q", "Q", "q_table"


class Holder(Protocol):
    """An object of the user's own, with a table among its attributes."""

    __dict__: dict[str, Any]


AgentLike = (
    Mapping[Any, Any] | Array | Sequence[Any] | Predicts | Callable[[Any], Any] | Greedy | Holder
)


def agent_of(given: object) -> Agent:
    if isinstance(given, Mapping | np.ndarray):
        return QTable(given)
    if is_pandas(given):
        return Frame(given)
    if isinstance(given, list | tuple) or hasattr(given, "requires_grad"):
        return QTable(_array_of(given))
    if isinstance(given, Greedy):
        return _greedy(given.values)
    if hasattr(given, "predict"):
        return Model(given)
    if callable(given):
        return Network(given) if is_module(given) else Function(given)
    return _greedy(_table_of(given))


def _greedy(values: object) -> Agent:
    agent = agent_of(values)
    agent.greedy = True
    return agent


def _array_of(nested: Any) -> Array:
    try:
        return np.array(nested.tolist() if hasattr(nested, "tolist") else nested, float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"{short_repr(nested)} is not a Q table. Nested lists need numbers, in lists of equal "
            "length: q[total][upcard][usable ace][action]. For pairs of a state and its values, "
            "give: dict(q)"
        ) from None


def _table_of(holder: object) -> object:
    """Its own way of choosing is not asked, as that explores."""
    named = {name: getattr(holder, name, None) for name in _TABLE_NAMES}
    tables = {name: table for name, table in named.items() if table is not None}
    if len({*map(id, tables.values())}) == 1:
        return next(iter(tables.values()))
    candidates = [*tables] or [
        name
        for name, part in getattr(holder, "__dict__", {}).items()
        if isinstance(part, Mapping) or is_module(part) or is_pandas(part) or _is_grid(part)
    ]
    if candidates:
        raise InputError(
            f"The {type(holder).__name__} has {', '.join(candidates)}, and does not say what it "
            f"plays by. Give that itself, such as: agent.{candidates[0]}"
        )
    raise InputError(
        f"{short_repr(holder)} is not a strategy or an agent. Give a strategy's name or file, a "
        "function of the observation, a Q table, an object with q_values, a PyTorch module or a "
        "Stable-Baselines3 model."
    )


def _is_grid(part: object) -> bool:
    return isinstance(part, np.ndarray) and part.ndim > 1
