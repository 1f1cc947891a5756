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
from holecard.game.situations import FROM_SPLIT, HAND
from holecard.strategy.rows import ROW, ROWS
from holecard.strategy.table import Strategy

_STAGES = ("", ", after a split", ", 3+ cards")
_GROUP = len(_STAGES) * ROW + np.where(SIZE[HAND] > 2, 2, FROM_SPLIT)  # [situation]
_NAMES = [f"{row}{stage}" for row in ROWS for stage in _STAGES]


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
    """Exact values in bets per round. The mistakes come costliest first."""

    ev: float
    regret: float
    basic_ev: float
    optimal_ev: float
    mistakes: list[Mistake] = field(repr=False)


@cache
def _example(situation: int) -> str:
    return cards_name(sorted(cards_of(HAND[situation]), key=lambda card: -((card - 2) % 10)))


def _mistakes(solution: Solution, costs: Costs) -> list[Mistake]:
    situation, up, played, cost, frequency = costs
    best = solution.best_actions[situation, up]
    keys = ((_GROUP[situation] * 10 + up) * 5 + played) * 5 + best
    total, made = np.bincount(keys, cost), np.bincount(keys, frequency)
    worst, example = np.full(len(total), -np.inf), np.zeros(len(total), int)
    np.maximum.at(worst, keys, cost)
    costliest = np.flatnonzero(cost == worst[keys])
    example[keys[costliest]] = costliest
    listed = np.flatnonzero(total > 1e-15)
    listed = listed[np.argsort(-total[listed], kind="stable")]
    columns = (
        *(column[example[listed]] for column in (situation, up, played, best)),
        total[listed],
        made[listed],
    )
    return [
        Mistake(
            _NAMES[_GROUP[at]],
            card_name(up + 1),
            ACTIONS[did],
            ACTIONS[should],
            cost,
            often,
            _example(at),
            (at, up),
        )
        for at, up, did, should, cost, often in zip(*(c.tolist() for c in columns), strict=True)
    ]


def score_strategy(strategy: Strategy, solution: Solution) -> Score:
    costs = solution.costs(strategy)
    ev, optimal = solution.best_ev - float(costs.cost.sum()), solution.optimal_ev
    return Score(ev, optimal - ev, solution.basic_ev, optimal, _mistakes(solution, costs))


def score_results(score: Score) -> dict[str, Any]:
    return {name: getattr(score, name) for name in ("ev", "regret", "basic_ev", "optimal_ev")}
