"""The ordinary Gymnasium loop, for any agent and any wrappers."""

import time
from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, Interrupted
from holecard._util.parallel import Progress
from holecard.agents.agents import Agent, Inexact
from holecard.agents.environments import (
    Env,
    decision_in,
    has_own_mask,
    mask_of,
    unwatched,
    wrappers_of,
)
from holecard.agents.questions import Questions
from holecard.agents.replay import VarianceReducer
from holecard.envs.base import SingleSeatEnv
from holecard.exact.solution import solution_of
from holecard.game.actions import ACTIONS, STAND
from holecard.game.rules import Rules
from holecard.game.situations import HAND
from holecard.readers.audit import State, audit, kinds_of
from holecard.readers.qtables import QTable, key_of
from holecard.simulation.result import Simulation, Tally, largest_payout
from holecard.strategy.strategy import Strategy

_ENOUGH_ROUNDS = 100  # To tell how often a state begins one.
_MEETS_EVERY_TOTAL = 3000  # Rounds. The rarest, 4, comes once in 169.


class Seated(Agent):
    """A strategy that reads its cards off the table, whatever the wrappers show."""

    def __init__(self, strategy: Strategy, env: Env) -> None:
        self.strategy, self.base = strategy, env.unwrapped
        self.masked = has_own_mask(env)
        for wrapper in wrappers_of(env):
            renumbers = wrapper.action_space != self.base.action_space
            if renumbers or isinstance(wrapper, gym.ActionWrapper):
                raise InputError(
                    f"The wrapper {type(wrapper).__name__} changes what the actions mean. "
                    "Give the environment inside it, or a function of the observation."
                )

    def __call__(self, observation: Any, mask: Array) -> Array:
        if (decision := decision_in(self.base)) is None:
            return np.eye(len(mask))[STAND]
        situation, upcard = decision
        chances = self.strategy.probabilities[situation, upcard - 1, : len(mask)]
        if self.masked:
            check_allowed(chances, mask)
        return chances


def check_allowed(chances: Array, masks: Array) -> None:
    """A strategy says nothing of what to do when a mask forbids its choice."""
    for *_, action in np.argwhere(chances * (masks == 0)):
        raise InputError(
            f"The strategy would {ACTIONS[action]} where the environment's action mask forbids it. "
            "Say what is allowed in the rules, or give the environment without the mask."
        )


class _Watched(Agent):
    """A Q table, with a record of the states that it is asked about."""

    def __init__(self, table: QTable, env: Env) -> None:
        self.table, self.env = table, env
        self.met: dict[Hashable, State] = {}
        self.openings: Counter[Hashable] = Counter()

    def __call__(self, observation: Any, mask: Array) -> Array:
        key = key_of(observation)
        self.openings[key] += self.memory is None
        self.memory = key
        if key not in self.met:
            self.met[key] = State(key, mask, 0.0, ())
            if decision := decision_in(self.env.unwrapped):
                situation, upcard = decision
                self.met[key] = State(key, mask, 0.0, kinds_of(HAND[situation], upcard))
        return self.table(observation, mask)

    def states(self) -> list[State]:
        rounds = max(self.openings.total(), _ENOUGH_ROUNDS)
        return [met._replace(chance=self.openings[key] / rounds) for key, met in self.met.items()]


def _episode(agent: Agent, env: Env, seed: int | None, rng: np.random.Generator) -> float:
    observation, _ = env.reset(seed=seed)
    agent.memory, winnings, over = None, 0.0, False
    while not over:
        action = agent.choose(observation, mask_of(env), rng)
        observation, reward, terminated, truncated, _ = env.step(action)
        winnings += float(reward)
        over = terminated or truncated
    return winnings


def _fair_rounds(agent: Agent, env: Env, seed: int) -> VarianceReducer | None:
    base = env.unwrapped
    if not isinstance(base, SingleSeatEnv):
        return None
    guess = agent.strategy if isinstance(agent, Seated) else solution_of(base.rules).basic
    return VarianceReducer(base, guess, seed)


def _play(agent: Agent, env: Env, episodes: int, seed: int, progress: Progress) -> Simulation:
    rng, sums = np.random.default_rng([seed, 1]), np.zeros(3)
    rules = getattr(env.unwrapped, "rules", None)
    largest_win = largest_payout(rules) if isinstance(rules, Rules) else 0.0
    fair = _fair_rounds(agent, env, seed)
    start = time.perf_counter()
    try:
        for episode in range(episodes):
            winnings = _episode(agent, env, None if episode else seed, rng)
            if fair:
                fair.record(winnings, episodes - episode)
            sums += 1, winnings, winnings**2
            largest_win = max(largest_win, abs(winnings))
            progress(episode + 1, episodes)
    except KeyboardInterrupt:
        if not sums.any():
            raise
    plain = Simulation.of(Tally(*sums), time.perf_counter() - start, largest_win)
    return fair.reduce(plain) if fair else plain


def play_out(agent: Agent, env: Env, episodes: int, seed: int, progress: Progress) -> Simulation:
    """A Q table is checked against the whole game if that can be listed, or else the part met."""
    missing = 0
    if isinstance(agent, QTable):
        try:
            missing = audit(agent, Questions(env).states(), env.observation_space)
        except Inexact:
            agent = _Watched(agent, env)
    with unwatched(env):
        result = _play(agent, env, episodes, seed, progress)
    if isinstance(agent, _Watched):
        whole = result.rounds >= _MEETS_EVERY_TOTAL
        missing = audit(agent.table, agent.states(), env.observation_space, whole)
    result = replace(result, missing_states=missing)
    if result.rounds < episodes:
        raise Interrupted(result)
    return result
