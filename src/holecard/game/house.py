"""The rules of play: what a hand may do, when the dealer draws, and what a hand is paid.

This is the only statement of those rules. The first half of the module has them as small compiled
functions, which the engine calls. The second half evaluates those functions on every input to build
the lookup tables of a `House`, which the solver and the learners use. So a new rule is added to one
function, and everything else follows. `check_expressible` rejects a rule that the tables cannot
represent.

In the compiled functions, `rules` is a record made by `pack`, and `hand` and `dealer` are hand
numbers (see `holecard.game.hands`).
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import get_args

import numpy as np

from holecard._util.compiled import Array, Record, kernel, light_kernel, read_only
from holecard.game.actions import ACTIONS, DOUBLE, HIT, ONLY_STAND, RESCUE, SPLIT, STAND, SURRENDER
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

# Compiled code reads `Rules` as a record of type RULES. A field with named choices is stored as
# the position of its choice, and these constants name the positions.
ANY_TOTAL, NINE_TO_ELEVEN, TEN_OR_ELEVEN, NO_DOUBLE = range(4)
NO_SURRENDER, LATE, EARLY, EARLY_TEN = range(4)
ALWAYS, AFTER_HIT, NEVER = range(3)
CASINO, ORDINARY, SAB, BONUS = range(4)
_SHOE_FIELDS = "decks", "deck", "penetration"
_FIELDS = {n: f.annotation for n, f in Rules.model_fields.items() if n not in _SHOE_FIELDS}
RULES = np.dtype([(n, "f8" if kind is float else "u1") for n, kind in _FIELDS.items()], align=True)

_SIX_SEVEN_EIGHT, _SEVENS = hand_of([6, 7, 8]), hand_of([7, 7, 7])
_MEAN_SUITED_BONUS = 1.546875  # Mixed suits pay 3:2, one suit 2:1 and spades 3:1.


def pack(rules: Rules) -> Array:
    """Convert rules to an array of one `RULES` record, for compiled code."""
    packed = np.zeros(1, RULES)
    for name, kind in _FIELDS.items():
        value = getattr(rules, name)
        packed[name] = get_args(kind).index(value) if isinstance(value, str) else value
    return packed


@kernel
def _is_charlie(rules: Record, hand: int) -> bool:
    """Return whether the hand wins by a Charlie rule: `rules.charlie` cards without busting."""
    return bool(rules.charlie and SIZE[hand] >= rules.charlie)


@kernel
def wins_at_once(rules: Record, hand: int) -> bool:
    """Return whether the hand wins without the dealer's drawing.

    It does if it has reached the number of cards of a Charlie rule, or if it is 21 in a game where
    a player's 21 always wins.
    """
    return _is_charlie(rules, hand) or bool(rules.player_21_wins and TOTAL[hand] == 21)


@kernel
def _is_over(rules: Record, hand: int) -> bool:
    """Return whether the hand has no choice left: it has won, has bust, or stands automatically.

    `rules` is the compiled code's record of the rules, and `hand` is the number that identifies the
    player's cards.
    """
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
    """Return the actions that a hand may take, as a bit mask with bit `action` set for each.

    Args:
        rules: The rules, as the record that `pack` makes for compiled code.
        hand: The number that identifies the player's cards.
        upcard: The dealer's upcard.
        split_card: The card that the hand was split from, or 0 if it was not split.
        room: Whether the player holds fewer than `max_hands` hands, and so has room to split.
        doubled: Whether the hand has been doubled and has taken its card.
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
    """Return whether the dealer's peek is delayed until the player has chosen a first action.

    That is how early surrender works. If the peek then finds a natural, any first action other than
    surrender is treated as a stand.
    """
    early = rules.surrender in (EARLY, EARLY_TEN) and _may_surrender(rules, upcard)
    return bool(rules.peek and early and upcard in (ACE, TEN))


@kernel
def awaits_dealer(rules: Record, hand: int, from_split: bool, surrendered: bool) -> bool:
    """Return whether the dealer has to finish drawing before this hand can be settled."""
    paid_at_once = hand == NATURAL and not from_split and rules.natural == CASINO
    return hand < BUST and not (surrendered or paid_at_once or wins_at_once(rules, hand))


