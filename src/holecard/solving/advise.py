"""`advise`: the best play for one hand.

A question passes through three steps. The hand is parsed, and a total is expanded into the hands
that make it. The unseen cards are worked out, from the cards seen or from a count. Then
`exact/advice.py` values each action.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import combinations_with_replacement
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard._util.validation import Real, check
from holecard.exact.advice import (
    DECLINE,
    INSURE,
    Insurance,
    PlayerHand,
    action_values,
    check_hand,
    insurance_for,
    pays_even_money,
    removed_by,
)
from holecard.game.count import CARD_NAMES, Rounding, System, SystemLike, SystemOptions
from holecard.game.hands import (
    ACE,
    NATURAL,
    PAIR,
    SOFT,
    TEN,
    TOTAL,
    CardLike,
    CardsLike,
    card_name,
    cards_name,
    hand_of,
    read_card,
    read_cards,
)
from holecard.game.house import house_of
from holecard.game.mean_shoe import (
    count_of,
    count_range,
    mean_shoe,
    mean_true_count,
    rounding_interval,
)
from holecard.game.rules import Rules, RulesLike, check_shoe_size, read_rules
from holecard.game.shoe import check_in_shoe
from holecard.readers.labels import rows_in, sizes_in
from holecard.report.blocks import Note, Report, Table, Text, Verdict
from holecard.report.formats import percent
from holecard.report.html import Reportable
from holecard.strategy.cells import Row

_CARD = r"10|[2-9ATJQK]"
_VERSUS = r"(?i)\s*(?:versus|against|vs?(?!e)\.?)\s*(?:(?:the )?dealer(?:'s)?\s*)?"
_MAX_TEXT = 100  # The most characters in a hand that is parsed as a chart's label.
_MAX_CARDS = 7  # The most cards that a total may ask for.
_WRITTEN_ORDER = (ACE, *range(10, 1, -1))  # As players write a hand: A,7 and 10,6.

_Count = Annotated[Real, Field(ge=-10_000, le=10_000)]


class AdviceOptions(SystemOptions):
    """The options with which a card counter asks `advise` for the best play at a given count.

    They give the true or running count, the counting system, and the number of decks left.
    """

    true_count: _Count | None = Field(
        default=None,
        description="The true count, including the cards on the table. A whole number means every "
        "count that rounds to it, as on a card. For an unbalanced system, the running count.",
    )
    running_count: _Count | None = Field(
        default=None, description="The running count, including the cards on the table."
    )
    decks_left: Annotated[Real, Field(ge=0.1)] | None = Field(
        default=None, description="The decks left at that count. Default: half of the shoe."
    )


@dataclass(frozen=True)
class Advice(Reportable):
    """The result of `holecard.advise`: the best action for one hand, and each action's exact value.

    Attributes:
        action: The best action.
        values: The value of each legal action, in initial bets. A natural against an ace has
            "stand" and "insure", which is even money.
        insurance: Against an ace, the side bet's `action`, `value` and share of `tens`.
        hands: The hands that the values are averaged over, each with its probability. There are
            several if the question gave a total, such as 16, and not the cards.
        shoe: The number of unseen aces, twos and so on to tens.
        understood: The question as it was read, in sentences.
        after_peek: Whether the values assume that the dealer has peeked and has no natural.
        rules: The game.
        question: The arguments of `advise`, after parsing.

    Example:
        >>> import holecard
        >>> advice = holecard.advise("10,6", "A")
        >>> advice.action, advice.insurance.action
        ('surrender', 'decline')
    """

    action: str
    values: dict[str, float]
    insurance: Insurance | None
    hands: dict[str, float] = field(repr=False)
    shoe: tuple[float, ...] = field(repr=False)
    understood: tuple[str, ...] = field(repr=False)
    after_peek: bool = field(repr=False)
    rules: Rules = field(repr=False)
    question: dict[str, Any] = field(repr=False, compare=False)

    def as_json(self) -> dict[str, Any]:
        """Return the best action and all action values as JSON, for `holecard advise --json`."""
        fields = asdict(self) | {"rules": self.rules.as_json()}
        return fields.pop("question") | fields

    def report(self) -> Report:
        """Build the `Report` that shows the best action and each action's value to the user."""
        notes = [Note(line) for line in (f"Rules: {self.rules}.", *self.understood)]
        if not self.hands:
            return Report("Advice", [Verdict(self._insurance_text()), *notes])
        if self.after_peek:
            notes.append(Note("The dealer has peeked, and has no blackjack."))
        names = {INSURE: "even money"} if pays_even_money(self.rules) else {}
        best_first = sorted(self.values.items(), key=lambda item: -item[1])
        rows = [[names.get(action, action), percent(value)] for action, value in best_first]
        table = Table(["Action", "Value, % of the initial bet"], rows)
        insurance = Text(self._insurance_text())
        return Report("Advice", [Verdict(self._verdict()), *notes, insurance, table])

    def _verdict(self) -> str:
        if INSURE in self.values:
            offer = "even money" if pays_even_money(self.rules) else "insurance"
            return f"Take {offer}." if self.action == INSURE else f"Decline {offer}, and stand."
        if len(self.values) == 1:
            return "Stand: the hand is over, with nothing left to decide."
        rescue = self.question["doubled"] and self.action == "surrender"
        return f"{self.action.capitalize()}{', which rescues the double' * rescue}."

    def _insurance_text(self) -> str:
        if not (insurance := self.insurance):
            return ""
        return (
            f"Insurance: {'take' if insurance.action == INSURE else 'decline'} it. Its value is "
            f"{percent(insurance.value)} of the bet: {insurance.tens:.2%} of the unseen cards are "
            "tens, and it needs over a third."
        )


