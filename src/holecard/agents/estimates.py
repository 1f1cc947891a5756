"""What an agent thinks that its actions are worth, against Q*."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.exact.evaluation import Evaluation, evaluate
from holecard.exact.solution import solution_of
from holecard.game.actions import ACTIONS
from holecard.game.rules import Rules
from holecard.strategy.strategy import Strategy


@lru_cache(maxsize=4)
def best_play(rules: Rules) -> Evaluation:
    solution = solution_of(rules)
    return evaluate(solution, Strategy.from_actions(solution.best_actions))


class Errors(NamedTuple):
    """One entry for each legal action of each state. The weights add up to 1."""

    state: Array
    action: Array
    own: Array
    exact: Array
    weight: Array

    @property
    def squares(self) -> Array:
        """Each entry's part of the mean squared error."""
        return self.weight * (self.own - self.exact) ** 2

    @property
    def root_mean_square(self) -> float:
        return float(np.sqrt(self.squares.sum()))


class Estimates(NamedTuple):
    state_of: Array  # [situation, upcard - 1], or -1
    q: Array  # [state, action], and NaN where the action is not legal

    def errors(self, rules: Rules) -> Errors:
        """A state counts as often as best play meets it, and its legal actions count equally."""
        exact = best_play(rules).pooled(self.state_of, len(self.q))
        counted = ~np.isnan(self.q + exact.q)
        state, action = np.nonzero(counted)
        weight = exact.visits[state] / counted.sum(axis=1)[state]
        return Errors(state, action, self.q[counted], exact.q[counted], weight / weight.sum())


def estimates_of(state_of: Array, values: Array, legal: Array) -> Estimates | None:
    """None if `values[state, action]` are all absent, or are probabilities.

    An absent value is NaN, and counts as 0: an agent gains nothing by leaving states out.
    """
    known = np.where(np.isfinite(values), values, 0.0)
    sums = known[known.any(axis=1)].sum(axis=1)
    if known.min() >= 0 and np.allclose(sums, 1, atol=0.02):
        return None
    q = np.full((len(values), len(ACTIONS)), np.nan)
    q[:, : values.shape[1]] = np.where(legal, known, np.nan)
    return Estimates(state_of, q)
