"""One interface, `Agent`, for the forms that users' agents take: tables, functions and models."""

import inspect
import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.agents.environments import (
    Env,
    NotEnumerable,
    observation_parts,
    rules_of,
)
from holecard.agents.preserve import is_torch_module, preserve_modes, preserve_tables
from holecard.game.actions import ACTIONS, HIT
from holecard.game.hands import ACE
from holecard.readers.layout import LEGAL_FLAGS, Layout
from holecard.readers.qtable import QTable
from holecard.readers.reader import is_table, read_strategy

_TABLE_ATTRIBUTES = "q_values", "q", "Q", "q_table"
_MODEL_LIBRARIES = ("stable_baselines3.", "sb3_contrib.")
_SUPPORTED_VEC_WRAPPERS = {"VecNormalize", "VecMonitor", "VecCheckNan", "VecVideoRecorder"}
_LOAD_WITH_NORMALISER = "load it with env=VecNormalize.load(path, venv)"


class Predictor(Protocol):
    """A model with a `predict` method, as in Stable-Baselines3."""

    def predict(self, observation: Any, /) -> Any:
        """Return the action for an observation."""


class TableOwner(Protocol):
    """An object of the user's own that has a Q table among its attributes."""

    __dict__: dict[str, Any]


@dataclass(frozen=True)
class Greedy:
    """Declares that an agent's numbers are action values, even where they add up to 1.

    Attributes:
        values: A function, a network or a table. Its best legal action is played.

    Example:
        >>> import holecard
        >>> agent = holecard.Greedy(lambda state: [0.4, 0.6] if state[0] < 17 else [0.6, 0.4])
        >>> round(100 * holecard.score(agent, "gymnasium").regret, 2)
        3.27
    """

    values: object


TableLike = Mapping[Any, Any] | Array | Sequence[Any]
AgentLike = TableLike | Predictor | Callable[[Any], Any] | Greedy | TableOwner


def unwrap(given: object) -> tuple[object, bool]:
    """Return the table, function or model in a user's object, and whether it is declared greedy."""
    if isinstance(given, Greedy):
        return unwrap(given.values)[0], True
    if is_table(given) or isinstance(given, Path) or hasattr(given, "predict") or callable(given):
        return given, False
    # The owner's own way of choosing is not called, because it usually explores.
    tables = {name: getattr(given, name, None) for name in _TABLE_ATTRIBUTES}
    tables = {name: table for name, table in tables.items() if table is not None}
    if len({*map(id, tables.values())}) == 1:
        return unwrap(next(iter(tables.values())))[0], True
    attributes = getattr(given, "__dict__", {}).items()
    candidates = [*tables] or [
        name for name, part in attributes if is_table(part) or is_torch_module(part)
    ]
    if candidates:
        raise InputError(
            f"The {type(given).__name__} has {', '.join(candidates)}, and it is not clear which "
            f"it plays by. Give that attribute itself, such as: agent.{candidates[0]}"
        )
    raise InputError(
        f"{short_repr(given)} is not a strategy or an agent. Give a strategy's name or file, a "
        "function of the observation, a Q table, an object with q_values, a PyTorch module or a "
        "Stable-Baselines3 model."
    )


def adapt(
    given: object, env: Env | None = None, layout: Layout | None = None, training: bool = False
) -> "Agent":
    """Wrap a user's agent in the `Agent` interface.

    Args:
        given: Any `AgentLike`, or the path of a table.
        env: The environment that it will play. Without one, observations are passed on as they are.
        layout: The agent's conventions, where they differ from the environment's.
        training: Whether it is still learning, so that a table's gaps are not refused.
    """
    player, greedy = unwrap(given)
    if is_table(player) or isinstance(player, Path):
        return TableAgent(player, env, layout, greedy, training)
    agent: FunctionAgent
    if hasattr(player, "predict"):
        agent = ModelAgent(player, greedy)
    else:
        agent = (NetworkAgent if is_torch_module(player) else FunctionAgent)(player, greedy)
    if env is None:
        return agent
    if not observation_parts(env.unwrapped):
        # In a game that holecard does not know, a layout describes environment and agent alike.
        agent.layout = layout or Layout()
    elif layout:
        return TranslatedAgent(agent, env, layout)
    else:
        agent.layout = env_layout(env)
        agent.notes.insert(0, _describe(agent.layout))
    return agent


