"""The options of `reset`: a stacked deal, or a round that starts from a chosen hand."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.game.actions import HIT
from holecard.game.hands import BUST, NATURAL, NEXT, hand_of, read_card, read_cards
from holecard.game.house import house_of
from holecard.game.rules import Rules
from holecard.game.shoe import check_in_shoe


def chosen_cards(
    rules: Rules, options: dict[str, Any], generator: np.random.Generator
) -> tuple[Sequence[int], int]:
    """The cards to stack, and how many hits then bring the round to the chosen hand."""
    if not isinstance(options, dict) or not (
        set(options) == {"cards"} or set(options) in ({"hand"}, {"hand", "upcard"})
    ):
        raise InputError(
            f"The options {short_repr(options)} are not understood. "
            "Give `cards`, or `hand` with or without `upcard`."
        )
    if "cards" in options:
        cards = read_cards(options["cards"])
        check_in_shoe(rules, cards)
        return cards, 0
    hand, house = read_cards(options["hand"]), house_of(rules)
    named = [read_card(options["upcard"])] if "upcard" in options else []
    before = (hand_of(hand[:size]) for size in range(2, len(hand)))
    if len(hand) < 2 or hand_of(hand) >= BUST or not (house.offered()[[*before]] >> HIT & 1).all():
        raise InputError(
            f"A round cannot start from the hand {short_repr(options['hand'])}. "
            "Give two cards or more, in an order that these rules let a player hit to."
        )
    check_in_shoe(rules, [*hand, *named])

    def draw(gone: Sequence[int], allowed: Array | bool) -> int:
        left = rules.shoe - np.bincount(gone, minlength=11)[1:] * (not rules.infinite)
        left = np.maximum(left, 0) * allowed
        if not left.any():
            raise InputError("That hand is never played from this shoe: the dealer has a natural.")
        return int(generator.choice(10, p=left / left.sum())) + 1

    upcard = named[0] if named else draw(hand, True)
    # The round is to reach this hand's choice, so a peek that comes before it finds no natural.
    peeked = rules.peek and (len(hand) > 2 or not house.peek_waits[upcard - 1])
    hole = draw([*hand, upcard], (NEXT[upcard, 1:] != NATURAL) | (not peeked))
    return [hand[0], upcard, hand[1], hole, *hand[2:]], len(hand) - 2
