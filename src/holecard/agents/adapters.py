"""One interface, `Agent`, for the forms that users' agents take: tables, functions and models."""

import copy
import inspect
import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.agents.environments import (
    Env,
    NotEnumerable,
    home_made_in,
    observation_parts,
    rules_of,
)
from holecard.agents.preserve import is_torch_module, preserve_modes, preserve_tables
from holecard.agents.vec_normalize import check_trained_on_raw, normalised, normaliser_of
from holecard.game.actions import ACTIONS, HIT
from holecard.game.hands import ACE
from holecard.readers.layout import LEGAL_FLAGS, Layout
from holecard.readers.qtable import QTable
from holecard.readers.reader import is_table, read_strategy

_TABLE_ATTRIBUTES = "q_values", "q", "Q", "q_table"
_MODEL_LIBRARIES = ("stable_baselines3.", "sb3_contrib.")


class Predictor(Protocol):
    """A model with a `predict` method, as in Stable-Baselines3."""

    def predict(self, observation: Any, /) -> Any:
        """Return the action for an observation."""


class TableOwner(Protocol):
    """An object of the user's own that has a Q table among its attributes."""

    __dict__: dict[str, Any]


@dataclass(frozen=True)
class Greedy:
    """Wraps an agent to declare that its outputs are action values, and not probabilities.

    Without this wrapper, outputs that happen to add up to 1 are taken for action probabilities.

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
    """Find the Q table, function or model that a user's agent object plays by.

    A `Greedy` wrapper is removed, and an object of the user's own class is searched for a Q table
    attribute such as `q_values`. Anything that is already a table, a path, a function or a model is
    returned as it is.

    Returns:
        The table, function or model, and whether its numbers are known to be action values, of
        which the best is to be played.
    """
    if isinstance(given, Greedy):
        return unwrap(given.values)[0], True
    if is_table(given) or isinstance(given, Path) or hasattr(given, "predict") or callable(given):
        return given, False
    # The object's own method for choosing an action is not called, because it usually explores.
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
        given: A Q table or its path, a function of the observation, a PyTorch module, a model with
            `predict`, or an object with a Q table attribute.
        env: The environment that it will play. Without one, observations are passed on as they are.
        layout: How the agent orders an observation's fields and numbers its actions, where that
            differs from the environment.
        training: Whether the agent is still learning, so that a table may still lack many states.
    """
    player, greedy = unwrap(given)
    home = home_made_in(env)
    if is_table(player) or isinstance(player, Path):
        layout = home.agent_layout(layout) if home else layout
        return TableAgent(player, env, layout, greedy, training)
    kind: type[FunctionAgent] = NetworkAgent if is_torch_module(player) else FunctionAgent
    agent = (ModelAgent if hasattr(player, "predict") else kind)(player, greedy)
    if env and (home or observation_parts(env.unwrapped)):
        translator = Translator(env, layout or Layout())
        agent.layout, agent.notes = translator.layout, (_describe(translator.layout),)
        agent.translator = translator if layout or home else None
    elif layout:  # In a game that holecard does not know, it describes environment and agent alike.
        agent.layout = layout
    return agent


