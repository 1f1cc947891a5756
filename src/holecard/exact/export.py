"""The solution in a teacher's terms: V*, Q* and the transition table."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from holecard.exact.dealer import dealer_endings
from holecard.exact.graph import FIRST
from holecard.exact.solution import Solution
from holecard.game.actions import ACTIONS, DOUBLE, HIT, MASKS, ONLY_STAND, SPLIT, STAND
from holecard.game.cards import DECK, card_name, cards_name
from holecard.game.hands import NATURAL, NEXT, SOFT, TOTAL, cards_of
from holecard.game.rules import Rules
from holecard.game.situations import FROM_SPLIT, HAND, LEGAL, reachable
from holecard.game.tabulated import house_of
from holecard.support.errors import InputError
from holecard.support.files import as_csv


class State(NamedTuple):
    total: int
    soft: bool
    upcard: int
    natural: bool
    from_split: bool
    actions: tuple[int, ...]  # The legal ones.
    cards: tuple[int, ...]  # Empty with an infinite deck, where they do not matter.

    def cells(self) -> list[object]:
        actions = " ".join(ACTIONS[action] for action in self.actions)
        return [*map(int, self[:5]), actions, cards_name(self.cards)]


def _state(rules: Rules, hand: int, upcard: int, from_split: bool, legal: int) -> State:
    natural, actions = hand == NATURAL and not from_split, np.flatnonzero(MASKS[legal]).tolist()
    cards = () if rules.infinite else tuple(cards_of(hand))
    return State(
        int(TOTAL[hand]), bool(SOFT[hand]), upcard, natural, from_split, tuple(actions), cards
    )


class Values(NamedTuple):
    v: dict[State, float]
    q: dict[State, dict[int, float]]

    def to_csv(self) -> str:
        return as_csv(
            [*State._fields, "v", *(f"q_{action}" for action in ACTIONS)],
            ([*state.cells(), self.v[state], *map(q.get, range(5))] for state, q in self.q.items()),
        )


def values_of(solution: Solution) -> Values:
    q, rules = {}, solution.rules
    for at, up in np.argwhere(reachable(rules) & ~np.isnan(solution.q[..., STAND])).tolist():
        state = _state(rules, int(HAND[at]), up + 1, bool(FROM_SPLIT[at]), LEGAL[at])
        q[state] = {action: float(solution.q[at, up, action]) for action in state.actions}
    return Values({state: max(values.values()) for state, values in q.items()}, q)


def hands_csv(solution: Solution) -> str:
    rows = []
    for hand, by_upcard in zip(
        solution.lattice.graph.hand[FIRST], solution.first_hand_values(), strict=True
    ):
        for up, values in enumerate(by_upcard[:, [STAND, HIT, DOUBLE, SPLIT]].tolist()):
            numbers = [None if np.isnan(value) else round(value, 12) for value in values]
            rows.append([*map(card_name, [*cards_of(hand), up + 1]), *numbers])
    return as_csv(["first", "second", "upcard", "stand", "hit", "double", "split"], rows)


class Transition(NamedTuple):
    """As in the `P` of Gymnasium's toy-text environments. There is no state after the end."""

    probability: float
    state: State | None
    reward: float
    terminated: bool


class Transitions(NamedTuple):
    start: dict[State, float]
    P: dict[State, dict[int, list[Transition]]]

    def to_csv(self) -> str:
        """States are numbered. The rows of the action `deal` give the start's chances."""
        number: dict[State | None, int] = {state: index for index, state in enumerate(self.P)}
        blank = [""] * (len(State._fields) - 1)
        deals = [["", *blank, "deal", p, number[state], 0.0] for state, p in self.start.items()]
        steps = [
            [number[state], *state.cells()[:-1], ACTIONS[action], p, number.get(following), reward]
            for state, actions in self.P.items()
            for action, outcomes in actions.items()
            for p, following, reward, _ in outcomes
        ]
        header = ["state", *State._fields[:-1], "action", "probability", "next_state", "reward"]
        return as_csv(header, deals + steps)


def transitions_of(rules: Rules, shoe: ArrayLike = DECK) -> Transitions:
    if not rules.infinite or rules.max_hands > 1:
        raise InputError(
            "A transition table needs an infinite deck and no splits, or what comes next would "
            "depend on more than the state. Use decks inf and max_hands 1, or the preset gymnasium."
        )
    house, card = house_of(rules), np.divide(shoe, np.sum(shoe))
    legal, is_natural = house.offered()[:, 0], np.arange(house.endings) == house.endings - 1
    joint = dealer_endings(np.array([shoe]), False, house)[0]

    # What the start tells of the dealer's ending depends on whether a peek has been made.
    dealt: dict[State, np.ndarray] = defaultdict(lambda: np.zeros(house.endings))
    hands: dict[State, int] = {}
    for first, second, up in np.ndindex(10, 10, 10):
        hand, seen = int(NEXT[first + 1, second + 1]), rules.peek and not house.peek_waits[up]
        for endings, actions in (
            (~is_natural, legal[hand]),
            (is_natural, ONLY_STAND if seen else legal[hand]),
        ):
            if (chance := card[first] * card[second] * joint[up] * endings).any():
                state = _state(rules, hand, up + 1, False, actions)
                dealt[state], hands[state] = dealt[state] + chance, hand
    start = {state: float(endings.sum()) for state, endings in dealt.items()}

    table: dict[State, dict[int, list[Transition]]] = {}
    waiting = [(state, hands[state], dealt[state] / start[state]) for state in start]
    for state, hand, endings in waiting:  # The list grows as hits reach new states.
        if state in table:
            continue
        table[state], peeked = {}, endings * is_natural * rules.peek
        live = endings - peeked
        for action in state.actions:
            outcomes: dict[tuple[State | None, float], float] = defaultdict(float)
            settled = [
                (
                    endings,
                    house.paid()[hand] if action == STAND else house.paid(surrendered=True)[hand],
                )
            ]
            if action in (HIT, DOUBLE):
                settled = [(peeked, house.paid()[hand])]
                for p, after in zip(card, NEXT[hand, 1:].tolist(), strict=True):
                    if action == DOUBLE or legal[after] == ONLY_STAND:
                        settled.append((p * live, house.paid(doubled=action == DOUBLE)[after]))
                    else:
                        following = _state(rules, after, state.upcard, False, legal[after])
                        outcomes[following, 0.0] += p * live.sum()
                        waiting.append((following, after, live / live.sum()))
            for chances, rewards in settled:
                for p, reward in zip(chances, rewards.tolist(), strict=True):
                    outcomes[None, reward] += p
            table[state][action] = [
                Transition(float(p), following, reward, following is None)
                for (following, reward), p in outcomes.items()
                if p
            ]
    return Transitions(start, table)
