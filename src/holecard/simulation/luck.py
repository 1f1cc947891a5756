"""The luck of a round that has just been played, after AIVAT (Burch and others, 2018).

A card's luck is the estimate after it, less the mean estimate over the cards that could have come,
by their true chances. That has mean zero whatever the estimate is and whoever plays. Cards count in
the order in which the first seat learns of them, so the hole card comes after the players' draws.
"""

import numpy as np

from holecard.game.actions import DOUBLE, HIT, SPLIT, SURRENDER
from holecard.game.cards import ACE, TEN
from holecard.game.hands import NATURAL, NEXT
from holecard.game.house import insurance_payoff, peek_waits, winnings
from holecard.game.rule_values import MAX_HANDS
from holecard.game.situations import HAND
from holecard.simulation.estimate import UNSPLIT, Estimate, origin_of
from holecard.support.compiled import Array, Record, kernel

UNSEEN = np.dtype(
    [
        ("left", "f8", 11),  # By card, with the hole card among them.
        ("cards", "f8"),
        ("depletes", "f8"),
        ("barred", "u8"),  # The card that a peek has shown the hole card not to be, or 0.
        ("next", "u8"),  # The place in the shoe of the next card to be drawn.
    ]
)


@kernel
def refill(unseen: Record, shoe: Record) -> None:
    unseen.cards, unseen.depletes = 0.0, not shoe.infinite
    for card in range(1, 11):
        unseen.left[card] = shoe.full[card - 1]
        unseen.cards += shoe.full[card - 1]


@kernel
def _see(unseen: Record, card: int) -> None:
    unseen.left[card] -= unseen.depletes
    unseen.cards -= unseen.depletes


@kernel
def _totals(unseen: Record, worth: Array, hand: int) -> tuple[float, float]:
    """The worth after each unseen card, summed; and its mean over those that may be in the hole."""
    left, after = unseen.left, NEXT[hand]
    odd = even = 0.0
    for card in range(1, 11, 2):
        odd += left[card] * worth[after[card]]
        even += left[card + 1] * worth[after[card + 1]]
    total, barred = odd + even, left[unseen.barred]
    return total, (total - barred * worth[after[unseen.barred]]) / (unseen.cards - barred)


@kernel
def _luck_of(unseen: Record, worth: Array, hand: int, card: int) -> float:
    """Of a card that comes from the shoe, which it then leaves. None once the shoe has run dry."""
    total, in_the_hole = _totals(unseen, worth, hand)
    hidden = unseen.depletes * (unseen.barred > 0)
    mean = (total - hidden * in_the_hole) / (unseen.cards - hidden)
    dry = unseen.cards <= unseen.depletes
    _see(unseen, card)
    return 0.0 if dry else float(worth[NEXT[hand, card]] - mean)


@kernel
def _draw(unseen: Record, shoe: Record, worth: Array, hand: int) -> float:
    unseen.next += np.uint64(1)
    return _luck_of(unseen, worth, hand, shoe.cards[unseen.next - np.uint64(1)])


@kernel
def _deal(unseen: Record, table: Record, estimate: Estimate) -> tuple[float, int]:
    """Its luck, and the first seat's hand. Nobody chooses meanwhile, so any order will do."""
    cards, seats = table.shoe.cards[table.shoe.start :], np.int64(table.seats)
    unseen.barred, unseen.next = 0, table.shoe.start + 2 * seats + 2
    for seat in range(1, seats):
        _see(unseen, cards[seat])
        _see(unseen, cards[seats + 1 + seat])
    first, second = cards[0], cards[seats + 1]
    luck = _luck_of(unseen, estimate.first_card, 0, first)
    luck += _luck_of(unseen, estimate.upcard[first], 0, table.upcard)
    luck += _luck_of(unseen, estimate.dealt[table.upcard], first, second)
    return luck, NEXT[first, second]


@kernel
def _surprise(unseen: Record, table: Record) -> float:
    """Whether the dealer has a natural, less the chance of that. For an upcard of ace or ten."""
    card = ACE + TEN - table.upcard
    return float((table.dealer.cards[1] == card) - unseen.left[card] / unseen.cards)


