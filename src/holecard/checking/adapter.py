"""Gymnasium's `reset` and `step` for an environment that has any other interface.

`find_calls` tries an environment out, to learn how it is called. `Adapter` then calls it that way.
"""

import inspect
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from numbers import Real
from typing import Any

import gymnasium as gym
import numpy as np

from holecard._util.errors import short_repr
from holecard.checking.counts import named_fields
from holecard.game.actions import ACTIONS

_RESETS = (
    "reset",
    "_reset",
    "new_game",
    "new_round",
    "reset_game",
    "start_game",
    "restart",
    "start",
    "deal",
)
STEP_METHODS = "step", "_step", "take_action", "act", "play"
_GETTERS = "get_state _get_state get_obs _get_obs get_observation _get_observation observe state"
_LEGAL_NAMES = [
    f"{get}{name}"
    for get in ("", "get_")
    for kind in ("legal", "valid", "available", "possible", "allowed")
    for name in ("action_masks", "action_mask", f"{kind}_actions", f"{kind}_moves")
]
_ENDED = "done", "terminated", "game_over", "is_done", "terminal", "is_terminal", "over"
_WORDS = (*ACTIONS, "stick", "stay", "h", "s", "d", "p", "r")
MAX_ACTIONS = 12
_TRIAL_ROUNDS = 12


class Unplayable(Exception):
    """Raised when an environment's calls cannot be understood. The message says why."""


@dataclass(frozen=True)
class Calls:
    """How a home-made environment is called, and where its results hold each value.

    Attributes:
        actions: The environment's own actions, such as `(0, 1)` or `("hit", "stand")`.
        step_returns: The name of each value that `step` returns, in order.
        reset_returns: The same for `reset`, or nothing if it returns a bare observation.
        takes_seed: Whether `reset` has a `seed` argument.
        reset: The name of the method that starts a round, or "__init__" if there is none.
        step: The name of the method that plays an action.
        step_takes: The names `observation` and `action` in order, if `step` takes both.
        getter: The attribute or method that gives the observation, if `reset` returns None.
        legal: The attribute, method or key that gives the legal actions, if any.
        legal_in: `info` or `observation`, if `legal` is a key of that.
    """

    actions: tuple[Any, ...] = (0, 1)
    step_returns: tuple[str, ...] = ("observation", "reward", "terminated", "truncated", "info")
    reset_returns: tuple[str, ...] = ("observation", "info")
    takes_seed: bool = True
    reset: str = "reset"
    step: str = "step"
    step_takes: tuple[str, ...] = ()
    getter: str = ""
    legal: str = ""
    legal_in: str = ""

    def read_reset(self, env: Any, result: Any) -> Any:
        """Return the first observation of a round, given the `result` of `env.reset()`."""
        if self.getter:
            return _value_of(env, self.getter)
        return result[0] if self.reset_returns else result

    @cached_property
    def positions(self) -> tuple[int, ...]:
        """Where a step's result holds the observation, the reward and its two flags for the end."""
        names = self.step_returns
        ended = names.index("terminated")
        truncated = names.index("truncated") if "truncated" in names else ended
        return names.index("observation"), names.index("reward"), ended, truncated

    def read_step(self, result: Any) -> tuple[Any, float, bool]:
        """Return (observation, reward, whether the round ended) from the result of `step`."""
        if type(result) is not tuple:
            result = _values_of(result)
        observation, reward, terminated, truncated = self.positions
        ended = result[terminated] or result[truncated]
        return result[observation], float(result[reward] or 0), bool(ended)


def _value_of(env: Any, name: str) -> Any:
    """Return an environment's attribute, or the result of calling it if it is a method."""
    value = env.get_wrapper_attr(name) if isinstance(env, gym.Wrapper) else getattr(env, name)
    return value() if callable(value) else value


def _values_of(result: Any) -> Sequence[Any]:
    """Return the values in a step's result, which may be a sequence, a dict or an object."""
    if isinstance(result, tuple | list):
        return result
    if fields := named_fields(result):
        return [*fields.values()]
    raise TypeError(f"step returned {short_repr(result)}, and not (observation, reward, done)")


