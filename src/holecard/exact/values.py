"""Exact state values and action values, in the forms in which users read and compare them.

`Values` holds them as Python dicts and CSV tables, for answer keys and homework. `Estimates` holds
an agent's own action values, and measures their error against Q*.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.files import as_csv
from holecard.exact.evaluation import Evaluation, evaluate
from holecard.exact.lattice import FIRST
from holecard.exact.solution import Solution, solution_of
from holecard.game.actions import ACTIONS, DOUBLE, HIT, MASKS, SPLIT, STAND
from holecard.game.hands import NATURAL, NEXT, SIZE, SOFT, TOTAL, card_name, cards_name, cards_of
from holecard.game.house import HANDS, House, house_of
from holecard.game.rules import Rules
from holecard.game.situations import FROM_SPLIT, HAND, LEGAL, reachable
from holecard.report.blocks import Report, Text, Verdict
from holecard.report.formats import preview_blocks
from holecard.report.html import Reportable
from holecard.strategy.strategy import Strategy

_MOST_IMPROVEMENTS = 25  # Steps of policy iteration. Each settles one more card of every hand.
_LEAST_GAIN = 1e-12  # In bets. A smaller gain from another action is rounding error.


class State(NamedTuple):
    """A player's decision, described by everything that its value depends on. It keys value dicts.

    Attributes:
        total: The hand's total.
        soft: Whether an ace in the hand counts as 11.
        upcard: The dealer's card, with the ace as 1.
        natural: Whether the hand is a blackjack.
        from_split: Whether the hand came from a split.
        actions: The legal actions. A doubled hand that may still surrender has stand and surrender.
        cards: The hand's cards. With an infinite deck it is empty, unless a bonus depends on them.
        size: The number of cards, up to the most that the rules distinguish. It is 0 in most games.
    """

    total: int
    soft: bool
    upcard: int
    natural: bool
    from_split: bool
    actions: tuple[int, ...]
    cards: tuple[int, ...]
    size: int = 0

    def cells(self) -> dict[str, object]:
        """Return the state's fields as a dict by column name, for one row of a CSV table."""
        actions = " ".join(ACTIONS[action] for action in self.actions)
        flags = {name: int(getattr(self, name)) for name in ("soft", "natural", "from_split")}
        cells = self._asdict() | flags | {"actions": actions, "cards": cards_name(self.cards)}
        return {name: cell for name, cell in cells.items() if name != "size" or cell}


@lru_cache(maxsize=4)
def _hands_with_own_payoffs(house: House) -> set[int]:
    """Return the numbers of the hands whose exact cards, not just their total, affect the payout.

    In Spanish 21, for example, 6-7 can lead to a bonus that 4-9 cannot. Such a hand needs a state
    of its own, apart from the other hands of its total and size. `house` holds the game's payouts.
    """
    class_ids: dict[object, int] = {}
    payoff_class = np.zeros(HANDS, int)
    similar: dict[object, list[int]] = defaultdict(list)
    for hand in np.flatnonzero(SIZE >= 2)[::-1].tolist():
        payoffs = house.paid(from_split=True)[hand].tobytes(), *payoff_class[NEXT[hand, 1:]]
        payoff_class[hand] = class_ids.setdefault(payoffs, len(class_ids) + 1)
        similar[TOTAL[hand], SOFT[hand], SIZE[hand]].append(hand)
    groups = ((hands, np.bincount(payoff_class[hands]).argmax()) for hands in similar.values())
    return {hand for hands, usual in groups for hand in hands if payoff_class[hand] != usual}


def state_of(rules: Rules, hand: int, upcard: int, from_split: bool, legal: int) -> State:
    """Build the readable `State` (total, softness, upcard and so on) of a hand against an upcard.

    Args:
        rules: The game, which decides whether the exact cards and their number are part of the
            state.
        hand: The hand's number, which identifies its cards.
        upcard: The dealer's card, with the ace as 1.
        from_split: Whether the hand came from a split.
        legal: The legal actions as a bit mask, with bit `action` set for each.
    """
    house = house_of(rules)
    cards_matter = not rules.infinite or hand in _hands_with_own_payoffs(house)
    return State(
        total=int(TOTAL[hand]),
        soft=bool(SOFT[hand]),
        upcard=upcard,
        natural=hand == NATURAL and not from_split,
        from_split=from_split,
        actions=tuple(np.flatnonzero(MASKS[legal]).tolist()),
        cards=tuple(cards_of(hand)) if cards_matter else (),
        size=min(int(SIZE[hand]), house.relevant_cards),
    )


