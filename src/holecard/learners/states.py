"""A learner's states: the decisions it can meet, merged where they look the same to it."""

from functools import lru_cache
from typing import Literal

import numpy as np

from holecard._util.compiled import Array
from holecard.game.actions import ACTIONS, HIT_OR_STAND, MASKS, STAND
from holecard.game.count import COUNTS
from holecard.game.hands import ACE
from holecard.game.house import house_of
from holecard.game.rules import Rules
from holecard.game.situations import (
    EACH_UPCARD,
    HAND,
    MASK,
    Observe,
    observation_layout,
    observations,
    reachable,
    situations,
    unique_rows,
)
from holecard.strategy.strategy import Strategy

Observed = Literal["total", "composition", "count", "shoe"]
COUNTING = ("count", "shoe")
NONE = -1  # No state, or no step.


def _frozen(array: Array) -> Array:
    """Later runs get the same arrays, so no learner may write into them."""
    array.flags.writeable = False
    return array


class HandStates:
    """Which state each decision is. A model-free learner is not told.

    Whether a hand came from a split is left out: what matters of it shows in what is legal.
    """

    def __init__(self, rules: Rules, observe: Observe) -> None:
        met = reachable(rules)
        names = observation_layout(rules, observe).names
        seen = np.delete(observations(rules, observe), names.index("from_split"), axis=-1)
        _, look = unique_rows(seen.reshape(-1, seen.shape[-1]))
        looks, first = np.unique(look[met.ravel()], return_index=True)
        self.situation, self.up = _frozen(np.argwhere(met)[first].T)  # A decision for each state.
        self.rows = _frozen(seen[self.situation, self.up])
        self.columns = tuple(name for name in names if name != "from_split")
        self.legal = _frozen(MASK[self.situation])

        state = np.full(look.max() + 1, NONE, np.int32)
        state[looks] = np.arange(len(looks))
        own = state[look].reshape(met.shape)
        # Other rules bring other decisions. Those borrow the state of the same hand, unsplit.
        hand = HAND[: len(met), None]
        unsplit = situations(hand, 0, house_of(rules).offered()[hand, EACH_UPCARD])
        self.of = _frozen(
            np.where(own == NONE, own[unsplit, EACH_UPCARD], own)
        )  # [situation, upcard - 1]

    def __len__(self) -> int:
        return len(self.situation)

    def _by_decision(self, table: Array, illegal: float) -> Array:
        standing = np.where(np.arange(len(ACTIONS)) == STAND, 0.0, illegal)  # The row of NONE.
        return np.vstack([np.where(self.legal, table, illegal), standing])[self.of]

    def greedy(self, values: Array) -> Strategy:
        return Strategy.greedy(self._by_decision(values, -np.inf))

    def weighted(self, probabilities: Array) -> Strategy:
        return Strategy.weighted(self._by_decision(probabilities, 0.0))


@lru_cache(maxsize=4)
def hand_states(rules: Rules, observe: Observed) -> HandStates:
    return HandStates(rules, "composition" if observe == "composition" else "total")


class States:
    """All that a learner can tell apart. A state is a row number in `rows` and `legal`.

    A counter has one more look after those of its hands, the offer of insurance. With a count,
    each look is `per_look` states in a row, one for each count.
    """

    def __init__(self, rules: Rules, observe: Observed) -> None:
        hands = hand_states(rules, observe)
        rows, legal, self.columns = hands.rows, hands.legal, hands.columns
        if observe in COUNTING:
            shown = {"upcard": ACE, "may_stand": 1, "may_hit": 1}
            offer = np.array([shown.get(name, 0) for name in self.columns], rows.dtype)
            rows, legal = np.vstack([rows, offer]), np.vstack([legal, MASKS[HIT_OR_STAND] > 0])
        self.one_hot = _frozen(  # [look, feature]
            np.hstack([np.eye(column.max() + 1, dtype="f4")[column] for column in rows.T])
        )
        self.per_look = len(COUNTS) if observe == "count" else 1
        self.watched = {"count": 1, "shoe": 10}.get(observe, 0)  # Numbers that tell of the shoe.
        self.features = self.one_hot.shape[1] + self.watched
        if observe == "count":
            counts = np.tile(COUNTS, len(rows)).astype(rows.dtype)
            rows = np.column_stack([rows.repeat(len(COUNTS), axis=0), counts])
            self.columns += ("count",)
        self.rows = _frozen(rows)
        self.legal = _frozen(legal.repeat(self.per_look, axis=0))

    def __len__(self) -> int:
        return len(self.rows)
