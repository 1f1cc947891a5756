"""Stable-Baselines3's PPO as a function for the benchmark. Needs: pip install stable-baselines3

Run it with: holecard benchmark examples/sb3_benchmark.py:train --tasks classic-v1
"""

import copy
from contextlib import suppress

import torch
from gymnasium.wrappers import FlattenObservation
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import holecard


def train(env, rounds, seed, learning_rate=0.002):
    """Train PPO until the environment's budget of rounds is spent, and return the model."""
    torch.set_num_threads(1)  # The benchmark already makes one run on each core.
    # Copies share the budget. PPO cannot take classic-v1's tuples, so observations are flattened.
    tables = make_vec_env(lambda: FlattenObservation(copy.deepcopy(env)), n_envs=32, seed=seed)
    model = PPO(
        "MlpPolicy",
        tables,
        learning_rate=lambda _: learning_rate * env.rounds_left / rounds,
        n_steps=64,
        batch_size=512,
        n_epochs=4,
        gamma=1,
        ent_coef=0.03,
        seed=seed,
    )
    # PPO counts steps, and a round takes one or more. So it runs until the environment stops it.
    with suppress(holecard.BudgetSpent):
        model.learn(total_timesteps=100 * rounds)
    return model  # It is scored behind the observation wrappers that it was trained with.
