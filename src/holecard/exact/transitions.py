"""A game as a Markov decision process."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard._util.files import as_csv
from holecard._util.shown import shown
from holecard.exact.dealer import dealer_outcomes
from holecard.exact.export import State, state_of
from holecard.game.actions import ACTIONS, DOUBLE, ONLY_STAND, STAND, SURRENDER
from holecard.game.hands import NEXT
from holecard.game.house import house_of
from holecard.game.rules import Rules


class Transition(NamedTuple):
    """As in the `P` of Gymnasium's toy-text environments. There is no state after the end."""

    probability: float
    state: State | None
    reward: float
    terminated: bool


@shown
class Transitions(NamedTuple):
    start: dict[State, float]
    P: dict[State, dict[int, list[Transition]]]

    def __repr__(self) -> str:
        return f"Transitions(start: {len(self.start):,} states, P: {len(self.P):,} states)"

    @property
    def rows(self) -> list[dict[str, object]]:
        """States are numbered. The rows of the action `deal` give the start's chances."""
        number: dict[State | None, int] = {state: index for index, state in enumerate(self.P)}
        columns = list(next(iter(self.P)).cells())
        if not any(state.cards for state in self.P):
            columns.remove("cards")
        blank = [None] * len(columns)
        rows: list[list[object]] = [
            [None, *blank, "deal", p, number[state], 0.0] for state, p in self.start.items()
        ]
        for state, actions in self.P.items():
            cells = [number[state], *map(state.cells().get, columns)]
            for action, outcomes in actions.items():
                for p, following, reward, _ in outcomes:
                    rows.append([*cells, ACTIONS[action], p, number.get(following), reward])
        header = ["state", *columns, "action", "probability", "next_state", "reward"]
        return [dict(zip(header, row, strict=True)) for row in rows]

    def to_csv(self) -> str:
        rows = self.rows
        return as_csv([*rows[0]], ([*row.values()] for row in rows))


class _Position(NamedTuple):
    """A state, with a hand that is in it and what is known there of the dealer's ending."""

    state: State
    hand: int
    doubled: bool
    endings: Array


def _dealt(rules: Rules, shares: Array) -> list[_Position]:
    """`endings` is joint with the deal. A natural that the peek has shown leaves only a stand."""
    house = house_of(rules)
    joint = dealer_outcomes(np.array([rules.deck_size * shares]), False, house)[0]
    is_natural = np.arange(house.outcome_count) == house.outcome_count - 1
    dealt: dict[State, _Position] = {}
    for first, second, up in np.ndindex(10, 10, 10):
        hand = int(NEXT[first + 1, second + 1])
        legal, shown = house.offered()[hand, up], house.peek and not house.peek_waits[up]
        for endings, actions in (
            (~is_natural, legal),
            (is_natural, ONLY_STAND if shown else legal),
        ):
            if (chance := shares[first] * shares[second] * joint[up] * endings).any():
                state = state_of(rules, hand, up + 1, False, actions)
                before = dealt[state].endings if state in dealt else 0
                dealt[state] = _Position(state, hand, False, before + chance)
    return list(dealt.values())


def _outcomes(
    rules: Rules, shares: Array, at: _Position, action: int, met: list[_Position]
) -> list[Transition]:
    """The positions that it can lead to are added to `met`."""
    house, upcard = house_of(rules), at.state.upcard
    chances: dict[tuple[State | None, float], float] = defaultdict(float)

    def end(endings: Array, hand: int, doubled: bool, surrendered: bool = False) -> None:
        paid = house.paid(doubled=doubled, surrendered=surrendered)[hand]
        for chance, reward in zip(endings, paid.tolist(), strict=True):
            chances[None, reward] += chance

    if action in (STAND, SURRENDER):
        end(at.endings, at.hand, at.doubled, action == SURRENDER)
    else:
        live, doubled = at.endings.copy(), action == DOUBLE
        live[-1] *= not house.peek  # A peek that waited comes before the card.
        end(at.endings - live, at.hand, False)
        for share, after in zip(shares, NEXT[at.hand, 1:].tolist(), strict=True):
            legal = house.offered(doubled=doubled)[after, upcard - 1]
            if legal == ONLY_STAND:
                end(share * live, after, doubled)
            elif chance := share * live.sum():
                following = state_of(rules, after, upcard, False, legal)
                chances[following, 0.0] += chance
                met.append(_Position(following, after, doubled, live / live.sum()))
    return [
        Transition(float(chance), following, reward, following is None)
        for (following, reward), chance in chances.items()
        if chance
    ]


def transitions_of(rules: Rules, shoe: Sequence[int] | None = None) -> Transitions:
    if not rules.infinite or rules.max_hands > 1:
        raise InputError(
            "A transition table needs an infinite deck and no splits, or what comes next would "
            "depend on more than the state. Use decks inf and max_hands 1, or the preset gymnasium."
        )
    counts = np.array(shoe or rules.deck)
    shares = counts / counts.sum()
    dealt = _dealt(rules, shares)
    start = {at.state: float(at.endings.sum()) for at in dealt}
    met = [at._replace(endings=at.endings / start[at.state]) for at in dealt]
    table: dict[State, dict[int, list[Transition]]] = {}
    for at in met:  # The list grows as cards lead to new states.
        if at.state not in table:
            table[at.state] = {a: _outcomes(rules, shares, at, a, met) for a in at.state.actions}
    return Transitions(start, table)
