"""Work to time on any Gymnasium environment, ours or another's."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

TABLES = 4096
Work = Callable[[], float]  # Returns how many units of work it did.


def stepping(env: Any, steps: int) -> Work:
    """Hit or stand on a coin, resetting as needed."""
    actions = np.random.default_rng(0).integers(2, size=steps).tolist()
    env.reset(seed=0)

    def work() -> float:
        for action in actions:
            if env.step(action)[2]:
                env.reset()
        return steps

    return work


def vector_stepping(envs: Any, steps: int) -> Work:
    actions = np.random.default_rng(0).integers(2, size=(steps, TABLES))
    envs.reset()

    def work() -> float:
        for row in actions:
            np.asarray(envs.step(row)[1])  # Waits for a result that is computed lazily.
        return steps * TABLES

    return work


def envpool_blackjack() -> Any:
    import envpool

    return envpool.make_gymnasium("Blackjack-v1", num_envs=TABLES)


def jax_blackjack() -> Any:
    from gymnasium.envs.functional_jax_env import FunctionalJaxVectorEnv
    from gymnasium.envs.tabular.blackjack import BlackjackFunctional

    game = BlackjackFunctional()
    import jax

    game.transform(jax.jit)
    return FunctionalJaxVectorEnv(game, TABLES, metadata={"autoreset_mode": "NextStep"})


def python_q_learning(rounds: int) -> Work:
    """The usual tutorial loop over Blackjack-v1."""
    env = gym.wrappers.RecordEpisodeStatistics(gym.make("Blackjack-v1"))
    q: dict[Any, Any] = defaultdict(lambda: np.zeros(2))

    def work() -> float:
        for _ in range(rounds):
            (state, _), over = env.reset(), False
            while not over:
                explore = np.random.random() < 0.3
                action = env.action_space.sample() if explore else int(np.argmax(q[state]))
                following, reward, over, _, _ = env.step(action)
                q[state][action] += 0.01 * (
                    reward + (not over) * np.max(q[following]) - q[state][action]
                )
                state = following
        return rounds

    return work