class Translator:
    """Lets an agent play an environment whose observations and actions are in another format.

    The user describes the agent's format in a `Layout`: the order of an observation's fields, the
    number for an ace, and the meaning of each action.

    Attributes:
        layout: The declared format, completed with the environment's wherever nothing was declared.
        labels: The agent's own names for its actions, in order, if they are not 0, 1, 2...
    """

    def __init__(self, env: Env, declared: Layout) -> None:
        self.parts, self.keeps_arrays = observation_parts(env), declared.state is None
        self.home, self.keeps_observation = home_made_in(env), False
        self.first_total = declared.first_total or 0
        if self.home:  # A layout usually describes both a home-made environment and its agent.
            self.keeps_observation = not (self.home.translates and (declared.state or declared.ace))
            declared = self.home.agent_layout(declared)
        elif not self.parts and (declared.state or declared.ace or declared.first_total):
            raise InputError(
                "The environment's wrappers already decide what the agent observes. Give the "
                "environment inside them, or leave state, ace and first_total out of the layout."
            )
        actions = ACTIONS[: getattr(env.action_space, "n", 0)]
        usual = Layout(state=self.parts, actions=actions, ace=ACE if self.parts else None)
        given = {name: value for name, value in declared if value is not None}
        self.layout = usual.model_copy(update=given)
        self.labels = [*declared.actions] if isinstance(declared.actions, Mapping) else []
        names = self.layout.action_names.values()
        if "other" in names:
            raise InputError("The layout of a function or a model must name all of its actions.")
        # An action such as "double/hit" stands for the first of its choices that is legal.
        self.choices = [[*map(ACTIONS.index, name.split("/"))] for name in names]

    def __call__(self, observation: Any, mask: Array) -> tuple[Any, Array, list[int]]:
        """Convert the environment's observation and legal-action mask to the agent's format.

        Returns:
            The observation to give the agent, a legal flag for each of the agent's actions, and
            holecard's number for each of those actions. The observation is None if the hand's total
            is below the lowest that the agent handles, in which case the agent is not asked.
        """
        legal = [*mask.tolist(), *[0] * (len(ACTIONS) - len(mask))]
        actions = [max(choices, key=legal.__getitem__) for choices in self.choices]
        if self.parts:
            parts = dict(zip(LEGAL_FLAGS, legal, strict=True), from_split=0)
            parts |= zip(self.parts, map(int, observation), strict=True)
            own: Any = self.layout.observation(parts)
            if self.keeps_arrays and isinstance(observation, np.ndarray):
                own = np.array(own)
            below = parts.get("total", 21) < self.first_total
            observation = None if below else own
        elif self.home and (self.first_total or not self.keeps_observation):
            parts = {"soft": 0, **self.home.parts(observation)}
            if parts.get("total", 21) < self.first_total:
                observation = None
            elif not self.keeps_observation:
                observation = self.layout.observation(parts)
        return observation, np.take(legal, actions), actions


def _describe(layout: Layout) -> str:
    state = "the observation as the environment returns it"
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
    """Return a one-hot vector of length `actions`: the probabilities of always playing `action`.

    The array is cached and shared between callers, so do not change it.
    """
    return np.eye(actions)[action]


class Agent:
    """The common interface to a user's Q table, function or model.

    Call it with an observation and a mask of the legal actions to get a probability for each
    action.

    Attributes:
        repeats: How many states to ask about a second time, to detect exploration.
        memory: What a recurrent agent carries from one step of an episode to the next.
        layout: How the agent is taken to order an observation's fields and to number its actions.
        notes: Sentences for the user about how the agent was understood.
        missing: The states, of those asked about, for which the agent's table had no values.
    """

    repeats = 0
    memory: object = None
    layout = Layout()
    notes: tuple[str, ...] = ()

    def __init__(self) -> None:
        self.missing: set[Hashable] = set()

    @property
    def missing_states(self) -> int:
        """How many of the states that the agent was asked about were absent from its Q table."""
        return len(self.missing)

    def __call__(self, observation: Any, mask: Array) -> Array:
        """Return the agent's probability of playing each action. `mask` flags the legal actions."""
        raise NotImplementedError

    def action_values(self, observation: Any, mask: Array) -> Array | None:
        """Return the agent's estimate of each action's value in bets, or None if it has none."""
        return None

    def preserved(self) -> AbstractContextManager[None]:
        """Return a context manager that undoes the side effects of querying the agent.

        Looking up an unseen state in a `defaultdict` Q table adds an entry, for example.
        """
        return nullcontext()

    def verify(self) -> None:
        """Raise `InputError` if the queries so far show that the agent suits another environment.

        Call this after asking the agent about many states. An example is a Q table that holds
        hardly any of them. The base class checks nothing.
        """


