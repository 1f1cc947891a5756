"""Control variates for a round of blackjack, after AIVAT (Burch and others, 2018).

Most of the variance of a round's winnings comes from which cards fall, and can be removed:

1. Fix a baseline: an estimate of the round's value at every point in it. The first half of this
   module computes one, the strategy's value if the deck were infinite.
2. After a round, replay its cards. For each, take the baseline's value after that card, minus the
   mean value over all the cards that could have come, by their true probabilities in the shoe. The
   second half of this module does that.

Each such term has mean zero, whatever the baseline is and whoever plays. So winnings minus the sum
of the terms is an unbiased estimate of the round's value. A poor baseline leaves more noise, but no
bias. The baseline does not use the solver, so the simulator remains an independent check on it.

Cards are replayed in the order in which the player sees them, so the hole card comes after the
players' draws. The player has the first `spots` seats, and a round's value is the sum of theirs.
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

# A hand's origin. Only aces have their own rules after a split, so other cards share one origin.
UNSPLIT, FROM_ACES, FROM_OTHERS = range(3)
_SPLIT_CARD = np.array([0, ACE, TEN])
_SHARE_STEP = 1e-4  # The finite difference in a card's share from which `slope` is found.


class ValueBaseline(NamedTuple):
    """The value of a round at each point in it, if cards were drawn from an infinite deck.

    The last axis of most tables is a hand, so `table[NEXT[hand, card]]` is the value after a card.

    Attributes:
        first_card: The value after the player's first card, by hand.
        upcard: The value after the upcard too, by [first card, upcard].
        dealt: The value after the deal and before any peek, by [upcard, hand].
        player: The value of a hand in play, given that a peek has found no natural, by
            [upcard, origin, room to split, doubled, hand].
        action: The value of each action, by [situation, upcard - 1, action].
        dealer: The value of a finished hand as the dealer draws, by [payoff row, dealer's hand].
        pay: A finished hand's payoff row, by [surrendered, doubled, from a split, hand]. Hands that
            are paid alike against every dealer outcome share a row.
        slope: The derivative of a round's value with respect to each card's share of the shoe, by
            card. It is 0 in a game that shuffles before every round.
    """

    first_card: Array
    upcard: Array
    dealt: Array
    player: Array
    action: Array
    dealer: Array
    pay: Array
    slope: Array


@kernel
def origin_of(split_card: int) -> int:
    """Return the origin of a hand split from this card, or UNSPLIT for 0."""
    return min(split_card, FROM_OTHERS)


@kernel
def _mean_after(value: Array, hand: int, shares: Array) -> float:
    """Return a hand's mean value after one more card, drawn with these probabilities."""
    mean = 0.0
    for card in range(1, 11):
        mean += shares[card - 1] * value[NEXT[hand, card]]
    return mean


@allocating_kernel
def _player_values(
    legal: Array, final_values: Array, policy: Array, shares: Array, q: Array
) -> Array:
    """Compute `ValueBaseline.player` by backward induction, and fill `q` with the action values.

    A split is valued as twice one split hand, which may be resplit once. So hands without room to
    split are valued first.

    Args:
        legal: `House.legal`.
        final_values: A finished hand's value, by [surrendered, doubled, split, hand, upcard - 1].
        policy: The strategy's probabilities.
        shares: The probability of each card.
        q: The output array, shaped like `policy`.
    """
    value = np.zeros((11, 3, 2, 2, HANDS))
    for up, room, origin in np.ndindex(10, 2, 3):
        origin = FROM_OTHERS - origin
        own, split = value[up + 1, origin, room], min(origin, 1)
        if room and origin:  # Room to split matters only to two-card hands.
            own[:] = value[up + 1, origin, 0]
        elif not (room or origin):
            continue
        for hand in range(HANDS - 1, 10, -1):
            if room and origin and SIZE[hand] != 2:
                continue
            for doubled in range(2):
                offered = legal[doubled, _SPLIT_CARD[origin], room, hand, up]
                own[doubled, hand] = final_values[0, doubled, split, hand, up]
                if offered == ONLY_STAND or (doubled and SIZE[hand] == 2):
                    continue
                row = situation(hand, split, offered)
                values = q[row, up]
                values[STAND] = own[doubled, hand]
                values[SURRENDER] = final_values[1, doubled, split, hand, up]
                if offered >> HIT & 1:
                    values[HIT] = _mean_after(own[0], hand, shares)
                if offered >> DOUBLE & 1:
                    values[DOUBLE] = _mean_after(own[1], hand, shares)
                if offered >> SPLIT:
                    after = value[up + 1, origin_of(PAIR[hand]), 1 - split, 0]
                    values[SPLIT] = 2 * _mean_after(after, PAIR[hand], shares)
                own[doubled, hand] = 0.0
                for action in range(len(values)):
                    own[doubled, hand] += policy[row, up, action] * values[action]
    return value


def _dealer_outcomes_from(house: House, shares: Array) -> Array:
    """Return the probability of each dealer outcome, indexed [dealer's hand so far, outcome]."""
    outcomes = np.eye(house.outcome_count)[house.outcome]
    for size in range(SIZE[house.dealer_draws].max(), 0, -1):
        hands = np.flatnonzero(house.dealer_draws & (size == SIZE))
        outcomes[hands] = shares @ outcomes[NEXT[hands, 1:]]
    return outcomes


def round_values(house: House, policy: Array, shares: Array) -> tuple[Array, Array, Array]:
    """Evaluate a policy on an infinite deck with these card probabilities.

    Returns:
        The tables `dealt`, `player` and `action` of a `ValueBaseline`.
    """
    outcomes = _dealer_outcomes_from(house, shares)[1:11]
    natural = outcomes[:, -1] * house.peek  # Play is conditional on the peek finding none.
    outcomes[:, -1] -= natural
    outcomes /= np.maximum(1 - natural, 1e-300)[:, None]
    q = np.zeros(policy.shape)
    legal = house.legal if house.max_hands > 1 else house.legal[:, :, [0, 0]].copy()
    player = _player_values(legal, house.winnings @ outcomes.T, policy, shares, q)

    # Add back the rounds that the peek ends. An early surrender is settled before it.
    first = np.flatnonzero(SIZE == 2)[:, None]
    first_situation = situations(first, 0, house.offered()[first, EACH_UPCARD])
    surrender_probability = policy[first_situation, EACH_UPCARD, SURRENDER]
    stands, surrenders = (house.paid(surrendered=way)[first, -1] for way in (False, True))
    to_natural = stands + surrender_probability * house.peek_waits * (surrenders - stands)
    dealt = player[:, UNSPLIT, 1, 0].copy()
    dealt[EACH_UPCARD + 1, first] += natural * (to_natural - dealt[EACH_UPCARD + 1, first])
    return dealt, player, q


def value_baseline(strategy: Strategy, rules: Rules) -> ValueBaseline:
    """Compute the baseline for a strategy, from the card probabilities of a full shoe."""
    house, policy = house_of(rules), strategy.extended_to(rules).probabilities
    shares = rules.shoe / rules.shoe.sum()

    def before_the_deal(dealt: Array, shares: Array) -> tuple[Array, Array]:
        upcard = (dealt[:, NEXT[:11, 1:]] @ shares).T.copy()
        return upcard[:, 1:] @ shares, upcard

    dealt, player, q = round_values(house, policy, shares)
    first_card, upcard = before_the_deal(dealt, shares)
    slope = np.zeros(11)
    if rules.cut:
        for card in range(1, 11):
            shifted = shares + _SHARE_STEP * ((np.arange(1, 11) == card) - shares)
            value, _ = before_the_deal(round_values(house, policy, shifted)[0], shifted)
            slope[card] = (value[1:] @ shifted - first_card[1:] @ shares) / _SHARE_STEP
    paid = house.winnings.reshape(-1, house.outcome_count)
    first, pay = unique_rows(paid)
    dealer = paid[first] @ _dealer_outcomes_from(house, shares).T
    pay = pay.reshape(house.winnings.shape[:-1]).astype(np.uint32)
    return ValueBaseline(first_card, upcard, dealt, player, q, dealer, pay, slope)


UNSEEN = np.dtype(  # The cards that the player has not seen, as a round is replayed.
    [
        ("left", "f8", 11),  # The number of each card, including the hole card.
        ("cards", "f8"),  # Their sum.
        ("depletes", "f8"),  # 1, or 0 for an infinite deck.
        ("excluded", "u8"),  # The card that the peek has ruled out as the hole card, or 0.
        ("next", "u8"),  # The position in the shoe of the next card drawn.
    ]
)


@kernel
def refill(unseen: Record, shoe: Record) -> None:
    """Reset the unseen cards to a full shoe."""
    unseen.cards, unseen.depletes = 0.0, not shoe.infinite
    for card in range(1, 11):
        unseen.left[card] = shoe.full[card - 1]
        unseen.cards += shoe.full[card - 1]


@kernel
def _remove(unseen: Record, card: int) -> None:
    """Remove a card that has been seen."""
    unseen.left[card] -= unseen.depletes
    unseen.cards -= unseen.depletes


@kernel
def _sum_over_unseen(unseen: Record, value: Array, hand: int) -> tuple[float, float]:
    """Add up a hand's value after each unseen card.

    Returns:
        The sum, and the mean over those cards that could be the hole card.
    """
    left, after = unseen.left, NEXT[hand]
    odd = even = 0.0  # Two independent sums run faster than one.
    for card in range(1, 11, 2):
        odd += left[card] * value[after[card]]
        even += left[card + 1] * value[after[card + 1]]
    total, excluded = odd + even, left[unseen.excluded]
    return total, (total - excluded * value[after[unseen.excluded]]) / (unseen.cards - excluded)


@kernel
def _card_variate(unseen: Record, value: Array, hand: int, card: int) -> float:
    """Return the control variate of a card drawn from the shoe, or 0 once the shoe has run out.

    After a peek the hole card is known not to make a natural, which changes the odds of every other
    card. So the hole card's expected contribution is taken out of the mean.
    """
    total, in_the_hole = _sum_over_unseen(unseen, value, hand)
    hidden = unseen.depletes * (unseen.excluded > 0)
    mean = (total - hidden * in_the_hole) / (unseen.cards - hidden)
    ran_dry = unseen.cards <= unseen.depletes
    return 0.0 if ran_dry else float(value[NEXT[hand, card]] - mean)


@kernel
def _draw_variate(unseen: Record, shoe: Record, value: Array, hand: int) -> float:
    """Replay the next card in the shoe as a draw to this hand, and return its control variate."""
    card = shoe.cards[unseen.next]
    variate = _card_variate(unseen, value, hand, card)
    _remove(unseen, card)
    unseen.next += np.uint64(1)
    return variate


@kernel
def _dealt_to(table: Record, seat: int) -> tuple[int, int]:
    """Return the two cards that were dealt to this seat."""
    first = table.shoe.start + seat
    return table.shoe.cards[first], table.shoe.cards[first + table.seats + 1]


@kernel
def _deal_variate(unseen: Record, table: Record, baseline: ValueBaseline, spots: int) -> float:
    """Replay the deal. Nobody acts during it, so its cards can be taken in any order."""
    variate, seats = 0.0, np.int64(table.seats)
    unseen.excluded, unseen.next = 0, table.shoe.start + 2 * seats + 2
    for seat in range(spots, seats):
        for card in _dealt_to(table, seat):
            _remove(unseen, card)
    for seat in range(spots):
        first, _ = _dealt_to(table, seat)
        variate += _card_variate(unseen, baseline.first_card, 0, first)
        _remove(unseen, first)
    for seat in range(spots):
        first, _ = _dealt_to(table, seat)
        variate += _card_variate(unseen, baseline.upcard[first], 0, table.upcard)
    _remove(unseen, table.upcard)
    for seat in range(spots):
        first, second = _dealt_to(table, seat)
        variate += _card_variate(unseen, baseline.dealt[table.upcard], first, second)
        _remove(unseen, second)
    return variate


@kernel
def _natural_variate(unseen: Record, table: Record) -> float:
    """Return 1 or 0 for a dealer's natural, minus its probability. The upcard is A or 10."""
    card = ACE + TEN - table.upcard
    return float((table.dealer.cards[1] == card) - unseen.left[card] / unseen.cards)


@kernel
def _peek_variate(unseen: Record, table: Record, baseline: ValueBaseline, seat: int) -> float:
    """Return the control variate of the dealer's peek, for one seat."""
    hand = NEXT[_dealt_to(table, seat)]
    value, surrendered = baseline.player[table.upcard, UNSPLIT, 1, 0, hand], False
    if peek_waits(table.rules, table.upcard):
        for nth in range(table.moved):
            move = table.moves[nth]
            if move.spot == seat * MAX_HANDS:  # Its first action was chosen before the peek.
                value = baseline.action[move.situation, table.upcard - 1, move.action]
                surrendered = move.action == SURRENDER
                break
    to_natural = winnings(table.rules, hand, False, False, surrendered, NATURAL)
    return _natural_variate(unseen, table) * float(to_natural - value)


@kernel
def _second_card_variate(
    unseen: Record, table: Record, baseline: ValueBaseline, card: int, held: int
) -> float:
    """Replay the second card of a hand split from `card`, when the seat holds `held` hands."""
    room = np.uint8(held < table.rules.max_hands)
    value = baseline.player[table.upcard, origin_of(card), room, 0]
    return _draw_variate(unseen, table.shoe, value, card)


@kernel
def _play_variate(unseen: Record, table: Record, baseline: ValueBaseline, seat: int) -> float:
    """Replay one seat's moves, and return the sum of the control variates of the cards it drew."""
    first = seat * MAX_HANDS
    variate, spot, held, split_card = 0.0, first, 1, table.spots[first].split_card
    for nth in range(table.moved):
        move = table.moves[nth]
        if move.spot // MAX_HANDS != seat:
            continue
        while spot < move.spot:
            variate += _second_card_variate(unseen, table, baseline, split_card, held)
            spot += 1
        if move.action == SPLIT:
            held += 1
            variate += _second_card_variate(unseen, table, baseline, split_card, held)
        elif move.action in (HIT, DOUBLE):
            origin = origin_of(split_card) * (held > 1)
            value = baseline.player[table.upcard, origin, 1, np.uint8(move.action == DOUBLE)]
            variate += _draw_variate(unseen, table.shoe, value, HAND[move.situation])
    for _ in range(spot + 1, first + held):
        variate += _second_card_variate(unseen, table, baseline, split_card, held)
    return variate


@kernel
def _payoff_row(spot: Record, baseline: ValueBaseline) -> int:
    """Return the row of `baseline.dealer` for a finished hand."""
    surrendered, split = np.uint8(spot.intent == SURRENDER), np.uint8(spot.split_card > 0)
    return baseline.pay[surrendered, np.uint8(spot.doubled), split, spot.hand]


@kernel
def _dealer_variate(unseen: Record, table: Record, baseline: ValueBaseline, spots: int) -> float:
    """Replay the hole card and the dealer's draws, against each of the player's finished hands."""
    variate, hand, dealer = 0.0, int(np.int64(table.upcard)), table.dealer
    for nth in range(1, dealer.size):
        card = dealer.cards[nth]
        for seat in range(spots):
            for index in range(MAX_HANDS * (unseen.cards > 0)):  # None once the shoe has run out.
                spot = table.spots[seat * MAX_HANDS + index]
                value = baseline.dealer[_payoff_row(spot, baseline)]
                variate += value[NEXT[hand, card]] - _sum_over_unseen(unseen, value, hand)[1]
                if index + 1 == table.held[seat]:
                    break
        _remove(unseen, card)
        hand, unseen.excluded = NEXT[hand, card], 0
    return variate


@kernel
def card_control_variate(
    unseen: Record, table: Record, baseline: ValueBaseline, insured: bool, spots: int
) -> float:
    """Return the sum of the control variates of all the cards of a finished round.

    Args:
        unseen: The unseen cards before the deal. It is updated to those after the round.
        table: The table, with the round over.
        baseline: The value baseline.
        insured: Whether the player took insurance.
        spots: The number of seats that are the player's.
    """
    variate = _deal_variate(unseen, table, baseline, spots)
    if insured:  # Taken before any draws, where its mean is zero just as it would be later.
        swing = spots * (insurance_payoff(NATURAL) - insurance_payoff(0))
        variate += _natural_variate(unseen, table) * swing
    if table.rules.peek and table.upcard in (ACE, TEN):
        for seat in range(spots):
            variate += _peek_variate(unseen, table, baseline, seat)
        if table.dealer.hand == NATURAL:
            _remove(unseen, table.dealer.cards[1])
            return variate
        unseen.excluded = ACE + TEN - table.upcard
    for seat in range(spots):
        variate += _play_variate(unseen, table, baseline, seat)
    for position in range(np.int64(unseen.next), table.shoe.top - (table.dealer.size - 2)):
        _remove(unseen, table.shoe.cards[position])  # The other seats' draws.
    return variate + _dealer_variate(unseen, table, baseline, spots)


@kernel
def action_control_variate(probabilities: Array, value: Array, action: int) -> float:
    """Return the control variate of an action that was sampled with these probabilities."""
    variate = value[action]
    for other in range(len(probabilities)):
        variate -= probabilities[other] * value[other]
    return float(variate)
