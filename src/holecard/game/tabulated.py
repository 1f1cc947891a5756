"""The rules of `house.py` as tables for array code. What they cannot express is refused here."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from holecard._util.compiled import Array, called_kernel, kernel
from holecard.game.actions import ONLY_STAND, RESCUE, SPLIT, STAND
from holecard.game.hands import BUST, NATURAL, NEXT, PAIR, SIZE, SOFT, TOTAL
from holecard.game.house import (
    awaits_dealer,
    dealer_draws,
    legal_actions,
    pack,
    peek_waits,
    winnings,
)
from holecard.game.rules import Rules

HANDS = len(TOTAL)
_DEALT = SIZE >= 2  # The hands that a player can hold, but for those that are bust.
_LOOKS = (TOTAL.astype(int) * 2 + SOFT) * 32 + SIZE
# Hands against which a dealer's final hands are told apart: all small ones, and one of each look.
_PROBES = np.union1d(np.flatnonzero(_DEALT & (SIZE <= 3)), np.unique(_LOOKS, return_index=True)[1])


@dataclass(frozen=True, eq=False)
class House:
    """An ending is a class of the dealer's final hands that pay alike. The last is a natural."""

    legal: Array  # [doubled, split card, room for another hand, hand, upcard - 1]
    winnings: Array  # [surrendered, doubled, from a split, hand, ending]
    awaits_dealer: Array  # [surrendered, from a split, hand]
    dealer_draws: Array  # [hand]
    ending: Array  # [the dealer's final hand]
    peek_waits: Array  # [upcard - 1]
    peek: bool
    max_hands: int

    def offered(self, split_card: int = 0, room: bool = True, doubled: bool = False) -> Array:
        """[hand, upcard - 1]: the legal actions, by default of a hand that was not split."""
        return self.legal[int(doubled), split_card, int(room and self.max_hands > 1)]

    def paid(
        self, from_split: bool = False, doubled: bool = False, surrendered: bool = False
    ) -> Array:
        """[hand, ending]: winnings in initial bets."""
        return self.winnings[int(surrendered), int(doubled), int(from_split)]

    @property
    def endings(self) -> int:
        return self.winnings.shape[-1]

    @cached_property
    def telling_cards(self) -> int:
        """Up to how many cards a hand's size bears on what it is paid or may do, or else 0."""
        for cards in range(int(SIZE.max()), 3, -1):
            hands = np.flatnonzero(cards == SIZE)
            smaller = _SAME_LOOK[_LOOKS[hands] - 1]
            hands, smaller = hands[smaller > 0], smaller[smaller > 0]
            if any((t[hands] != t[smaller]).any() for t in (self.paid(), self.offered())):
                return cards
        return 0


_SAME_LOOK = np.zeros(_LOOKS.max() + 1, int)  # [look]: a hand that has it
_SAME_LOOK[_LOOKS] = np.arange(HANDS)


@called_kernel
def _play(packed: Array, legal: Array, awaits: Array, draws: Array, waits: Array) -> None:
    rules = packed[0]
    for doubled, split_card, room, hand, up in np.ndindex(legal.shape):
        actions = legal_actions(rules, hand, up + 1, split_card, room > 0, doubled > 0)
        legal[doubled, split_card, room, hand, up] = actions
    for surrendered, split, hand in np.ndindex(awaits.shape):
        awaits[surrendered, split, hand] = awaits_dealer(rules, hand, split > 0, surrendered > 0)
    for hand in range(len(draws)):
        draws[hand] = dealer_draws(rules, hand)
    for up in range(len(waits)):
        waits[up] = peek_waits(rules, up + 1)


@kernel
def _pay(packed: Array, hands: Array, dealers: Array, paid: Array) -> None:
    for surrendered, doubled, split, row, column in np.ndindex(paid.shape):
        hand, dealer = int(hands[row]), int(dealers[column])
        won = winnings(packed[0], hand, split > 0, doubled > 0, surrendered > 0, dealer)
        paid[surrendered, doubled, split, row, column] = won