@kernel
def dealer_draws(rules: Record, dealer: int) -> bool:
    """Return whether the dealer draws to this hand."""
    return bool(TOTAL[dealer] < rules.dealer_stands_on + (SOFT[dealer] & rules.hit_soft_17))


@kernel
def _showdown(rules: Record, hand: int, dealer: int) -> float:
    """Compare totals: 1 if the player wins, 0 for a push, and -1 if the player loses."""
    player_total, dealer_total = TOTAL[hand], TOTAL[dealer]
    if rules.dealer_22_pushes and dealer_total == 22 and player_total <= 21:
        return 0.0
    wins = (player_total <= 21) & ((player_total > dealer_total) | (dealer_total > 21))
    loses = (player_total > 21) | (player_total < dealer_total) & (dealer_total <= 21)
    # No branch here: the processor could not predict it.
    return float(np.int64(wins) - np.int64(loses))


@kernel
def _natural_pays(rules: Record, dealer: int) -> float:
    """Return what the player's natural wins against this final hand of the dealer's."""
    odds = float(rules.blackjack_pays) if rules.natural in (CASINO, BONUS) else 1.0
    if rules.player_21_wins:
        return odds
    if rules.natural in (CASINO, SAB):
        return odds * (dealer != NATURAL)
    return odds * _showdown(rules, NATURAL, dealer)


@kernel
def _spanish_bonus(hand: int) -> float:
    """Return what a 21 pays under the bonuses of Spanish 21."""
    if hand in (_SIX_SEVEN_EIGHT, _SEVENS):
        return _MEAN_SUITED_BONUS
    cards = SIZE[hand]
    return 3.0 if cards > 6 else 2.0 if cards == 6 else 1.5 if cards == 5 else 1.0


@kernel
def payoff(rules: Record, hand: int, from_split: bool, doubled: bool, dealer: int) -> float:
    """Return what a hand that was not surrendered wins, per unit staked on it.

    Args:
        rules: The rules, as the record that `pack` makes for compiled code.
        hand: The number that identifies the player's final cards.
        from_split: Whether the hand came from a split, in which case a two-card 21 is no natural.
        doubled: Whether the hand was doubled. That forfeits any Spanish 21 bonus. The result is not
            multiplied by the larger stake.
        dealer: The number that identifies the dealer's final cards.
    """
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
    """Return what a finished hand wins, in initial bets. Every hand is settled by this function.

    `hand` and `dealer` are the numbers that identify the player's and the dealer's final cards. The
    three flags say what the player did with the hand.
    """
    stake = 1.0 + doubled
    if not surrendered:
        return stake * payoff(rules, hand, from_split, doubled, dealer)
    too_late = dealer == NATURAL and rules.surrender == LATE
    return -1.0 if too_late else -stake / 2


@kernel
def insurance_payoff(dealer: int) -> float:
    """Return what insurance wins, in initial bets: it stakes half a bet, at 2:1 on a natural."""
    return 1.0 if dealer == NATURAL else -0.5


HANDS = len(TOTAL)  # The number of hands, including the empty and the busted ones.
_PLAYABLE = SIZE >= 2  # [hand]: at least two cards, and not bust
# A hand's shape is its total, its softness and its number of cards, packed into one number.
_SHAPES = (TOTAL.astype(int) * 2 + SOFT) * 32 + SIZE
# The player's hands on which the dealer's final hands are compared: all of two or three cards, and
# one of each shape.
_SAMPLE_HANDS = np.union1d(
    np.flatnonzero(_PLAYABLE & (SIZE <= 3)), np.unique(_SHAPES, return_index=True)[1]
)


