"""A strategy's exact value, and its mistakes as a person would list them."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from holecard.exact.costs import Costs
from holecard.exact.solution import Solution
from holecard.game.actions import ACTIONS
from holecard.game.cards import card_name, cards_name
from holecard.game.hands import SIZE, cards_of
from holecard.game.rules import Rules
from holecard.game.situations import FROM_SPLIT, HAND
from holecard.strategy.rows import ROW, ROWS, Row
from holecard.strategy.table import Strategy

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
    missing_states: int = 0


@cache
def _example(situation: int) -> str:
    return cards_name(sorted(cards_of(HAND[situation]), key=lambda card: -((card - 2) % 10)))


@cache
def _hand_name(situation: int, stages: int) -> str:
    row = ROWS[ROW[situation]]
    return str(row) if row == _NEVER_DEALT else f"{row}{_ONLY.get(stages, '')}"


def _mistakes(solution: Solution, costs: Costs) -> list[Mistake]:
    situation, up, played, cost, frequency = costs
    best = solution.best_actions[situation, up]
    sizes = len(ROWS), 10, len(ACTIONS), len(ACTIONS)
    group = np.ravel_multi_index((ROW[situation], up, played, best), sizes)
    total, made = np.bincount(group, cost), np.bincount(group, frequency)

    stages, worst = np.zeros(len(total), int), np.full(len(total), -np.inf)
    np.bitwise_or.at(stages, group, _STAGE[situation])
    np.maximum.at(worst, group, cost)
    costliest = np.flatnonzero(cost == worst[group])
    example = np.zeros(len(total), int)
    example[group[costliest]] = costliest

    listed = np.flatnonzero(total > 1e-15)
    listed = listed[np.argsort(-total[listed], kind="stable")]
    examples = np.column_stack([situation, up, played, best])[example[listed]].tolist()
    sums = (column[listed].tolist() for column in (stages, total, made))
    return [
        Mistake(
            hand=_hand_name(at, when),
            upcard=card_name(against + 1),
            played=ACTIONS[did],
            best=ACTIONS[should],
            cost=lost,
            frequency=often,
            example=_example(at),
            decision=(at, against),
        )
        for (at, against, did, should), when, lost, often in zip(examples, *sums, strict=True)
    ]


def score_strategy(strategy: Strategy, solution: Solution) -> Score:
    costs = solution.costs(strategy)
    ev, optimal = solution.best_ev - float(costs.cost.sum()), solution.optimal_ev
    mistakes = _mistakes(solution, costs)
    return Score(ev, optimal - ev, solution.basic_ev, optimal, mistakes, solution.rules)


def score_results(score: Score) -> dict[str, Any]:
    return {name: getattr(score, name) for name in ("ev", "regret", "basic_ev", "optimal_ev")}