def states_of(rules: Rules, decisions: Array) -> Iterator[State]:
    """Yield the readable `State` of each decision that a boolean mask selects, in row-major order.

    `decisions` is indexed [situation, upcard - 1]. A situation is a hand's cards, whether it came
    from a split, and its legal actions.
    """
    for at, selected in enumerate(decisions.tolist()):
        if any(selected):  # Only the upcard differs within a row, so the rest is worked out once.
            state = state_of(rules, int(HAND[at]), 0, bool(FROM_SPLIT[at]), LEGAL[at])
            before, after = state[:2], state[3:]
            for upcard in compress(range(1, 11), selected):
                yield State._make((*before, upcard, *after))


class ActionValues(dict[Any, float]):
    """The values of a state's legal actions, by action.

    NumPy sees it as an array with a value for every action, in which an illegal action has minus
    infinity. So `np.argmax(row)` is the best action and `np.max(row)` its value.
    """

    def __init__(self, values: Iterable[tuple[Hashable, float]], actions: Iterable[Any]) -> None:
        super().__init__(values)
        self.actions = actions

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array([self.get(action, -math.inf) for action in self.actions], dtype)


@dataclass(frozen=True, repr=False)
class Values(Reportable):
    """Exact state values and action values. It unpacks as `v, q`.

    The keys are an environment's observations, or `State` tuples if only rules were given.

    Attributes:
        v: The value of each state, in initial bets.
        q: For each state, a dict of the legal actions' values. `np.argmax` and `np.max` take it.
        actions: The name of each action, by its key in `q[state]`.
        layout: A `Layout` that describes how the keys and actions are ordered and coded, or None if
            no such description applies.
        notes: Sentences about a discount, and about rules that were inferred from an environment.

    Example:
        >>> import gymnasium as gym, holecard, numpy as np
        >>> v, q = holecard.values(gym.make("Blackjack-v1"))
        >>> round(v[12, 10, 0], 4), int(np.argmax(q[12, 10, 0]))
        (-0.4207, 1)
    """

    v: dict[Any, float]
    q: dict[Any, ActionValues]
    actions: Mapping[Any, str] = field(compare=False)
    layout: Any = field(default=None, compare=False)
    notes: tuple[str, ...] = field(default=(), compare=False)

    def __iter__(self) -> Iterator[dict[Any, Any]]:
        return iter((self.v, self.q))

    def __repr__(self) -> str:
        return f"Values(v and q of {len(self.v):,} states)"

    @property
    def greedy(self) -> dict[Any, Any]:
        """The action of highest value in each state."""
        return {state: max(q, key=q.__getitem__) for state, q in self.q.items()}

    @property
    def rows(self) -> list[dict[str, object]]:
        """A dict for each state, for `pandas.DataFrame`. An illegal action's value is None."""
        key_of = {name: action for action, name in self.actions.items()}
        return [
            _cells(state)
            | {"v": self.v[state]}
            | {f"q_{name}": q.get(key_of.get(name)) for name in ACTIONS}
            for state, q in self.q.items()
        ]

    def to_csv(self) -> str:
        """Format the exact state values and action values as CSV, with one line for each state.

        Returns:
            CSV text with a header line.

        Example:
            >>> import holecard
            >>> holecard.values("gymnasium").to_csv()[:17]
            'total,soft,upcard'
        """
        rows = self.rows
        return as_csv([*rows[0]], ([*row.values()] for row in rows))

    def report(self) -> Report:
        """Return a report that gives the number of states and the first rows of their values."""
        unit = "the environment's rewards" if getattr(self.layout, "unit", None) else "bets"
        verdict = Verdict(f"Exact values of {len(self.v):,} states, in {unit}.")
        return Report("Exact values", [verdict, *map(Text, self.notes), *preview_blocks(self.rows)])


def _cells(state: object) -> dict[str, object]:
    if isinstance(state, State):
        return state.cells()
    parts = state if isinstance(state, tuple) else (state,)
    return {f"observation_{position}": part for position, part in enumerate(parts)}


def values_by_key(
    keys: Iterable[Hashable], v: Array, q: Array, actions: Mapping[Any, str] | None = None
) -> Values:
    """Convert arrays of state and action values to a `Values`, whose dicts are keyed by state.

    Args:
        keys: The dict key, such as a `State` or an observation, for each row of `v` and `q`.
        v: State values. A row whose value is NaN is left out.
        q: Action values, `[row, action]` in holecard's order, and NaN where an action is illegal.
        actions: A map from the key that an action should have in the result to its name, such as
            `{0: "stand", 1: "hit"}`. By default, all five actions with holecard's numbers.
    """
    values = Values({}, {}, actions or dict(enumerate(ACTIONS)))
    # With an infinite deck, a hundred rows may share a key. Only the last of them is converted.
    row_of = dict(compress(zip(keys, range(len(v)), strict=True), (~np.isnan(v)).tolist()))
    rows = [*row_of.values()]
    q = q[rows][:, [ACTIONS.index(name) for name in values.actions.values()]]
    values.v.update(zip(row_of, v[rows].tolist(), strict=True))
    for key, row, is_legal in zip(row_of, q.tolist(), (~np.isnan(q)).tolist(), strict=True):
        legal = compress(zip(values.actions, row, strict=True), is_legal)
        values.q[key] = ActionValues(legal, values.actions)
    return values


