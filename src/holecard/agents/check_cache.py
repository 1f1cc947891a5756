"""Checking a home-made environment once, however often it is scored.

A check takes seconds, so its result is cached. A user may change the environment later, as by
setting `env.hit_soft_17 = True` or editing a constant in a notebook, and the old rules would then
give a wrong score. So the result is used again only if the environment's settings are unchanged.
"""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from holecard._util.errors import InputError
from holecard.agents.homemade import HomeMade, on_copies
from holecard.checking.check import check
from holecard.checking.result import Check
from holecard.readers.layout import Layout

_CACHE_SIZE = 8  # Checks.
_DEPTH = 3  # Enough to go from a wrapper to the environment, its shoe and the shoe's settings.
_LONGEST_LIST = 60  # Of a longer container, only the length is compared.
_TRIAL_STEPS = 300

_Settings = dict[tuple[str, ...], Any]


class _CachedCheck(NamedTuple):
    """A cached result of `holecard.check`, with the arguments and settings that it holds for."""

    given: Any  # The environment or its class. Holding it keeps its id from being used again.
    layout: Layout | None
    rounds: int | None
    settings: _Settings
    check: Check


_cache: list[_CachedCheck] = []


def _settings(holder: Any, depth: int = _DEPTH) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield the values that may decide an environment's game, each with the names that lead to it.

    They are the simple attributes of `holder` and of its class, its methods, the globals that those
    name, and the same for the objects that it holds, to this `depth`.
    """
    named: dict[str, Any] = {}
    for owner in (*type(holder).__mro__[::-1], holder):
        named |= getattr(owner, "__dict__", {})
    for method in [value for value in named.values() if isinstance(value, FunctionType)]:
        used = method.__globals__.keys() & method.__code__.co_names
        named |= {f"global {name}": method.__globals__[name] for name in used}
    for name, value in named.items():
        if name.startswith(("__", "_np_random")):
            continue
        if isinstance(value, int | float | str | np.generic | FunctionType | None):
            yield (name,), value
        elif isinstance(value, list | tuple | dict):
            yield (name,), repr(value) if len(value) <= _LONGEST_LIST else len(value)
        elif depth and not (inspect.ismodule(value) or callable(value)):
            yield from (((name, *path), inner) for path, inner in _settings(value, depth - 1))


def _changed_settings(old: _Settings, env: Any) -> set[tuple[str, ...]]:
    """Return the names of the settings whose values in `env` are no longer the `old` ones."""
    return {path for path, value in _settings(env) if old.get(path, value) != value}


def _is_unchanged(cached: _CachedCheck, env: Any) -> bool:
    """Return whether an environment still has the settings that it had at a cached check.

    Attributes such as the current hand change in play, and are not settings. To tell them apart, a
    few rounds are played, and any attribute that changes during those is ignored.
    """
    changed, now = _changed_settings(cached.settings, env), dict(_settings(env))
    home = HomeMade(env, cached.check)

    def play() -> None:
        rng, ended = np.random.default_rng(0), True
        for _ in range(_TRIAL_STEPS):
            if ended:
                home.reset()
            ended = home.step(rng.choice(np.flatnonzero(home.action_masks())))[2]
            changed.difference_update(_changed_settings(now, env))
            if not changed:
                return

    if changed:
        with on_copies(env), suppress(InputError):
            home.run(play, seed=0)
    return not changed


def _check_once(given: Any, env: Any, layout: Layout | None, rounds: int | None) -> Check:
    """Return a cached `holecard.check` result if it is valid and long enough, or else run one.

    The arguments are as for `check_home_made`.
    """
    for cached in _cache[::-1]:
        is_long_enough = cached.rounds is None or (rounds is not None and rounds <= cached.rounds)
        if cached.given is given and cached.layout == layout and is_long_enough:
            if _is_unchanged(cached, env):
                return cached.check
            break
    with on_copies(env):  # The check plays the environment itself if it cannot copy all of it.
        result = check(given, layout=layout, rounds=rounds)
    _cache[:] = [
        *_cache[1 - _CACHE_SIZE :],
        _CachedCheck(given, layout, rounds, dict(_settings(env)), result),
    ]
    return result


def check_home_made(given: Any, env: Any, layout: Layout | None, rounds: int | None) -> HomeMade:
    """Run `holecard.check` on a user's environment, unless cached, and wrap it in a `HomeMade`.

    Args:
        given: What the user gave: the environment, its class, or a function that makes it.
        env: The environment.
        layout: The user's layout. It describes the environment, unless the environment has fewer
            faults without it. Then it describes only the agent.
        rounds: The fewest rounds to check it for, or None for a full check.
    """
    if layout:  # Where an array's axes start is no property of the environment.
        layout = layout.model_copy(update={"first_total": None, "first_upcard": None})
    layout = None if layout == Layout() else layout
    declared = _check_once(given, env, layout, rounds)
    if layout and not declared.ok:
        inferred = _check_once(given, env, None, rounds)
        if inferred.layout and (
            not declared.layout or len(inferred.findings) < len(declared.findings)
        ):
            return HomeMade(env, inferred, translates=True)
    return HomeMade(env, declared)
