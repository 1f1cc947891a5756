"""Reinforcement learning algorithms, and the loop that trains them.

A learner sees only the rounds that it plays. Nothing here may import the solver, a strategy chart
or the simulator's control variates. Section numbers in these modules refer to Sutton and Barto,
*Reinforcement Learning: An Introduction*, second edition.

The interface:

- `interface`: `Learner`, and the observations and transitions that it receives.
- `states`: the state space.
- `registry`: finding a learner by name, and checking its settings.
- `policies`: greedy, ε-greedy and sampled action selection.
- `schedules`: default settings that depend on the length of a run.

The methods:

- `tabular`: Q-learning, double Q-learning, SARSA, expected SARSA and Monte Carlo control.
- `policy_gradient`: REINFORCE with a baseline.
- `neural_sarsa`: semi-gradient SARSA with a small network.
- `deep`, `dqn`, `ppo`: deep Q-learning and proximal policy optimisation, in JAX.
- `gp_q`: fitted Q-iteration with Gaussian process regression.
- `covariance`, `gaussian_process`: that regression's covariance function, and its posterior.
- `model`: the default learner, which estimates a model of the shoe and plans with it.
- `model_counting`: the default learner as a card counter.
- `planning`: the dynamic programming that both of them use.

The training loop:

- `loop`: `TrainingLoop`, which deals rounds and calls the learner.
- `dealing`, `shoes`: its compiled game, which plays thousands of rounds side by side.
"""

# The manual documents these two under this package's name.
from holecard.learners.interface import Cards, Game

__all__ = ["Cards", "Game"]
