"""The rules of play, written once. Engine, solver and learners all come here.

A function is given all that it may depend on. `tabulated.py` makes tables of them for array code.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import get_args

import numpy as np

from holecard._util.compiled import Array, Record, called_kernel, kernel
from holecard.game.actions import DOUBLE, HIT, ONLY_STAND, RESCUE, SPLIT, STAND, SURRENDER
from holecard.game.hands import (
    ACE,
    BUST,
    HARD,
    NATURAL,
    NEXT,
    PAIR,
    SIZE,
    SOFT,
    TEN,
    TOTAL,
    hand_of,
)
from holecard.game.rules import Rules

# `Rules` as kernels read them. A word becomes its position among the field's choices.
ANY_TOTAL, NINE_TO_ELEVEN, TEN_OR_ELEVEN, NO_DOUBLE = range(4)
NO_SURRENDER, LATE, EARLY, EARLY_TEN = range(4)
ALWAYS, AFTER_HIT, NEVER = range(3)
CASINO, ORDINARY, SAB, BONUS = range(4)
_OF_THE_SHOE = "decks", "deck", "penetration"
_FIELDS = {n: f.annotation for n, f in Rules.model_fields.items() if n not in _OF_THE_SHOE}
RULES = np.dtype([(n, "f8" if kind is float else "u1") for n, kind in _FIELDS.items()], align=True)

_SIX_SEVEN_EIGHT, _SEVENS = hand_of([6, 7, 8]), hand_of([7, 7, 7])
_OVER_SUITS = 1.546875  # Mixed suits pay 3:2, one suit 2:1 and spades 3:1.


def pack(rules: Rules) -> Array:
    packed = np.zeros(1, RULES)
    for name, kind in _FIELDS.items():
        value = getattr(rules, name)
        packed[name] = get_args(kind).index(value) if isinstance(value, str) else value
    return packed


@kernel
def _is_charlie(rules: Record, hand: int) -> bool:
    return bool(rules.charlie and SIZE[hand] >= rules.charlie)


@kernel
def wins_at_once(rules: Record, hand: int) -> bool:
    return _is_charlie(rules, hand) or bool(rules.player_21_wins and TOTAL[hand] == 21)


@kernel
def _is_over(rules: Record, hand: int) -> bool:
    if wins_at_once(rules, hand):
        return True
    return bool(TOTAL[hand] >= 21) and bool(
        hand >= BUST
        or rules.stand_on_21 == ALWAYS
        or (rules.stand_on_21 == AFTER_HIT and SIZE[hand] > 2)
    )


@kernel
def _may_double(rules: Record, hand: int, from_split: bool) -> bool:
    if SIZE[hand] > 2 and not rules.double_after_hit:
        return False
    if rules.double_on == NO_DOUBLE or (from_split and not rules.double_after_split):
        return False
    lowest = 9 if rules.double_on == NINE_TO_ELEVEN else 10
    return bool(rules.double_on == ANY_TOTAL or (not SOFT[hand] and lowest <= HARD[hand] <= 11))


@kernel
def _may_surrender(rules: Record, upcard: int) -> bool:
    return bool(upcard != ACE if rules.surrender == EARLY_TEN else rules.surrender != NO_SURRENDER)


@kernel
def legal_actions(
    rules: Record, hand: int, upcard: int, split_card: int, room: bool, doubled: bool
) -> int:
    """What a hand may do. `split_card` is the card that it was split from, or 0, and `room` is
    whether the player may hold another hand.
    """
    if doubled:
        rescue = rules.double_rescue != 0 and not _is_over(rules, hand)
        return ONLY_STAND | rescue << SURRENDER
    if _is_over(rules, hand):
        return ONLY_STAND
    legal = ONLY_STAND
    if split_card != ACE or rules.hit_split_aces:
        legal |= 1 << HIT | _may_double(rules, hand, split_card > 0) << DOUBLE
    if SIZE[hand] == 2 and split_card == 0:
        legal |= _may_surrender(rules, upcard) << SURRENDER
    if room and (split_card != ACE or rules.resplit_aces):
        legal |= (PAIR[hand] != 0) << SPLIT
    return legal


@kernel
def peek_waits(rules: Record, upcard: int) -> bool:
    """Early surrender comes before the peek, so the first action does too.

    If the peek then finds a natural, any action but surrender counts as a stand.
    """
    early = rules.surrender in (EARLY, EARLY_TEN) and _may_surrender(rules, upcard)
    return bool(rules.peek and early and upcard in (ACE, TEN))


@kernel
def awaits_dealer(rules: Record, hand: int, from_split: bool, surrendered: bool) -> bool:
    """Whether the dealer must play on to settle this hand."""
    paid_at_once = hand == NATURAL and not from_split and rules.natural == CASINO
    return hand < BUST and not (surrendered or paid_at_once or wins_at_once(rules, hand))


@kernel
def dealer_draws(rules: Record, dealer: int) -> bool:
    return bool(TOTAL[dealer] < rules.dealer_stands_on + (SOFT[dealer] & rules.hit_soft_17))


@kernel
def _showdown(rules: Record, hand: int, dealer: int) -> float:
    mine, theirs = TOTAL[hand], TOTAL[dealer]
    if rules.dealer_22_pushes and theirs == 22 and mine <= 21:
        return 0.0
    wins = (mine <= 21) & ((mine > theirs) | (theirs > 21))
    loses = (mine > 21) | (mine < theirs) & (theirs <= 21)
    return float(np.int64(wins) - np.int64(loses))  # A branch here would be a coin toss.


@kernel
def _natural_pays(rules: Record, dealer: int) -> float:
    odds = float(rules.blackjack_pays) if rules.natural in (CASINO, BONUS) else 1.0
    if rules.player_21_wins:
        return odds
    if rules.natural in (CASINO, SAB):
        return odds * (dealer != NATURAL)
    return odds * _showdown(rules, NATURAL, dealer)


@kernel
def _spanish_bonus(hand: int) -> float:
    if hand in (_SIX_SEVEN_EIGHT, _SEVENS):
        return _OVER_SUITS
    cards = SIZE[hand]
    return 3.0 if cards > 6 else 2.0 if cards == 6 else 1.5 if cards == 5 else 1.0


@kernel
def payoff(rules: Record, hand: int, from_split: bool, doubled: bool, dealer: int) -> float:
    """What a hand that was not surrendered wins for each unit staked on it."""
    if hand == NATURAL and not from_split:
        return _natural_pays(rules, dealer)
    if rules.player_21_wins and TOTAL[hand] == 21:
        return _spanish_bonus(hand) if rules.bonuses and not doubled else 1.0
    if dealer == NATURAL and rules.natural == CASINO:
        return -1.0
    return 1.0 if _is_charlie(rules, hand) else _showdown(rules, hand, dealer)


@kernel
def winnings(
    rules: Record, hand: int, from_split: bool, doubled: bool, surrendered: bool, dealer: int
) -> float:
    """What a finished hand wins, in initial bets. Every stake is settled here."""
    stake = 1.0 + doubled
    if not surrendered:
        return stake * payoff(rules, hand, from_split, doubled, dealer)
    too_late = dealer == NATURAL and rules.surrender == LATE
    return -1.0 if too_late else -stake / 2


@kernel
def insurance_payoff(dealer: int) -> float:
    """Insurance stakes half the bet and pays 2:1 on a dealer's natural."""
    return 1.0 if dealer == NATURAL else -0.5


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
    outcome: Array  # [the dealer's final hand]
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
    def outcome_count(self) -> int:
        return self.winnings.shape[-1]

    # Former names, until the learners have moved off them.
    ending = property(lambda self: self.outcome)
    endings = outcome_count

    @cached_property
    def relevant_cards(self) -> int:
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
