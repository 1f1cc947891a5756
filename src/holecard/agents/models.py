"""Objects with `predict`, asked as Stable-Baselines3 asks its models in training."""

import inspect
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.agents.agents import Function, numbers_in

_LIBRARIES = ("stable_baselines3.", "sb3_contrib.")
_UNDERSTOOD = {"VecNormalize", "VecMonitor", "VecCheckNan", "VecVideoRecorder"}


class Predicts(Protocol):
    def predict(self, observation: Any, /) -> Any: ...


class Model(Function):
    def __init__(self, model: Any) -> None:
        super().__init__(model.predict)
        self.model = model
        parameters = inspect.signature(model.predict).parameters
        self.takes = set(parameters)
        if any(one.kind is one.VAR_KEYWORD for one in parameters.values()):
            self.takes |= {"deterministic", "state"}
        self.normaliser = _normaliser_of(model)
        if getattr(model.predict, "__module__", "").startswith(_LIBRARIES):
            self.repeats = 1000  # They are slow to ask, and explore only when told to.

    def answer(self, observation: Any, mask: Array) -> object:
        offered = {
            "deterministic": True,
            "action_masks": mask,
            "state": self.memory,
            "episode_start": np.array([self.memory is None]),
        }
        options = {name: value for name, value in offered.items() if name in self.takes}
        answer = self.function(self._normalised(observation), **options)
        if isinstance(answer, tuple) and len(answer) == 2:
            answer, state = answer
            self.memory = state if "state" in self.takes else None
        return answer

    def values(self, observation: Any, mask: Array) -> Array | None:
        """Those of a DQN. A model of policies has none for its actions."""
        policy = getattr(self.model, "policy", self.model)
        if not (hasattr(policy, "q_net") and hasattr(policy, "obs_to_tensor")):
            return None
        batch, _ = policy.obs_to_tensor(self._normalised(observation))
        return numbers_in(policy.q_net(batch), observation)

    def _normalised(self, observation: Any) -> Any:
        if self.normaliser is None:
            return observation
        if _outside(self.normaliser.observation_space, observation):
            raise InputError(
                f"The model's VecNormalize never saw the like of {short_repr(observation)}. Give the "
                "environment that is inside it: holecard does the normalising."
            )
        return self.normaliser.normalize_obs(observation)


def _outside(space: object, observation: Any) -> bool:
    if not isinstance(space, gym.spaces.Box):
        return False
    return bool(np.any((observation < space.low) | (observation > space.high)))


def _normaliser_of(model: Any) -> Any:
    """The `VecNormalize` between a model and its environment, if there is one."""
    if not hasattr(model, "get_vec_normalize_env"):
        return None
    layer = model.get_env()
    while hasattr(layer, "venv"):
        if _UNDERSTOOD.isdisjoint(kind.__name__ for kind in type(layer).__mro__):
            raise InputError(
                f"The model was trained behind {type(layer).__name__}, which holecard cannot "
                "apply. Do its work in a Gymnasium wrapper, and set the model's env to that."
            )
        layer = layer.venv
    normaliser = model.get_vec_normalize_env()
    if normaliser is None and _was_normalised(model):
        raise InputError(
            "The model was trained under VecNormalize, and was loaded without it. "
            "Load it with env=VecNormalize.load(path, venv)."
        )
    return normaliser


def _was_normalised(model: Any) -> bool:
    """A saved model keeps its last observations, before and after any normalising."""
    before, after = getattr(model, "_last_original_obs", None), getattr(model, "_last_obs", None)
    if not isinstance(before, np.ndarray):
        return False
    if after is None:  # Loading onto an environment clears it. Off-policy models keep both anyway.
        return not hasattr(model, "replay_buffer")
    were_counts = before.max() > 1 and not (before % 1).any()
    return _outside(model.observation_space, after) or bool(were_counts and (after % 1).any())