def env_layout(env: Env) -> Layout:
    """Return the conventions of one of the environments that holecard knows."""
    parts, actions = observation_parts(env), ACTIONS[: getattr(env.action_space, "n", 0)]
    return Layout(state=parts, actions=actions, ace=ACE if parts else None)


def _describe(layout: Layout) -> str:
    state = "the observation as the wrappers return it"
    if isinstance(layout.state, tuple):
        state = f"({', '.join(layout.state)}), with the dealer's ace as {layout.ace}"
    actions = ", ".join(f"{own!r} {name}" for own, name in layout.action_names.items())
    below = f" Totals below {layout.first_total} were hit." if layout.first_total else ""
    return f"The agent was given {state}. Its actions were read as {actions}.{below}"


def observation_key(observation: Any) -> Hashable:
    """Make an observation hashable: an array becomes a tuple, and a dict its sorted items."""
    if isinstance(observation, np.ndarray):
        return tuple(observation.ravel().tolist()) if observation.ndim else observation.item()
    if isinstance(observation, Mapping):
        observation = sorted(observation.items())
    if isinstance(observation, list | tuple):
        return tuple(map(observation_key, observation))
    return observation if isinstance(observation, Hashable) else repr(observation)


@cache
def certainty(action: int, actions: int) -> Array:
    """Return the probabilities of always playing one action. The array is shared."""
    return np.eye(actions)[action]


class Agent:
    """A policy that takes an environment's observation and action mask.

    Attributes:
        repeats: How many states to ask about a second time, to detect exploration.
        memory: What a recurrent agent carries from one step of an episode to the next.
        layout: The conventions that the agent is taken to follow.
        notes: Sentences for the user about how the agent was understood.
        missing: The states, of those asked about, for which the agent's table had no values.
    """

    repeats = 0
    memory: object = None

    def __init__(self) -> None:
        self.layout = Layout()
        self.notes: list[str] = []
        self.missing: set[Hashable] = set()

    def __call__(self, observation: Any, mask: Array) -> Array:
        """Return a probability for each action."""
        raise NotImplementedError

    def action_values(self, observation: Any, mask: Array) -> Array | None:
        """Return the agent's estimate of each action's value in bets, or None if it has none."""
        return None

    def preserved(self) -> AbstractContextManager[None]:
        """Return a context in which asking the agent leaves its tables unchanged."""
        return nullcontext()

    def verify(self) -> None:
        """Raise an `InputError` if the states asked about so far show a poor fit to the game."""


class TableAgent(Agent):
    """A table that is looked up state by state, as masks, wrappers and unknown games require."""

    def __init__(
        self, source: Any, env: Env | None, layout: Layout | None, greedy: bool, training: bool
    ) -> None:
        super().__init__()
        self.source, self.declared, self.greedy, self.training = source, layout, greedy, training
        self.table: QTable | None = None
        self.has_own_keys = env is None or observation_parts(env) is None
        if env is not None and not self.has_own_keys:
            with suppress(NotEnumerable):
                self._read(None).play(rules_of(env), greedy)  # This checks its fit to the game.

    def _read(self, observation: Any) -> QTable:
        """Read the table once. One with the environment's own keys needs an example of them."""
        if self.table is None:
            example = observation if self.has_own_keys else None
            table, self.layout, notes = read_strategy(
                self.source, self.declared, example, self.training
            )
            if not isinstance(table, QTable):
                raise InputError("A chart cannot play here. Give a table keyed by observations.")
            self.table, self.notes = table, [*notes]
        return self.table

    def __call__(self, observation: Any, mask: Array) -> Array:
        answer = self._read(observation).answer(observation, mask, self.greedy)
        if answer.missing:
            self.missing.add(observation_key(observation))
        return answer.probabilities

    def action_values(self, observation: Any, mask: Array) -> Array | None:
        return self._read(observation).answer(observation, mask, self.greedy).values

    def verify(self) -> None:
        if self.table is not None and self.has_own_keys:
            self.table.check_asked()