class TableAgent(Agent):
    """An `Agent` that plays by looking up each observation in a user's Q table or policy table.

    It is used when the table cannot be converted to a strategy from the rules alone: when the
    environment has a custom action mask or an observation wrapper, or is a game that holecard does
    not know.
    """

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
        """Parse the user's table into a `QTable` on the first call, and return it on every call.

        If the environment's observations are in a format that holecard does not know, `observation`
        serves the parser as an example of the table's keys. Otherwise it is ignored.
        """
        if self.table is None:
            example = observation if self.has_own_keys else None
            table, self.layout, self.notes = read_strategy(
                self.source, self.declared, example, self.training
            )
            if not isinstance(table, QTable):
                raise InputError("A chart cannot play here. Give a table keyed by observations.")
            self.table = table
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
    """An `Agent` that plays by calling a user's function on each observation.

    The function may return an action, a probability for each action, or a value for each action.

    Attributes:
        greedy: Whether the function's outputs are declared to be action values, not probabilities.
        translator: Converts observations and actions if the user declared another format for them.
    """

    repeats = 20_000  # Enough to detect exploration at a rate of one in a thousand.
    translator: Translator | None = None

    def __init__(self, function: Any, greedy: bool = False) -> None:
        super().__init__()
        self.function, self.greedy = function, greedy
        self._examples: dict[str, list[float]] = {}  # One of "values", one of "probabilities".
        self._current: tuple[Any, Array] | None = None

    def __call__(self, observation: Any, mask: Array) -> Array:
        if not self.translator:
            return self._own_probabilities(observation, mask)
        own, own_mask, actions = self.translator(observation, mask)
        if own is None:
            return certainty(HIT, len(mask))
        probabilities = np.bincount(actions, self._own_probabilities(own, own_mask), len(mask))
        for action in np.flatnonzero(probabilities[len(mask) :]):
            raise InputError(
                f"On {short_repr(own)} the agent would {ACTIONS[len(mask) + action]}, which this "
                "environment lacks. Give the rules that it was trained under."
            )
        return probabilities[: len(mask)]

    def action_values(self, observation: Any, mask: Array) -> Array | None:
        if not self.translator:
            return self._own_values(observation, mask)
        own, own_mask, actions = self.translator(observation, mask)
        if own is None or (estimates := self._own_values(own, own_mask)) is None:
            return None
        values = np.full(len(ACTIONS), np.nan)
        values[actions] = estimates / (self.layout.unit or 1)
        return values[: len(mask)]

    def _own_probabilities(self, observation: Any, mask: Array) -> Array:
        """Call the user's function, and convert its answer to a probability for each action.

        The observation, the legal-action mask and the result are all in the function's own format.
        The caller translates from and to the environment's.
        """
        answer = self._checked_call(observation, mask)
        numbers = self._as_numbers(answer, observation)
        if len(numbers) == len(mask) and not np.isnan(numbers[mask > 0]).any():
            return self._as_probabilities(numbers[None], mask[None])[0]
        if len(numbers) == 1 and numbers.item() in range(len(mask)):
            return certainty(int(numbers[0]), len(mask))
        raise self._bad_answer(observation, answer, len(mask))

    def act_on_batch(self, observations: Array, masks: Array) -> Array:
        """Call the user's function once on a whole batch of observations.

        Args:
            observations: One row for each environment in the batch.
            masks: `[row, action]`, flags for the legal actions.

        Returns:
            An action for each row if the function returned actions, and otherwise action
            probabilities as `[row, action]`.
        """
        given = self._checked_call(observations, masks)
        answers = np.asarray(given if isinstance(given, np.ndarray) else _as_lists(given), float)
        if answers.size == len(masks) and np.isin(answers, range(masks.shape[1])).all():
            return answers.ravel().astype(int)
        if answers.shape == masks.shape and not np.isnan(answers[masks > 0]).any():
            return self._as_probabilities(answers, masks)
        raise self._bad_answer(observations, given, masks.shape[1])

    def _own_values(self, observation: Any, mask: Array) -> Array | None:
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
            failure = f"The agent failed on {short_repr(observation)}: {error!r}."
            remedy = "If it expects something else, declare that with layout=holecard.Layout(...)."
            raise InputError(" ".join([failure, *self.notes, remedy])) from error

    def _as_numbers(self, answer: object, observation: Any) -> Array:
        with suppress(TypeError, ValueError, OverflowError):
            plain = _as_lists(answer)
            if self.translator and self.translator.labels and np.size(plain) == 1:
                plain = self.translator.labels.index(np.array(plain, object).item())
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
        """Convert the agent's outputs, `answers[row, action]`, to action probabilities.

        Rows that add up to 1 are taken for probabilities already, unless the agent was declared
        `Greedy`. Otherwise they are action values, and the best of the actions that are legal in
        `masks[row, action]` gets probability 1.
        """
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
        """Refuse an agent whose outputs look like probabilities at times and like values at others.

        Args:
            kind: What these outputs look like: "probabilities" or "values".
            answers: `[row, action]`, the outputs of that kind, if any. The first row ever seen is
                kept as an example for the error message.
        """
        if len(answers) and kind not in self._examples:
            self._examples[kind] = answers[0].round(4).tolist()
        if len(self._examples) > 1:
            raise InputError(
                f"The agent returned {self._examples['probabilities']}, which look like "
                f"probabilities, but also {self._examples['values']}, which do not add up to 1. "
                "If all are action values, give: holecard.Greedy(agent)"
            )


