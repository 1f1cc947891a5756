"""The exact values of two-card hands, which must allow for splits and for the dealer's peek.

The solver's backward induction values every action except a split. A split is the sum of its hands,
but with resplits their number is random, and each draw changes the shoe for the next hand.

It can still be valued exactly, by inclusion and exclusion. No hand's play depends on another's
cards. So the only thing about the other hands that affects a hand's expected value is which of
their second cards were pair cards. Write y for "that card was a pair card and was split again", and
`1 - y` for "it was not". The probability of any history of the other hands is then a polynomial in
y. Its term in y**j is multiplied by the hand's joint value (its expected value times the
probability of its cards) with j more pair cards out of the shoe. That j is the last axis of the
solver's arrays.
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
    """Return coefficients with which to value a split exactly, although resplits add hands.

    A split hand's value depends on whether the second cards of earlier hands were pair cards, since
    those have left the shoe. Write y for "paired, and was split again" and 1 - y for "did not". The
    history before each hand is then a product of such factors: a polynomial in y. By inclusion and
    exclusion, its coefficient of y**j weights the hand's value with j more pair cards out of the
    shoe. This function sums the polynomials of all the hands that a split into at most `max_hands`
    hands can make.

    Returns:
        The coefficients, indexed [whether the hand may still be split again, j].
    """
    terms = np.zeros((2, max(1, 2 * max_hands - 3)))

    def deal_to_next(held: int, finished: int, history: Array) -> None:
        """Enumerate the ways that a split can go on, to find the weight of each hand in its value.

        The next hand's second card either pairs and is split again, written as a factor y, or does
        not, a factor 1 - y. The product of the factors before a hand is a polynomial in y, whose
        coefficient of y**j weights that hand's value with j more pair cards out of the shoe. Each
        hand's polynomial is added to the enclosing function's result, `terms`.

        Args:
            held: The number of hands that the player holds so far.
            finished: How many of them already have a second card.
            history: The product of the factors so far, as coefficients of the powers of y.
        """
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
    """Return the weights that add up the values of single split hands into the value of a split.

    Resplits make the number of hands random and take pair cards from the shoe. Inclusion and
    exclusion allows for that exactly, by weighting a hand's value with j = 0, 1, 2, ... further
    pair cards removed. The values to be weighted must already be multiplied by the probability of
    their cards.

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
    """Return the joint value of splitting each pair, indexed [card - 1, upcard - 1].

    A joint value is an expected value times the probability of the cards that lead to it. In the
    arguments, j is the number of further pair cards that resplits have taken from the shoe.

    Args:
        max_hands: The most hands that splitting can make.
        resplit: The probability of splitting a pair again when that is allowed, indexed
            [card - 1, upcard - 1].
        hands: The joint values of the split hands that cannot be split again, indexed
            [card - 1, second card - 1, upcard - 1, j].
        kept_pairs: The joint values of the pairs that could be split again and are not, indexed
            [card - 1, upcard - 1, j].
    """
    weights, pair_weights = hand_weights(max_hands, resplit)
    played = (weights * hands).sum(axis=1) + pair_weights * (1 - resplit[..., None]) * kept_pairs
    values: Array = played.sum(axis=-1)
    return values


def opening_paths(max_hands: int, split: Array, resplit: Array) -> Array:
    """Count the ways to reach each two-card hand, whether it is dealt or made by a split.

    Each way is weighted by the probability that the strategy makes the splits on it. These counts
    are the start for computing how often the strategy reaches every larger hand.

    Args:
        max_hands: The most hands that splitting can make.
        split: The probability of splitting a dealt pair, indexed [card - 1, upcard - 1].
        resplit: The probability of splitting a pair again when that is allowed, indexed
            [card - 1, upcard - 1].

    Returns:
        The counts, indexed [two-card node of the solver's graph, upcard - 1, further pair cards
        gone to resplits].
    """
    hands, pairs = hand_weights(max_hands, resplit)
    paths = np.zeros((OPENING.stop, *pairs.shape[1:]))
    paths[FIRST, :, 0] = DEAL_ORDERS[:, None]
    paths[AFTER_SPLIT] = (split[:, None, :, None] * hands).reshape(100, 10, -1)
    paths[RESPLIT] = split[..., None] * pairs
    return paths


class Openings:
    """The values of the actions on two-card hands, which add up to the value of a whole round.

    A first hand is one of the 55 two-card hands that can be dealt. Values are net winnings, and are
    stored multiplied by the probability of the hand's cards (in one order) and the upcard.

    Attributes:
        first: The value of each action, by [first hand, upcard - 1, action]. A split's value here
            leaves out the hands that it makes, which `with_splits` adds.
        first_mass: The probabilities that `first` is multiplied by, indexed
            [first hand, upcard - 1].
        legal: Whether each of those actions is legal.
        split_hands: The value of each two-card hand made by a split, indexed [card - 1, second card
            - 1, upcard - 1, further pair cards gone to resplits].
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
        """Return the expected value of splitting each pair, times the probability of that deal.

        Args:
            resplit: The probability of splitting a pair again when that is allowed, indexed
                [card - 1, upcard - 1].

        Returns:
            An array indexed [card - 1, upcard - 1].
        """
        return split_values(self.max_hands, resplit, self.split_hands, self.split_hands[SAME_CARD])

    def with_splits(self, resplit: Array) -> Array:
        """Return the values of all actions on the dealt two-card hands, including splitting.

        Args:
            resplit: The probability of splitting a pair again when that is allowed, indexed
                [card - 1, upcard - 1].

        Returns:
            A copy of `self.first` with the value of the split hands added to each pair's split. It
            is indexed [two-card hand, upcard - 1, action], and weighted by the deal's probability.
        """
        first: Array = self.first.copy()
        first[PAIRS, :, SPLIT] += self.split_values(resplit)
        return first

    def best(self, first: Array) -> Array:
        """Return the best legal action's value on each dealt two-card hand against each upcard.

        `first` holds the action values, indexed [two-card hand, upcard - 1, action].
        """
        return np.where(self.legal, first, -np.inf).max(axis=-1)

    def ev(self, first: Array) -> float:
        """Return a round's expected winnings, in bets, if every dealt hand takes its best action.

        Args:
            first: Each action's value times the probability of the deal, indexed
                [two-card hand, upcard - 1, action], as `with_splits` returns it.
        """
        return self.peeked_ev + float(DEAL_ORDERS @ self.best(first).sum(axis=1))