class FunctionAgent(Agent):
    """A function that returns an action, a probability for each, or a value for each.

    Attributes:
        greedy: Whether its numbers are declared to be action values.
        labels: The function's own names for its actions, in order, if they are not 0, 1, 2...
    """

    repeats = 20_000  # Enough to detect exploration at a rate of one in a thousand.

    def __init__(self, function: Any, greedy: bool = False) -> None:
        super().__init__()
        self.function, self.greedy = function, greedy
        self.labels: list[Any] = []
        self._examples: dict[str, list[float]] = {}  # One of "values", one of "probabilities".
        self._current: tuple[Any, Array] | None = None

    def __call__(self, observation: Any, mask: Array) -> Array:
        answer = self._checked_call(observation, mask)
        numbers = self._as_numbers(answer, observation)
        if len(numbers) == len(mask) and not np.isnan(numbers[mask > 0]).any():
            return self._as_probabilities(numbers[None], mask[None])[0]
        if len(numbers) == 1 and numbers.item() in range(len(mask)):
            return certainty(int(numbers[0]), len(mask))
        raise self._bad_answer(observation, answer, len(mask))

    def act_on_batch(self, observations: Array, masks: Array) -> Array:
        """Return an action for each observation, or a row of probabilities for each."""
        given = self._checked_call(observations, masks)
        answers = np.asarray(given if isinstance(given, np.ndarray) else _as_lists(given), float)
        if answers.size == len(masks) and np.isin(answers, range(masks.shape[1])).all():
            return answers.ravel().astype(int)
        if answers.shape == masks.shape and not np.isnan(answers[masks > 0]).any():
            return self._as_probabilities(answers, masks)
        raise self._bad_answer(observations, given, masks.shape[1])

    def action_values(self, observation: Any, mask: Array) -> Array | None:
        numbers = self._as_numbers(self._checked_call(observation, mask), observation)
        are_values = len(numbers) == len(mask) and (self.greedy or not _sum_to_one(numbers))
        return numbers if are_values else None

    def preserved(self) -> AbstractContextManager[None]:
        return preserve_tables(self.function, self._note_missing)

    def _note_missing(self) -> None:
        if self._current and self._current[1].sum() > 1:
            self.missing.add(observation_key(self._current[0]))

    def _call(self, observation: Any, mask: Array) -> object:
        return self.function(observation)

    def _checked_call(self, observation: Any, mask: Array) -> object:
        self._current = observation, mask
        try:
            return self._call(observation, mask)
        except InputError:
            raise
        except Exception as error:
            understood = "".join(f" {note}" for note in self.notes[:1])
            raise InputError(
                f"The agent failed on {short_repr(observation)}: {error!r}.{understood} "
                "If it expects something else, declare that with layout=holecard.Layout(...)."
            ) from error

    def _as_numbers(self, answer: object, observation: Any) -> Array:
        with suppress(TypeError, ValueError, OverflowError):
            plain = _as_lists(answer)
            if self.labels and np.size(plain) == 1:
                plain = self.labels.index(np.array(plain, object).item())
            return np.array(plain, float).ravel()
        raise InputError(
            f"For {short_repr(observation)} the agent returned {short_repr(answer)}, which is not "
            "one of its actions. Name its actions in a layout, as in "
            "holecard.Layout(actions={'S': 'stand', 'H': 'hit'})."
        )

    def _bad_answer(self, observation: Any, answer: object, actions: int) -> InputError:
        return InputError(
            f"For {short_repr(observation)} the agent returned {short_repr(answer)}. It must "
            f"return an action from 0 to {actions - 1}, {actions} probabilities that add up to 1, "
            f"or {actions} action values. Declare other actions with holecard.Layout(actions=...)."
        )

    def _as_probabilities(self, answers: Array, masks: Array) -> Array:
        """Convert `answers[row, action]`. Values are played greedily among the legal actions."""
        are_probabilities = _sum_to_one(answers) & (not self.greedy)
        # Certainty of a legal action plays the same under both readings, so it is no evidence.
        certain = ((answers == 1) & (masks > 0)).any(axis=1)
        self._note_kind("values", answers[~are_probabilities])
        self._note_kind("probabilities", answers[are_probabilities & ~certain])
        if are_probabilities.all():
            return answers / answers.sum(axis=1, keepdims=True)
        best = np.where(masks, np.nan_to_num(answers), -np.inf).argmax(axis=1)
        return np.eye(masks.shape[1])[best]

    def _note_kind(self, kind: str, answers: Array) -> None:
        if len(answers) and kind not in self._examples:
            self._examples[kind] = answers[0].round(4).tolist()
        if len(self._examples) > 1:
            raise InputError(
                f"The agent returned {self._examples['probabilities']}, which look like "
                f"probabilities, but also {self._examples['values']}, which do not add up to 1. "
                "If all are action values, give: holecard.Greedy(agent)"
            )


