"""The solution in a teacher's terms: V* and Q*."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.files import as_csv
from holecard._util.shown import shown
from holecard.exact.lattice import FIRST
from holecard.exact.solution import Solution
from holecard.game.actions import ACTIONS, DOUBLE, HIT, MASKS, SPLIT, STAND
from holecard.game.hands import NATURAL, NEXT, SIZE, SOFT, TOTAL, card_name, cards_name, cards_of
from holecard.game.house import HANDS, House, house_of
from holecard.game.rules import Rules
from holecard.game.situations import FROM_SPLIT, HAND, LEGAL, reachable


class State(NamedTuple):
    """A hand that was doubled, and may be given up, has the actions stand and surrender."""

    total: int
    soft: bool
    upcard: int
    natural: bool
    from_split: bool
    actions: tuple[int, ...]  # The legal ones.
    cards: tuple[int, ...]  # With an infinite deck, empty unless these very cards matter.
    size: int = 0  # How many cards, up to the most that the rules tell apart. In most games 0.

    def cells(self) -> dict[str, object]:
        actions = " ".join(ACTIONS[action] for action in self.actions)
        flags = {name: int(getattr(self, name)) for name in ("soft", "natural", "from_split")}
        cells = self._asdict() | flags | {"actions": actions, "cards": cards_name(self.cards)}
        return {name: cell for name, cell in cells.items() if name != "size" or cell}


@lru_cache(maxsize=4)
def _peculiar(house: House) -> set[int]:
    """The hands whose future is unlike that of most with their total and size, as 6-7's may be."""
    futures: dict[object, int] = {}
    future = np.zeros(HANDS, int)
    alike: dict[object, list[int]] = defaultdict(list)
    for hand in np.flatnonzero(SIZE >= 2)[::-1].tolist():
        paid = house.paid(from_split=True)[hand].tobytes()
        future[hand] = futures.setdefault((paid, *future[NEXT[hand, 1:]]), len(futures) + 1)
        alike[TOTAL[hand], SOFT[hand], SIZE[hand]].append(hand)
    usual = ((hands, np.bincount(future[hands]).argmax()) for hands in alike.values())
    return {hand for hands, commonest in usual for hand in hands if future[hand] != commonest}


def state_of(rules: Rules, hand: int, upcard: int, from_split: bool, legal: int) -> State:
    house = house_of(rules)
    return State(
        total=int(TOTAL[hand]),
        soft=bool(SOFT[hand]),
        upcard=upcard,
        natural=hand == NATURAL and not from_split,
        from_split=from_split,
        actions=tuple(np.flatnonzero(MASKS[legal]).tolist()),
        cards=tuple(cards_of(hand)) if not rules.infinite or hand in _peculiar(house) else (),
        size=min(int(SIZE[hand]), house.relevant_cards),
    )


def states_of(rules: Rules, decisions: Array) -> Iterator[State]:
    """For each true one of `decisions[situation, upcard - 1]`."""
    for at, up in np.argwhere(decisions).tolist():
        yield state_of(rules, int(HAND[at]), up + 1, bool(FROM_SPLIT[at]), LEGAL[at])


def _cells(key: object) -> dict[str, object]:
    if isinstance(key, State):
        return key.cells()
    parts = key if isinstance(key, tuple) else (key,)
    return {f"observation_{place}": part for place, part in enumerate(parts)}


@shown
class Values(NamedTuple):
    """Keyed by `State`, or by an environment's observations."""

    v: dict[Any, float]
    q: dict[Any, dict[int, float]]

    @property
    def greedy(self) -> dict[Any, int]:
        """The action of highest value."""
        return {key: max(q, key=q.__getitem__) for key, q in self.q.items()}

    def __repr__(self) -> str:
        return f"Values(v and q of {len(self.v):,} states)"

    @property
    def rows(self) -> list[dict[str, object]]:
        """A row for each state. An action that is not legal there has None."""
        return [
            _cells(state)
            | {"v": self.v[state]}
            | {f"q_{name}": q.get(action) for action, name in enumerate(ACTIONS)}
            for state, q in self.q.items()
        ]

    def to_csv(self) -> str:
        rows = self.rows
        return as_csv([*rows[0]], ([*row.values()] for row in rows))


def values_of(solution: Solution) -> Values:
    met = reachable(solution.rules) & ~np.isnan(solution.q[..., STAND])
    rows = zip(states_of(solution.rules, met), solution.q[met].tolist(), strict=True)
    q = {state: {action: row[action] for action in state.actions} for state, row in rows}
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