def advise(
    hand: CardsLike | int,
    upcard: CardLike | None = None,
    rules: RulesLike = None,
    seen: CardsLike = (),
    *,
    doubled: bool = False,
    after_split: bool = False,
    true_count: float | None = None,
    running_count: float | None = None,
    system: SystemLike | None = None,
    decks_left: float | None = None,
    rounding: Rounding | None = None,
    initial_count: float | None = None,
) -> Advice:
    """Find the best action for one hand, and the value of every legal action.

    Args:
        hand: Cards ("10,6" or "A7"), a total (16 or "soft 18"), or "insurance". It may include
            the upcard, as in "16 vs 10".
        upcard: The dealer's visible card.
        rules: A `Rules`, a preset's name, a dict or a rules file.
        seen: Other cards that have left the shoe.
        doubled: Whether the hand was doubled. It then includes the card that the double drew.
        after_split: Whether the hand came from a split. Its first card is the one that was split.
        true_count: In place of `seen`, assume that the cards left are the average ones for this
            count. A whole number means the range of counts that round to it, and a fraction means
            exactly that count. For an unbalanced system this is the running count.
        running_count: In place of `seen`, assume the average cards left at this running count.
        system: The counting system. Default: Hi-Lo.
        decks_left: The decks left at that count. Default: half of the shoe.
        rounding: How the player makes a true count whole: "floor" (default), "truncate", "round".
        initial_count: An unbalanced system's running count after a shuffle.

    Returns:
        An `Advice`, with the best `action`, all the `values`, and `insurance` against an ace.

    Raises:
        InputError: If the hand cannot be read, or cannot occur under these rules.

    Example:
        >>> import holecard
        >>> holecard.advise(12, 2).action, holecard.advise(12, 2, true_count=3).action
        ('hit', 'stand')
    """
    game, seen = read_rules(rules), read_cards(seen)
    options = AdviceOptions(
        true_count=true_count,
        running_count=running_count,
        system=system,
        decks_left=decks_left,
        rounding=rounding,
        initial_count=initial_count,
    )
    shoe = _shoe_model(game, seen, options)
    doubled, after_split = check("doubled", doubled, bool), check("after_split", after_split, bool)
    parsed, up = _parse_question(hand, upcard)
    question = {
        "hand": str(parsed) if isinstance(parsed, Row | str) else parsed,
        "upcard": up,
        "seen": seen,
        "doubled": doubled,
        "after_split": after_split,
    } | {name: value for name, value in options if name != "deck_estimate"}

    hands: dict[PlayerHand, float] = {}
    if isinstance(parsed, str):
        if doubled or after_split or up != ACE:
            raise InputError("Insurance is only offered against an ace, before the hand is played.")
        unseen, description = shoe.unseen([ACE]), "The dealer shows an ace."
        values, after_peek = {DECLINE: 0.0, INSURE: insurance_for(unseen).value}, False
    else:
        hands = _possible_hands(parsed, up, game, seen, after_split, doubled)
        description = _describe_hand(parsed, hands, up)
        values, unseen, after_peek = _mean_values(hands, up, shoe)
    return Advice(
        action=max(values, key=lambda action: round(values[action], 12)),
        values=values,
        insurance=insurance_for(unseen) if up == ACE else None,
        hands={cards_name(each.cards): weight for each, weight in hands.items()},
        shoe=tuple(unseen.tolist()),
        understood=(description, *shoe.describe(unseen)),
        after_peek=after_peek,
        rules=game,
        question=question,
    )