def _sum_to_one(answers: Array) -> Array:
    """Return whether each row could be a probability distribution."""
    return (answers.min(axis=-1) >= 0) & (np.abs(answers.clip(0).sum(axis=-1) - 1) < 1e-4)


def _as_lists(answer: Any) -> Any:
    """Convert tensors to lists, since NumPy cannot read one that has gradients or is on a GPU."""
    if isinstance(answer, list | tuple):
        return [*map(_as_lists, answer)]
    return answer.tolist() if hasattr(answer, "tolist") else answer


class NetworkAgent(FunctionAgent):
    """A PyTorch module, called in evaluation mode on a batch of raw observations."""

    repeats = 1000  # It is slow to call, and dropout is off.

    def _call(self, observation: Any, mask: Array) -> object:
        torch, module = sys.modules["torch"], self.function
        weights = next(module.parameters(), torch.zeros(0))
        batch = np.array(observation, float).reshape(len(np.atleast_2d(mask)), -1)
        with torch.no_grad(), preserve_modes(module):
            try:
                return module.eval()(torch.as_tensor(batch).to(weights))
            except (RuntimeError, TypeError, IndexError) as error:
                raise InputError(
                    f"The network does not take the observation {short_repr(observation)} as it "
                    f"is ({short_repr(str(error))}). With your own `encode` from an observation "
                    "to its input, give: lambda obs: net(encode(obs))"
                ) from error


