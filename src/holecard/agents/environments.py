"""Inspecting a user's environment: its rules, its wrappers and its legal actions.

An agent can be scored exactly only if holecard knows the game behind its observations. The
functions here raise `NotEnumerable` if a wrapper, a patch or a fault makes that impossible.

A home-made environment enters through `open_game`, which has it checked and returns a `HomeMade`.
That stands for the game whose rules the check found, so the rest treats it as a known environment.
"""

import copy
import inspect
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text import blackjack as toy_text

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.agents.homemade import HomeMade, on_copies
from holecard.checking.adapter import EnvLike
from holecard.checking.probing import STEP_METHODS
from holecard.checking.supervision import quiet, seeded
from holecard.envs.base import SingleSeatEnv
from holecard.envs.blackjack import BlackjackEnv
from holecard.envs.budget import BudgetedBlackjack, BudgetedClassic
from holecard.envs.classic import ClassicEnv, gymnasium_rules
from holecard.envs.counting import CountingEnv
from holecard.game.actions import ACTIONS, HIT_OR_STAND
from holecard.game.hands import hand_of
from holecard.game.rules import MAX_SHOE_CARDS, Rules, RulesLike, read_rules
from holecard.game.situations import (
    HAND,
    observation_layout,
    situations,
)
from holecard.readers.layout import Layout

Env = gym.Env[Any, Any]
RulesOrEnv = RulesLike | EnvLike  # What a user may give.
Game = RulesLike | Env  # What `rules_or_env` makes of that.

CLASSIC_PARTS = ("total", "upcard", "soft", "cards")  # Only some rules show the number of cards.
_KNOWN_ENVS = toy_text.BlackjackEnv, BlackjackEnv, ClassicEnv, BudgetedBlackjack, BudgetedClassic
_CARDS = set(range(1, 11))
_LONGEST_ROUND = 100  # In steps. A time limit of at least this never cuts a round short.
# The classes whose `step` and `reset` do not change the game, by package and name.
_HARMLESS_WRAPPERS = {
    "gymnasium": {
        *("Wrapper", "ObservationWrapper", "OrderEnforcing", "PassiveEnvChecker", "TimeLimit"),
        *("RecordEpisodeStatistics", "RecordVideo", "RenderCollection", "HumanRendering"),
    },
    "stable_baselines3": {"Monitor"},
    "holecard": {"Watch", "Recorder"},
}
_TOY_TEXT_FUNCTIONS = "cmp draw_card draw_hand usable_ace sum_hand is_bust score is_natural"


class NotEnumerable(InputError):
    """Raised when an agent or its environment can be simulated, but not scored exactly.

    An exact score needs a list of all the states and the agent's fixed answer to each. An agent
    that explores, or a wrapper that changes the game, makes that impossible.

    Attributes:
        reason: What prevents an exact score.
        findings: The faults that `holecard.check` found, if the environment is a home-made one.
    """

    def __init__(self, reason: str, findings: tuple[Any, ...] = ()) -> None:
        super().__init__(reason)
        self.reason, self.findings = reason, findings

    def __str__(self) -> str:
        return f"This cannot be scored exactly: {self.reason}. Use holecard.simulate instead."


def rules_or_env(
    rules: RulesOrEnv, env: EnvLike | None = None, layout: Layout | None = None
) -> Game:
    """Return the rules or the environment that a user specified, for computing exact values.

    The arguments and the result are as for `open_game`. But a home-made environment is refused if
    it has faults, and causes a warning if it has a feature that its inferred rules leave out.

    Raises:
        NotEnumerable: The environment is a home-made one with faults.
    """
    game = open_game(rules, env, layout)
    if (home := home_made_in(game)) and not (home_made_in(rules) or home_made_in(env)):
        rules_of(home)
        if home.caveat:
            warnings.warn(home.caveat, stacklevel=3)
    return game


