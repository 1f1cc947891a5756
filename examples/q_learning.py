"""Q-learning in the plain Gymnasium loop, ending in an exact score."""

from collections import defaultdict

import gymnasium as gym
import numpy as np

import holecard

env = gym.make("holecard/Blackjack-v0", rules=holecard.Rules(max_hands=1))
q, updates = defaultdict(lambda: np.zeros(5)), defaultdict(lambda: np.zeros(5))
rng = np.random.default_rng(0)
observation, info = env.reset(seed=0)

for _ in range(1_000_000):
    state, legal = tuple(observation), np.flatnonzero(info["action_mask"])
    action = rng.choice(legal) if rng.random() < 0.3 else legal[q[state][legal].argmax()]
    observation, target, over, _, info = env.step(action)
    if over:
        observation, info = env.reset()
    else:
        target += q[tuple(observation)][info["action_mask"] == 1].max()
    updates[state][action] += 1  # A step size of 1/n makes each value a plain average.
    q[state][action] += (target - q[state][action]) / updates[state][action]

score = holecard.score(q, env)
print(f"Exact EV {score.ev:+.3%}, regret {score.regret:.3%}")
print("Costliest mistake:", score.mistakes[0])
