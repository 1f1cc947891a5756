"""The rules of play, written once. Engine, solver and learners all come here.

A function is given all that it may depend on. `tabulated.py` makes tables of them for array code.
"""

from typing import get_args

import numpy as np

from holecard._util.compiled import Array, Record, kernel
from holecard.game.actions import DOUBLE, HIT, ONLY_STAND, SPLIT, SURRENDER
from holecard.game.cards import ACE, TEN
from holecard.game.hands import BUST, HARD, NATURAL, PAIR, SIZE, SOFT, TOTAL, hand_of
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