def open_game(
    rules: RulesOrEnv,
    env: EnvLike | None = None,
    layout: Layout | None = None,
    rounds: int | None = None,
) -> Game:
    """Return the game that a user specified, as either a `rules` or an `env` argument.

    A home-made environment is checked, once, and is returned as a `HomeMade`, even with faults.

    Args:
        rules: Rules, or an environment, its class or a function that makes it.
        env: The environment, as an alternative to `rules`.
        layout: The user's layout, which a home-made environment is checked with.
        rounds: The fewest rounds to check a home-made environment for. Default: a full check.

    Returns:
        The rules as they were given, a Gymnasium environment, or None if neither was given.

    Raises:
        InputError: Both were given, or the environment is a vector of them. `Counting-v0` is
            refused too, since its episode is a whole shoe and not one round.
    """
    if rules is not None and env is not None:
        raise InputError(
            "Give rules or an environment, not both. An environment has its own rules."
        )
    given: Any = env if rules is None else rules
    is_maker = inspect.isclass(given) or inspect.isroutine(given) or isinstance(given, partial)
    game = _make_env(given) if is_maker else given
    if hasattr(game, "num_envs"):
        raise InputError("Give a single environment, from gym.make, and not a vector of them.")
    if not is_env(game):
        return game
    base = getattr(game, "unwrapped", game)
    if isinstance(base, CountingEnv):
        raise InputError(
            "An episode of Counting-v0 is a whole shoe, which has no exact score or value per "
            "round here. Measure an agent there with holecard.count(agent, env)."
        )
    is_gymnasiums = type(base).__module__.startswith("gymnasium.")  # Such as FrozenLake.
    if isinstance(game, gym.Env) and (is_gymnasiums or type(base) in (*_KNOWN_ENVS, HomeMade)):
        return game
    while isinstance(game, WatchBase):
        given = game = game.env
    return _open_home_made(given, game, layout, rounds)


def is_env(given: object) -> bool:
    """Return whether `given` has the methods of an environment, and so is not rules or an agent."""
    return any(callable(getattr(given, name, None)) for name in STEP_METHODS)


def _make_env(make: Any) -> Any:
    """Call an environment's class, or a function that makes an environment, with no arguments."""
    name = getattr(make, "__name__", "The function")
    try:
        with quiet(), seeded(0):
            env = make()
    except Exception as error:
        raise InputError(f"{name}() raised {error!r}. Give the environment itself.") from error
    if not is_env(env):
        raise InputError(f"{name}() returned {short_repr(env)}, and not an environment.")
    return env


def _open_home_made(given: Any, env: Any, layout: Layout | None, rounds: int | None) -> Env:
    """Run `holecard.check` on a user's own environment, and return it as a `HomeMade`.

    The environment is checked with its wrappers. If that finds faults, an observation wrapper's
    encoding may be unreadable, so the unwrapped environment is checked too. If that one is sound,
    it is returned inside copies of the observation wrappers.

    Args:
        given: What the user gave: the environment, its class, or a function that makes it.
        env: The environment, with its wrappers.
        layout: The declared format of its observations and actions, if any.
        rounds: The fewest rounds to check it for, or None for a full check.
    """
    from holecard.agents.check_cache import check_home_made  # The checks are slow to import.

    with watches_paused(env):
        home = check_home_made(given, env, layout, rounds)
    kinds = {finding.kind for finding in home.check.findings}
    with suppress(NotEnumerable):
        if kinds and "leak" not in kinds and (wrappers := observation_wrappers(env)):
            game: Any = check_home_made(env.unwrapped, env.unwrapped, layout, rounds)
            if game.check.ok:
                for wrapper in map(copy.copy, wrappers):
                    wrapper.env, game = game, wrapper
                return game
    return home


def home_made_in(game: object) -> HomeMade | None:
    """Return the `HomeMade` inside any wrappers of a game, or None for rules or a known game."""
    base = getattr(game, "unwrapped", None)
    return base if isinstance(base, HomeMade) else None


def notes_on(game: object) -> tuple[str, ...]:
    """Return sentences on the rules that were inferred for a game, if it is a home-made one."""
    return home.notes if (home := home_made_in(game)) else ()