def _paid(packed: Array, hands: Array, dealers: Array) -> Array:
    paid = np.empty((2, 2, 2, len(hands), len(dealers)))
    _pay(packed, hands, dealers, paid)
    return paid


def _endings(packed: Array, draws: Array) -> tuple[Array, Array]:
    """Each final hand's ending, and one hand for each ending.

    Only a dealer's total, softness and number of cards are tried, and a bust has only a total.
    """
    final = np.intersect1d(NEXT[draws & (SIZE > 0), 1:], np.flatnonzero(~draws))
    final = final[final != NATURAL]
    _, first, look = np.unique(_LOOKS[final], return_index=True, return_inverse=True)
    columns = _paid(packed, _PROBES, final[first]).reshape(-1, len(first)).T
    numbers: dict[bytes, int] = {}
    by_look = np.array([numbers.setdefault(column.tobytes(), len(numbers)) for column in columns])
    ending = np.zeros(HANDS, np.uint8)
    ending[final], ending[NATURAL] = by_look[look], len(numbers)
    examples = np.append(final[first][np.unique(by_look, return_index=True)[1]], NATURAL)
    some = _PROBES[:: len(_PROBES) // 16]
    alike = (_paid(packed, some, final) == _paid(packed, some, examples[ending[final]])).all()
    _require(alike, "the dealer's hand must count only by its total and its number of cards")
    return ending, examples


def _require(holds: object, what: str) -> None:
    if not holds:
        raise NotImplementedError(f"The tables cannot express these rules: {what}.")


def check_expressible(house: House) -> None:
    live, doubled = house.legal[0][:, :, _DEALT], house.legal[1][:, :, SIZE > 2]
    cramped, roomy = live[:, 0], live[:, 1]
    unpaired = roomy[:, PAIR[_DEALT] == 0]
    _require((house.legal >> STAND & 1).all(), "a hand must always be allowed to stand")
    _require((house.legal[..., BUST:, :] == ONLY_STAND).all(), "a bust must end a hand")
    _require(not (unpaired >> SPLIT).any(), "only a pair can be split")
    _require((roomy & ~np.uint8(1 << SPLIT) == cramped).all(), "room must matter only to a split")
    _require(np.isin(doubled, (ONLY_STAND, RESCUE)).all(), "a doubled hand may only be given up")
    _require(
        (live[:, :, SIZE[_DEALT] > 2] != RESCUE).all(),
        "to stand or surrender, and no more, must be the choice of a doubled hand alone",
    )
    for stake in (1, 2):
        busts = house.winnings[0, stake - 1, :, BUST:]
        _require((busts == -stake).all(), "a bust must lose its stake")
    heeds_dealer = np.ptp(house.winnings[..., :-1], axis=-1).any(axis=1)
    _require(
        not (heeds_dealer & ~house.awaits_dealer)[..., _DEALT].any(),
        "a hand that does not wait for the dealer must be paid whatever the dealer would draw",
    )
    _require(not house.dealer_draws[[NATURAL, *range(BUST, HANDS)]].any(), "the dealer must stop")


@lru_cache(maxsize=8)
def house_of(rules: Rules) -> House:
    packed = pack(rules)
    legal, awaits = np.empty((2, 11, 2, HANDS, 10), np.uint8), np.empty((2, 2, HANDS), bool)
    draws, waits = np.empty(HANDS, bool), np.empty(10, bool)
    _play(packed, legal, awaits, draws, waits)
    ending, examples = _endings(packed, draws)
    paid = _paid(packed, np.arange(HANDS), examples)
    tables = legal, paid, awaits, draws, ending, waits
    for table in tables:
        table.flags.writeable = False
    house = House(*tables, rules.peek, rules.max_hands)
    check_expressible(house)
    return house