class Adapter(gym.Env[Any, Any]):
    """A home-made environment behind Gymnasium's `reset` and `step`.

    Observations, actions and rewards stay the environment's own. If the environment settles a round
    in `reset`, as for a natural, the next step returns that reward, whatever the action.

    Args:
        env: The user's environment.
        calls: How it is called, as `holecard.check` found.
        make: Makes a new environment for each round. Default: the one environment is reset.
    """

    def __init__(self, env: Any, calls: Calls, make: Callable[[], Any] | None = None) -> None:
        self.own, self.calls = env, calls
        self.make = make or (type(env) if calls.reset == "__init__" else None)
        self.action_space = gym.spaces.Discrete(len(calls.actions))
        self._result: Any = None  # Of the latest call.
        self._observation: Any = None
        self._settled: float | None = None

    def start(self, seed: int | None = None) -> Any:
        """Start a round, and return its first observation."""
        calls = self.calls
        result: Any = None
        if self.make:
            self.own = self.make()
        if seed is not None:
            _reseed(self.own, seed)
        if seed is not None and calls.takes_seed:
            result = getattr(self.own, calls.reset)(seed=seed)
        elif calls.reset != "__init__":
            result = getattr(self.own, calls.reset)()
        self._result, self._observation = result, calls.read_reset(self.own, result)
        self._settled = None
        if calls.reset_returns and (
            len(result) > 2 or (type(result[1]) is dict and "reward" in result[1])
        ):
            self._settled = _reward_at_reset(calls.reset_returns, result)
        return self._observation

    def act(self, action: Any) -> tuple[Any, float, bool]:
        """Play one of the environment's own actions, and return (observation, reward, ended)."""
        if self._settled is not None:
            return self._observation, self._settled, True
        calls = self.calls
        if calls.step_takes:
            given = {"observation": self._observation, "action": action}
            self._result = getattr(self.own, calls.step)(*map(given.get, calls.step_takes))
        else:
            self._result = getattr(self.own, calls.step)(action)
        outcome = calls.read_step(self._result)
        self._observation = outcome[0]
        return outcome

    def legal(self) -> Any:
        """Return the environment's action mask or list of legal actions, or None if it has none."""
        name, holder = self.calls.legal, self.calls.legal_in
        try:
            if holder == "info":
                return self._result[-1][name]
            return self._observation[name] if holder else _value_of(self.own, name)
        except Exception:
            return None

    def allows(self, index: int) -> bool:
        """Return whether the environment says that action number `index` is legal, or is silent."""
        legal, actions = self.legal(), self.calls.actions
        if legal is None or not len(legal) or self._settled is not None:
            return True
        is_mask = "mask" in self.calls.legal or _is_flag(next(iter(legal)))
        if is_mask or len(set(legal)) < len(legal):
            return len(legal) != len(actions) or bool(legal[index]) or not any(legal)
        return actions[index] in legal or not any(action in legal for action in actions)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start a round, and return (observation, info)."""
        return self.start(seed), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play one of `calls.actions`, and return Gymnasium's five values."""
        return *self.act(action), False, {}


def _reward_at_reset(names: Sequence[str], result: Sequence[Any]) -> float | None:
    """Return the reward of a round that `reset` has already settled, or None if it goes on.

    `names` says what each value in the `result` of `reset` is. Its info may hold the same names.
    """
    named = dict(zip(names, result, strict=False))
    named |= named.get("info") or {}
    if "reward" in named and any(map(named.get, _ENDED)):
        return float(named["reward"] or 0)
    return None


def _reseed(env: Any, seed: int, depth: int = 2) -> None:
    """Seed the random generators among an environment's attributes, and theirs in turn.

    Many environments ignore the seed that `reset` is given, and keep an unseeded generator.
    """
    for number, value in enumerate(getattr(env, "__dict__", {}).values()):
        own_seed = hash((seed, depth, number)) % 2**32
        if isinstance(value, np.random.Generator):
            value.bit_generator.state = type(value.bit_generator)(own_seed).state
        elif isinstance(value, random.Random | np.random.RandomState):
            value.seed(own_seed)
        elif (
            depth
            and hasattr(value, "__dict__")
            and not (inspect.ismodule(value) or callable(value))
        ):
            _reseed(value, own_seed, depth - (not isinstance(value, gym.Env)))


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def _name_values(values: Sequence[Any]) -> tuple[str, ...]:
    """Name the values that `step` returned by their types, or else by Gymnasium's order."""
    kinds = [
        "flag" if _is_flag(value) else "number" if isinstance(value, Real) else "other"
        for value in values
    ]
    names = ["observation", "reward", "terminated", "truncated", "info"][: len(values)]
    if len(values) == 4 and kinds[3] != "flag":
        names[3] = "info"
    if sorted(kinds[:3]) == ["flag", "number", "other"]:
        roles = {"flag": "terminated", "number": "reward", "other": "observation"}
        names[:3] = [roles[kind] for kind in kinds[:3]]
    return tuple(names)


