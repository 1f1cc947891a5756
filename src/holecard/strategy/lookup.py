"""From an environment's observation back to the decisions that look like it."""

from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, brief
from holecard.game.actions import ACTIONS, MASKS, SPLIT, STAND
from holecard.game.hands import CARDS, PAIR, SIZE, SOFT, TOTAL
from holecard.game.situations import FROM_SPLIT, HAND, MASK

_HIT_OR_STAND = 1, 1, 0, 0, 0


class View(NamedTuple):
    hands: Array  # [hand]: whether it looks like this one.
    upcard: int
    from_split: int
    mask: tuple[int, ...]
    bust: bool = False


def _unknown(observation: object) -> InputError:
    return InputError(
        f"{brief(observation)} is not an observation that a strategy knows. Give one of "
        "Blackjack-v1, (total, upcard, usable ace) with the dealer's ace as 1, or of Blackjack-v0."
    )


def whole_numbers(observation: object) -> tuple[int, ...]:
    try:
        numbers = np.array(observation, float)
        if numbers.ndim == 1 and all(map(float.is_integer, numbers.tolist())):
            return tuple(map(int, numbers))
    except (TypeError, ValueError, OverflowError):
        pass
    raise _unknown(observation)


def _totalling(total: int, soft: int, cards: int | None = None) -> Array:
    hands: Array = (total == TOTAL) & (soft == SOFT) & (max(cards or 2, 2) <= SIZE)
    if cards and hands.any():  # The highest count stands for that many cards or more.
        hands &= SIZE[hands].min() == SIZE
    return hands


def _view(row: tuple[int, ...]) -> View:
    if len(row) in (3, 4):
        total, upcard, soft, *cards = row
        return View(_totalling(total, soft, *cards), upcard, 0, _HIT_OR_STAND, total > 21)
    if len(row) in (9, 10):
        total, soft, upcard, from_split = row[:4]
        return View(_totalling(total, soft, *row[9:]), upcard, from_split, row[4:9], total > 21)
    if len(row) == 18:
        held, (_, upcard, from_split) = row[:10], row[10:13]
        hands: Array = np.count_nonzero(CARDS - np.array(held), axis=1) == 0
        return View(hands, upcard, from_split, row[13:])
    raise _unknown(row)


def action_at(probabilities: Array, row: tuple[int, ...]) -> int:
    """The one action that a strategy takes on every hand that shows as this observation."""
    view = _view(row)
    if not (1 <= view.upcard <= 10 and np.equal(MASKS, view.mask).all(axis=1).any()):
        raise _unknown(row)
    if view.bust or sum(view.mask) == 1:
        return STAND
    hands = view.hands & (PAIR > 0) if view.mask[SPLIT] else view.hands
    offered = np.equal(MASK, view.mask).all(axis=1)
    alike = hands[HAND] & (view.from_split == FROM_SPLIT) & offered
    if not alike.any():
        raise _unknown(row)
    chances = probabilities[alike[: len(probabilities)], view.upcard - 1]
    if not len(chances):
        raise InputError(
            f"The strategy was made for rules that never offer the choice in {brief(row)}. "
            "Solve or train under the rules of this environment."
        )
    actions = np.flatnonzero(chances.any(axis=0))
    if len(actions) == 1:
        return int(actions[0])
    choices = " or ".join(ACTIONS[action] for action in actions)
    if (chances.max(axis=1) < 1).any():
        raise InputError(
            f"On {brief(row)} the strategy may {choices} by chance, so it has no one action. "
            "Play it with holecard.simulate(strategy, env)."
        )
    raise InputError(
        f"On {brief(row)} the strategy would {choices} according to the cards, which this "
        "observation does not show. Use basic strategy, or Blackjack-v0 with observe='composition'."
    )
