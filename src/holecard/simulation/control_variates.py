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

from holecard._util.compiled import Array, Record, kernel, light_kernel, read_only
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
    """A strategy's expected winnings at each point of a round, if the deck were infinite.

    The simulator measures a card's luck by how it changes these values, and subtracts that luck
    from the winnings to reduce variance. Hands are indexed by their numbers. The last axis of most
    tables is a hand, so `table[NEXT[hand, card]]` is the value after a card.

    Attributes:
        first_card: The value after the player's first card, by hand.
        upcard: The value after the upcard too, by [first card, upcard].
        dealt: The value after the deal and before any peek, by [upcard, hand].
        player: The value of a hand in play, given that a peek has found no natural, by
            [upcard, origin, room to split, doubled, hand]. The origin is `UNSPLIT`, `FROM_ACES` or
            `FROM_OTHERS`, according to the pair that the hand was split from.
        action: The value of each action, indexed like `Strategy.probabilities`.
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
    """Classify a hand as not split (`UNSPLIT`), split from aces (`FROM_ACES`) or `FROM_OTHERS`.

    `split_card` is the card of the pair that was split, or 0 for none. The result indexes tables of
    hand values. Only split aces have rules of their own, so all other pairs share one class.
    """
    return min(split_card, FROM_OTHERS)


@kernel
def _mean_after(value: Array, hand: int, shares: Array) -> float:
    """Return a hand's expected value after it draws one more card.

    Args:
        value: The estimated value of every hand, indexed by hand number.
        hand: The number of the hand that draws.
        shares: The probability of drawing each card, aces first.
    """
    mean = 0.0
    for card in range(1, 11):
        mean += shares[card - 1] * value[NEXT[hand, card]]
    return mean


@light_kernel
def _fill_player_values(
    legal: Array,
    final_values: Array,
    policy: Array,
    shares: Array,
    value: Array,
    q: Array,
    room: int,
    origin: int,
) -> None:
    """Compute hands' values under a strategy on an infinite deck, by backward induction.

    One call values the hands of one origin, with or without room to split. A split is valued as
    twice one split hand, so the hands that it leads to must have been valued already.

    Args:
        legal: Bit masks of the legal actions, as in `House.legal`.
        final_values: A finished hand's value, by [surrendered, doubled, split, hand, upcard - 1].
        policy: The strategy's action probabilities, as in `Strategy.probabilities`.
        shares: The probability of each card.
        value: Receives the values, indexed [upcard, origin, room, doubled, hand]. For split hands
            with room, only those of two cards are written.
        q: Receives the action values. It is shaped like `policy`.
        room: 1 if the player may split again, else 0.
        origin: `UNSPLIT`, `FROM_ACES` or `FROM_OTHERS`: the pair that the hands were split from.
    """
    split = 1 if origin else 0
    for up in range(10):
        own = value[up + 1, origin, room]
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


def _player_values(
    house: House, outcomes: Array, policy: Array, shares: Array
) -> tuple[Array, Array]:
    """Compute every hand's value under a strategy on an infinite deck, allowing one resplit.

    Args:
        house: The rules of play, as lookup tables.
        outcomes: The probability of each way that the dealer can finish, by [upcard - 1, outcome].
        policy: The strategy's action probabilities, as in `Strategy.probabilities`.
        shares: The probability of each card.

    Returns:
        The tables `player` and `action` of a `ValueBaseline`.
    """
    value, q = np.zeros((11, 3, 2, 2, HANDS)), np.zeros(policy.shape)
    legal = house.legal if house.max_hands > 1 else house.legal[:, :, [0, 0]]
    tables = (
        read_only(legal, np.uint8),
        house.winnings @ outcomes.T,
        read_only(policy, float),
        read_only(shares, float),
    )
    for origin in (FROM_OTHERS, FROM_ACES):
        _fill_player_values(*tables, value, q, 0, origin)
    value[:, :, 1] = value[:, :, 0]  # Room to split matters only to two-card hands.
    for origin in (FROM_OTHERS, FROM_ACES, UNSPLIT):
        _fill_player_values(*tables, value, q, 1, origin)
    return value, q


def _dealer_outcomes_from(house: House, shares: Array) -> Array:
    """Return the probability of each way that the dealer can finish, from every partial hand.

    Cards come from an infinite deck with the probabilities `shares`, aces first. The result is
    indexed [dealer's hand so far, outcome], where an outcome is a final total, a bust or a natural.
    """
    outcomes = np.eye(house.outcome_count)[house.outcome]
    for size in range(SIZE[house.dealer_draws].max(), 0, -1):
        hands = np.flatnonzero(house.dealer_draws & (size == SIZE))
        outcomes[hands] = shares @ outcomes[NEXT[hands, 1:]]
    return outcomes


def round_values(house: House, policy: Array, shares: Array) -> tuple[Array, Array, Array]:
    """Compute a policy's expected winnings from every hand, on an infinite deck.

    Args:
        house: The rules of play, as lookup tables.
        policy: The action probabilities, as in `Strategy.probabilities`.
        shares: The probability of drawing each card, aces first.

    Returns:
        Three tables, which become `dealt`, `player` and `action` of a `ValueBaseline`: the value of
        each two-card deal before the dealer's peek, the value of each hand in play after the peek,
        and the value of each action.
    """
    outcomes = _dealer_outcomes_from(house, shares)[1:11]
    natural = outcomes[:, -1] * house.peek  # Play is conditional on the peek finding none.
    outcomes[:, -1] -= natural
    outcomes /= np.maximum(1 - natural, 1e-300)[:, None]
    player, q = _player_values(house, outcomes, policy, shares)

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
    """Tabulate a strategy's approximate value at each point of a round, for variance reduction.

    The values assume an infinite deck with a full shoe's proportions. The simulator uses them to
    measure the luck of each card, which it subtracts from the winnings as a control variate.
    """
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
    """Reset the record of how many of each card are unseen to a full shoe, as after a shuffle."""
    unseen.cards, unseen.depletes = 0.0, not shoe.infinite
    for card in range(1, 11):
        unseen.left[card] = shoe.full[card - 1]
        unseen.cards += shoe.full[card - 1]


@kernel
def _remove(unseen: Record, card: int) -> None:
    """Take one card out of the counts of unseen cards. With an infinite deck, nothing changes."""
    unseen.left[card] -= unseen.depletes
    unseen.cards -= unseen.depletes


@kernel
def _sum_over_unseen(unseen: Record, value: Array, hand: int) -> tuple[float, float]:
    """Add up the value that a hand would have after drawing each of the unseen cards.

    The caller needs this for the expected value of a draw. The dealer's hole card is unseen but
    cannot be drawn, so its expected share of the sum is returned too, to be subtracted.

    Args:
        unseen: The `UNSEEN` record of how many of each card the player has not yet seen.
        value: The estimated value of every hand, indexed by hand number.
        hand: The number of the hand that draws.

    Returns:
        The sum over all unseen cards. Then the mean over only those that could be the dealer's hole
        card, which leaves out any card that a peek has ruled out.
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
    """Return a drawn card's luck: the hand's value with it, minus the mean over possible cards.

    This has mean zero, so it serves as a control variate. It is 0 once the shoe has run out.

    After a peek the hole card is known not to make a natural, which changes the odds of every other
    card. So the hole card's expected contribution is taken out of the mean.

    Args:
        unseen: The `UNSEEN` record of how many of each card the player has not yet seen.
        value: The estimated value of every hand, indexed by hand number.
        hand: The hand's number before the draw.
        card: The card that was drawn.
    """
    total, in_the_hole = _sum_over_unseen(unseen, value, hand)
    hidden = unseen.depletes * (unseen.excluded > 0)
    mean = (total - hidden * in_the_hole) / (unseen.cards - hidden)
    ran_dry = unseen.cards <= unseen.depletes
    return 0.0 if ran_dry else float(value[NEXT[hand, card]] - mean)


@kernel
def _draw_variate(unseen: Record, shoe: Record, value: Array, hand: int) -> float:
    """Replay the next draw of a finished round, and return that card's luck, a control variate.

    The luck is the hand's value with the card, minus the mean over the cards that could have come.

    Args:
        unseen: The `UNSEEN` record of the cards not yet seen and the replay's position in the shoe.
            It is moved on past this card.
        shoe: The shoe, which still holds the round's cards in order.
        value: The estimated value of every hand, indexed by hand number.
        hand: The hand's number before the draw.
    """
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
    """Replay a finished round's deal, and return the luck of the player's cards and the upcard.

    A card's luck, a control variate, is the round's value after it minus the mean over the cards
    that could have come. Nobody acts during the deal, so its cards can be taken in any order.

    Args:
        unseen: The `UNSEEN` record of the cards not yet seen. The replayed cards are removed from
            it.
        table: The table, with the round over.
        baseline: Tables of the round's approximate value at each point in it.
        spots: How many seats, counting from the first, are the player's.
    """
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
    """Return the surprise in whether the dealer has a natural: 1 or 0, minus its probability.

    The result has mean zero, and is scaled into the control variates of insurance and of the peek.
    The upcard must be an ace or a ten, and `unseen` counts the cards that the hole card could be.
    """
    card = ACE + TEN - table.upcard
    return float((table.dealer.cards[1] == card) - unseen.left[card] / unseen.cards)


@kernel
def _peek_variate(unseen: Record, table: Record, baseline: ValueBaseline, seat: int) -> float:
    """Return one seat's luck in the dealer's check for a natural, as a zero-mean control variate.

    It is (1 or 0 for a natural, minus its probability) times the difference that a natural makes to
    the seat's value.

    Args:
        unseen: The `UNSEEN` record of how many of each card the player has not yet seen.
        table: The table, with the round over.
        baseline: Tables of the round's approximate value at each point in it.
        seat: The seat's index.
    """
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
    """Replay the draw of a split hand's second card, and return its luck, a control variate.

    The luck is the hand's value with that card, minus the mean over the cards that could have come.

    Args:
        unseen: The `UNSEEN` record of the cards not yet seen. The replayed cards are removed from
            it.
        table: The table, with the round over.
        baseline: Tables of the round's approximate value at each point in it.
        card: The card of the pair that was split.
        held: How many hands the seat holds at that moment, which decides whether it may split
            again.
    """
    room = np.uint8(held < table.rules.max_hands)
    value = baseline.player[table.upcard, origin_of(card), room, 0]
    return _draw_variate(unseen, table.shoe, value, card)


@kernel
def _play_variate(unseen: Record, table: Record, baseline: ValueBaseline, seat: int) -> float:
    """Replay one seat's hits, doubles and splits, and return the total luck of the cards it drew.

    A card's luck, a control variate, is the hand's value with it minus the mean over the cards that
    could have come.

    Args:
        unseen: The `UNSEEN` record of the cards not yet seen. The replayed cards are removed from
            it.
        table: The table, with the round over.
        baseline: Tables of the round's approximate value at each point in it.
        seat: The seat's index.
    """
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
    """Return which row of the table `baseline.dealer` applies to a player's finished hand.

    That table gives the hand's expected winnings for each hand that the dealer may hold so far, and
    is used to measure the luck of the dealer's draws. Player's hands that are always paid alike,
    such as all ordinary 18s, share a row. `spot` is the game engine's record of the player's hand.
    """
    surrendered, split = np.uint8(spot.intent == SURRENDER), np.uint8(spot.split_card > 0)
    return baseline.pay[surrendered, np.uint8(spot.doubled), split, spot.hand]


@kernel
def _dealer_variate(unseen: Record, table: Record, baseline: ValueBaseline, spots: int) -> float:
    """Replay the dealer's hole card and draws, and return their luck for the player's hands.

    A card's luck, a control variate, is a finished hand's value once the dealer has that card,
    minus the mean over the cards that could have come. It is summed over the cards and the hands.

    Args:
        unseen: The `UNSEEN` record of the cards not yet seen. The replayed cards are removed from
            it.
        table: The table, with the round over.
        baseline: Tables of the round's approximate value at each point in it.
        spots: How many seats, counting from the first, are the player's.
    """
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
    """Return the total luck of the cards in a finished round, in bets.

    A card's luck is the round's estimated value after it, minus the mean over the cards that could
    have come. The total has mean zero, so subtracting it from the winnings reduces their variance
    without bias.

    Args:
        unseen: The unseen cards before the deal. It is updated to those after the round.
        table: The table, with the round over.
        baseline: Tables of the round's approximate value at each point in it.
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
    """Return the luck of a randomly chosen action: its value minus the mean value of the choice.

    This has mean zero, so subtracting it from the winnings reduces their variance without bias.

    Args:
        probabilities: The probability with which each action could have been chosen.
        value: The estimated value of each action.
        action: The action that was chosen.
    """
    variate = value[action]
    for other in range(len(probabilities)):
        variate -= probabilities[other] * value[other]
    return float(variate)