def _sum_to_one(answers: Array) -> Array:
    """Return whether each row of an agent's outputs is non-negative and adds up to about 1.

    Such a row of `answers[row, action]` could be action probabilities, and not action values.
    """
    return (answers.min(axis=-1) >= 0) & (np.abs(answers.clip(0).sum(axis=-1) - 1) < 1e-4)


def _as_lists(answer: Any) -> Any:
    """Convert tensors to lists, since NumPy cannot read one that has gradients or is on a GPU."""
    if isinstance(answer, list | tuple):
        return [*map(_as_lists, answer)]
    return answer.tolist() if hasattr(answer, "tolist") else answer


class NetworkAgent(FunctionAgent):
    """An `Agent` that plays by a user's PyTorch module.

    The module is called in evaluation mode, on observations converted to a batch of floats.
    """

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
    """An `Agent` that plays by a model's `predict` method, such as a Stable-Baselines3 model's.

    It asks for deterministic actions, and passes the action mask and any recurrent state if
    `predict` accepts them.
    """

    def __init__(self, model: Any, greedy: bool = False) -> None:
        super().__init__(model.predict, greedy)
        self.model, self.policy = model, getattr(model, "policy", model)
        parameters = inspect.signature(model.predict).parameters
        self.keywords = set(parameters)
        if any(one.kind is one.VAR_KEYWORD for one in parameters.values()):
            self.keywords |= {"deterministic", "state"}
        if getattr(model.predict, "__module__", "").startswith(_MODEL_LIBRARIES):
            self.repeats = 1000  # They are slow to call, and explore only when told to.
        self.normaliser = normaliser_of(model)
        # A trained model without one is checked against a sample of the raw observations.
        lacks_normaliser = hasattr(model, "get_vec_normalize_env") and self.normaliser is None
        self._sample: list[Any] | None = [] if lacks_normaliser and model.num_timesteps else None

    def _call(self, observation: Any, mask: Array) -> object:
        if self._sample is not None and len(self._sample) < self.repeats and mask.ndim == 1:
            self._sample.append(copy.copy(observation))
        offered = {
            "deterministic": True,
            "action_masks": mask,
            "state": self.memory,
            "episode_start": np.array([self.memory is None]),
        }
        options = {name: value for name, value in offered.items() if name in self.keywords}
        answer = self.function(normalised(self.normaliser, observation), **options)
        if isinstance(answer, tuple) and len(answer) == 2:
            answer, state = answer
            self.memory = state if "state" in self.keywords else None
        return answer

    def _own_values(self, observation: Any, mask: Array) -> Array | None:
        """Return the model's Q value for each action if it is a DQN, and otherwise None."""
        if not (hasattr(self.policy, "q_net") and hasattr(self.policy, "obs_to_tensor")):
            return None
        batch, _ = self.policy.obs_to_tensor(normalised(self.normaliser, np.asarray(observation)))
        return np.ravel(self.policy.q_net(batch).tolist())

    def verify(self) -> None:
        if self._sample:
            check_trained_on_raw(self.model, self._sample)
