"""Resplits, exactly.

No hand's play depends on another's cards, so all that a split hand needs to know of the others is
which of their second cards were pair cards. Write y for "that draw was a pair card and was split
again" and 1 - y for "it was not". The chance of any history is then a polynomial in y, and its
term in y**j is worth the hand's value with j more pair cards out of the shoe.
"""

from functools import cache

import numpy as np

from holecard._util.compiled import Array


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
