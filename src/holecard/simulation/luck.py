"""The luck of a round that has just been played, after AIVAT (Burch and others, 2018).

A card's luck is the estimate after it, less the mean estimate over the cards that could have come,
by their true chances. That has mean zero whatever the estimate is and whoever plays. Cards count in
the order in which the player learns of them, so the hole card comes after the players' draws.
The player has the first `spots` seats, and the estimate of a round is the sum of theirs.
"""

import numpy as np

from holecard._util.compiled import Array, Record, kernel
from holecard.game.actions import DOUBLE, HIT, SPLIT, SURRENDER
from holecard.game.cards import ACE, TEN
from holecard.game.hands import NATURAL, NEXT
from holecard.game.house import insurance_payoff, peek_waits, winnings
from holecard.game.rule_values import MAX_HANDS
from holecard.game.situations import HAND
from holecard.simulation.estimate import UNSPLIT, Estimate, origin_of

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
    """Of a card that comes from the shoe. None once the shoe has run dry."""
    total, in_the_hole = _totals(unseen, worth, hand)
    hidden = unseen.depletes * (unseen.barred > 0)
    mean = (total - hidden * in_the_hole) / (unseen.cards - hidden)
    dry = unseen.cards <= unseen.depletes
    return 0.0 if dry else float(worth[NEXT[hand, card]] - mean)


@kernel
def _draw(unseen: Record, shoe: Record, worth: Array, hand: int) -> float:
    card = shoe.cards[unseen.next]
    luck = _luck_of(unseen, worth, hand, card)
    _see(unseen, card)
    unseen.next += np.uint64(1)
    return luck


@kernel
def _dealt_to(table: Record, seat: int) -> tuple[int, int]:
    first = table.shoe.start + seat
    return table.shoe.cards[first], table.shoe.cards[first + table.seats + 1]


@kernel
def _deal(unseen: Record, table: Record, estimate: Estimate, spots: int) -> float:
    """Nobody chooses meanwhile, so any order will do."""
    luck, seats = 0.0, np.int64(table.seats)
    unseen.barred, unseen.next = 0, table.shoe.start + 2 * seats + 2
    for seat in range(spots, seats):
        for card in _dealt_to(table, seat):
            _see(unseen, card)
    for seat in range(spots):
        first, _ = _dealt_to(table, seat)
        luck += _luck_of(unseen, estimate.first_card, 0, first)
        _see(unseen, first)
    for seat in range(spots):
        first, _ = _dealt_to(table, seat)
        luck += _luck_of(unseen, estimate.upcard[first], 0, table.upcard)
    _see(unseen, table.upcard)
    for seat in range(spots):
        first, second = _dealt_to(table, seat)
        luck += _luck_of(unseen, estimate.dealt[table.upcard], first, second)
        _see(unseen, second)
    return luck


@kernel
def _surprise(unseen: Record, table: Record) -> float:
    """Whether the dealer has a natural, less the chance of that. For an upcard of ace or ten."""
    card = ACE + TEN - table.upcard
    return float((table.dealer.cards[1] == card) - unseen.left[card] / unseen.cards)


@kernel
def _peek(unseen: Record, table: Record, estimate: Estimate, seat: int) -> float:
    hand = NEXT[_dealt_to(table, seat)]
    worth, surrendered = estimate.player[table.upcard, UNSPLIT, 1, 0, hand], False
    for nth in range(table.moved if peek_waits(table.rules, table.upcard) else 0):
        move = table.moves[nth]
        if move.spot == seat * MAX_HANDS:  # Its first action was named before the peek.
            worth = estimate.action[move.situation, table.upcard - 1, move.action]
            surrendered = move.action == SURRENDER
            break
    to_natural = winnings(table.rules, hand, False, False, surrendered, NATURAL)
    return _surprise(unseen, table) * float(to_natural - worth)


@kernel
def _second_card(unseen: Record, table: Record, estimate: Estimate, card: int, held: int) -> float:
    worth = estimate.player[
        table.upcard, origin_of(card), np.uint8(held < table.rules.max_hands), 0
    ]
    return _draw(unseen, table.shoe, worth, card)


@kernel
def _play(unseen: Record, table: Record, estimate: Estimate, seat: int) -> float:
    first = seat * MAX_HANDS
    luck, spot, held, split_card = 0.0, first, 1, table.spots[first].split_card
    for nth in range(table.moved):
        move = table.moves[nth]
        if move.spot // MAX_HANDS != seat:
            continue
        while spot < move.spot:
            luck += _second_card(unseen, table, estimate, split_card, held)
            spot += 1
        if move.action == SPLIT:
            held += 1
            luck += _second_card(unseen, table, estimate, split_card, held)
        elif move.action in (HIT, DOUBLE):
            origin = origin_of(split_card) * (held > 1)
            worth = estimate.player[table.upcard, origin, 1, np.uint8(move.action == DOUBLE)]
            luck += _draw(unseen, table.shoe, worth, HAND[move.situation])
    for _ in range(spot + 1, first + held):
        luck += _second_card(unseen, table, estimate, split_card, held)
    return luck


@kernel
def _pay(spot: Record, estimate: Estimate) -> int:
    """How a finished hand is paid, as a row of `estimate.dealer`."""
    surrendered, split = np.uint8(spot.intent == SURRENDER), np.uint8(spot.split_card > 0)
    return estimate.pay[surrendered, np.uint8(spot.doubled), split, spot.hand]


@kernel
def _dealer(unseen: Record, table: Record, estimate: Estimate, spots: int) -> float:
    luck, hand, dealer = 0.0, int(np.int64(table.upcard)), table.dealer
    for nth in range(1, dealer.size):
        card = dealer.cards[nth]
        for seat in range(spots):
            for index in range(MAX_HANDS * (unseen.cards > 0)):
                worth = estimate.dealer[_pay(table.spots[seat * MAX_HANDS + index], estimate)]
                luck += worth[NEXT[hand, card]] - _totals(unseen, worth, hand)[1]
                if index + 1 == table.held[seat]:
                    break
        _see(unseen, card)
        hand, unseen.barred = NEXT[hand, card], 0
    return luck


@kernel
def luck_of_cards(
    unseen: Record, table: Record, estimate: Estimate, insured: bool, spots: int
) -> float:
    """`unseen` is the shoe before the deal, and is left as the shoe after the round."""
    luck = _deal(unseen, table, estimate, spots)
    if insured:  # The hole card's chances change as cards are drawn, but this is fair from here.
        swing = spots * (insurance_payoff(NATURAL) - insurance_payoff(0))
        luck += _surprise(unseen, table) * swing
    if table.rules.peek and table.upcard in (ACE, TEN):
        for seat in range(spots):
            luck += _peek(unseen, table, estimate, seat)
        if table.dealer.hand == NATURAL:
            _see(unseen, table.dealer.cards[1])
            return luck
        unseen.barred = ACE + TEN - table.upcard
    for seat in range(spots):
        luck += _play(unseen, table, estimate, seat)
    for place in range(np.int64(unseen.next), table.shoe.top - (table.dealer.size - 2)):
        _see(unseen, table.shoe.cards[place])  # The other seats' draws.
    return luck + _dealer(unseen, table, estimate, spots)


@kernel
def luck_of_choice(chances: Array, worth: Array, action: int) -> float:
    """Of an action that was drawn by these chances."""
    luck = worth[action]
    for other in range(len(chances)):
        luck -= chances[other] * worth[other]
    return float(luck)
