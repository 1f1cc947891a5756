"""Whether the cards that a user names can be on this table."""

from collections.abc import Sequence

import numpy as np

from holecard._util.errors import InputError
from holecard.game.cards import card_name
from holecard.game.rules import Rules


def check_in_shoe(rules: Rules, cards: Sequence[int]) -> None:
    named = np.bincount(np.array(cards, int), minlength=11)[1:]
    for card, (wanted, held) in enumerate(zip(named, rules.shoe, strict=True), start=1):
        if wanted and not held:
            raise InputError(
                f"The deck of these rules has no {card_name(card)}. Check the cards or the deck."
            )
        if wanted > held and not rules.infinite:
            raise InputError(
                f"{wanted} cards of value {card_name(card)} are named, but the shoe has {held}. "
                "Check the cards or the number of decks."
            )
