"""The values of two-card hands, where splits and the dealer's peek come in.

The backward pass values every action except a split. A split is the sum of its hands, but with
resplits their number is random, and each draw changes the shoe for the next hand.

It can still be valued exactly, by inclusion and exclusion. No hand's play depends on another's
cards. So the only thing about the other hands that affects a hand's expected value is which of
their second cards were pair cards. Write y for "that card was a pair card and was split again", and
1 - y for "it was not". The probability of any history of the other hands is then a polynomial in y.
Its term in y**j is multiplied by the hand's joint value with j more pair cards out of the shoe,
which is the last axis of the lattice.
"""

from functools import cache

import numpy as np

from holecard._util.compiled import Array
from holecard.exact.lattice import AFTER_SPLIT, FIRST, OPENING, RESPLIT, ActionReturns, Lattice
from holecard.game.actions import ACTIONS, MASKS, SPLIT, SURRENDER
from holecard.game.hands import PAIR, SIZE
from holecard.game.house import House


@cache
def _history_polynomials(max_hands: int) -> Array:
    """Return the coefficients of y**j, summed over all the hands that a split can make.

    They are indexed [whether the hand has room to split again, j].
    """
    terms = np.zeros((2, max(1, 2 * max_hands - 3)))

    def deal_to_next(held: int, finished: int, history: Array) -> None:
        """Deal a second card to the next of `held` hands, of which `finished` already have one."""
        if held == max_hands:
            terms[0] += (held - finished) * history
        elif finished < held:
            terms[1] += history
            resplit = np.append(0, history[:-1])
            deal_to_next(held + 1, finished, resplit)
            deal_to_next(held, finished + 1, history - resplit)

    if max_hands > 1:
        deal_to_next(2, 0, np.eye(terms.shape[1])[0])
    return terms


def hand_weights(max_hands: int, resplit: Array) -> Array:
    """Return the weights of split hands, indexed [room to resplit, card - 1, upcard - 1, j].

    `resplit[card - 1, upcard - 1]` is the probability that a pair is split again when it may be.
    """
    terms = _history_polynomials(max_hands)
    weights: Array = terms[:, None, None] * resplit[..., None] ** np.arange(terms.shape[1])
    return weights


def split_values(max_hands: int, hands: Array, resplit: Array) -> Array:
    """Return the joint value of splitting, indexed [card - 1, upcard - 1].

    Args:
        max_hands: The most hands that splitting can make.
        hands: The joint value of each split hand if it is played without a resplit, indexed
            [card - 1, second card - 1, upcard - 1, j].
        resplit: As for `hand_weights`.
    """
    weights = hand_weights(max_hands, resplit)
    pairs = hands[np.arange(10), np.arange(10)]
    played = weights.sum(axis=0) * hands.sum(axis=1) - weights[1] * resplit[..., None] * pairs
    values: Array = played.sum(axis=-1)
    return values


DEAL_ORDERS = np.where(
    PAIR[SIZE == 2] > 0, 1, 2
)  # The number of orders in which each first hand is dealt.
PAIRS = np.flatnonzero(DEAL_ORDERS == 1)  # The pairs among the first hands, aces first.


class Openings:
    """The joint values of two-card hands, net of the stake.

    Attributes:
        first: The value of each action, by [first hand, upcard - 1, action], but for a split's
            hands.
        first_mass: The mass that those values are joint with, by [first hand, upcard - 1].
        legal: Whether each of those actions is legal.
        split_hands: The values of split hands, as `split_values` takes them.
        may_resplit: 1 where a pair may be split again and 0 elsewhere, by [card - 1, upcard - 1].
        peeked_ev: The part of a round's value that comes from rounds that the peek ends.
    """

    def __init__(self, house: House, lattice: Lattice, play: ActionReturns) -> None:
        graph, mass = lattice.graph, lattice.mass[OPENING]
        unsplit = [returns[OPENING] - mass for returns in play.returns]
        values = np.stack([*unsplit, 0 * mass], axis=-1)  # `with_splits` fills in the last.
        chosen = play.choice[AFTER_SPLIT, :, None, None]
        hands = np.take_along_axis(values[AFTER_SPLIT], chosen, axis=-1)[..., 0]
        self.split_hands = hands.reshape(10, 10, *hands.shape[1:])
        self.max_hands = house.max_hands
        self.legal = MASKS[graph.legal[FIRST]] > 0
        self.may_resplit = 1.0 * (graph.legal[RESPLIT] >> SPLIT)

        # A natural that the peek finds ends the round before any action, and goes into `peeked_ev`.
        # With early surrender the first action comes before the peek, so it goes into `first`.
        surrenders = (np.arange(len(ACTIONS)) == SURRENDER).astype(int)
        to_natural = house.winnings[surrenders, 0, 0, graph.hand[FIRST, None], -1]
        pending = lattice.natural * house.peek_waits
        self.first = values[FIRST, :, 0] + pending[..., None] * to_natural[:, None]
        self.first_mass = mass[FIRST, :, 0] + pending
        self.peeked_ev = float(
            DEAL_ORDERS * to_natural[:, 0] @ (lattice.natural - pending).sum(axis=1)
        )

    def split_values(self, resplit: Array) -> Array:
        """Return the joint value of each split, given the probabilities of resplitting."""
        return split_values(self.max_hands, self.split_hands, resplit)

    def with_splits(self, resplit: Array) -> Array:
        """Return `first` with the values of splitting filled in."""
        first: Array = self.first.copy()
        first[PAIRS, :, SPLIT] += self.split_values(resplit)
        return first

    def best(self, first: Array) -> Array:
        """Return the value of the best legal action in `first`, by [first hand, upcard - 1]."""
        return np.where(self.legal, first, -np.inf).max(axis=-1)

    def ev(self, first: Array) -> float:
        """Return the value of a round in which each first hand takes its best action in `first`."""
        return self.peeked_ev + float(DEAL_ORDERS @ self.best(first).sum(axis=1))
