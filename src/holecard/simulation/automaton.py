"""Rules and strategy folded into one table of (state, card) -> state.

Mispredicted branches are what a round costs, and a walk through this table has next to none.
It is built from the engine's own rule functions, and leaves splits to the engine itself.
"""

from collections.abc import Hashable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from holecard.game.actions import DOUBLE, HIT, ONLY_STAND, SPLIT, SURRENDER
from holecard.game.cards import ACE
from holecard.game.count import COUNTS
from holecard.game.hands import NATURAL, NEXT
from holecard.game.house import insurance_payoff
from holecard.game.rules import Rules
from holecard.game.situations import situations
from holecard.game.tabulated import house_of
from holecard.strategy.counter import Counter
from holecard.support.compiled import Array

# States are numbered by kind. The first ENDS each mean "a round just ended with this reward" and
# go on as the start of the next. States that wait for a card follow; from ASK on they wait for
# the count. ENGINE, which no card leaves, means that the engine must play this round.
ENDS = ENGINE = 64
ASK = 2**15
_CARDS = range(1, 11)


class Automaton(NamedTuple):
    following: Array  # [card, state]
    by_count: Array  # [state - ASK, place in COUNTS]
    hole: Array  # [state - ASK]: the card that the count must leave out
    rewards: Array  # [end state]


class _Numbering(dict[Hashable, int]):
    """Gives equal things one number. That is what keeps the table small."""

    def __init__(self) -> None:
        self.things: list[Any] = []

    def __missing__(self, thing: Hashable) -> int:
        self[thing] = len(self.things)
        self.things.append(thing)
        return self[thing]


def automaton_of(rules: Rules, player: Counter) -> Automaton | None:
    """For a player who never chooses at random. None if the states would not fit."""
    house, after = house_of(rules), NEXT.tolist()
    offered = [house.offered(doubled=doubled) for doubled in (False, True)]
    plans, ends, waits, asks = (_Numbering() for _ in range(4))
    waits[(ENGINE,) * 10]

    # A plan is what one side will do with the cards to come, whatever the other holds.
    @cache
    def dealer(hand: int) -> int:
        if house.dealer_draws[hand]:
            return plans["draw", *(dealer(after[hand][card]) for card in _CARDS)]
        return plans["end", house.ending[hand]]

    @cache
    def stops(hand: int, doubled: bool, surrendered: bool) -> int:
        paid = house.paid(doubled=doubled, surrendered=surrendered)[hand]
        return plans["stand", house.awaits_dealer[int(surrendered), 0, hand], *paid]

    def does(hand: int, up: int, doubled: bool, action: int) -> int:
        if action in (HIT, DOUBLE):
            doubles = action == DOUBLE
            return plans["draw", *(decides(after[hand][card], up, doubles) for card in _CARDS)]
        return plans["engine",] if action == SPLIT else stops(hand, doubled, action == SURRENDER)

    @cache
    def decides(hand: int, up: int, doubled: bool) -> int:
        if (legal := offered[doubled][hand, up - 1]) == ONLY_STAND:
            return stops(hand, doubled, False)
        if (row := int(player.indexed[situations(hand, 0, legal), up - 1])) <= SPLIT:
            return does(hand, up, doubled, row)
        actions = set(player.plays[row].tolist())
        choices = {action: does(hand, up, doubled, action) for action in actions}
        return plans["ask", *map(choices.get, player.plays[row].tolist())]

    # A state is the two sides' plans together.
    def wait(states: Any) -> int:
        return ENDS + waits[tuple(states)]

    def ask(states: list[int], hole: int) -> int:
        if len(set(states)) == 1:
            return states[0]
        return (
            ASK
            + asks[
                hole,
                tuple(
                    asks.things[state - ASK][1][count] if state >= ASK else state
                    for count, state in enumerate(states)
                ),
            ]
        )

    @cache
    def play(mine: int, theirs: int, side_bet: float, hole: int) -> int:
        (kind, *parts), (dealing, *dealt) = plans.things[mine], plans.things[theirs]
        if kind == "engine":
            return ENGINE
        if kind == "draw":
            return wait(play(part, theirs, side_bet, hole) for part in parts)
        if kind == "ask":
            states = {part: play(part, theirs, side_bet, hole) for part in set(parts)}
            return ask([states[part] for part in parts], hole)
        awaits_dealer, *payoffs = parts
        if dealing == "draw" and awaits_dealer:
            return wait(play(mine, part, side_bet, 0) for part in dealt)
        return ends[payoffs[dealt[0] if dealing == "end" else 0] + side_bet]

    def begins(hand: int, up: int, hole: int, side_bet: float) -> int:
        theirs = after[up][hole]
        if theirs != NATURAL or not rules.peek:
            return play(decides(hand, up, False), dealer(theirs), side_bet, hole)
        if house.peek_waits[up - 1]:
            return ENGINE
        return play(stops(hand, False, False), dealer(theirs), side_bet, hole)

    @cache
    def awaits_hole(hand: int, up: int) -> int:
        def insurance(hole: int) -> int:
            declined = begins(hand, up, hole, 0.0)
            if up != ACE or not player.insures.any():
                return declined
            insured = begins(hand, up, hole, insurance_payoff(after[up][hole]))
            return ask(np.where(player.insures, insured, declined).tolist(), hole)

        return wait(map(insurance, _CARDS))

    start = [
        wait(wait(awaits_hole(after[first][card], up) for card in _CARDS) for up in _CARDS)
        for first in _CARDS
    ]
    if len(ends) > ENDS or ENDS + len(waits) > ASK or ASK + len(asks) > 2**16:
        return None
    following = np.pad(
        np.array([start] * ENDS + waits.things, np.uint16).T, ((1, 0), (0, 0))
    ).copy()
    by_count = np.array([states for _, states in asks.things], np.uint16).reshape(-1, len(COUNTS))
    holes = np.array([hole for hole, _ in asks.things], np.uint8)
    return Automaton(following, by_count, holes, np.array(ends.things))
