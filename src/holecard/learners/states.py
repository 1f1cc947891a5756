"""A learner's states: the decisions it can meet, merged where they look the same to it."""

from functools import lru_cache

import numpy as np

from holecard.game.actions import STAND
from holecard.game.house import house_of
from holecard.game.observations import (
    SPLIT_COLUMN,
    Observe,
    column_names,
    distinct,
    observations,
)
from holecard.game.rules import Rules
from holecard.game.situations import DECISIONS, HAND, MASK, reachable, situations
from holecard.strategy.table import Strategy
from holecard.support.compiled import Array
from holecard.support.errors import InputError


class States:
    """Whether a hand came from a split is left out: what matters of it shows in what is legal."""

    def __init__(self, rules: Rules, observe: Observe) -> None:
        met = reachable(rules)
        seen = np.delete(observations(observe), SPLIT_COLUMN, axis=-1)
        _, look = distinct(seen.reshape(-1, seen.shape[-1]))
        looks, first = np.unique(look[met.ravel()], return_index=True)
        self.situation, self.up = np.argwhere(met)[first].T  # One decision for each state.
        self.rows = seen[self.situation, self.up]
        self.columns = [name for name in column_names(observe) if name != "from_split"]
        self.legal = MASK[self.situation]

        state = np.full(look.max() + 1, -1, np.int32)
        state[looks] = np.arange(len(looks))
        own = state[look].reshape(DECISIONS)
        # Other rules bring other decisions. Those borrow the state of the same hand, unsplit.
        unsplit = situations(HAND, 0, house_of(rules).legal[HAND, 0, 1])
        self.of = np.where(own >= 0, own, own[unsplit])  # [situation, upcard - 1], or -1
        for shared in (self.situation, self.up, self.rows, self.legal, self.of):
            shared.flags.writeable = False  # Later runs get the same arrays.

    def __len__(self) -> int:
        return len(self.situation)

    def _spread(self, table: Array, unknown: float) -> Array:
        if np.isnan(table[self.legal]).any():
            raise InputError("The learner has a value of NaN for a legal action.")
        otherwise = np.where(np.arange(5) == STAND, 0.0, unknown)
        return np.vstack([np.where(self.legal, table, unknown), otherwise])[self.of]

    def greedy(self, values: Array) -> Strategy:
        return Strategy.greedy(self._spread(values, -np.inf))

    def weighted(self, probabilities: Array) -> Strategy:
        return Strategy.weighted(self._spread(probabilities, 0.0))


@lru_cache(maxsize=4)
def states_of(rules: Rules, observe: Observe) -> States:
    return States(rules, observe)
