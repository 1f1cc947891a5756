"""The tutorial's environment and its Q-learner, in the plain Gymnasium loop. Read this first.

Its oddities are kept, because the published figure depends on them. Each is marked "As published".
"""

from typing import Any

import gymnasium as gym
import numpy as np

from holecard._util.compiled import Array
from holecard.game.hands import TOTAL, hand_of

BET, PENALTY = 100.0, -1000.0  # Dollars.
ACTIONS = 4  # Stand, hit, double, surrender.
STATES = (32, 27, 2, 2)  # Total, the dealer's number, an ace counts as 11, has hit.

State = tuple[int, int, int, int]


class TutorialGame(gym.Wrapper[Any, Any, Array, int]):
    def __init__(self) -> None:
        super().__init__(gym.make("holecard/Blackjack-v0", rules="tutorial"))
        self.action_space = gym.spaces.Discrete(ACTIONS)
        self.observation_space = gym.spaces.Tuple([*map(gym.spaces.Discrete, STATES)])

    def reset(self, **arguments: Any) -> tuple[State, dict[str, Any]]:
        observation, self.info = self.env.reset(**arguments)
        total, soft, upcard = observation[:3].tolist()
        self.state: State = total, upcard, soft, 0
        return self.state, self.info

    def step(self, action: int) -> tuple[State, float, bool, bool, dict[str, Any]]:
        if not self.info["action_mask"][action]:
            return self.state, PENALTY, False, False, self.info  # As published: nothing changes.
        observation, reward, over, _, self.info = self.env.step(action)
        total, soft, dealer = observation[:3].tolist()
        if over:  # As published: the dealer's total takes the upcard's place.
            dealer = int(TOTAL[hand_of(self.info["dealer"])])
        self.state = total, dealer, soft, int(self.state[3] or action == 1)
        return self.state, BET * float(reward), over, False, self.info


def q_learning(
    rounds: int = 50_000,
    seed: int = 0,
    epsilon: float = 0.1,
    alpha: float = 0.1,
    gamma: float = 0.9,
) -> tuple[Array, Array]:
    """The Q table, and each round's total reward."""
    env, rng = TutorialGame(), np.random.default_rng([seed, 1])
    q, rewards = np.zeros((*STATES, ACTIONS)), np.zeros(rounds)

    for episode in range(rounds):
        state, _ = env.reset(seed=None if episode else seed)
        over = False
        while not over:
            # As published: values that add up to zero are taken for a state never seen.
            if rng.random() < epsilon or sum(q[state]) == 0:
                action = int(rng.random() * ACTIONS)
            else:
                action = int(q[state].argmax())

            following, reward, over, _, _ = env.step(action)

            # As published: this bootstraps from the last observation too. After a surrender that
            # can look like a real state, whose value then leaks into the surrender's.
            target = reward + gamma * q[following].max()
            q[state][action] += alpha * (target - q[state][action])
            state = following
            rewards[episode] += reward
    return q, rewards