def only_hits_or_stands(rules: Rules) -> bool:
    """Return whether the rules have no doubling, splitting or surrender."""
    return (rules.double_on, rules.max_hands, rules.surrender) == ("none", 1, "none")


def default_env(rules: Rules, layout: Layout | None = None) -> Env:
    """Create an environment for an agent to play, when the user gave rules but no environment.

    Its observations hold the hand's total, unless `layout`, the agent's declared observation
    format, asks for the number of cards of each rank in the hand.
    """
    if layout and isinstance(layout.state, tuple) and "n_A" in layout.state:
        return BlackjackEnv(rules, "composition")
    return ClassicEnv(rules=rules) if only_hits_or_stands(rules) else BlackjackEnv(rules)


def game_of(given: RulesOrEnv) -> Rules:
    """Return the `Rules` of a game that was given as rules or as an environment.

    Raises:
        NotEnumerable: The environment is faulty, or one of its wrappers may change the game.
    """
    game = rules_or_env(given)
    if not isinstance(game, gym.Env):
        return read_rules(game)
    observation_wrappers(game)
    return rules_of(game)


def strategy_rules(game: Game, default: Rules) -> Rules:
    """Return the rules under which to play a fixed strategy, such as a chart.

    Args:
        game: The rules or the environment that the user gave, or None. For a faulty home-made
            environment, the rules that fit best are returned.
        default: The rules to use if `game` is None.
    """
    if not isinstance(game, gym.Env):
        return default if game is None else read_rules(game)
    if (home := home_made_in(game)) and home.nearest_rules:
        return home.nearest_rules
    try:
        return rules_of(game)
    except NotEnumerable as error:
        raise InputError(
            f"A strategy needs a game that holecard knows, and {error.reason}. "
            "Write it as a function of the observation, and use holecard.simulate."
        ) from None


def rules_of(env: Env) -> Rules:
    """Return the blackjack rules of an environment, ignoring any wrappers around it.

    Raises:
        NotEnumerable: The environment is not blackjack, is faulty, or has been patched.
    """
    base: Any = env.unwrapped
    if isinstance(base, HomeMade):
        if base.faults or not base.check.rules:
            raise NotEnumerable(base.faults.rstrip("."), base.check.findings)
        return base.check.rules
    if type(base) not in _KNOWN_ENVS:
        raise NotEnumerable(
            f"{type(base).__name__} is not Blackjack-v0, Classic-v0 or Blackjack-v1"
        )
    check_unpatched(base)
    if isinstance(base, SingleSeatEnv):
        return base.rules
    return gymnasium_rules(base.natural, base.sab).replace(deck=_toy_text_deck())


