"""Rounds played by a strategy, with the chances that it gave each action."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from holecard._util.compiled import Array
from holecard.agents.environments import Env, current_decision, default_env
from holecard.envs.blackjack import BlackjackEnv
from holecard.game.actions import MASKS, ONLY_STAND
from holecard.game.rules import Rules
from holecard.game.situations import (
    MASK,
    Observe,
    observations,
    reachable,
    situation_count,
    unique_rows,
)
from holecard.strategy.strategy import FIXED_STRATEGIES, Strategy


class Episode(NamedTuple):
    """As in Minari, `observations` and `infos` have a row more than there are steps."""

    seed: int  # With which `reset` deals this round again.
    observations: list[Any]
    actions: list[int]
    rewards: list[float]
    infos: dict[str, Array]


def exploring(strategy: Strategy, epsilon: float, rules: Rules) -> Strategy:
    """At each decision, with the chance `epsilon`, any legal action is played instead."""
    own = strategy.extended_to(rules).probabilities[: situation_count(rules)]
    at_random = FIXED_STRATEGIES["random"](rules).probabilities
    return Strategy((1 - epsilon) * own + epsilon * at_random).with_rules(rules)


def _goes_by_totals(strategy: Strategy, rules: Rules) -> bool:
    met = reachable(rules)
    chances = strategy.probabilities[met]
    first, look = unique_rows(observations(rules, "total")[met])
    return np.allclose(chances, chances[first][look])


def env_to_log(behaviour: Strategy, rules: Rules, own: Env | None, observe: Observe | None) -> Env:
    """A new one like the agent's `own`, without wrappers, or one that shows what it goes by."""
    if not (observe or own or _goes_by_totals(behaviour, rules)):
        observe = "composition"
    like = (own or default_env(rules)).unwrapped
    if isinstance(like, BlackjackEnv):
        observe = observe or like.observe
    if observe:
        return gym.make("holecard/Blackjack-v0", rules=rules, observe=observe)
    return gym.make("holecard/Classic-v0", rules=rules)


def _choice(behaviour: Strategy, env: Env) -> tuple[Array, Array]:
    """The legal actions and their chances. A round that is over can only be stood on."""
    if decision := current_decision(env):
        situation, upcard = decision
        return MASK[situation], behaviour.probabilities[situation, upcard - 1]
    return MASKS[ONLY_STAND], MASKS[ONLY_STAND]


def _episode(behaviour: Strategy, env: Any, rng: np.random.Generator) -> Episode:
    seed, width = int(rng.integers(2**63)), env.action_space.n
    observation, info = env.reset(seed=seed)
    seen, actions, rewards = [], [], []
    masks, chances, hands = [], [], []
    over = False
    while True:
        mask, chance = _choice(behaviour, env)
        seen.append(observation)
        masks.append(mask[:width])
        chances.append(chance[:width])
        hands.append(info.get("hand", 0))
        if over:
            break
        actions.append(int(rng.choice(width, p=chances[-1])))
        observation, reward, over, _, info = env.step(actions[-1])
        rewards.append(float(reward))
    infos = {
        "action_mask": np.array(masks, np.int8),
        "action_probabilities": np.array(chances, float),
        "hand": np.array(hands, np.int8),
    }
    return Episode(seed, seen, actions, rewards, infos)


def episodes(behaviour: Strategy, env: Env, seed: int) -> Iterator[Episode]:
    """Without end. A longer log starts with the rounds of a shorter one."""
    rng = np.random.default_rng(seed)
    while True:
        yield _episode(behaviour, env.unwrapped, rng)