def values_of(solution: Solution, actions: Mapping[Any, str] | None = None) -> Values:
    """Return the optimal values V* and Q* of every decision that can occur, as dicts by `State`.

    Args:
        solution: The solved game.
        actions: A map from the key that an action should have in the result to its name, such as
            `{0: "stand", 1: "hit"}`. By default, all five actions with holecard's numbers.
    """
    occurs = reachable(solution.rules) & ~np.isnan(solution.q[..., STAND])
    q = solution.q[occurs]
    return values_by_key(states_of(solution.rules, occurs), np.nanmax(q, axis=1), q, actions)


def hands_csv(solution: Solution) -> str:
    """Return the value of each action on every two-card hand against every upcard, as CSV."""
    rows = []
    for hand, by_upcard in zip(
        solution.lattice.graph.hand[FIRST], solution.first_hand_values(), strict=True
    ):
        for up, values in enumerate(by_upcard[:, [STAND, HIT, DOUBLE, SPLIT]].tolist()):
            numbers = [None if np.isnan(value) else round(value, 12) for value in values]
            rows.append([*map(card_name, [*cards_of(hand), up + 1]), *numbers])
    return as_csv(["first", "second", "upcard", "stand", "hit", "double", "split"], rows)


@lru_cache(maxsize=4)
def optimal_evaluation(rules: Rules, discount: float = 1.0) -> Evaluation:
    """Return V*, Q* and the visit frequencies of optimal play.

    With a `discount` below 1, the play that is best for that discount is found by policy iteration.
    """
    solution = solution_of(rules)
    actions = solution.best_actions
    for _ in range(_MOST_IMPROVEMENTS):
        evaluation = evaluate(solution, Strategy.from_actions(actions), discount)
        improves = np.fmax.reduce(evaluation.q, axis=-1) > evaluation.v + _LEAST_GAIN
        if discount == 1 or not improves.any():
            break
        actions = np.where(improves, np.nan_to_num(evaluation.q, nan=-np.inf).argmax(-1), actions)
    return evaluation


class Estimates(NamedTuple):
    """An agent's learned action values, in a form that can be compared with the exact Q*.

    Attributes:
        state_of: The row of `q` that the agent uses for each decision, or -1 for none. It is
            indexed [situation, upcard - 1]. A situation is a hand's cards, whether it came from a
            split, and its legal actions.
        q: The agent's values in bets, indexed [state, action], with NaN where the action is not
            legal.
    """

    state_of: Array
    q: Array

    def targets(self, rules: Rules) -> tuple[Array, Array]:
        """Return the exact Q* that the agent's values should match, and weights for its errors.

        Both arrays are shaped like `q`. A state's weight is how often optimal play visits it,
        shared equally among its legal actions. An illegal action has weight 0.
        """
        exact = optimal_evaluation(rules).pooled(self.state_of, len(self.q))
        legal = ~np.isnan(self.q + exact.q)
        return exact.q, legal * (exact.visits / legal.sum(axis=1).clip(1))[:, None]

    def error(self, rules: Rules) -> float:
        """Return the root mean square error of the agent's action values against Q*, in bets.

        Each state is weighted by how often optimal play visits it.
        """
        exact, weights = self.targets(rules)
        return math.sqrt(np.average(np.nan_to_num(self.q - exact) ** 2, weights=weights))


def estimates_of(state_of: Array, values: Array, legal: Array) -> Estimates | None:
    """Wrap an agent's table of action values as `Estimates`, so that its error can be measured.

    Args:
        state_of: The row of `values` that the agent uses for each of the game's decisions, or -1.
        values: The agent's numbers, indexed [state, action]. A missing value is NaN. It counts as
            0, so that an agent gains nothing by leaving states out.
        legal: Whether each action is legal, shaped like `values`.

    Returns:
        The estimates, or None if the table is empty or its rows look like action probabilities.
    """
    known = np.nan_to_num(values, posinf=0, neginf=0)
    sums = known[known.any(axis=1)].sum(axis=1)
    if known.min() >= 0 and np.allclose(sums, 1, atol=0.02):
        return None
    q = np.full((len(values), len(ACTIONS)), np.nan)
    q[:, : values.shape[1]] = np.where(legal, known, np.nan)
    return Estimates(state_of, q)