def _toy_text_deck() -> list[int]:
    """Return the number of cards of each rank, ace to ten, in `Blackjack-v1`'s deck.

    Gymnasium draws from a module-level list of cards, which a user may have edited. The counts keep
    that list's proportions, and are in the form that `Rules.deck` takes.
    """
    if not (len(toy_text.deck) and set(toy_text.deck) <= _CARDS):
        raise NotEnumerable(
            f"Gymnasium's deck was set to {short_repr(toy_text.deck)}, not cards from 1 to 10"
        )
    counts = np.bincount(np.array(toy_text.deck, int), minlength=11)[1:]
    suit = counts // np.gcd.reduce(counts)
    if suit.sum() > MAX_SHOE_CARDS:
        raise NotEnumerable(f"Gymnasium's deck was set to more than {MAX_SHOE_CARDS:,} cards")
    return (suit * min(4, MAX_SHOE_CARDS // suit.sum())).tolist()


def check_unpatched(base: Env) -> None:
    """Raise `NotEnumerable` if the unwrapped environment `base` has been monkey-patched.

    If `step`, `reset` or one of Gymnasium's blackjack functions was replaced, the game may no
    longer follow the rules that exact scoring assumes.
    """
    functions = {name: getattr(base, name) for name in ("step", "reset")}
    if isinstance(base, toy_text.BlackjackEnv):
        functions |= {name: getattr(toy_text, name) for name in _TOY_TEXT_FUNCTIONS.split()}
        functions["_get_obs"] = base._get_obs
    own_globals = vars(inspect.getmodule(type(base)))
    for name, function in functions.items():
        if getattr(function, "__globals__", None) is not own_globals:
            raise NotEnumerable(f"the environment's function {name} has been replaced")


class WatchBase(gym.Wrapper[Any, Any, Any, Any]):
    """Base class of `holecard.Watch`, the wrapper that records an agent's learning curve.

    It lets the scoring code recognise a `Watch` without a circular import. While `paused` is true,
    the rounds that are played do not count as training.
    """

    paused = False

    def curve_ending_at(self, regret: float) -> tuple[tuple[int, float], ...]:
        """Return the recorded learning curve as (rounds, regret) points, for a score's report.

        `regret` is that of the agent that has just been scored. If the curve does not end at that
        value, it was recorded for a different agent, and the result is empty.
        """
        raise NotImplementedError


@contextmanager
def watches_paused(env: object) -> Iterator[None]:
    """Within the block, stop the environment's `Watch` wrappers from counting rounds.

    A `Watch` records a learning curve, in which rounds played for evaluation do not belong.
    """
    with ExitStack() as undo:
        for wrapper in wrappers_of(env):
            if isinstance(wrapper, WatchBase):
                undo.callback(setattr, wrapper, "paused", wrapper.paused)
                wrapper.paused = True
        yield


def wrappers_of(env: object) -> Iterator[Any]:
    """Yield the environment's wrappers, outermost first."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env


def _is_harmless(method: Any) -> bool:
    """Return whether a wrapper's `step` or `reset` method is known to leave the game unchanged.

    That is so if it was defined by a class in `_HARMLESS_WRAPPERS`, such as Gymnasium's
    `RecordEpisodeStatistics`, and has not been overridden.
    """
    package = getattr(method, "__globals__", {}).get("__name__", "").partition(".")[0]
    owner = getattr(method, "__qualname__", "").partition(".")[0]
    return owner in _HARMLESS_WRAPPERS.get(package, ())


def observation_wrappers(env: Env) -> list[Any]:
    """Return the environment's `ObservationWrapper`s, innermost first.

    Raises:
        NotEnumerable: Some wrapper may change the rewards, the actions or the length of a round.
    """
    wrappers = [*wrappers_of(env)]
    for wrapper in wrappers:
        cuts_short = isinstance(wrapper, gym.wrappers.TimeLimit) and (
            wrapper._max_episode_steps < _LONGEST_ROUND
        )
        if cuts_short or not (_is_harmless(wrapper.step) and _is_harmless(wrapper.reset)):
            raise NotEnumerable(
                f"the wrapper {type(wrapper).__name__} may change the rewards, the actions or "
                "the round"
            )
    return [wrapper for wrapper in wrappers[::-1] if isinstance(wrapper, gym.ObservationWrapper)]


def apply_wrappers(wrappers: list[Any], observation: Any) -> Any:
    """Pass a copy of a raw observation through observation wrappers, innermost first."""
    observation = copy.copy(observation)
    for wrapper in wrappers:
        observation = wrapper.observation(observation)
    return observation


def action_wrapper(env: Env) -> Any:
    """Return the environment's outermost wrapper that changes what actions mean, or None."""
    for wrapper in wrappers_of(env):
        has_other_actions = wrapper.action_space != env.unwrapped.action_space
        if has_other_actions or isinstance(wrapper, gym.ActionWrapper):
            return wrapper
    return None


def observation_parts(env: Env) -> tuple[str, ...] | None:
    """Return the names of an observation's fields, such as `("total", "upcard", "soft")`.

    The result is None if a wrapper changes the observations, or holecard does not know the
    environment.
    """
    base: Any = env.unwrapped
    wrapped = any(isinstance(wrapper, gym.ObservationWrapper) for wrapper in wrappers_of(env))
    if wrapped or env.observation_space != base.observation_space:
        return None
    if isinstance(base, BlackjackEnv):
        return observation_layout(base.rules, base.observe).names
    if isinstance(base, ClassicEnv | toy_text.BlackjackEnv):
        return CLASSIC_PARTS[: len(env.observation_space)]  # type: ignore[arg-type]
    return None


def has_own_mask(env: Env) -> bool:
    """Return whether the user has added a custom `action_masks` method to the environment.

    Such a method, on a wrapper or on the instance, decides the legal actions in place of the rules.
    """
    on_base = "action_masks" in vars(env.unwrapped)
    wrappers = (one for one in wrappers_of(env) if not isinstance(one, WatchBase))
    return on_base or any(hasattr(wrapper, "action_masks") for wrapper in wrappers)


def is_played_by_rules(env: Env) -> bool:
    """Return whether an environment's observations and legal actions follow from its rules alone.

    If so, a Q table can be converted to a strategy without consulting the environment. It is false
    for an unknown game, an observation or action wrapper, a custom action mask, or a `strict`
    environment, which raises on an illegal action.
    """
    try:
        rules_of(env)
    except NotEnumerable:
        return False
    restricted = has_own_mask(env) or getattr(env.unwrapped, "strict", False)
    return bool(observation_parts(env)) and not (restricted or action_wrapper(env))


def action_mask(env: Env) -> Array:
    """Return a 0 or 1 for each action, saying whether it is legal in the current state.

    The flags come from the environment's `action_masks` method, as for sb3-contrib's MaskablePPO.
    Without that method, every action is legal.
    """
    if not isinstance(env.action_space, gym.spaces.Discrete):
        raise InputError(f"The actions are {env.action_space}. They must be Discrete.")
    everything = np.ones(env.action_space.n, np.int8)
    if not env.has_wrapper_attr("action_masks"):
        return everything
    given = env.get_wrapper_attr("action_masks")()
    mask = np.array(given, bool).ravel().astype(np.int8)
    if len(mask) == len(everything) and mask.any():
        return mask
    if not has_own_mask(env):  # A wrapper has renumbered the actions.
        return everything
    raise InputError(
        f"action_masks() returned {short_repr(given)}. "
        f"It needs {len(everything)} flags, at least one of them true."
    )


def check_allowed(probabilities: Array, masks: Array) -> None:
    """Raise `InputError` if a strategy would play an action that the action mask forbids.

    A fixed strategy has no second choice to fall back on. `probabilities` and `masks` have the same
    shape, with actions on the last axis.
    """
    for *_, action in np.argwhere(probabilities * (masks == 0)):
        raise InputError(
            f"The strategy would {ACTIONS[action]} where the environment's action mask forbids it. "
            "Say what is allowed in the rules, or give the environment without the mask."
        )


def current_decision(base: Env) -> tuple[int, int] | None:
    """Read the player's current hand and the dealer's upcard from an unwrapped environment.

    Returns:
        (situation, upcard). The situation is holecard's index for the hand, with its legal actions
        and whether it came from a split. The upcard is 1 to 10. The result is None if there is no
        decision to read, or the environment is of an unknown kind.
    """
    if isinstance(base, HomeMade):
        return base.decision()
    if isinstance(base, SingleSeatEnv):
        table = base.handle.tables[0]
        return None if table["over"] else (int(table["situation"]), int(table["upcard"]))
    if isinstance(base, toy_text.BlackjackEnv) and {*base.player, base.dealer[0]} <= _CARDS:
        hand = hand_of(base.player)
        if hand <= HAND[-1]:
            return int(situations(np.array(hand), 0, HIT_OR_STAND)), base.dealer[0]
    return None


@contextmanager
def scratch_round(base: Env) -> Iterator[Any]:
    """Reset an unwrapped environment for a throwaway round, and yield the first observation.

    On exit the environment's attributes are restored, so that a round which the user had in
    progress can go on.
    """
    if isinstance(base, HomeMade):
        with on_copies(base.source), quiet(base.source), seeded(0):
            yield base.reset(seed=0)[0]
        return
    saved = dict(vars(base))
    try:
        vars(base).update(render_mode=None, counts_rounds=False)  # See `envs/budget.py`.
        yield base.reset(seed=0)[0]
    finally:
        vars(base).clear()
        vars(base).update(saved)
