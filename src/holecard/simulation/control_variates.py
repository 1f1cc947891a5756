"""The luck of a round that has just been played, after AIVAT (Burch and others, 2018).

A card's luck is the estimate after it, less the mean estimate over the cards that could have come,
by their true chances. That has mean zero whatever the estimate is and whoever plays. Cards count in
the order in which the player learns of them, so the hole card comes after the players' draws.
The player has the first `spots` seats, and the estimate of a round is the sum of theirs.
"""

from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array, Record, allocating_kernel, kernel
from holecard.game.actions import DOUBLE, HIT, ONLY_STAND, SPLIT, STAND, SURRENDER
from holecard.game.hands import ACE, NATURAL, NEXT, PAIR, SIZE, TEN
from holecard.game.house import HANDS, House, house_of, insurance_payoff, peek_waits, winnings
from holecard.game.rules import MAX_HANDS, Rules
from holecard.game.situations import EACH_UPCARD, HAND, situation, situations, unique_rows
from holecard.strategy.strategy import Strategy

# A hand is valued as unsplit, as split from aces, or as split from any other card.
UNSPLIT, FROM_ACES, FROM_OTHERS = range(3)
_SPLIT_CARD = np.array([0, ACE, TEN])
_NUDGE = 1e-4  # Of a card's share, to find the slope of a round's worth.


class ValueBaseline(NamedTuple):
    """Each table's last axis is by hand, so that `NEXT` finds its worth after any card."""

    first_card: Array  # [hand]
    upcard: Array  # [first card, upcard]
    dealt: Array  # [upcard, hand], before any peek
    player: Array  # [upcard, origin, room for a split, doubled, hand], once a peek has found none
    action: Array  # [situation, upcard - 1, action]
    dealer: Array  # [pay, the dealer's hand]
    pay: Array  # [surrendered, doubled, from a split, hand]: a row of `dealer`
    slope: Array  # [card]: what a round gains as that card's share grows


@kernel
def origin_of(split_card: int) -> int:
    return min(split_card, FROM_OTHERS)


@kernel
def _mean_after(worth: Array, hand: int, shares: Array) -> float:
    mean = 0.0
    for card in range(1, 11):
        mean += shares[card - 1] * worth[NEXT[hand, card]]
    return mean


@allocating_kernel
def _back_up(legal: Array, stopping: Array, policy: Array, shares: Array, q: Array) -> Array:
    """`Estimate.player`. Hands with no room come first, since a split is worth two of those."""
    worth = np.zeros((11, 3, 2, 2, HANDS))
    for up, room, origin in np.ndindex(10, 2, 3):
        origin = FROM_OTHERS - origin
        own, split = worth[up + 1, origin, room], min(origin, 1)
        if room and origin:  # Only two cards can be split.
            own[:] = worth[up + 1, origin, 0]
        elif not (room or origin):
            continue
        for hand in range(HANDS - 1, 10, -1):
            if room and origin and SIZE[hand] != 2:
                continue
            for doubled in range(2):
                offered = legal[doubled, _SPLIT_CARD[origin], room, hand, up]
                own[doubled, hand] = stopping[0, doubled, split, hand, up]
                if offered == ONLY_STAND or (doubled and SIZE[hand] == 2):
                    continue
                at = situation(hand, split, offered)
                values = q[at, up]
                values[STAND] = own[doubled, hand]
                values[SURRENDER] = stopping[1, doubled, split, hand, up]
                if offered >> HIT & 1:
                    values[HIT] = _mean_after(own[0], hand, shares)
                if offered >> DOUBLE & 1:
                    values[DOUBLE] = _mean_after(own[1], hand, shares)
                if offered >> SPLIT:
                    after = worth[up + 1, origin_of(PAIR[hand]), 1 - split, 0]
                    values[SPLIT] = 2 * _mean_after(after, PAIR[hand], shares)
                own[doubled, hand] = 0.0
                for action in range(len(values)):
                    own[doubled, hand] += policy[at, up, action] * values[action]
    return worth


def _endings_from(house: House, shares: Array) -> Array:
    """[the dealer's hand, ending]"""
    endings = np.eye(house.outcome_count)[house.outcome]
    for size in range(SIZE[house.dealer_draws].max(), 0, -1):
        hands = np.flatnonzero(house.dealer_draws & (size == SIZE))
        endings[hands] = shares @ endings[NEXT[hands, 1:]]
    return endings


