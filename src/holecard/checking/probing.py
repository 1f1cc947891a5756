"""Trying an environment out, to learn how it is called and what its actions may be."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from enum import Enum
from numbers import Real
from typing import Any

import gymnasium as gym
import numpy as np

from holecard._util.errors import short_repr
from holecard.checking.adapter import Calls, attribute_of, is_flag, values_of
from holecard.checking.transitions import key_of, size_of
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
_WORDS = (*ACTIONS, "stick", "stay", "h", "s", "d", "p", "r")
MAX_ACTIONS = 12
_TRIAL_ROUNDS = 12
_MAX_VALUES = 1000


class InterfaceNotUnderstood(Exception):
    """Raised when an environment's calls cannot be understood. The message says why."""


def _name_values(values: Sequence[Any]) -> tuple[str, ...]:
    """Name the values that `step` returned by their types, or else by Gymnasium's order."""
    kinds = [
        "flag" if is_flag(value) else "number" if isinstance(value, Real) else "other"
        for value in values
    ]
    names = ["observation", "reward", "terminated", "truncated", "info"][: len(values)]
    if len(values) == 4 and kinds[3] != "flag":
        names[3] = "info"
    if sorted(kinds[:3]) == ["flag", "number", "other"]:
        roles = {"flag": "terminated", "number": "reward", "other": "observation"}
        names[:3] = [roles[kind] for kind in kinds[:3]]
    return tuple(names)


def _shape_of(value: Any) -> Any:
    """Summarise a value's shape, to tell an observation from a tuple that holds an observation."""
    if isinstance(value, tuple | list | np.ndarray) and np.size(value[:1]):
        return len(value), np.isscalar(value[0])
    return "scalar" if np.isscalar(value) else type(value)


def _name_reset_values(result: Any, observation: Any) -> tuple[str, ...]:
    """Name each value in the `result` of `reset`, or return () if it is a bare observation.

    `observation` is one that `step` returned, for comparison.
    """
    if not isinstance(result, tuple) or len(result) < 2:
        return ()
    if len(result) == 2 and (isinstance(result[1], dict) or result[1] is None):
        return ("observation", "info") if isinstance(result[1], dict) else ("observation", "none")

    if _shape_of(result[0]) != _shape_of(observation):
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
        raise InterfaceNotUnderstood("It has no step method. Add step(action).")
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
        InterfaceNotUnderstood: Its results cannot be understood. Any exception from the
            environment is passed on, unless it came from `step` and another action worked.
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
            first = attribute_of(env, calls.getter)
        if not samples:
            calls = replace(calls, **_find_legal(env, first))  # type: ignore[arg-type]
        given = {"observation": first, "action": action}
        try:
            result = getattr(env, calls.step)(*map(given.get, calls.step_takes or ["action"]))
            samples.append((first, values_of(result)))
        except (Exception, SystemExit) as error:
            errors.append(error)

    if not samples:
        raise errors[0]
    values = max((values for _, values in samples), key=lambda one: sum(v is not None for v in one))
    if not 3 <= len(values) <= 5:
        raise InterfaceNotUnderstood(
            f"step returned {short_repr(values)}. It should return (observation, reward, done), or "
            "Gymnasium's (observation, reward, terminated, truncated, info)."
        )
    calls = replace(calls, step_returns=_name_values(values))
    # The last observation of a round may be nonsense, so prefer one from a round that goes on.
    first, values = min(samples, key=lambda sample: _has_ended(calls, sample[1]))
    observation = values[calls.step_returns.index("observation")]
    if (size := size_of(key_of(observation))) > _MAX_VALUES:
        raise InterfaceNotUnderstood(
            f"An observation has {size:,} values, and at most {_MAX_VALUES:,} can be read. Check "
            "the environment without the wrapper or the code that makes it so large."
        )
    returns = () if calls.getter else _name_reset_values(first, observation)
    return replace(calls, reset_returns=returns)


def _has_ended(calls: Calls, values: Sequence[Any]) -> bool:
    """Return whether the `values` that `step` returned end the round, or cannot be read."""
    try:
        return calls.read_step(values)[2]
    except (TypeError, ValueError, IndexError):
        return True


def _find_getter(env: Any) -> str:
    """Return the name of the attribute or method that gives an environment's observation."""
    for name in _GETTERS.split():
        with suppress(AttributeError, TypeError):
            if attribute_of(env, name) is not None:
                return name
    raise InterfaceNotUnderstood(
        "reset gave no observation. It should return the round's first observation."
    )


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
            if len(attribute_of(env, name)):
                return {"legal": name}
    return {}


def _texts_in(function: Any, names: Mapping[str, Any]) -> list[str]:
    """List the string constants in a function's code, and in the variables that it refers to.

    `names` has the value of each variable by its name.
    """
    if not (code := getattr(function, "__code__", None)):
        return []
    texts = []
    for value in (*code.co_consts, *map(names.get, code.co_names)):
        members = value if isinstance(value, tuple | frozenset | list | dict) else [value]
        texts += sorted(text for text in members if isinstance(text, str))
    return texts


def _action_words(texts: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Yield one guess at the actions: the words such as "hit" in `texts`, if there are any."""
    known = sorted({text: 0 for text in texts if text.lower() in _WORDS}, key=len, reverse=True)
    if known:  # Code often names one action, and leaves the other to an `else`.
        cases = (str.lower, str.upper, str.title)
        case = next((case for case in cases if case(known[0]) == known[0]), str.lower)
        initials = {text[0].lower() for text in known if not text.lower().startswith(("sp", "su"))}
        missing = [word for word in ("stand", "hit") if word[0] not in initials]
        usual = [case(word if len(known[0]) > 1 else word[0]) for word in missing]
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
