"""Workloads for timing Gymnasium environments, holecard's and other libraries'."""

import os
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import envpool
import gymnasium as gym
import jax
import numpy as np
from gymnasium.envs.tabular.blackjack import BlackjackFunctional

TABLES = 4096
Work = Callable[[], float]  # Returns how many units of work it did.


def stepping(env: Any, steps: int) -> Work:
    """Return work that hits or stands at random, and resets after each round."""
    actions = np.random.default_rng(0).integers(2, size=steps).tolist()
    env.reset(seed=0)

    def work() -> float:
        for action in actions:
            if env.step(action)[2]:
                env.reset()
        return steps

    return work


def vector_stepping(envs: Any, steps: int) -> Work:
    """Return work that steps a vector environment of `TABLES` tables at random."""
    actions = np.random.default_rng(0).integers(2, size=(steps, TABLES))
    envs.reset()

    def work() -> float:
        for row in actions:
            np.asarray(envs.step(row)[1])  # Waits for a result that is computed lazily.
        return steps * TABLES

    return work


def minari_collecting(rounds: int, folder: str) -> Work:
    """Return work that records random play of holecard's `Blackjack-v0` with Minari's collector.

    The episodes are written to a temporary file in `folder`.
    """
    import minari

    os.environ["MINARI_DATASETS_PATH"] = folder

    def work() -> float:
        env = minari.DataCollector(gym.make("holecard/Blackjack-v0"), record_infos=True)
        for _ in range(rounds):
            (_, info), over = env.reset(), False
            while not over:
                _, _, over, _, info = env.step(env.action_space.sample(info["action_mask"]))
        env.close()
        return rounds

    return work


def envpool_blackjack() -> Any:
    """Return EnvPool's vector environment."""
    return envpool.make_gymnasium("Blackjack-v1", num_envs=TABLES)


class JaxBlackjack:
    """Gymnasium's functional blackjack at its fastest: step and reset in one compiled call."""

    def __init__(self) -> None:
        game = BlackjackFunctional()

        def step(state: Any, action: Any, key: Any) -> Any:
            after = game.transition(state, action, key)
            reward, over = game.reward(state, action, after, key), game.terminal(after, key)
            fresh = game.initial(jax.random.fold_in(key, 1))
            after = jax.tree.map(lambda new, old: jax.numpy.where(over, new, old), fresh, after)
            return after, game.observation(after, key), reward, over

        def step_all(states: Any, actions: Any, key: Any) -> Any:
            keys = jax.random.split(key, TABLES + 1)
            return keys[0], *jax.vmap(step)(states, actions, keys[1:])

        self.start, self.step_all = jax.vmap(game.initial), jax.jit(step_all)

    def reset(self) -> None:
        self.key = jax.random.PRNGKey(0)
        self.states = self.start(jax.random.split(self.key, TABLES))

    def step(self, actions: Any) -> Any:
        self.key, self.states, *results = self.step_all(self.states, actions, self.key)
        return results


def python_q_learning(rounds: int) -> Work:
    """Return work that trains a Q table on Blackjack-v1, in the usual plain Python loop."""
    env = gym.wrappers.RecordEpisodeStatistics(gym.make("Blackjack-v1"))
    q: dict[Any, Any] = defaultdict(lambda: np.zeros(2))

    def work() -> float:
        for _ in range(rounds):
            (state, _), over = env.reset(), False
            while not over:
                explore = np.random.random() < 0.3
                action = env.action_space.sample() if explore else int(np.argmax(q[state]))
                next_state, reward, over, _, _ = env.step(action)
                q[state][action] += 0.01 * (
                    reward + (not over) * np.max(q[next_state]) - q[state][action]
                )
                state = next_state
        return rounds

    return work