class ModelAgent(FunctionAgent):
    """An object with `predict`, called as Stable-Baselines3 calls its models in evaluation."""

    def __init__(self, model: Any, greedy: bool = False) -> None:
        super().__init__(model.predict, greedy)
        self.model, self.policy = model, getattr(model, "policy", model)
        parameters = inspect.signature(model.predict).parameters
        self.keywords = set(parameters)
        if any(one.kind is one.VAR_KEYWORD for one in parameters.values()):
            self.keywords |= {"deterministic", "state"}
        if getattr(model.predict, "__module__", "").startswith(_MODEL_LIBRARIES):
            self.repeats = 1000  # They are slow to call, and explore only when told to.
        self.normaliser = _normaliser_of(model)
        # Observations to compare with those of training, if that may have been normalised.
        self._inputs: list[Any] | None = None
        if self.normaliser is None and _is_loaded_box_model(model):
            self._inputs = []
            self.notes.append(
                "A saved model does not record whether VecNormalize normalised its observations, "
                f"and none was applied. If it was trained that way, {_LOAD_WITH_NORMALISER}."
            )

    def _call(self, observation: Any, mask: Array) -> object:
        if self._inputs is not None and len(self._inputs) < self.repeats and mask.ndim == 1:
            self._inputs.append(np.ravel(observation))
        offered = {
            "deterministic": True,
            "action_masks": mask,
            "state": self.memory,
            "episode_start": np.array([self.memory is None]),
        }
        options = {name: value for name, value in offered.items() if name in self.keywords}
        answer = self.function(self._normalised(observation), **options)
        if isinstance(answer, tuple) and len(answer) == 2:
            answer, state = answer
            self.memory = state if "state" in self.keywords else None
        return answer

    def action_values(self, observation: Any, mask: Array) -> Array | None:
        """Return a DQN's values. A policy-gradient model has none."""
        if not (hasattr(self.policy, "q_net") and hasattr(self.policy, "obs_to_tensor")):
            return None
        batch, _ = self.policy.obs_to_tensor(self._normalised(np.asarray(observation)))
        return np.ravel(self.policy.q_net(batch).tolist())

    def verify(self) -> None:
        if self._inputs and _trained_on_standardised(self.policy, np.array(self._inputs, float)):
            raise InputError(
                "The model's optimiser shows that it was trained on normalised observations, as "
                f"under VecNormalize, and it was loaded without it: {_LOAD_WITH_NORMALISER}. "
                "To play it on the observations as they are, give model.policy."
            )

    def _normalised(self, observation: Any) -> Any:
        if self.normaliser is None:
            return observation
        space = self.normaliser.observation_space
        if isinstance(space, gym.spaces.Box) and np.any(
            (observation < space.low) | (observation > space.high)
        ):
            raise InputError(
                f"{short_repr(observation)} is outside the space of the model's VecNormalize. "
                "Give the environment that is inside it: holecard does the normalising."
            )
        return self.normaliser.normalize_obs(observation)


def _normaliser_of(model: Any) -> Any:
    """Return the model's `VecNormalize`, if it has one. Other vector wrappers are refused."""
    if not hasattr(model, "get_vec_normalize_env"):
        return None
    layer = model.get_env()
    while hasattr(layer, "venv"):
        if _SUPPORTED_VEC_WRAPPERS.isdisjoint(kind.__name__ for kind in type(layer).__mro__):
            raise InputError(
                f"The model was trained behind {type(layer).__name__}, which holecard cannot "
                "apply. Do its work in a Gymnasium wrapper, and set the model's env to that."
            )
        layer = layer.venv
    return model.get_vec_normalize_env()


def _is_loaded_box_model(model: Any) -> bool:
    """Return whether a trained model was loaded, which empties its buffer, and observes a Box."""
    buffer = getattr(model, "replay_buffer", None) or getattr(model, "rollout_buffer", None)
    if buffer is None or buffer.size() or not model.num_timesteps:
        return False
    return isinstance(model.observation_space, gym.spaces.Box)


def _trained_on_standardised(policy: Any, inputs: Array) -> bool:
    """Judge from a policy's optimiser whether its inputs were standardised in training.

    In a first layer, a weight's gradient is its bias's gradient times the input. The optimiser
    saves running means of the gradients and of their squares, so it holds two traces of the inputs:

    - If a weighted sum of the raw inputs is always 1, as with one-hot vectors, then that sum of
      the weights' mean gradients equals the bias's. Standardising breaks the equality.
    - The ratio of the squared gradients estimates an input's mean square, which standardising
      brings to 1. This shows only if the raw inputs are far from that scale.

    Args:
        policy: A Stable-Baselines3 policy.
        inputs: `[observation, feature]`, a sample of the raw observations.
    """
    varies, state = inputs.std(axis=0) > 0, policy.optimizer.state
    to_one = np.linalg.lstsq(inputs, np.ones(len(inputs)), rcond=None)[0]
    sums_to_one = len(inputs) > 2 * len(varies) and np.allclose(inputs @ to_one, 1)
    evidence = []
    for layer in policy.modules():
        if getattr(layer, "in_features", 0) == len(varies) and layer.bias in state and varies.any():
            weight, bias = (
                {name: np.array(moment.tolist()) for name, moment in state[part].items()}
                for part in (layer.weight, layer.bias)
            )
            squares = "exp_avg_sq" if "exp_avg_sq" in bias else "square_avg"  # Adam or RMSprop.
            if sums_to_one and "exp_avg" in bias:
                mismatch = np.linalg.norm(weight["exp_avg"] @ to_one - bias["exp_avg"])
                evidence.append(mismatch > 0.1 * np.linalg.norm(bias["exp_avg"]))
            elif squares in bias:
                trained = np.log(weight[squares].sum(axis=0)[varies] / bias[squares].sum() + 1e-9)
                raw = np.log(np.square(inputs[:, varies]).mean(axis=0))
                evidence.append(np.median(abs(trained - raw)) > np.median(abs(trained)) + 0.5)
    return bool(evidence) and all(evidence)