def _mean_values(
    hands: dict[PlayerHand, float], upcard: int, shoe: "_SeenCards | _CountedShoe"
) -> tuple[dict[str, float], Array, bool]:
    """Compute each action's exact value, averaged over the hands that the player may hold.

    Three things are returned: the value of each action in bets, the mean number of unseen cards of
    each rank (aces first), and whether the values assume that the dealer has peeked and has no
    natural.

    Args:
        hands: The possible hands, such as those that total 16, each with its probability.
        upcard: The dealer's visible card, from 1 (an ace) to 10.
        shoe: An object that gives the unseen cards, worked out from the cards seen or from a count.
    """
    rules, house = shoe.rules, house_of(shoe.rules)
    values: dict[str, float] = {}
    unseen = np.zeros(10)
    for hand, weight in hands.items():
        check_hand(hand, upcard, rules)
        on_table = (*hand.out_of_shoe, upcard)
        left = shoe.unseen(on_table)
        unseen += weight * left
        before_round = left + removed_by(rules, on_table)
        check_shoe_size(rules, np.rint(before_round).astype(int))
        for action, value in action_values(rules, before_round, hand, upcard).items():
            values[action] = values.get(action, 0.0) + weight * value

    peek_to_come = hand.is_first and house.peek_waits[upcard - 1]
    after_peek = rules.peek and upcard in (ACE, TEN) and not peek_to_come
    if upcard == ACE and hand.is_first and hand_of(hand.cards) == NATURAL and len(values) == 1:
        # The natural's only decision is whether to insure, which comes before the peek.
        insurance = insurance_for(unseen)
        if pays_even_money(rules):
            values["stand"] = 1 - insurance.value
        elif after_peek:
            values["stand"] += insurance.tens * (float(house.paid()[NATURAL, -1]) - values["stand"])
        values[INSURE], after_peek = values["stand"] + insurance.value, False
    return values, unseen, after_peek


def _parse_question(hand: Any, upcard: Any) -> tuple[tuple[int, ...] | Row | str, int]:
    """Parse the `hand` and `upcard` arguments of `advise`, and return them as a pair.

    The hand becomes a tuple of cards, a `Row` for a total such as soft 18, or the word "insurance".
    The upcard becomes a number from 1 (an ace) to 10. It may be None if `hand` includes it, as in
    "16 vs 10", or asks about insurance.
    """
    if isinstance(hand, str) and len(hand) <= _MAX_TEXT:
        hand, *rest = re.split(_VERSUS, hand, maxsplit=1)
        if rest and upcard is None:
            upcard = rest[0] or None
        elif any(rest):
            raise InputError("The dealer's card is given twice. Write the question like 16 vs 10.")
        if hand.strip().lower() in ("ins", "insure", "insurance"):
            return "insurance", ACE if upcard is None else read_card(upcard)
    parsed = _parse_hand(hand)
    if upcard is None:
        raise InputError("The dealer's UPCARD is missing. Give it after the hand, like 8,8 10.")
    return parsed, read_card(upcard)


def _parse_hand(hand: Any) -> tuple[int, ...] | Row:
    """Parse a hand as a user writes it, such as "10,6", "A7", 16 or "soft 18".

    Return a tuple of cards if it names them, or else a `Row`, which stands for a hard, soft or
    doubled total. A lone number up to 21 is a hard total.
    """
    if isinstance(hand, int | np.integer) and 0 < hand < 100:
        hand = str(hand)
    if not isinstance(hand, str) or len(hand) > _MAX_TEXT:
        return read_cards(hand)
    text = hand.strip().upper()
    if re.fullmatch(r"2[3-9]|3[01]", text):
        raise InputError(f"A total of {text} is bust. Write two cards with a comma, like 2,9.")
    if re.fullmatch(rf"(?:{_CARD})(?:[-+/]?(?:{_CARD}))+", text):
        return read_cards(re.findall(_CARD, text))
    if re.fullmatch(rf"(?:1|{_CARD})(?:[,;\s]+(?:1|{_CARD}))+", text):
        return read_cards(text)
    label, sizes = sizes_in(text)
    rows, cards = rows_in(label) or (), sizes.start
    if len(rows) == 1 and rows[0].kind != "pair" and cards <= _MAX_CARDS:
        return rows[0]._replace(cards=cards * (cards > 2))
    if len(rows) == 1 and cards == 2 and not re.match("HARD|SOFT", label):
        return (rows[0].value,) * 2
    if not rows and re.search("[,;]", label):
        return read_cards(hand)  # Its error names the entry that is not a card.
    raise InputError(
        f"{short_repr(hand)} is not one hand. Give two cards or more, like 10,6, A7 or 88, "
        "a total like 16 or 'soft 18', or the word insurance."
    )


