"""Default settings that depend on the length of a run.

A short run does best with larger steps and less time spent exploring at random than a long one. So
each such default was tuned twice, and a run of a length in between takes a value in between.
"""

import math
from typing import NamedTuple

from holecard.learners.interface import Learner

SHORT_RUN, LONG_RUN = 200_000, 10_000_000  # In rounds. The first is the benchmark's usual budget.


class ByBudget(NamedTuple):
    """A positive default setting that has one value in short training runs and another in long.

    Attributes:
        short: The value for a budget of `SHORT_RUN` rounds or fewer.
        long: The value for a budget of `LONG_RUN` rounds or more.
    """

    short: float
    long: float

    def at(self, rounds: float) -> float:
        """Return the setting's value for a budget of `rounds`, interpolated on log scales."""
        if rounds >= LONG_RUN:
            return self.long
        share = math.log(max(rounds / SHORT_RUN, 1)) / math.log(LONG_RUN / SHORT_RUN)
        return self.short * (self.long / self.short) ** share

    def of(self, learner: Learner) -> float:
        """Return the setting's value for a learner's budget.

        A card counter gets the value for long runs, since the count's effects are small and it must
        average many rounds.
        """
        return self.long if learner.states.shoe_width else self.at(learner.budget)
