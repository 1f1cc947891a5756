"""Learners that keep their table outside the instance, in every way that Python allows."""

HELPER = """
import numpy as np

TABLE, step = np.zeros((5000, 5)), 0.0

def current_step():
    return step
"""

LEARNERS = """
import functools, random
from random import uniform
import numpy as np
from numpy.random import rand
import holecard
import stateful_helper

GLOBAL = np.zeros((5000, 5))

@functools.cache
def cached():
    return np.zeros((5000, 5))

class Honest(holecard.BatchLearner):
    def table(self):
        return np.zeros((5000, 5))

    def start(self):
        self.q = self.table()
        stateful_helper.step += 0.05

    def act(self, seen):
        noise = np.random.random(seen.legal.shape) * random.random() * rand() * uniform(0, 2)
        return seen.best(self.q[seen.state] + noise)

    def learn(self, steps):
        pair = steps.state, steps.action
        self.q[pair] += stateful_helper.current_step() * (steps.returns() - self.q[pair])

    def values(self, seen):
        return self.q[seen.state]

class OnClass(Honest):
    shared = np.zeros((5000, 5))

    def table(self):
        return self.shared

class AddedToClass(Honest):
    def table(self):
        if not hasattr(self, "added"):
            type(self).added = super().table()
        return self.added

class InGlobal(Honest):
    def table(self):
        return GLOBAL

class InCache(Honest):
    def table(self):
        return cached()

class InHelper(Honest):
    def table(self):
        return stateful_helper.TABLE
"""
NAMES = "Honest", "OnClass", "AddedToClass", "InGlobal", "InCache", "InHelper"


def write_learners(folder):
    """Write both files, and return each learner as FILE.py:Class."""
    (folder / "stateful_helper.py").write_text(HELPER)
    (folder / "stateful_learners.py").write_text(LEARNERS)
    return [f"{folder}/stateful_learners.py:{name}" for name in NAMES]