def _build_of(value: Any) -> Any:
    """Summarise how a value is built, to tell an observation from a tuple that holds one."""
    if isinstance(value, tuple | list | np.ndarray) and np.size(value[:1]):
        return len(value), np.isscalar(value[0])
    return "scalar" if np.isscalar(value) else type(value)


def _name_reset_values(result: Any, observation: Any) -> tuple[str, ...]:
    """Name the values that `reset` returned, given an `observation` that `step` returned."""
    if not isinstance(result, tuple) or len(result) < 2:
        return ()
    if len(result) == 2 and (isinstance(result[1], dict) or result[1] is None):
        return ("observation", "info") if isinstance(result[1], dict) else ("observation", "none")

    if _build_of(result[0]) != _build_of(observation):
        return ()
    kinds = {bool: "terminated", np.bool_: "terminated", dict: "info"}
    names = [kinds.get(type(value), "reward") for value in result[1:]]
    return "observation", *(n if n not in names[:i] else "truncated" for i, n in enumerate(names))


def _parameters(method: Any) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(method).parameters
    except (TypeError, ValueError):
        return {}


def _first_method(env: Any, names: Sequence[str]) -> str | None:
    """Return the first of `names` that is a method of the environment, and not of `gym.Env`."""
    methods = {name: getattr(env, name, None) for name in names}
    inherited = gym.Env.step, gym.Env.reset
    for name, method in methods.items():
        if callable(method) and getattr(method, "__func__", None) not in inherited:
            return name
    return None


def _find_methods(env: Any) -> Calls:
    """Find the methods that start a round and play an action, and the arguments that they take."""
    if not (step := _first_method(env, STEP_METHODS)):
        raise Unplayable("It has no step method. Add step(action).")
    reset = _first_method(env, _RESETS) or "__init__"
    required = [
        name
        for name, one in _parameters(getattr(env, step)).items()
        if one.default is one.empty and one.kind == one.POSITIONAL_OR_KEYWORD
    ]
    takes: tuple[str, ...] = ()
    if len(required) == 2:
        takes = ("action", "observation") if "act" in required[0] else ("observation", "action")
    takes_seed = reset != "__init__" and "seed" in _parameters(getattr(env, reset))
    return Calls(takes_seed=takes_seed, reset=reset, step=step, step_takes=takes)


def find_calls(
    env: Any, actions: Sequence[Any], make: Callable[[], Any], beats: list[None]
) -> Calls:
    """Play a few steps of an environment, to learn how it is called and what its calls return.

    Args:
        env: The environment.
        actions: The actions to try.
        make: Makes a new environment, which is needed only if `env` has no `reset`.
        beats: Grows with each call, so that another thread can see that there is progress.

    Raises:
        Unplayable: Its results cannot be understood. Any exception from the environment is passed
            on, unless it came from `step` and another action worked.
    """
    calls = replace(_find_methods(env), actions=tuple(actions))
    samples: list[tuple[Any, Sequence[Any]]] = []
    errors = []
    for action in [*actions] * _TRIAL_ROUNDS:
        beats.append(None)
        env = make() if calls.reset == "__init__" else env
        try:
            first = None if calls.reset == "__init__" else getattr(env, calls.reset)()
        except Exception:
            if not samples:
                raise
            break  # The same exception will come in play, where its cause can be found.
        if first is None:
            calls = replace(calls, getter=_find_getter(env))
            first = _value_of(env, calls.getter)
        if not samples:
            calls = replace(calls, **_find_legal(env, first))  # type: ignore[arg-type]
        given = {"observation": first, "action": action}
        try:
            result = getattr(env, calls.step)(*map(given.get, calls.step_takes or ["action"]))
            samples.append((first, _values_of(result)))
        except (Exception, SystemExit) as error:
            errors.append(error)

    if not samples:
        raise errors[0]
    values = max((values for _, values in samples), key=lambda one: sum(v is not None for v in one))
    if not 3 <= len(values) <= 5:
        raise Unplayable(
            f"step returned {short_repr(values)}. It should return (observation, reward, done), or "
            "Gymnasium's (observation, reward, terminated, truncated, info)."
        )
    calls = replace(calls, step_returns=_name_values(values))
    # The last observation of a round may be nonsense, so prefer one from a round that goes on.
    first, values = min(samples, key=lambda sample: _has_ended(calls, sample[1]))
    observation = values[calls.step_returns.index("observation")]
    returns = () if calls.getter else _name_reset_values(first, observation)
    return replace(calls, reset_returns=returns)