class TranslatedAgent(Agent):
    """A function or a model with a declared `Layout`, translated to and from the environment's."""

    def __init__(self, inner: FunctionAgent, env: Env, declared: Layout) -> None:
        self.inner, self.parts = inner, observation_parts(env)
        if not self.parts and (declared.state or declared.ace or declared.first_total):
            raise InputError(
                "The environment's wrappers already decide what the agent observes. Give the "
                "environment inside them, or leave state, ace and first_total out of the layout."
            )
        given = {name: value for name, value in declared if value is not None}
        self.layout = env_layout(env).model_copy(update=given)
        self.keeps_arrays = declared.state is None
        self.repeats, self.notes, self.missing = inner.repeats, inner.notes, inner.missing
        self.notes.insert(0, _describe(self.layout))
        if isinstance(declared.actions, Mapping):
            inner.labels = [*declared.actions]
        # An action such as "double/hit" stands for the first of its choices that is legal.
        names = self.layout.action_names.values()
        if "other" in names:
            raise InputError("The layout of a function or a model must name all of its actions.")
        self.choices = [[*map(ACTIONS.index, name.split("/"))] for name in names]

    @property
    def memory(self) -> object:
        """The inner agent's memory."""
        return self.inner.memory

    @memory.setter
    def memory(self, memory: object) -> None:
        self.inner.memory = memory

    def translate(self, observation: Any, mask: Array) -> tuple[Any, Array, list[int]]:
        """Return the agent's observation, its mask, and holecard's number for each of its actions.

        The observation is None for a total below the layout's first, where the agent is not asked.
        """
        legal = [*mask.tolist(), *[0] * (len(ACTIONS) - len(mask))]
        actions = [max(choices, key=legal.__getitem__) for choices in self.choices]
        if self.parts:
            parts = dict(zip(LEGAL_FLAGS, legal, strict=True), from_split=0)
            parts |= zip(self.parts, map(int, observation), strict=True)
            own: Any = self.layout.observation(parts)
            if self.keeps_arrays and isinstance(observation, np.ndarray):
                own = np.array(own)
            below = parts.get("total", 21) < (self.layout.first_total or 0)
            observation = None if below else own
        return observation, np.take(legal, actions), actions

    def __call__(self, observation: Any, mask: Array) -> Array:
        own, own_mask, actions = self.translate(observation, mask)
        if own is None:
            return certainty(HIT, len(mask))
        probabilities = np.bincount(actions, self.inner(own, own_mask), len(mask))
        for action in np.flatnonzero(probabilities[len(mask) :]):
            raise InputError(
                f"On {short_repr(own)} the agent would {ACTIONS[len(mask) + action]}, which this "
                "environment lacks. Give the rules that it was trained under."
            )
        return probabilities[: len(mask)]

    def action_values(self, observation: Any, mask: Array) -> Array | None:
        own, own_mask, actions = self.translate(observation, mask)
        estimates = None if own is None else self.inner.action_values(own, own_mask)
        if estimates is None:
            return None
        values = np.full(len(ACTIONS), np.nan)
        values[actions] = estimates / (self.layout.unit or 1)
        return values[: len(mask)]

    def preserved(self) -> AbstractContextManager[None]:
        return self.inner.preserved()

    def verify(self) -> None:
        self.inner.verify()