@dataclass(frozen=True, eq=False)
class House:
    """One game's legal actions, dealer's play and payouts, as lookup tables, built by `house_of`.

    The dealer's final hands are grouped into outcomes: classes of hands against which every hand of
    the player's is paid the same. The usual game has seven: 17 to 21, a bust and a natural. The
    natural is always the last outcome.
    """

    legal: Array  # [doubled, split card, room for another hand, hand, upcard - 1]
    winnings: Array  # [surrendered, doubled, from a split, hand, dealer outcome]
    awaits_dealer: Array  # [surrendered, from a split, hand]
    dealer_draws: Array  # [hand]
    outcome: Array  # [the dealer's final hand]: its outcome class
    peek_waits: Array  # [upcard - 1]
    peek: bool
    max_hands: int

    def offered(self, split_card: int = 0, room: bool = True, doubled: bool = False) -> Array:
        """Return bit masks of the legal actions of every hand, indexed [hand number, upcard - 1].

        Args:
            split_card: The card that the hand was split from, or 0 if it was not split.
            room: Whether the player holds fewer than `max_hands` hands, and so may split.
            doubled: Whether the hand has been doubled and has taken its card.
        """
        return self.legal[int(doubled), split_card, int(room and self.max_hands > 1)]

    def paid(
        self, from_split: bool = False, doubled: bool = False, surrendered: bool = False
    ) -> Array:
        """Return what each finished hand wins, in initial bets, by [hand number, dealer outcome].

        An outcome is how the dealer's hand ends. In most games it is 17 to 21, a bust or a natural.
        """
        return self.winnings[int(surrendered), int(doubled), int(from_split)]

    def against_natural(self, hands: Array) -> Array:
        """Return what dealt two-card hands win when the dealer's peek finds a natural.

        The result is indexed [position in `hands`, action]. The action matters only with early
        surrender, where it is chosen before the peek. Any action but surrender is paid as a stand.
        """
        surrenders = (np.arange(len(ACTIONS)) == SURRENDER).astype(int)
        return self.winnings[surrenders, 0, 0, hands[:, None], -1]

    @property
    def outcome_count(self) -> int:
        """The number of ways for the dealer to finish: usually 7 (17 to 21, bust, natural)."""
        return self.winnings.shape[-1]

    @cached_property
    def relevant_cards(self) -> int:
        """The largest number of cards in a hand that triggers a special rule, or 0 if none does.

        It is 5 under a five-card Charlie rule, by which five cards win at once. Charts and
        observations must tell hand sizes apart up to this number. In most games it is 0, as all
        hands of three or more cards with the same total are paid alike and have the same legal
        actions.
        """
        for cards in range(int(SIZE.max()), 3, -1):
            hands = np.flatnonzero(cards == SIZE)
            smaller = _HAND_WITH_SHAPE[_SHAPES[hands] - 1]
            hands, smaller = hands[smaller > 0], smaller[smaller > 0]
            if any((t[hands] != t[smaller]).any() for t in (self.paid(), self.offered())):
                return cards
        return 0


_HAND_WITH_SHAPE = np.zeros(_SHAPES.max() + 1, int)  # [shape]: one hand of that shape, or 0
_HAND_WITH_SHAPE[_SHAPES] = np.arange(HANDS)


@light_kernel
def _fill_play_tables(
    packed: Array, legal: Array, awaits: Array, draws: Array, waits: Array
) -> None:
    """Tabulate the rules of play, by calling each rule's function on every possible input.

    Args:
        packed: The rules, as the one-record array that `pack` makes.
        legal: Output: bit masks of the legal actions, indexed [doubled, split card, may split
            again, hand, upcard - 1].
        awaits: Output: whether a hand must wait for the dealer to draw before it is settled,
            indexed [surrendered, from a split, hand].
        draws: Output: whether the dealer draws to each hand.
        waits: Output: for each upcard, whether the peek comes after the first action (early
            surrender).
    """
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


@light_kernel
def _fill_winnings(packed: Array, hands: Array, dealers: Array, paid: Array) -> None:
    for surrendered, doubled, split, row, column in np.ndindex(paid.shape):
        hand, dealer = int(hands[row]), int(dealers[column])
        won = winnings(packed[0], hand, split > 0, doubled > 0, surrendered > 0, dealer)
        paid[surrendered, doubled, split, row, column] = won


def _winnings_table(packed: Array, hands: Array, dealers: Array) -> Array:
    """Tabulate what each of some player's hands wins against each of some dealer's hands.

    Args:
        packed: The rules, as the one-record array that `pack` makes.
        hands: The numbers of the player's hands.
        dealers: The numbers of the dealer's final hands.

    Returns:
        Winnings in initial bets, by [surrendered, doubled, from a split, player's hand, dealer's
        hand].
    """
    paid = np.empty((2, 2, 2, len(hands), len(dealers)))
    _fill_winnings(packed, read_only(hands, int), read_only(dealers, int), paid)
    return paid


