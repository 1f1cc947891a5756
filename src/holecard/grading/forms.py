"""Which kind of agent a user's object is."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from holecard.grading.agents import Agent, Function
from holecard.grading.models import Model, Predicts
from holecard.grading.qtables import QTable
from holecard.support.compiled import Array
from holecard.support.errors import InputError, brief

AgentLike = Mapping[Any, Any] | Array | Predicts | Callable[[Any], Any]


def agent_of(given: object) -> Agent:
    if isinstance(given, Mapping | np.ndarray):
        return QTable(given)
    if hasattr(given, "predict"):
        return Model(given)
    if callable(given):
        return Function(given)
    for name in ("q_values", "q", "Q", "q_table"):
        if hasattr(given, name):
            return agent_of(getattr(given, name))
    raise InputError(
        f"{brief(given)} is not a strategy or an agent. Give a strategy's name or file, a "
        "function of the observation, a Q table, or a Stable-Baselines3 model."
    )
