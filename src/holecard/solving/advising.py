"""A question about a hand, answered, with what it was taken to mean."""

import numpy as np

from holecard._util.errors import InputError
from holecard.exact.advice import (
    DECLINE,
    INSURE,
    Advice,
    Held,
    action_values,
    check_hand,
    insurance_on,
    share_of_tens,
)
from holecard.game.hands import ACE, card_name, cards_name
from holecard.solving.read_hand import hands_making
from holecard.solving.unseen import AfterSeeing, AtCount
from holecard.strategy.cells import Row


def advise_insurance(left: AfterSeeing | AtCount) -> Advice:
    unseen = left.unseen([ACE])
    insurance = insurance_on(share_of_tens(unseen))
    return Advice(
        insurance.action,
        {INSURE: insurance.value, DECLINE: 0.0},
        insurance,
        shoe=tuple(unseen.tolist()),
        understood=("The dealer shows an ace.", *left.words(unseen)),
    )


def _holding(hand: tuple[int, ...] | Row, hands: dict[Held, float], upcard: int) -> str:
    first, against = next(iter(hands)), f"against {card_name(upcard)}"
    if not isinstance(hand, Row):
        return f"You hold {first}{',' * bool(first.split_card or first.doubled)} {against}."
    marks = ["after a split"] * bool(first.split_card) + ["doubled"] * first.doubled
    name = str(hand._replace(cards=0))
    total = ", ".join([name, *marks, ""]) if marks else f"{name} "
    if len(hands) == 1:
        return f"You hold {total}{against}, taken as {cards_name(first.cards)}."
    shares = "; ".join(f"{cards_name(held.cards)} ({share:.0%})" for held, share in hands.items())
    if len(first.cards) > 2:
        shares = f"its {len(hands)} hands of {len(first.cards)} cards"
    return f"You hold {total}{against}, taken as the mean of {shares}."


def advise_hand(
    hand: tuple[int, ...] | Row,
    upcard: int,
    left: AfterSeeing | AtCount,
    after_split: bool,
    doubled: bool,
) -> Advice:
    rules = left.rules
    if after_split and rules.max_hands == 1:
        raise InputError("These rules allow no split. Check the rule max_hands.")
    if isinstance(hand, Row):
        if hand.kind == "doubled":
            hand, doubled = hand._replace(kind="hard"), True
        shoe = left.unseen(()) if isinstance(left, AfterSeeing) else rules.shoe
        hands = hands_making(hand, upcard, rules, shoe, after_split, doubled)
    else:
        split_card = hand[0] if after_split and hand else 0
        hands = {Held(hand, split_card, rules.max_hands > 1 + after_split, doubled): 1.0}

    values: dict[str, float] = {}
    unseen = np.zeros(10)
    for held, share in hands.items():
        check_hand(held, upcard, rules)
        on_table = (*held.out_of_shoe, upcard)
        unseen += share * left.unseen(on_table)
        for action, value in action_values(left.solution(on_table), held, upcard).items():
            values[action] = values.get(action, 0.0) + share * value
    return Advice(
        max(values, key=values.__getitem__),
        values,
        insurance_on(share_of_tens(unseen)) if upcard == ACE else None,
        {cards_name(held.cards): share for held, share in hands.items()},
        tuple(unseen.tolist()),
        (_holding(hand, hands, upcard), *left.words(unseen)),
    )


def insurance_words(advice: Advice) -> str:
    if not (insurance := advice.insurance):
        return ""
    verdict = "take it" if insurance.action == INSURE else "decline it"
    return (
        f"Insurance: {verdict}. It is worth {insurance.value:+.4%} of the bet, as "
        f"{insurance.tens:.2%} of the unseen cards are tens and it needs over a third."
    )
