"""What is left in the shoe: known from the cards seen, or assumed from a count."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard.exact.advice import by_card
from holecard.exact.solution import Solution, solution_of
from holecard.game.count import CARD_NAMES, System, new_count_trackers
from holecard.game.hands import cards_name
from holecard.game.mean_shoe import mean_shoe
from holecard.game.rules import Rules, check_shoe_size
from holecard.game.shoe import check_in_shoe


class AfterSeeing(NamedTuple):
    rules: Rules
    seen: tuple[int, ...]

    def unseen(self, on_table: Sequence[int]) -> Array:
        check_in_shoe(self.rules, [*on_table, *self.seen])
        left = self.rules.shoe - by_card([*on_table, *self.seen]) * (not self.rules.infinite)
        if not left.any():
            raise InputError("Those cards leave none in the shoe. Check the number of decks.")
        return left

    def solution(self, on_table: Sequence[int]) -> Solution:
        return solution_of(self.rules, tuple(self.unseen(()).tolist()))

    def words(self, unseen: Array) -> list[str]:
        effect = ", which changes nothing in an infinite deck" if self.rules.infinite else ""
        return [f"Also out of the shoe: {cards_name(self.seen)}{effect}."] if self.seen else []


class AtCount(NamedTuple):
    """The count takes in the cards on the table, as a player's does."""

    rules: Rules
    system: System
    value: float  # The true count or, for an unbalanced system, the running count.
    decks_left: float

    def unseen(self, on_table: Sequence[int]) -> Array:
        check_in_shoe(self.rules, on_table)
        cards = self.decks_left * self.rules.deck_size
        if self.decks_left == self.rules.packs:  # A fresh shoe, but for this round.
            cards -= len(on_table)
        return mean_shoe(self.system, self.rules, self.value, cards, on_table)

    def solution(self, on_table: Sequence[int]) -> Solution:
        shoe = self.unseen(on_table) + by_card(on_table)
        check_shoe_size(self.rules, np.rint(shoe).astype(int))
        return Solution(self.rules, tuple(shoe.tolist()))

    def words(self, unseen: Array) -> list[str]:
        count = f"true count of {self.value:+.4g}"
        if self.system.imbalance(self.rules):
            start = new_count_trackers(self.system, self.rules)["initial"].item() / 100
            count = f"running count of {self.value:+g} (unbalanced here, it starts at {start:+g})"
        decks = f"{self.decks_left:g} deck{'s' * (self.decks_left != 1)}"
        cards = (f"{name}: {left:.1f}" for name, left in zip(CARD_NAMES, unseen, strict=True))
        return [
            f"Assumed: the mean shoe at a {self.system.name} {count}, with {decks} left "
            "and the cards on the table counted.",
            f"Unseen cards: {', '.join(cards)}.",
        ]


def what_is_left(
    rules: Rules,
    seen: tuple[int, ...],
    system: System | None,
    true_count: float | None,
    running_count: float | None,
    decks_left: float | None,
) -> AfterSeeing | AtCount:
    count = running_count if true_count is None else true_count
    if count is None:
        if system or decks_left:
            raise InputError(
                "A system and the decks left only go with a count. "
                "Give a true or running count, or leave them out."
            )
        return AfterSeeing(rules, seen)
    if seen:
        raise InputError("Give the cards seen or a count, but not both.")
    if None not in (true_count, running_count):
        raise InputError("Give a true count or a running count, but not both.")
    if rules.infinite:
        raise InputError("An infinite deck has no count. Give a number of decks.")
    system, decks_left = system or System(), decks_left or rules.packs / 2
    if not any(system.tags):
        raise InputError("Tags that are all 0 count nothing. Give a system such as hi-lo.")
    if decks_left > rules.packs:
        raise InputError(
            f"{decks_left:g} decks cannot be left of {rules.packs}. Check the number of decks."
        )
    if true_count is None and not system.imbalance(rules):
        count /= decks_left
    return AtCount(rules, system, count, decks_left)
