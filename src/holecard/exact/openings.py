"""What each action is worth on two cards, given how later hands hit or stand."""

import numpy as np

from holecard.exact.lattice import (
    AFTER_SPLIT,
    CHILD,
    FIRST,
    HAND,
    OPENING,
    SPLIT_CARD,
    Lattice,
)
from holecard.exact.splits import split_values
from holecard.game.actions import ACTIONS, DOUBLE, HIT, SPLIT, STAND, SURRENDER
from holecard.game.hands import PAIR
from holecard.game.house import DEALER_NATURAL, house_of
from holecard.game.rules import Rules
from holecard.game.situations import MASK, situations
from holecard.support.compiled import Array

ORDERS = np.where(PAIR[HAND[FIRST]] > 0, 1, 2)  # Ways to be dealt each first hand.
PAIRS = np.flatnonzero(ORDERS == 1)  # Among the first hands, aces first.


class Openings:
    """Joint values of the first hands (`first`) and of split hands (`after_split`)."""

    def __init__(self, rules: Rules, lattice: Lattice, hit: Array) -> None:
        house, self.max_hands = house_of(rules), rules.max_hands
        mass, children = lattice.mass[OPENING], CHILD[OPENING]
        drawn = np.where(children[..., None, None] >= 0, lattice.stand[children], 0).sum(axis=1)
        values = np.zeros((*mass.shape, len(ACTIONS)))
        values[..., STAND] = lattice.stand[OPENING] - mass
        values[..., HIT] = hit[OPENING] - mass
        values[..., DOUBLE] = 2 * (drawn - mass)
        self.after_split = values[AFTER_SPLIT].reshape(10, 10, *values.shape[1:])

        # A peeked natural is settled apart from the play, unless surrender comes first.
        natural, unseen = lattice.natural, lattice.natural * (not rules.peek)
        lost = natural * house.payoff[HAND[FIRST], 0, DEALER_NATURAL, None] * rules.peek
        pending = unseen + natural * house.peek_waits
        self.first = values[FIRST, :, 0] + (lost * house.peek_waits)[..., None]
        self.first[..., SURRENDER] = (mass[FIRST, :, 0] - unseen) * house.surrender_payoff[0]
        self.first[..., SURRENDER] += pending * house.surrender_payoff[DEALER_NATURAL]
        self.first_mass = mass[FIRST, :, 0] + natural * house.peek_waits
        self.settled = float(ORDERS @ (lost * ~house.peek_waits).sum(axis=1))

        legal = house.legal[HAND[OPENING], SPLIT_CARD[OPENING]].T
        found = situations(HAND[OPENING], SPLIT_CARD[OPENING] > 0, legal)
        self.first_situation = found[1, FIRST]
        self.split_situation = found[:, AFTER_SPLIT].reshape(2, 10, 10)  # [room, card, second]
        others = ~np.eye(10, dtype=bool)  # Another pair cannot be dealt to a split card.
        self.split_situation[1][others] = self.split_situation[0][others]
        self.resplit_situation = self.split_situation[1].diagonal()
        self.may_resplit = MASK[self.resplit_situation, SPLIT, None] * np.ones(10)

    def split_hands(self, actions: Array) -> Array:
        """Each split hand's value when it plays `actions[situation, upcard - 1]` and no resplit."""
        chosen = actions[self.split_situation[0]][..., None, None]
        return np.take_along_axis(self.after_split, chosen, axis=-1)[..., 0]

    def with_splits(self, hands: Array, resplit: Array) -> Array:
        """`first`, with the value of splitting filled in."""
        first: Array = self.first.copy()
        first[PAIRS, :, SPLIT] += split_values(self.max_hands, hands, resplit)
        return first

    def ev(self, first: Array) -> float:
        """The value of a round in which each first hand takes the best of its legal actions."""
        best = np.where(MASK[self.first_situation, None], first, -np.inf).max(axis=-1)
        return self.settled + float(ORDERS @ best.sum(axis=1))
