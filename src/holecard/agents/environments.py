"""What game an environment plays, and what its wrappers do to it."""

import inspect
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text import blackjack as toy_text

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.agents.agents import Inexact
from holecard.envs.base import SingleSeatEnv
from holecard.envs.blackjack import BlackjackEnv
from holecard.envs.classic import ClassicEnv, gymnasium_rules
from holecard.game.actions import HIT_OR_STAND
from holecard.game.hands import cards_of, hand_of
from holecard.game.rules import MAX_SHOE_CARDS, Rules
from holecard.game.situations import HAND, situations

Env = gym.Env[Any, Any]

_CARDS = set(range(1, 11))
_LONGEST_ROUND = 100  # Steps. No round takes so many.
# Classes whose `step` and `reset` leave the game as it is, by package and name.
_BYSTANDERS = {
    "gymnasium": {
        *("Wrapper", "ObservationWrapper", "OrderEnforcing", "PassiveEnvChecker", "TimeLimit"),
        *("RecordEpisodeStatistics", "RecordVideo", "RenderCollection", "HumanRendering"),
    },
    "stable_baselines3": {"Monitor"},
    "holecard": {"Watch"},
}
_TOY_TEXT_FUNCTIONS = "cmp draw_card draw_hand usable_ace sum_hand is_bust score is_natural"


class Watching(gym.Wrapper[Any, Any, Any, Any]):
    """What the rest of grading knows of a `Watch`."""

    paused = False


def env_for(rules: Rules) -> Env:
    """Where an agent plays these rules. Those of `Blackjack-v1` come with its observation."""
    for natural, sab in ((False, True), (False, False), (True, False)):
        if rules == gymnasium_rules(natural, sab):
            return ClassicEnv(natural=natural, sab=sab)
    return BlackjackEnv(rules)


def rules_of(env: Env) -> Rules:
    """The game beneath the wrappers."""
    base: Any = env.unwrapped
    if type(base) not in (toy_text.BlackjackEnv, BlackjackEnv, ClassicEnv):
        raise Inexact(f"{type(base).__name__} is not Blackjack-v0, Classic-v0 or Blackjack-v1")
    check_unpatched(base)
    if isinstance(base, SingleSeatEnv):
        return base.rules
    return gymnasium_rules(base.natural, base.sab).replace(deck=_toy_text_deck())


def _toy_text_deck() -> list[int]:
    """Gymnasium's list of cards, which homework may have changed, as the rule `deck`."""
    if not (len(toy_text.deck) and set(toy_text.deck) <= _CARDS):
        raise Inexact(
            f"Gymnasium's deck was set to {short_repr(toy_text.deck)}, not cards from 1 to 10"
        )
    counts = np.bincount(np.array(toy_text.deck, int), minlength=11)[1:]
    suit = counts // np.gcd.reduce(counts)
    if suit.sum() > MAX_SHOE_CARDS:
        raise Inexact(f"Gymnasium's deck was set to more than {MAX_SHOE_CARDS:,} cards")
    return (suit * min(4, MAX_SHOE_CARDS // suit.sum())).tolist()


def check_unpatched(base: Env) -> None:
    """Homework often replaces a function of the environment, and so plays some other game."""
    functions = {name: getattr(base, name) for name in ("step", "reset")}
    if isinstance(base, toy_text.BlackjackEnv):
        functions |= {name: getattr(toy_text, name) for name in _TOY_TEXT_FUNCTIONS.split()}
        functions["_get_obs"] = base._get_obs
    home = vars(inspect.getmodule(type(base)))
    for name, function in functions.items():
        if getattr(function, "__globals__", None) is not home:
            raise Inexact(f"the environment's function {name} has been replaced")


def wrappers_of(env: Env) -> Iterator[Any]:
    """Outermost first."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env


@contextmanager
def unwatched(env: Env) -> Iterator[None]:
    """The rounds played meanwhile are no part of any training that a Watch follows."""
    with ExitStack() as watches:
        for wrapper in wrappers_of(env):
            if isinstance(wrapper, Watching):
                watches.callback(setattr, wrapper, "paused", wrapper.paused)
                wrapper.paused = True
        yield


def _stands_by(method: Any) -> bool:
    package = getattr(method, "__globals__", {}).get("__name__", "").partition(".")[0]
    owner = getattr(method, "__qualname__", "").partition(".")[0]
    return owner in _BYSTANDERS.get(package, ())


def observation_wrappers(env: Env) -> list[Any]:
    """Innermost first. Any wrapper that could change the game is refused."""
    wrappers = [*wrappers_of(env)]
    for wrapper in wrappers:
        cuts_short = isinstance(wrapper, gym.wrappers.TimeLimit) and (
            wrapper._max_episode_steps < _LONGEST_ROUND
        )
        if cuts_short or not (_stands_by(wrapper.step) and _stands_by(wrapper.reset)):
            name = type(wrapper).__name__
            raise Inexact(f"the wrapper {name} may change the rewards, the actions or the round")
    return [wrapper for wrapper in wrappers[::-1] if isinstance(wrapper, gym.ObservationWrapper)]


def has_own_mask(env: Env) -> bool:
    """Whether someone has said which actions are legal, other than by the rules."""
    on_base = "action_masks" in vars(env.unwrapped)
    wrappers = (one for one in wrappers_of(env) if not isinstance(one, Watching))
    return on_base or any(hasattr(wrapper, "action_masks") for wrapper in wrappers)


def mask_of(env: Env) -> Array:
    """The legal actions, found as MaskablePPO finds them."""
    if not isinstance(env.action_space, gym.spaces.Discrete):
        raise InputError(f"The actions are {env.action_space}. They must be Discrete.")
    everything = np.ones(env.action_space.n, np.int8)
    if not env.has_wrapper_attr("action_masks"):
        return everything
    given = env.get_wrapper_attr("action_masks")()
    mask = np.array(given, bool).ravel().astype(np.int8)
    if len(mask) == len(everything) and mask.any():
        return mask
    if not has_own_mask(env):  # A wrapper has numbered the actions anew.
        return everything
    raise InputError(
        f"action_masks() gave {short_repr(given)}. It needs {len(everything)} flags, at least one true."
    )


def decision_in(base: Env) -> tuple[int, int] | None:
    """The (situation, upcard) in front of the player, in an environment that we can read."""
    if isinstance(base, SingleSeatEnv):
        table = base.handle.tables[0]
        return None if table["over"] else (int(table["situation"]), int(table["upcard"]))
    if isinstance(base, toy_text.BlackjackEnv) and {*base.player, base.dealer[0]} <= _CARDS:
        hand = hand_of(base.player)
        if hand <= HAND[-1]:
            return int(situations(np.array(hand), 0, HIT_OR_STAND)), base.dealer[0]
    return None


def pose(base: Any, situation: int, upcard: int) -> None:
    """Lay out a decision for a mask to read. It cannot be played on."""
    if isinstance(base, SingleSeatEnv):
        base.show_decision(situation, upcard)
    else:
        base.player, base.dealer = cards_of(HAND[situation]), [upcard, 2]
