"""The state space of a learner. Decisions that look the same to the learner share one state.

`States` is what a learner is given: a numbered list of observations with their legal actions.
`HandStates` also maps the game's decisions to those states, which turns a table of action values
into a `Strategy` that can be scored.
"""

from functools import cached_property, lru_cache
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
    LEGAL,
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
COUNTING = ("count", "shoe")  # The observations that describe the remaining shoe.
NONE = -1  # The index that stands for no state or no step.


def _read_only(array: Array) -> Array:
    """Protect an array that is cached, so that one learner cannot change it for later runs."""
    array.flags.writeable = False
    return array


class HandStates:
    """A learner's states for a hand against an upcard, and the state that each decision falls in.

    The game tells decisions apart more finely than a learner does. It identifies each by the upcard
    and a "situation": a number for the exact cards held, whether they came from a split, and the
    legal actions. Decisions that look the same to the learner share a state. A state records
    neither a card count nor whether its hand came from a split, since its legal actions already
    show what a split changes. A model-free learner is never given this object.

    Attributes:
        rows: [state, column]: each state's observation.
        columns: The names of the observation's columns.
        legal: [state, action]: whether the action is legal.
        situation: [state]: the situation of one decision that belongs to the state.
        up: [state]: the upcard of that decision, minus 1.
        of: [situation, upcard - 1]: the state of each decision, or NONE.
    """

    def __init__(self, rules: Rules, observe: Observe) -> None:
        can_occur = reachable(rules)
        names = observation_layout(rules, observe).names
        observed = np.delete(observations(rules, observe), names.index("from_split"), axis=-1)
        _, group = unique_rows(observed.reshape(-1, observed.shape[-1]))
        groups, first = np.unique(group[can_occur.ravel()], return_index=True)
        self.situation, self.up = _read_only(np.argwhere(can_occur)[first].T)
        self.rows = _read_only(observed[self.situation, self.up])
        self.columns = tuple(name for name in names if name != "from_split")
        self.legal = _read_only(MASK[self.situation])

        state_of_group = np.full(group.max() + 1, NONE, np.int32)
        state_of_group[groups] = np.arange(len(groups))
        state = state_of_group[group].reshape(can_occur.shape)
        # A run may be scored under other rules, which bring decisions that it never met.
        # Each of those takes the state of the same hand, unsplit.
        hand = HAND[: len(can_occur), None]
        unsplit = situations(hand, 0, house_of(rules).offered()[hand, EACH_UPCARD])
        self.of = _read_only(np.where(state == NONE, state[unsplit, EACH_UPCARD], state))

    def __len__(self) -> int:
        return len(self.situation)

    @cached_property
    def _groups(self) -> tuple[Array, Array, Array]:
        """Group the game's decisions that have the same state and the same legal actions.

        A policy acts alike throughout a group, and there are far fewer groups than decisions.

        Returns:
            Each group's state, or NONE. Whether each action is legal, by [group, action]. The group
            of each decision, by [situation, upcard - 1].
        """
        keys = self.of * len(MASKS) + LEGAL[: len(self.of), None]
        distinct, group = np.unique(keys, return_inverse=True)
        state, legal = np.divmod(distinct, len(MASKS))
        return state, MASKS[legal] > 0, group.reshape(keys.shape)

    def _by_group(self, table: Array, illegal: float) -> Array:
        """Expand `table[state, action]` to a row for each (state, legal actions) in `_groups`.

        An action that is not legal gets the entry `illegal`. So does every action but standing in a
        decision that belongs to no state.
        """
        state, legal, _ = self._groups
        standing = np.where(np.arange(len(ACTIONS)) == STAND, 0.0, illegal)
        by_state = np.vstack([np.where(self.legal, table, illegal), standing])
        return np.where(legal, by_state[state], illegal)

    def greedy(self, values: Array) -> Strategy:
        """Return the strategy that takes the best legal action of `values[state, action]`."""
        *_, group = self._groups
        return Strategy.from_actions(self._by_group(values, -np.inf).argmax(axis=1)[group])

    def weighted(self, weights: Array) -> Strategy:
        """Return a strategy that takes legal actions in proportion to `weights[state, action]`."""
        *_, group = self._groups
        legal = self._by_group(weights, 0.0)
        legal[:, STAND] += ~legal.any(axis=1)
        return Strategy((legal / legal.sum(axis=1, keepdims=True)).take(group, axis=0))


@lru_cache(maxsize=4)
def hand_states(rules: Rules, observe: Observed) -> HandStates:
    """Return the learner's states for a hand against an upcard, without any card count.

    With `observe="composition"`, hands are told apart by their exact cards. With "total", and with
    the card-counting modes "count" and "shoe", they are told apart only by their totals.
    """
    return HandStates(rules, "composition" if observe == "composition" else "total")


class States:
    """All the states that a learner can tell apart. A state is a row number in `rows` and `legal`.

    A "hand state" is what the learner observes of its hand, the upcard and the legal actions. For
    most learners, the states are just the hand states. A learner that counts cards has one extra
    hand state, at the end, for being offered insurance. If it observes a count such as Hi-Lo's, it
    has a separate state for every pair of a hand state and a count.

    Attributes:
        rows: [state, column]: each state's observation, as small whole numbers.
        columns: The names of the observation's columns.
        legal: [state, action]: whether the action is legal.
        features: The length of `Seen.features`, which is the width of a network's input.
        one_hot: [hand state, feature]: the one-hot part of those features.
        per_hand: The number of consecutive states that share a hand state.
        shoe_width: How many numbers describe the shoe in an observation: 1 for a count, 10 for its
            composition, or 0.
    """

    def __init__(self, rules: Rules, observe: Observed) -> None:
        hands = hand_states(rules, observe)
        rows, legal, self.columns = hands.rows, hands.legal, hands.columns
        if observe in COUNTING:
            nonzero = {"upcard": ACE, "may_stand": 1, "may_hit": 1}
            insurance = np.array([nonzero.get(name, 0) for name in self.columns], rows.dtype)
            rows, legal = np.vstack([rows, insurance]), np.vstack([legal, MASKS[HIT_OR_STAND] > 0])
        self.one_hot = _read_only(
            np.hstack([np.eye(column.max() + 1, dtype="f4")[column] for column in rows.T])
        )
        self.per_hand = len(COUNTS) if observe == "count" else 1
        self.shoe_width = {"count": 1, "shoe": 10}.get(observe, 0)
        self.features = self.one_hot.shape[1] + self.shoe_width
        if observe == "count":
            counts = np.tile(COUNTS, len(rows)).astype(rows.dtype)
            rows = np.column_stack([rows.repeat(len(COUNTS), axis=0), counts])
            self.columns += ("count",)
        self.rows = _read_only(rows)
        self.legal = _read_only(legal.repeat(self.per_hand, axis=0))

    def __len__(self) -> int:
        return len(self.rows)
