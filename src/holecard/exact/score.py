"""A strategy's exact value, and its mistakes as a person would list them."""

from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

import numpy as np

from holecard._util.compiled import Array
from holecard._util.shown import shown
from holecard.exact.costs import Costs
from holecard.exact.solution import Solution
from holecard.game.actions import ACTIONS
from holecard.game.hands import SIZE, card_name, cards_name, cards_of
from holecard.game.house import house_of
from holecard.game.rules import Rules
from holecard.game.situations import FROM_SPLIT, HAND, reachable
from holecard.strategy.cells import ROW, ROWS, Row
from holecard.strategy.chart import Chart
from holecard.strategy.strategy import Strategy

# When a hand is met, as one bit each. A mistake says so unless it is made on a row's first hands.
_DEALT, _AFTER_SPLIT, _AFTER_HIT = 1, 2, 4
_STAGE = np.select([SIZE[HAND] > 2, FROM_SPLIT > 0], [_AFTER_HIT, _AFTER_SPLIT], _DEALT)
_ONLY = {
    _AFTER_SPLIT: ", after a split",
    _AFTER_HIT: ", 3+ cards",
    _AFTER_SPLIT | _AFTER_HIT: ", after a split or with 3+ cards",
}
_NEVER_DEALT = Row("hard", 21)


@dataclass(frozen=True, slots=True)
class Mistake:
    """One wrong choice, over all the hands that a chart would put in one cell."""

    hand: str
    upcard: str
    played: str
    best: str
    cost: float  # Per round dealt.
    frequency: float  # Times per round dealt.
    example: str  # The cards on which it costs most.
    decision: tuple[int, int] = field(repr=False)  # The example's (situation, upcard - 1).


@shown
@dataclass(frozen=True)
class Score:
    """Exact values in bets per round. The mistakes come costliest first.

    `missing_states` counts the states in which a Q table had nothing to go by.
    """

    ev: float
    regret: float
    basic_ev: float
    optimal_ev: float
    mistakes: list[Mistake] = field(repr=False)
    rules: Rules = field(repr=False)
    strategy: Strategy = field(repr=False, compare=False)  # What was scored.
    missing_states: int = 0


@cache
def _example(situation: int) -> str:
    return cards_name(sorted(cards_of(HAND[situation]), key=lambda card: -((card - 2) % 10)))


@lru_cache(maxsize=16)
def _sizes_by_row(rules: Rules) -> list[int]:
    """[row]: a bit for each number of cards that it is met with, or 0 if that never matters."""
    sizes = np.zeros(len(ROWS), int)
    if house_of(rules).relevant_cards:
        met = np.flatnonzero(reachable(rules).any(axis=1))
        np.bitwise_or.at(sizes, ROW[met], _size_bits(met, rules))
    return list(sizes.tolist())


def _size_bits(situation: Array, rules: Rules) -> Array:
    cards = np.minimum(SIZE[HAND[situation]], house_of(rules).relevant_cards)
    bits: Array = 1 << cards.astype(int)
    return bits


@cache
def _hand_name(row: Row, stages: int, sizes: int, possible: int) -> str:
    """`sizes` has a bit for each number of cards with which the mistake is made."""
    if row.kind == "doubled":
        return str(row)
    if not possible or stages == _AFTER_SPLIT:
        return str(row) if row == _NEVER_DEALT else f"{row}{_ONLY.get(stages, '')}"
    if sizes == possible:
        return str(row)
    cards = [number for number in range(sizes.bit_length()) if sizes >> number & 1]
    fewest, most = cards[0], cards[-1]
    unbroken = len(cards) == most - fewest + 1
    if unbroken and most == possible.bit_length() - 1:
        return str(row._replace(cards=fewest))
    if unbroken and most > fewest:
        return f"{row}, {fewest}-{most} cards"
    return f"{row}, {' or '.join(map(str, cards))} cards"


def _further_rows(chart: Chart, situation: Array) -> Array:
    """The number of cards at which each situation's row of the chart starts, or 0."""
    starts = np.zeros((len(ROWS), SIZE.max() + 1), int)
    for row in sorted(row for row in chart.cells if row.cards):
        starts[ROWS.index(row._replace(cards=0)), row.cards :] = row.cards
    found: Array = starts[ROW[situation], SIZE[HAND[situation]]]
    return found


def _mistakes(solution: Solution, costs: Costs) -> list[Mistake]:
    situation, up, played, cost, frequency = costs
    best = solution.best_actions[situation, up]
    further = _further_rows(solution.chart, situation)
    shape = len(ROWS), further.max(initial=0) + 1, 10, len(ACTIONS), len(ACTIONS)
    group = np.ravel_multi_index((ROW[situation], further, up, played, best), shape)
    total, made = np.bincount(group, cost), np.bincount(group, frequency)

    stages, worst = np.zeros(len(total), int), np.full(len(total), -np.inf)
    np.bitwise_or.at(stages, group, _STAGE[situation])
    sizes, possible = np.zeros(len(total), int), _sizes_by_row(solution.rules)
    np.bitwise_or.at(sizes, group, _size_bits(situation, solution.rules))
    np.maximum.at(worst, group, cost)
    costliest = np.flatnonzero(cost == worst[group])
    example = np.zeros(len(total), int)
    example[group[costliest]] = costliest

    listed = np.flatnonzero(total > 1e-15)
    listed = listed[np.argsort(-total[listed], kind="stable")]
    examples = np.column_stack([situation, up, played, best])[example[listed]].tolist()
    sums = (column[listed].tolist() for column in (stages, sizes, total, made))
    return [
        Mistake(
            hand=_hand_name(ROWS[ROW[at]], when, cards, possible[ROW[at]]),
            upcard=card_name(against + 1),
            played=ACTIONS[did],
            best=ACTIONS[should],
            cost=lost,
            frequency=often,
            example=_example(at),
            decision=(at, against),
        )
        for (at, against, did, should), when, cards, lost, often in zip(
            examples, *sums, strict=True
        )
    ]


def score_strategy(strategy: Strategy, solution: Solution) -> Score:
    costs = solution.costs(strategy)
    ev, optimal = solution.best_ev - float(costs.cost.sum()), solution.optimal_ev
    mistakes = _mistakes(solution, costs)
    scored = strategy.with_rules(solution.rules)
    return Score(ev, optimal - ev, solution.basic_ev, optimal, mistakes, solution.rules, scored)


def score_results(score: Score) -> dict[str, Any]:
    return {name: getattr(score, name) for name in ("ev", "regret", "basic_ev", "optimal_ev")}