@kernel
def _peek(unseen: Record, table: Record, estimate: Estimate, hand: int) -> float:
    worth, surrendered = estimate.player[table.upcard, UNSPLIT, 1, 0, hand], False
    move = table.moves[0]
    if peek_waits(table.rules, table.upcard) and table.moved and move.spot == 0:
        worth = estimate.action[move.situation, table.upcard - 1, move.action]
        surrendered = move.action == SURRENDER
    unseen.barred = ACE + TEN - table.upcard
    to_natural = winnings(table.rules, hand, False, False, surrendered, NATURAL)
    return _surprise(unseen, table) * float(to_natural - worth)


@kernel
def _second_card(unseen: Record, table: Record, estimate: Estimate, held: int) -> float:
    card = table.spots[0].split_card
    worth = estimate.player[
        table.upcard, origin_of(card), np.uint8(held < table.rules.max_hands), 0
    ]
    return _draw(unseen, table.shoe, worth, card)


@kernel
def _play(unseen: Record, table: Record, estimate: Estimate) -> float:
    luck, spot, held = 0.0, 0, 1
    for nth in range(table.moved):
        move = table.moves[nth]
        if move.spot >= MAX_HANDS:
            continue
        while spot < move.spot:
            luck += _second_card(unseen, table, estimate, held)
            spot += 1
        if move.action == SPLIT:
            held += 1
            luck += _second_card(unseen, table, estimate, held)
        elif move.action in (HIT, DOUBLE):
            origin = origin_of(table.spots[0].split_card) * (held > 1)
            worth = estimate.player[table.upcard, origin, 1, np.uint8(move.action == DOUBLE)]
            luck += _draw(unseen, table.shoe, worth, HAND[move.situation])
    for _ in range(spot + 1, held):
        luck += _second_card(unseen, table, estimate, held)
    return luck


@kernel
def _pay(table: Record, estimate: Estimate, index: int) -> int:
    """How one of the first seat's finished hands is paid, as a row of `estimate.dealer`."""
    spot = table.spots[index]
    surrendered, split = np.uint8(spot.intent == SURRENDER), np.uint8(spot.split_card > 0)
    return estimate.pay[surrendered, np.uint8(spot.doubled), split, spot.hand]


@kernel
def _dealer(unseen: Record, table: Record, estimate: Estimate) -> float:
    luck, hand, dealer = 0.0, int(np.int64(table.upcard)), table.dealer
    for nth in range(1, dealer.size):
        card = dealer.cards[nth]
        for index in range(MAX_HANDS * (unseen.cards > 0)):
            worth = estimate.dealer[_pay(table, estimate, index)]
            luck += worth[NEXT[hand, card]] - _totals(unseen, worth, hand)[1]
            if index + 1 == table.held[0]:
                break
        _see(unseen, card)
        hand, unseen.barred = NEXT[hand, card], 0
    return luck


@kernel
def luck_of_cards(unseen: Record, table: Record, estimate: Estimate, insured: bool) -> float:
    """`unseen` is the shoe before the deal, and is left as the shoe after the round."""
    luck, hand = _deal(unseen, table, estimate)
    if insured:  # The hole card's chances change as cards are drawn, but this is fair from here.
        luck += _surprise(unseen, table) * (insurance_payoff(NATURAL) - insurance_payoff(0))
    if table.rules.peek and table.upcard in (ACE, TEN):
        luck += _peek(unseen, table, estimate, hand)
        if table.dealer.hand == NATURAL:
            _see(unseen, table.dealer.cards[1])
            return luck
    luck += _play(unseen, table, estimate)
    for place in range(np.int64(unseen.next), table.shoe.top - (table.dealer.size - 2)):
        _see(unseen, table.shoe.cards[place])  # The other seats' draws.
    return luck + _dealer(unseen, table, estimate)


@kernel
def luck_of_choice(chances: Array, worth: Array, action: int) -> float:
    """Of an action that was drawn by these chances."""
    luck = worth[action]
    for other in range(len(chances)):
        luck -= chances[other] * worth[other]
    return float(luck)
