"""A complete learner: Q-learning that explores by upper confidence bounds (Sutton and Barto, 2.7).

holecard compare examples/ucb.py:UCB examples/ucb.py:UCB:c=0.5 q-learning --rounds 50k
"""

import numpy as np

import holecard


class UCB(holecard.Learner):
    c: float = 1.0  # A setting: how strongly to favour actions that have seldom been tried.

    def start(self):
        self.q = np.zeros((len(self.states), 5))
        self.visits = np.zeros((len(self.states), 5))

    def act(self, seen):
        visits = self.visits[seen.state]
        bonus = self.c * np.sqrt(np.log(visits.sum() + 2) / (visits + 1e-9))
        return seen.best(self.q[seen.state] + bonus)

    def learn(self, step):
        next_value = sum(self.q[later.state, later.legal].max() for later in step.following)
        pair = step.state, step.action
        self.visits[pair] += 1
        self.q[pair] += (step.reward + next_value - self.q[pair]) / self.visits[pair]

    def values(self, seen):
        return self.q[seen.state]
