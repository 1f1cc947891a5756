"""MaskablePPO, ending in an exact score. Needs: pip install sb3-contrib

It finds the legal actions through the environment's `action_masks()`.
"""

import gymnasium as gym
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env

import holecard

tables = make_vec_env(lambda: gym.make("holecard/Blackjack-v0"), n_envs=32, seed=0)
model = MaskablePPO(
    "MlpPolicy", tables, n_steps=128, batch_size=512, gamma=1, ent_coef=0.03, seed=0
)
model.learn(500_000)

score = holecard.score(model, gym.make("holecard/Blackjack-v0"))
print(f"Exact EV {score.ev:+.3%}, regret {score.regret:.3%}")
print("Costliest mistake:", score.mistakes[0])
