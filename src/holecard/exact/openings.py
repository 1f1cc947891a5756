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
from holecard.game.actions import MASKS, SPLIT
from holecard.game.hands import PAIR, SIZE
from holecard.game.house import House

# [first hand]: the number of orders in which its two cards can be dealt
DEAL_ORDERS = np.where(PAIR[SIZE == 2] > 0, 1, 2)
PAIRS = np.flatnonzero(DEAL_ORDERS == 1)  # The pairs among the first hands, aces first.
SAME_CARD = np.diag_indices(10)  # Selects the pairs from an array by [card - 1, second card - 1].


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


def hand_weights(max_hands: int, resplit: Array) -> tuple[Array, Array]:
    """Return the weights by which the joint values of one split's hands are added up.

    Args:
        max_hands: The most hands that splitting can make.
        resplit: The probability that a pair is split again when it may be, by
            [card - 1, upcard - 1].

    Returns:
        The weights of the hands that cannot be split again, by
        [card - 1, second card - 1, upcard - 1, j], and of the pairs that can, by
        [card - 1, upcard - 1, j].
    """
    terms = _history_polynomials(max_hands)
    without_room, with_room = terms[:, None, None] * resplit[..., None] ** np.arange(terms.shape[1])
    hands = (without_room + with_room)[:, None].repeat(10, axis=1)
    hands[SAME_CARD] = without_room
    return hands, with_room


def split_values(max_hands: int, resplit: Array, hands: Array, kept_pairs: Array) -> Array:
    """Return the joint value of splitting, indexed [card - 1, upcard - 1].

    Args:
        max_hands: As for `hand_weights`.
        resplit: As for `hand_weights`.
        hands: The joint values of the hands that cannot be split again, shaped like their weights.
        kept_pairs: The same, of the pairs that could be split again and are not.
    """
    weights, pair_weights = hand_weights(max_hands, resplit)
    played = (weights * hands).sum(axis=1) + pair_weights * (1 - resplit[..., None]) * kept_pairs
    values: Array = played.sum(axis=-1)
    return values


def opening_paths(max_hands: int, split: Array, resplit: Array) -> Array:
    """Return the paths to each two-card node, from which a forward pass starts.

    `holecard.exact.costs` says what paths are. `split` is the probability that a pair is split as
    it is dealt, by [card - 1, upcard - 1]. The other arguments are as for `hand_weights`.
    """
    hands, pairs = hand_weights(max_hands, resplit)
    paths = np.zeros((OPENING.stop, *pairs.shape[1:]))
    paths[FIRST, :, 0] = DEAL_ORDERS[:, None]
    paths[AFTER_SPLIT] = (split[:, None, :, None] * hands).reshape(100, 10, -1)
    paths[RESPLIT] = split[..., None] * pairs
    return paths


class Openings:
    """The joint values of two-card hands, net of the stake.

    Attributes:
        first: The value of each action, by [first hand, upcard - 1, action]. A split's value here
            leaves out the hands that it makes, which `with_splits` adds.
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
        to_natural = house.against_natural(graph.hand[FIRST])
        pending = lattice.natural * house.peek_waits
        self.first = values[FIRST, :, 0] + pending[..., None] * to_natural[:, None]
        self.first_mass = mass[FIRST, :, 0] + pending
        self.peeked_ev = float(
            DEAL_ORDERS * to_natural[:, 0] @ (lattice.natural - pending).sum(axis=1)
        )

    def split_values(self, resplit: Array) -> Array:
        """Return the joint value of each split, given the probabilities of resplitting."""
        return split_values(self.max_hands, resplit, self.split_hands, self.split_hands[SAME_CARD])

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