def _possible_hands(
    parsed: tuple[int, ...] | Row,
    upcard: int,
    rules: Rules,
    seen: tuple[int, ...],
    after_split: bool,
    doubled: bool,
) -> dict[PlayerHand, float]:
    """Return the hands that a question to `advise` may mean, each with its probability.

    Named cards mean just that hand. A total, such as 16, means the hands of the fewest cards that
    make it. Pairs that could be split are left out if another hand makes the total. Split aces that
    may not be hit are always left out.

    Args:
        parsed: The hand's cards, or a `Row` that gives only its total.
        upcard: The dealer's visible card, from 1 (an ace) to 10.
        rules: The game.
        seen: Other cards that have left the shoe.
        after_split: Whether the hand came from a split.
        doubled: Whether the hand was doubled, and so includes the card that the double drew.
    """
    if after_split and rules.max_hands == 1:
        raise InputError("These rules allow no split. Check the rule max_hands.")
    if not isinstance(parsed, Row):
        split_card = parsed[0] if after_split and parsed else 0
        return {PlayerHand(parsed, split_card, rules.max_hands > 1 + after_split, doubled): 1.0}
    row, doubled = parsed, doubled or parsed.kind == "doubled"
    shoe = _SeenCards(rules, seen).unseen([upcard])

    def candidates(size: int, pairs: bool) -> Iterator[PlayerHand]:
        for drawn in combinations_with_replacement(_WRITTEN_ORDER, size - after_split):
            for split_card in _WRITTEN_ORDER if after_split else [0]:
                cards = (split_card, *drawn) if after_split else drawn
                number, hand = hand_of(cards), PlayerHand(cards, split_card, False, doubled)
                fits = TOTAL[number] == row.value and SOFT[number] == (row.kind == "soft")
                if fits and (pairs or not PAIR[number]) and _is_playable(hand, upcard, rules):
                    yield hand

    fewest = max(row.cards, 2 + doubled)
    for size, pairs in ((fewest, rules.max_hands == 1), (fewest, True), (fewest + 1, True)):
        ways = {hand: _ways(hand, shoe, not rules.infinite) for hand in candidates(size, pairs)}
        if total := sum(ways.values()):
            return {hand: count / total for hand, count in ways.items() if count}
    raise InputError(f"No hand makes {row} here. Check the total and the rules, or name the cards.")


def _is_playable(hand: PlayerHand, upcard: int, rules: Rules) -> bool:
    try:
        check_hand(hand, upcard, rules)
    except InputError:
        return False
    return hand.split_card != ACE or rules.hit_split_aces


def _ways(hand: PlayerHand, shoe: Array, depletes: bool) -> float:
    """Return a weight that is proportional to the probability of being dealt the hand's cards.

    It counts the ways to choose those cards from the shoe, ignoring their order.

    Args:
        hand: The player's hand.
        shoe: How many cards of each rank are left, aces first.
        depletes: Whether a dealt card leaves the shoe, which is false for an infinite deck.
    """
    cards = hand.out_of_shoe
    gone = [cards[:position].count(card) * depletes for position, card in enumerate(cards)]
    in_one_order = np.maximum(shoe[np.array(cards) - 1] - gone, 0).prod(dtype=float)
    drawn = Counter(hand.cards[bool(hand.split_card) :])
    return float(in_one_order) / math.prod(map(math.factorial, drawn.values()))


def _describe_hand(
    parsed: tuple[int, ...] | Row, hands: dict[PlayerHand, float], upcard: int
) -> str:
    first = next(iter(hands))
    if not isinstance(parsed, Row):
        return f"You hold {first.against(card_name(upcard))}."
    total = f"{'soft' if parsed.kind == 'soft' else 'hard'} {parsed.value}"
    name = total + ", after a split" * bool(first.split_card) + ", doubled" * first.doubled
    if len(hands) == 1:
        meaning = cards_name(first.cards)
    elif len(first.cards) > 2:
        meaning = f"the mean of its {len(hands)} hands of {len(first.cards)} cards"
    else:
        weights = (f"{cards_name(hand.cards)} ({weight:.0%})" for hand, weight in hands.items())
        meaning = f"the mean of {'; '.join(weights)}"
    return f"You hold {first.against(card_name(upcard), name)}, taken as {meaning}."


