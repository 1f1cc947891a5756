"""The shoe: shuffling, drawing, and stacking chosen cards.

Shuffling is lazy. `shuffle` only returns the cards to the shoe. When a draw reaches the unshuffled
part, `shuffle_ahead` randomises the cards up to just past the cut card. Cards that are never dealt
are never shuffled, which matters most in a game that shuffles before every round.
"""

from collections.abc import Sequence

import numpy as np

from holecard._util.compiled import Array, Record, called_kernel, kernel
from holecard._util.errors import InputError
from holecard.game.hands import card_name
from holecard.game.rng import COUNTER_STEP, GENERATOR, random_bits
from holecard.game.rules import MAX_SHOE_CARDS, Rules

_PADDING = 4  # Cards are shuffled four at a time, so the last group may reach past the end.
_PAST_CUT = 8  # Cards shuffled beyond the cut card: enough to finish most rounds.
_INFINITE_CUT = 512  # An infinite deck is sampled this many independent cards at a time.
_POINT = np.uint64(54)  # The fractional bits of a fixed-point number. Its integer part has ten.
_FRACTION = np.uint64(2**54 - 1)

SHOE = np.dtype(
    [
        ("generator", GENERATOR),
        ("size", "u4"),  # The number of cards in a full shoe.
        ("cut", "u4"),  # The position of the cut card.
        ("top", "u4"),  # The position of the next card to deal.
        ("start", "u4"),  # This round's first card. Those before it are the discards.
        ("fixed", "u4"),  # Cards before this position are already shuffled or stacked.
        ("shuffles", "u4"),  # Increases whenever dealt cards return, so that counts can restart.
        ("suit_size", "u2"),  # The number of cards in `suit`.
        ("infinite", "?"),
        ("ran_dry", "?"),  # The shoe ran out in mid-round, and its discards were reshuffled.
        ("stacked_once", "?"),  # Stacked cards that the round does not use are shuffled back in.
        ("cards", "u1", MAX_SHOE_CARDS + _PADDING),
        ("picks", "u8", MAX_SHOE_CARDS // 4),  # Working space for a shuffle.
        ("full", "u2", 10),  # The number of each card in a full shoe, aces first.
        ("suit", "u1", MAX_SHOE_CARDS),  # The fewest cards that have the deck's proportions.
    ],
    align=True,
)


def fill(shoes: Array, rules: Rules) -> None:
    """Load an array of `SHOE` records with the cards and the cut card of these rules."""
    suit = np.repeat(np.arange(1, 11), np.array(rules.deck) // np.gcd.reduce(rules.deck))
    shoes["cards"] = np.resize(suit, MAX_SHOE_CARDS + _PADDING)
    shoes["suit"][:, : len(suit)], shoes["suit_size"], shoes["full"] = suit, len(suit), rules.shoe
    shoes["size"] = MAX_SHOE_CARDS if rules.infinite else rules.shoe.sum()
    shoes["cut"] = _INFINITE_CUT if rules.infinite else rules.cut
    shoes["infinite"] = rules.infinite


@kernel
def shuffle(shoe: Record) -> None:
    """Return all cards to the shoe. They are randomised later, as they are drawn."""
    shoe.top = shoe.start = shoe.fixed = 0
    shoe.ran_dry = False
    shoe.shuffles += 1


@kernel
def cut_card_is_out(shoe: Record) -> bool:
    """Return whether the shoe will be shuffled before the next round."""
    return bool(shoe.top and (shoe.top >= shoe.cut or shoe.ran_dry))


@kernel
def open_round(shoe: Record) -> None:
    """Mark the start of a round in the shoe, shuffling first if the cut card has come out.

    Calling this twice before the deal is harmless.
    """
    if shoe.stacked_once and shoe.top != shoe.start:
        shoe.fixed, shoe.stacked_once = shoe.top, False
    if cut_card_is_out(shoe):
        shuffle(shoe)
    shoe.start = shoe.top


@kernel
def _take_back_discards(shoe: Record) -> None:
    """Refill an empty shoe in mid-round with its discards. The cards in play stay out."""
    # If there are no discards, because seven seats hold a whole deck, a fresh deck is opened.
    in_play = np.int64(shoe.size - shoe.start) if shoe.start else 0
    for index in range(in_play):
        place = shoe.start + index
        shoe.cards[index], shoe.cards[place] = shoe.cards[place], shoe.cards[index]
    shoe.top, shoe.start, shoe.ran_dry = in_play, 0, True
    shoe.shuffles += 1


@called_kernel
def shuffle_ahead(shoe: Record) -> None:
    """Randomise the cards about to be dealt, from the next one to a little past the cut card.

    The shoe is shuffled lazily, by a partial Fisher-Yates shuffle, so that no time is spent on
    cards that are never dealt.

    One random fraction picks four cards. Multiplied by the number of cards left, its integer part
    picks a card, and its fractional part is used for the next pick. All picks are computed before
    any card is moved, so that the first loop compiles to vector instructions.

    An infinite deck samples each card independently, with the same picks.
    """
    if shoe.top == shoe.size:
        _take_back_discards(shoe)
    top, size, counter = np.int64(shoe.top), np.int64(shoe.size), shoe.generator.counter
    end = min(max(shoe.cut, top) + _PAST_CUT, size)
    groups, cards, picks = np.uint64((end - top + 3) // 4), shoe.cards, shoe.picks
    choices, fewer = (np.int64(shoe.suit_size), 0) if shoe.infinite else (size - top, 1)
    for group in range(groups):
        fraction, four = random_bits(counter + COUNTER_STEP * group), np.uint64(0)
        for nth in range(4):
            left = max(int(choices - fewer * (4 * np.int64(group) + nth)), 0)
            fraction = (fraction & _FRACTION) * np.uint64(left)
            four |= fraction >> _POINT << np.uint64(16 * nth)
        picks[group] = four
    for group in range(groups):
        four = picks[group]
        for nth in range(4):
            place = np.uint64(top + nth) + np.uint64(4) * group
            pick = four >> np.uint64(16 * nth) & np.uint64(0xFFFF)
            if fewer:
                cards[place], cards[place + pick] = cards[place + pick], cards[place]
            else:
                cards[place] = shoe.suit[pick]
    shoe.fixed, shoe.generator.counter = end, counter + COUNTER_STEP * groups


@kernel
def draw(shoe: Record) -> int:
    """Deal the next card."""
    if shoe.top == shoe.fixed:
        shuffle_ahead(shoe)
    shoe.top += 1
    return int(shoe.cards[shoe.top - np.uint32(1)])


def stack(shoes: Array, cards: Sequence[int], once: bool = True) -> None:
    """Put chosen cards on top of a shoe, shuffling first if some of them have been dealt.

    Args:
        shoes: An array of `SHOE` records. The first is stacked.
        cards: The cards, in the order in which they will be dealt.
        once: Whether stacked cards that the next round does not use are shuffled back in. If not,
            they stay on top for later rounds.

    Raises:
        InputError: A full shoe does not hold these cards.
    """
    shoe, wanted = shoes[0], np.bincount(np.array(cards, int), minlength=11)
    size = int(shoe["size"]) - _INFINITE_CUT * bool(shoe["infinite"])
    if len(cards) > size:
        raise InputError(f"At most {size} cards can be stacked, not {len(cards)}.")
    short = wanted > np.bincount(shoe["cards"][:size], minlength=11)
    if short.any() and not shoe["infinite"]:
        card = int(short.argmax())
        raise InputError(f"The shoe does not hold {wanted[card]} cards of value {card_name(card)}.")
    open_round(shoe)
    order = list(cards)
    if not shoe["infinite"]:
        if (wanted > np.bincount(shoe["cards"][shoe["top"] : size], minlength=11)).any():
            shuffle(shoe)
        left = np.bincount(shoe["cards"][shoe["top"] : size], minlength=11) - wanted
        order += np.repeat(np.arange(11), left).tolist()
    top = int(shoe["top"])
    shoe["cards"][top : top + len(order)] = order
    shoe["fixed"], shoe["stacked_once"] = top + len(cards), once


def check_in_shoe(rules: Rules, cards: Sequence[int]) -> None:
    """Raise `InputError` unless a full shoe of these rules holds all of these cards."""
    named = np.bincount(np.array(cards, int), minlength=11)[1:]
    for card, (wanted, held) in enumerate(zip(named, rules.shoe, strict=True), start=1):
        if wanted and not held:
            raise InputError(
                f"The deck of these rules has no {card_name(card)}. Check the cards or the deck."
            )
        if wanted > held and not rules.infinite:
            raise InputError(
                f"{wanted} cards of value {card_name(card)} are named, but the shoe has {held}. "
                "Check the cards or the number of decks."
            )
