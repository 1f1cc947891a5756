"""A whole learner: upper confidence bounds (Sutton and Barto, section 2.7) in every state.

holecard compare examples/ucb.py:UCB examples/ucb.py:UCB:c=0.5 q-learning --rounds 50k
"""

import numpy as np

import holecard


class UCB(holecard.Learner):
    c: float = 1.0  # A setting: how much an action that was seldom tried is favoured.

    def start(self):
        self.q = np.zeros((len(self.states), 5))
        self.tried = np.zeros((len(self.states), 5))

    def act(self, seen):
        tried = self.tried[seen.state]
        bonus = self.c * np.sqrt(np.log(tried.sum() + 2) / (tried + 1e-9))
        return seen.best(self.q[seen.state] + bonus)

    def learn(self, step):
        onward = sum(self.q[later.state, later.legal].max() for later in step.following)
        pair = step.state, step.action
        self.tried[pair] += 1
        self.q[pair] += (step.reward + onward - self.q[pair]) / self.tried[pair]

    def values(self, seen):
        return self.q[seen.state]
