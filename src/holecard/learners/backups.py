"""The inner loops of a plan: the dealer's endings, and each position's worth from the next ones."""

import numpy as np

from holecard._util.compiled import Array, called_kernel, kernel
from holecard.game.actions import ACTIONS, HIT, SPLIT, STAND, SURRENDER
from holecard.game.hands import ACE, CARDS, NEXT, TEN
from holecard.learners.policies import greedy
from holecard.learners.positions import DRAWING

TINY = 1e-12
_SPLIT_SQUARE = 3.0  # Two hands against one dealer, whose results have a correlation near a half.
_ACTIONS = len(ACTIONS)


@called_kernel
def deal_dealers(
    house: tuple[Array, Array, Array], shoes: Array, depletion: float, reach: Array, endings: Array
) -> None:
    """Add to `endings[shoe, upcard - 1, ending]`. `reach` is working space, left as zeros."""
    drawing, draws, ending = house
    for shoe in range(len(shoes)):
        for up in range(10):
            reach[up + 1, up] = 1.0
        for hand in drawing:
            left = TINY
            for card in range(10):
                left += max(shoes[shoe, card] - depletion * CARDS[hand, card], 0.0)
            for card in range(10):
                chance = max(shoes[shoe, card] - depletion * CARDS[hand, card], 0.0) / left
                after = NEXT[hand, card + 1]
                for up in range(10):
                    if draws[after]:
                        reach[after, up] += chance * reach[hand, up]
                    else:
                        endings[shoe, up, ending[after]] += chance * reach[hand, up]
            for up in range(10):
                reach[hand, up] = 0.0


@called_kernel
def fill_stops(positions: tuple[Array, Array], endings: Array, own: Array, q: Array) -> None:
    """Fill in standing and surrender. `endings` is [card taken out or 0, ending, upcard - 1], and
    each card of a hand moves them as much as if it were the only one. `own` is working space.
    """
    shown, paid = positions
    for at in range(len(q)):
        for ending in range(len(own)):
            for up in range(10):
                own[ending, up] = 0.0
        for card in range(11):
            for ending in range(len(own) if shown[at, card] else 0):
                for up in range(10):
                    own[ending, up] += shown[at, card] * endings[card, ending, up]
        for gives_up, action in enumerate((STAND, SURRENDER)):
            for up in range(10):
                value = square = 0.0
                for ending in range(len(own)):
                    value += own[ending, up] * paid[at, gives_up, ending]
                    square += own[ending, up] * paid[at, gives_up, ending] ** 2
                q[at, up, action, 0], q[at, up, action, 1] = value, square


@kernel
def _draw_chances(
    shoe: Array, cards: Array, up: int, peek: bool, depletion: float, out: Array
) -> None:
    """After a peek the hole card makes no natural, so the next card is likelier one that would."""
    left = 0.0
    for card in range(10):
        out[card] = max(shoe[card] - depletion * (cards[card] + (card == up)), TINY)
        left += out[card]
    if peek and up + 1 in (ACE, TEN):
        ruled_out = ACE + TEN - (up + 1) - 1
        in_the_hole = min(depletion / max(left - out[ruled_out], TINY), 0.5)
        left = out[ruled_out] + (left - out[ruled_out]) * (1 - in_the_hole)
        for card in range(10):
            out[card] *= 1 - in_the_hole * (card != ruled_out)
    for card in range(10):
        out[card] /= left


@kernel
def _mean_after(worth: Array, leads_to: Array, chance: Array) -> float:
    mean = 0.0
    for card in range(10):
        mean += chance[card] * worth[leads_to[card]]
    return mean


@called_kernel
def back_up(
    positions: tuple[Array, Array, Array],
    shoe: tuple[Array, bool, float],
    naturals: tuple[Array, Array],
    out: tuple[Array, Array, Array],
) -> None:
    """`q[position, upcard - 1, action, 0 for the value or 1 for the mean square]` comes with
    standing and surrender filled in. `worth` is the same for the best action.
    """
    (cards, legal, leads_to), (chances, peek, depletion) = positions, shoe
    (at_risk, to_natural), (q, worth, chance) = naturals, out
    for at, up in np.ndindex(legal.shape):
        offered, risk, own = legal[at, up], at_risk[at, up], q[at, up]
        if offered >> HIT & 1 or offered >> SPLIT:
            _draw_chances(chances, cards[at], up, peek, depletion, chance)
        for place, action in enumerate(DRAWING):
            if offered >> action & 1:
                value = _mean_after(worth[:, up, 0], leads_to[at, place], chance)
                square = _mean_after(worth[:, up, 1], leads_to[at, place], chance)
                own[action, 0] = value * (2.0 if action == SPLIT else 1.0)
                own[action, 1] = square * (_SPLIT_SQUARE if action == SPLIT else 1.0)
        for action in range(_ACTIONS if risk else 0):
            paid = to_natural[at, np.int64(action == SURRENDER)]
            own[action, 0] += risk * (paid - own[action, 0])
            own[action, 1] += risk * (paid * paid - own[action, 1])
        best = greedy(own[:, 0], int(offered))
        worth[at, up, 0], worth[at, up, 1] = own[best, 0], own[best, 1]