def round_values(house: House, policy: Array, shares: Array) -> tuple[Array, Array, Array]:
    """`dealt`, `player` and `action`."""
    endings = _endings_from(house, shares)[1:11]
    natural = endings[:, -1] * house.peek
    endings[:, -1] -= natural
    endings /= np.maximum(1 - natural, 1e-300)[:, None]
    q = np.zeros(policy.shape)
    legal = house.legal if house.max_hands > 1 else house.legal[:, :, [0, 0]].copy()
    player = _back_up(legal, house.winnings @ endings.T, policy, shares, q)

    first = np.flatnonzero(SIZE == 2)[:, None]
    gives_up = policy[
        situations(first, 0, house.offered()[first, EACH_UPCARD]), EACH_UPCARD, SURRENDER
    ]
    stands, surrenders = (house.paid(surrendered=way)[first, -1] for way in (False, True))
    to_natural = stands + gives_up * house.peek_waits * (surrenders - stands)
    dealt = player[:, UNSPLIT, 1, 0].copy()
    dealt[EACH_UPCARD + 1, first] += natural * (to_natural - dealt[EACH_UPCARD + 1, first])
    return dealt, player, q


def value_baseline(strategy: Strategy, rules: Rules) -> ValueBaseline:
    house, policy = house_of(rules), strategy.extended_to(rules).probabilities
    shares = rules.shoe / rules.shoe.sum()

    def before_the_deal(dealt: Array, shares: Array) -> tuple[Array, Array]:
        upcard = (dealt[:, NEXT[:11, 1:]] @ shares).T.copy()
        return upcard[:, 1:] @ shares, upcard

    dealt, player, q = round_values(house, policy, shares)
    first_card, upcard = before_the_deal(dealt, shares)
    slope = np.zeros(11)
    for card in range(1, 11) if rules.cut else ():
        nudged = shares + _NUDGE * ((np.arange(1, 11) == card) - shares)
        worth, _ = before_the_deal(round_values(house, policy, nudged)[0], nudged)
        slope[card] = (worth[1:] @ nudged - first_card[1:] @ shares) / _NUDGE
    paid = house.winnings.reshape(-1, house.outcome_count)
    first, pay = unique_rows(paid)
    dealer = paid[first] @ _endings_from(house, shares).T
    pay = pay.reshape(house.winnings.shape[:-1]).astype(np.uint32)
    return ValueBaseline(first_card, upcard, dealt, player, q, dealer, pay, slope)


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
def _deal_variate(unseen: Record, table: Record, estimate: ValueBaseline, spots: int) -> float:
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
def _peek(unseen: Record, table: Record, estimate: ValueBaseline, seat: int) -> float:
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
def _second_card(
    unseen: Record, table: Record, estimate: ValueBaseline, card: int, held: int
) -> float:
    worth = estimate.player[
        table.upcard, origin_of(card), np.uint8(held < table.rules.max_hands), 0
    ]
    return _draw(unseen, table.shoe, worth, card)


@kernel
def _play(unseen: Record, table: Record, estimate: ValueBaseline, seat: int) -> float:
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
def _pay(spot: Record, estimate: ValueBaseline) -> int:
    """How a finished hand is paid, as a row of `estimate.dealer`."""
    surrendered, split = np.uint8(spot.intent == SURRENDER), np.uint8(spot.split_card > 0)
    return estimate.pay[surrendered, np.uint8(spot.doubled), split, spot.hand]


@kernel
def _dealer(unseen: Record, table: Record, estimate: ValueBaseline, spots: int) -> float:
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
def card_control_variate(
    unseen: Record, table: Record, estimate: ValueBaseline, insured: bool, spots: int
) -> float:
    """`unseen` is the shoe before the deal, and is left as the shoe after the round."""
    luck = _deal_variate(unseen, table, estimate, spots)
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
def action_control_variate(chances: Array, worth: Array, action: int) -> float:
    """Of an action that was drawn by these chances."""
    luck = worth[action]
    for other in range(len(chances)):
        luck -= chances[other] * worth[other]
    return float(luck)