def _has_ended(calls: Calls, values: Sequence[Any]) -> bool:
    try:
        return calls.read_step(values)[2]
    except (TypeError, ValueError, IndexError):
        return True


def _find_getter(env: Any) -> str:
    """Return the name of the attribute or method that gives an environment's observation."""
    for name in _GETTERS.split():
        with suppress(AttributeError, TypeError):
            if _value_of(env, name) is not None:
                return name
    raise Unplayable("reset gave no observation. It should return the round's first observation.")


def _find_legal(env: Any, first: Any) -> dict[str, str]:
    """Return the fields of `Calls` that say where an environment gives any legal actions.

    `first` is what `reset` returned.
    """
    observation, info = (first[0], first[-1]) if isinstance(first, tuple) else (first, None)
    for place, holder in (("info", info), ("observation", observation)):
        for name in _LEGAL_NAMES:
            if isinstance(holder, dict) and name in holder:
                return {"legal": name, "legal_in": place}
    for name in _LEGAL_NAMES:
        with suppress(Exception):
            if len(_value_of(env, name)):
                return {"legal": name}
    return {}


def _texts_in(function: Any, names: Mapping[str, Any]) -> list[str]:
    """List the strings in a function's code, and those among `names` that it refers to."""
    if not (code := getattr(function, "__code__", None)):
        return []
    texts = []
    for value in (*code.co_consts, *map(names.get, code.co_names)):
        members = value if isinstance(value, tuple | frozenset | list | dict) else [value]
        texts += sorted(text for text in members if isinstance(text, str))
    return texts


def _action_words(texts: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Yield those of some strings that are names of actions, if there are any."""
    known = sorted({text: 0 for text in texts if text.lower() in _WORDS}, key=len, reverse=True)
    if known:  # Code often names one action, and leaves the other to an `else`.
        cases = (str.lower, str.upper, str.title)
        case = next((case for case in cases if case(known[0]) == known[0]), str.lower)
        usual = [case(word if len(known[0]) > 1 else word[0]) for word in ("stand", "hit")]
        yield tuple(dict.fromkeys([*known, *usual]))[:MAX_ACTIONS]


def _declared_actions(env: Any) -> Iterator[tuple[Any, ...]]:
    """Yield the sets of actions that an environment's attributes declare."""
    for name in ("action_space", "actions", "ACTIONS", "action_list", "n_actions", "num_actions"):
        space = getattr(env, name, None)
        size = space if isinstance(space, int) else getattr(space, "n", None)
        if isinstance(size, int | np.integer):
            start = int(getattr(space, "start", 0))
            yield tuple(range(start, start + min(size, MAX_ACTIONS)))
        elif isinstance(space, Mapping):
            yield from (tuple(part)[:MAX_ACTIONS] for part in (space, space.values()))
        elif isinstance(space, list | tuple | range | np.ndarray) and len(space):
            yield tuple(space)[:MAX_ACTIONS]


def _guessed_actions(env: Any) -> Iterator[tuple[Any, ...]]:
    """Yield guesses at an environment's actions: enumerations, words in its code, and numbers."""
    step = getattr(env, _find_methods(env).step)
    nearby = {**getattr(step, "__globals__", {}), **vars(type(env)), **getattr(env, "__dict__", {})}
    for value in nearby.values():
        is_enum = isinstance(value, type) and issubclass(value, Enum)
        if is_enum and {"hit", "h"} & {name.lower() for name in value.__members__}:
            yield tuple(value)[:MAX_ACTIONS]
    texts = _texts_in(step, nearby)
    yield from _action_words(texts)
    yield 0, 1, 2, 3, 4
    methods = vars(type(env)).values()
    yield from _action_words([text for method in methods for text in _texts_in(method, nearby)])
    yield ACTIONS
    if words := [text for text in dict.fromkeys(texts) if text.isalpha()]:
        yield tuple(words[:MAX_ACTIONS])


def possible_actions(env: Any) -> Iterator[tuple[tuple[Any, ...], bool]]:
    """Yield sets of values that may be an environment's actions, the likeliest first.

    Each comes with whether the environment itself declares it, as in its `action_space`.
    """
    yield from ((actions, True) for actions in _declared_actions(env) if actions)
    yield from ((actions, False) for actions in _guessed_actions(getattr(env, "unwrapped", env)))
