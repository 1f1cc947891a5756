"""What each action is worth on two cards, where splits and the peek come in."""

from functools import cache

import numpy as np

from holecard._util.compiled import Array
from holecard.exact.lattice import AFTER_SPLIT, FIRST, OPENING, RESPLIT, ActionReturns, Lattice
from holecard.game.actions import ACTIONS, MASKS, SPLIT, SURRENDER
from holecard.game.hands import PAIR, SIZE
from holecard.game.house import House


@cache
def _histories(max_hands: int) -> Array:
    """[whether the hand has room to split again, j]: the polynomials, summed over hands."""
    terms = np.zeros((2, max(1, 2 * max_hands - 3)))

    def deal_to_next(held: int, finished: int, history: Array) -> None:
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
    """[room, split card - 1, upcard - 1, j], given the chance that a pair is split again."""
    terms = _histories(max_hands)
    weights: Array = terms[:, None, None] * resplit[..., None] ** np.arange(terms.shape[1])
    return weights


def split_values(max_hands: int, hands: Array, resplit: Array) -> Array:
    """[split card - 1, upcard - 1]: the joint value of a split.

    `hands[split card - 1, second card - 1, upcard - 1, j]` is each hand's value if it is played.
    """
    weights = hand_weights(max_hands, resplit)
    pairs = hands[np.arange(10), np.arange(10)]
    played = weights.sum(axis=0) * hands.sum(axis=1) - weights[1] * resplit[..., None] * pairs
    values: Array = played.sum(axis=-1)
    return values


DEAL_ORDERS = np.where(PAIR[SIZE == 2] > 0, 1, 2)  # Ways to be dealt each first hand.
PAIRS = np.flatnonzero(DEAL_ORDERS == 1)  # Among the first hands, aces first.


class Openings:
    """Joint values, without the stake: of the first hands, and of split hands as they play."""

    def __init__(self, house: House, lattice: Lattice, play: ActionReturns) -> None:
        graph, mass = lattice.graph, lattice.mass[OPENING]
        unsplit = [returns[OPENING] - mass for returns in play.returns]
        values = np.stack([*unsplit, 0 * mass], axis=-1)  # `with_splits` adds the split's.
        chosen = play.choice[AFTER_SPLIT, :, None, None]
        hands = np.take_along_axis(values[AFTER_SPLIT], chosen, axis=-1)[..., 0]
        self.split_hands = hands.reshape(10, 10, *hands.shape[1:])  # As `split_values` takes them.
        self.max_hands = house.max_hands
        self.legal = MASKS[graph.legal[FIRST]] > 0  # [first hand, upcard - 1, action]
        self.may_resplit = 1.0 * (graph.legal[RESPLIT] >> SPLIT)  # [card - 1, upcard - 1]

        # A peeked natural is settled apart from the play, unless the first action comes before it.
        surrenders = (np.arange(len(ACTIONS)) == SURRENDER).astype(int)
        to_natural = house.winnings[surrenders, 0, 0, graph.hand[FIRST, None], -1]
        pending = lattice.natural * house.peek_waits
        self.first = values[FIRST, :, 0] + pending[..., None] * to_natural[:, None]
        self.first_mass = mass[FIRST, :, 0] + pending
        self.settled = float(
            DEAL_ORDERS * to_natural[:, 0] @ (lattice.natural - pending).sum(axis=1)
        )

    def split_values(self, resplit: Array) -> Array:
        return split_values(self.max_hands, self.split_hands, resplit)

    def with_splits(self, resplit: Array) -> Array:
        """`first`, with the value of splitting filled in."""
        first: Array = self.first.copy()
        first[PAIRS, :, SPLIT] += self.split_values(resplit)
        return first

    def best(self, first: Array) -> Array:
        """[first hand, upcard - 1]: the value of its best legal action."""
        return np.where(self.legal, first, -np.inf).max(axis=-1)

    def ev(self, first: Array) -> float:
        return self.settled + float(DEAL_ORDERS @ self.best(first).sum(axis=1))
