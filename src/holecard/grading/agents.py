"""Other people's agents: functions, Q tables and Stable-Baselines3 models, asked one way."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from holecard.support.compiled import Array
from holecard.support.errors import InputError, brief

Policy = Callable[[Any, Array], Array]  # (observation, action mask) -> probabilities


def key_of(observation: Any) -> Any:
    """An observation as a dict key or an array index."""
    if isinstance(observation, np.ndarray):
        return tuple(observation.ravel().tolist()) if observation.ndim else observation.item()
    return tuple(observation) if isinstance(observation, list) else observation


def _numbers(answer: Any, observation: Any) -> Array:
    try:
        return np.array(answer, float).ravel()
    except (TypeError, ValueError):
        raise InputError(
            f"For {brief(observation)} the agent gave {brief(answer)}, which is not numeric."
        ) from None


def _probabilities(answer: Any, actions: int, observation: Any) -> Array:
    numbers = _numbers(answer, observation)
    if len(numbers) == 1 and numbers[0] in range(actions):
        return (np.arange(actions) == numbers[0]).astype(float)
    if len(numbers) == actions and numbers.min() >= 0 and abs(numbers.sum() - 1) < 1e-4:
        return numbers / numbers.sum()
    raise InputError(
        f"For {brief(observation)} the agent gave {brief(answer)}. It must give an action from 0 "
        f"to {actions - 1}, or {actions} probabilities that add up to 1."
    )


class QTable:
    """Played greedily among the legal actions. A state that it lacks has all values equal."""

    def __init__(self, table: Mapping[Any, Any] | Array) -> None:
        self.table, self.found = table, 0

    def _entry(self, key: Any, actions: int) -> Any:
        table = self.table
        if isinstance(table, np.ndarray):
            try:
                return table[key]
            except (IndexError, TypeError):
                raise InputError(
                    f"A Q array of shape {table.shape} has no entry for {brief(key)}. It needs an "
                    "axis for each part of the observation, and a last one for the action."
                ) from None
        if key not in table:  # `in` leaves a defaultdict as it is.
            pairs = {a: table[key, a] for a in range(actions) if (key, a) in table}
            return pairs or None
        return table[key]

    def __call__(self, observation: Any, mask: Array) -> Array:
        entry = self._entry(key_of(observation), len(mask))
        self.found += entry is not None
        if entry is None or isinstance(entry, Mapping):
            entry = [(entry or {}).get(action, 0.0) for action in range(len(mask))]
        values = _numbers(entry, observation)
        if len(values) == 1:  # A table of actions.
            return _probabilities(values[0], len(mask), observation)
        if len(values) != len(mask) or np.isnan(values[mask > 0]).any():
            raise InputError(
                f"For {brief(observation)} the Q table holds {brief(entry)}. "
                f"It needs {len(mask)} values, and no NaN for a legal action."
            )
        return _probabilities(np.where(mask, values, -np.inf).argmax(), len(mask), observation)

    def check_used(self) -> None:
        if not self.found:
            raise InputError(
                "None of the Q table's keys is an observation of this environment. "
                "Key it by tuple(observation), and pass the environment it was trained on."
            )


def policy_of(agent: Any) -> Policy:
    if isinstance(agent, Mapping | np.ndarray):
        return QTable(agent)
    if hasattr(agent, "predict"):
        masked = "action_masks" in inspect.signature(agent.predict).parameters

        def answer(observation: Any, mask: Array) -> Any:
            extra = {"action_masks": mask} if masked else {}
            return agent.predict(observation, deterministic=True, **extra)[0]
    elif callable(agent):

        def answer(observation: Any, mask: Array) -> Any:
            return agent(observation)
    else:
        raise InputError(
            f"{brief(agent)} is not a strategy or an agent. Give a strategy's name or file, a "
            "function of the observation, a Q table, or a Stable-Baselines3 model."
        )

    def policy(observation: Any, mask: Array) -> Array:
        try:
            given = answer(observation, mask)
        except Exception as error:
            raise InputError(f"The agent failed on {brief(observation)}: {error!r}") from error
        return _probabilities(given, len(mask), observation)

    return policy