def _dealer_outcome_classes(packed: Array, draws: Array) -> tuple[Array, Array]:
    """Group the dealer's final hands into outcomes, such as 17 or bust, that pay alike.

    A hand's shape is its total, softness and number of cards. One dealer's hand of each shape is
    settled against a sample of player's hands, and shapes with equal results form an outcome. A
    second, smaller sample then checks that hands of one shape do pay alike.

    Args:
        packed: The rules, as the one-record array that `pack` makes.
        draws: Whether the dealer draws to each hand, indexed by hand number.

    Returns:
        The outcome of each final hand, indexed by hand number, and one example hand for each
        outcome.
    """
    final = np.intersect1d(NEXT[draws & (SIZE > 0), 1:], np.flatnonzero(~draws))
    final = final[final != NATURAL]
    _, first, shape = np.unique(_SHAPES[final], return_index=True, return_inverse=True)
    columns = _winnings_table(packed, _SAMPLE_HANDS, final[first]).reshape(-1, len(first)).T
    numbers: dict[bytes, int] = {}
    by_shape = np.array([numbers.setdefault(column.tobytes(), len(numbers)) for column in columns])
    outcome = np.zeros(HANDS, np.uint8)
    outcome[final], outcome[NATURAL] = by_shape[shape], len(numbers)
    examples = np.append(final[first][np.unique(by_shape, return_index=True)[1]], NATURAL)
    some = _SAMPLE_HANDS[:: len(_SAMPLE_HANDS) // 16]
    alike = (
        _winnings_table(packed, some, final)
        == _winnings_table(packed, some, examples[outcome[final]])
    ).all()
    _require(alike, "the dealer's hand must count only by its total and its number of cards")
    return outcome, examples


def _require(holds: object, what: str) -> None:
    if not holds:
        raise NotImplementedError(f"The tables cannot express these rules: {what}.")


def check_expressible(house: House) -> None:
    """Raise `NotImplementedError` if the rules break an assumption of the solver or the learners.

    They assume, for example, that a hand may always stand and that a bust loses its stake. Every
    game that `Rules` can describe today passes. The check is there for whoever adds a new rule.
    """
    live, doubled = house.legal[0][:, :, _PLAYABLE], house.legal[1][:, :, SIZE > 2]
    without_room, with_room = live[:, 0], live[:, 1]
    unpaired = with_room[:, PAIR[_PLAYABLE] == 0]
    _require((house.legal >> STAND & 1).all(), "a hand must always be allowed to stand")
    _require((house.legal[..., BUST:, :] == ONLY_STAND).all(), "a bust must end a hand")
    _require(not (unpaired >> SPLIT).any(), "only a pair can be split")
    _require(
        (with_room & ~np.uint8(1 << SPLIT) == without_room).all(), "max_hands may limit only splits"
    )
    _require(np.isin(doubled, (ONLY_STAND, RESCUE)).all(), "a doubled hand may not draw again")
    _require(
        (live[:, :, SIZE[_PLAYABLE] > 2] != RESCUE).all(),
        "only a doubled hand may be offered just stand and surrender",
    )
    for stake in (1, 2):
        busts = house.winnings[0, stake - 1, :, BUST:]
        _require((busts == -stake).all(), "a bust must lose its stake")
    depends_on_dealer = np.ptp(house.winnings[..., :-1], axis=-1).any(axis=1)
    _require(
        not (depends_on_dealer & ~house.awaits_dealer)[..., _PLAYABLE].any(),
        "a hand that does not wait for the dealer must be paid whatever the dealer would draw",
    )
    _require(not house.dealer_draws[[NATURAL, *range(BUST, HANDS)]].any(), "the dealer must stop")


@lru_cache(maxsize=8)
def house_of(rules: Rules) -> House:
    """Build a game's lookup tables of legal actions, dealer's play and payouts.

    The tables are cached and read-only.
    """
    packed = pack(rules)
    legal, awaits = np.empty((2, 11, 2, HANDS, 10), np.uint8), np.empty((2, 2, HANDS), bool)
    draws, waits = np.empty(HANDS, bool), np.empty(10, bool)
    _fill_play_tables(packed, legal, awaits, draws, waits)
    outcome, examples = _dealer_outcome_classes(packed, draws)
    paid = _winnings_table(packed, np.arange(HANDS), examples)
    tables = legal, paid, awaits, draws, outcome, waits
    for table in tables:
        table.flags.writeable = False
    house = House(*tables, rules.peek, rules.max_hands)
    check_expressible(house)
    return house
