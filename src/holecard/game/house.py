"""The rules of play, written once. Engine, solver, fast path and learners all come here."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from holecard.game.actions import DOUBLE, HIT, ONLY_STAND, SPLIT, SURRENDER
from holecard.game.cards import ACE, TEN
from holecard.game.hands import BUST, HARD, NATURAL, PAIR, SIZE, SOFT, TOTAL, hand_of
from holecard.game.rules import Rules
from holecard.support.compiled import Array, Record, kernel

# `Rules` as kernels read them. Words become their position in these lists.
NO_SURRENDER, LATE, EARLY = range(3)
ALWAYS, AFTER_HIT, NEVER = range(3)
CASINO, ORDINARY, SAB, BONUS = range(4)
_WORDS = {
    "surrender": ("none", "late", "early"),
    "stand_on_21": ("always", "after-hit", "never"),
    "natural": ("casino", "ordinary", "sab", "bonus"),
}
_DOUBLE_FROM = {"any": 0, "9-11": 9, "10-11": 10, "none": 12}
_AS_GIVEN = (
    *("hit_soft_17", "double_after_split", "max_hands"),
    *("resplit_aces", "hit_split_aces", "peek"),
)
RULES = np.dtype(
    [("blackjack_pays", "f8"), *((name, "u1") for name in (*_AS_GIVEN, *_WORDS, "double_from"))],
    align=True,
)

# The ways a dealer's hand can end, each as one hand that does: 17 to 21, bust, natural.
ENDINGS = np.array([*(hand_of([10, 5, card]) for card in range(2, 7)), BUST, NATURAL])
DEALER_NATURAL = len(ENDINGS) - 1
ENDING = np.clip(TOTAL.astype(int) - 17, 0, 5).astype(np.uint8)  # [finished hand]
ENDING[NATURAL] = DEALER_NATURAL


def pack(rules: Rules) -> Array:
    packed = np.zeros(1, RULES)
    for name in ("blackjack_pays", *_AS_GIVEN):
        packed[name] = getattr(rules, name)
    for name, words in _WORDS.items():
        packed[name] = words.index(getattr(rules, name))
    packed["double_from"] = _DOUBLE_FROM[rules.double_on]
    return packed


@kernel
def legal_actions(rules: Record, hand: int, split_card: int, hands_held: int) -> int:
    """What a hand may do. `split_card` is the card it was split from, or 0."""
    two_cards = SIZE[hand] == 2
    if TOTAL[hand] >= 21 and (
        hand >= BUST
        or rules.stand_on_21 == ALWAYS
        or (rules.stand_on_21 == AFTER_HIT and not two_cards)
    ):
        return ONLY_STAND
    may_hit = split_card != ACE or rules.hit_split_aces != 0
    legal = ONLY_STAND | may_hit << HIT
    if two_cards:
        doubles = rules.double_from == 0 or (
            not SOFT[hand] and rules.double_from <= HARD[hand] <= 11
        )
        if may_hit and doubles and (split_card == 0 or rules.double_after_split):
            legal |= 1 << DOUBLE
        if split_card == 0 and rules.surrender != NO_SURRENDER:
            legal |= 1 << SURRENDER
        if hands_held < rules.max_hands and (split_card != ACE or rules.resplit_aces):
            legal |= (PAIR[hand] != 0) << SPLIT
    return legal


@kernel
def peek_waits(rules: Record, upcard: int) -> bool:
    """Early surrender comes before the peek, so the first action does too."""
    return bool(rules.peek and rules.surrender == EARLY and upcard in (ACE, TEN))


@kernel
def awaits_dealer(rules: Record, hand: int, split_card: int) -> bool:
    """Whether the dealer must play on to settle this hand, if it was not surrendered."""
    return hand < BUST and not (hand == NATURAL and split_card == 0 and rules.natural == CASINO)


@kernel
def dealer_draws(rules: Record, dealer: int) -> bool:
    return bool(TOTAL[dealer] < 17 + (SOFT[dealer] & rules.hit_soft_17))


@kernel
def payoff(rules: Record, hand: int, split_card: int, dealer: int) -> float:
    """What a finished hand wins for each unit staked on it."""
    mine, theirs = TOTAL[hand], TOTAL[dealer]
    wins = (mine <= 21) & ((mine > theirs) | (theirs > 21))
    loses = (mine > 21) | (mine < theirs) & (theirs <= 21)
    result = float(np.int64(wins) - np.int64(loses))  # A branch here would be a coin toss.
    if hand == NATURAL and split_card == 0:
        if rules.natural == SAB:
            return 1.0 * (dealer != NATURAL)
        if rules.natural == CASINO:
            return float(rules.blackjack_pays * (dealer != NATURAL))
        if rules.natural == BONUS:
            return float(rules.blackjack_pays * result)
    elif dealer == NATURAL and rules.natural == CASINO:
        return -1.0
    return result


@kernel
def surrender_payoff(rules: Record, dealer: int) -> float:
    return -1.0 if dealer == NATURAL and rules.surrender == LATE else -0.5


@kernel
def insurance_payoff(dealer: int) -> float:
    """Insurance stakes half the bet and pays 2:1 on a dealer's natural."""
    return 1.0 if dealer == NATURAL else -0.5


class House(NamedTuple):
    """The functions above, tabulated for array code."""

    legal: Array  # [hand, split card, whether there is room for another hand]
    awaits_dealer: Array  # [hand, whether from a split]
    dealer_draws: Array  # [hand]
    payoff: Array  # [hand, whether from a split, ending]
    surrender_payoff: Array  # [ending]
    peek_waits: Array  # [upcard - 1]


@kernel
def _tabulate(packed: Array, house: House) -> None:
    rules = packed[0]
    for hand in range(len(TOTAL)):
        for split_card in range(11):
            for room in range(2):
                held = rules.max_hands - room
                house.legal[hand, split_card, room] = legal_actions(rules, hand, split_card, held)
        house.dealer_draws[hand] = dealer_draws(rules, hand)
        for split in range(2):
            house.awaits_dealer[hand, split] = awaits_dealer(rules, hand, split)
            for ending in range(len(ENDINGS)):
                house.payoff[hand, split, ending] = payoff(rules, hand, split, ENDINGS[ending])
    for ending in range(len(ENDINGS)):
        house.surrender_payoff[ending] = surrender_payoff(rules, ENDINGS[ending])
    for upcard in range(1, 11):
        house.peek_waits[upcard - 1] = peek_waits(rules, upcard)


@lru_cache(maxsize=16)
def house_of(rules: Rules) -> House:
    hands = len(TOTAL)
    house = House(
        np.empty((hands, 11, 2), np.uint8),
        np.empty((hands, 2), bool),
        np.empty(hands, bool),
        np.empty((hands, 2, len(ENDINGS))),
        np.empty(len(ENDINGS)),
        np.empty(10, bool),
    )
    _tabulate(pack(rules), house)
    house.legal[:, 0, 1] = house.legal[:, 0, int(rules.max_hands > 1)]
    house.legal[:, 0, 0] = house.legal[:, 0, 1]  # An unsplit hand is the only one held.
    return house