class _SeenCards(NamedTuple):
    """The unseen cards when `advise` is told which were dealt: a full shoe without those `seen`."""

    rules: Rules
    seen: tuple[int, ...]

    def unseen(self, on_table: Sequence[int]) -> Array:
        """Return how many cards of each rank are left in the shoe, aces first.

        Args:
            on_table: The cards of the current round, which are removed as well as those in `seen`.
        """
        gone = [*on_table, *self.seen]
        check_in_shoe(self.rules, gone)
        left = self.rules.shoe - removed_by(self.rules, gone)
        if not left.any():
            raise InputError("Those cards leave none in the shoe. Check the number of decks.")
        return left

    def describe(self, unseen: Array) -> list[str]:
        effect = ", which changes nothing in an infinite deck" if self.rules.infinite else ""
        return [f"Also out of the shoe: {cards_name(self.seen)}{effect}."] if self.seen else []


class _CountedShoe(NamedTuple):
    """The unseen cards that `advise` assumes when it is told only a count, such as Hi-Lo +3.

    The shoe is taken to hold the average composition of shoes with that count. The count includes
    the cards on the table, as a player's count does.

    Attributes:
        rules: The game.
        system: The counting system.
        value: The true count, or an unbalanced system's running count.
        decks_left: The number of unseen decks.
        whole: The whole true count that was asked for, if any. `value` is then the mean of the
            true counts that round to it.
    """

    rules: Rules
    system: System
    value: float
    decks_left: float
    whole: float | None = None

    def unseen(self, on_table: Sequence[int]) -> Array:
        check_in_shoe(self.rules, on_table)
        count, cards = self.value, self.decks_left * self.rules.deck_size
        if self.decks_left == self.rules.packs:  # This is the first round of the shoe.
            cards -= len(on_table)
        if self.whole is not None:  # In a nearly full shoe, their mean may be out of reach.
            low, high = rounding_interval(self.system, self.whole)
            nearest = np.clip(count, *count_range(self.system, self.rules, cards, on_table))
            count = nearest if low <= nearest <= high else self.whole
        return mean_shoe(self.system, self.rules, count, cards, on_table)

    def describe(self, unseen: Array) -> list[str]:
        system, rules = self.system, self.rules
        count = f"true count of {round(count_of(system, rules, unseen), 6):+z.4g}"
        if system.imbalance(rules):
            start = f"unbalanced here, it starts at {system.start(rules):+g}"
            count = f"running count of {self.value:+g} ({start})"
        cards = (f"{name}: {left:.1f}" for name, left in zip(CARD_NAMES, unseen, strict=True))
        lines = [
            f"Assumed: the mean shoe at a {system.name} {count}, with {self.decks_left:g} "
            f"deck{'s' * (self.decks_left != 1)} left and the cards on the table counted.",
            f"Unseen cards: {', '.join(cards)}.",
        ]
        if self.whole is not None:
            low, high = rounding_interval(system, self.whole)
            lines.insert(
                0,
                f"A whole true count is read as on a card (rounding: {system.rounding}), so this "
                f"is the mean of the counts from {low:+g} to {high:+g}.",
            )
        return lines


def _shoe_model(
    rules: Rules, seen: tuple[int, ...], options: AdviceOptions
) -> _SeenCards | _CountedShoe:
    count = options.running_count if options.true_count is None else options.true_count
    if count is None:
        if any(value is not None for _, value in options):
            raise InputError(
                "A system, its settings and the decks left only go with a count. "
                "Give a true or running count, or leave them out."
            )
        return _SeenCards(rules, seen)
    if seen:
        raise InputError("Give the cards seen or a count, but not both.")
    if None not in (options.true_count, options.running_count):
        raise InputError("Give a true count or a running count, but not both.")
    if rules.infinite:
        raise InputError("An infinite deck has no count. Give a number of decks.")
    system, decks_left = options.apply(rules), options.decks_left or rules.packs / 2
    if decks_left > rules.packs:
        raise InputError(
            f"{decks_left:g} decks cannot be left of {rules.packs}. Check the number of decks."
        )
    if system.imbalance(rules):
        return _CountedShoe(rules, system, count, decks_left)
    if options.true_count is None:
        return _CountedShoe(rules, system, count / decks_left, decks_left)
    if not count.is_integer():
        return _CountedShoe(rules, system, count, decks_left)
    # An index applies at every depth, so without a stated depth the mean is over all of them.
    depths = np.array([decks_left * rules.deck_size])
    if rules.cut and not options.decks_left:
        depths = rules.shoe.sum() - np.arange(rules.cut)
    mean = mean_true_count(system, rules, *rounding_interval(system, count), depths)
    return _CountedShoe(rules, system, mean, decks_left, count)
