"""The player's own card: what to bet and play at each count."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from holecard.game.actions import ACTIONS
from holecard.game.count import System, bin_of
from holecard.game.rules import Rules
from holecard.strategy.index_plays import (
    AT_RANDOM,
    NO_INDICES,
    CountingPolicy,
    Indices,
    counting_policy,
)
from holecard.strategy.strategy import Strategy


@dataclass(frozen=True)
class Ramp:
    steps: dict[int, float]  # The bet from each count up. 0 is sitting out.
    limits: tuple[float, float] | None = None  # The table's, if bets are money.
    side_count: bool = False  # Whether bets go by the count adjusted for aces.
    rounded: bool = False  # To whole units. The run's own report shows the fractions.

    def bet(self, count: int) -> float:
        return self.steps[max(step for step in self.steps if step <= count)]

    def allows(self, bet: float, count: int) -> bool:
        return abs(bet - self.bet(count)) <= (0.5 if self.rounded else 0.005)


@dataclass(frozen=True)
class OwnCard:
    """Without a `strategy` the solver judges. Without a `system` nothing is counted or bet."""

    rules: Rules
    rounds_per_hour: float
    others: int = 0
    strategy: Strategy | None = None
    system: System | None = None
    indices: Indices = NO_INDICES
    ramp: Ramp | None = None
    lines: list[str] = field(default_factory=list)  # All this in words.

    @cached_property
    def _counter(self) -> CountingPolicy:
        assert self.strategy
        return counting_policy(self.strategy.extended_to(self.rules), self.indices, self.rules)

    def plays(self, situation: int, upcard: int, count: int) -> list[str]:
        """One action or, if the strategy chooses at random, all that it may take."""
        row = self._counter.indexed[situation, upcard - 1]
        if row != AT_RANDOM:
            return [ACTIONS[self._counter.plays[row, bin_of(count)]]]
        chances = self._counter.policy[situation, upcard - 1]
        return [ACTIONS[action] for action in np.argsort(-chances) if chances[action]]

    def insures(self, count: int) -> bool:
        return self.indices.insurance is not None and count >= self.indices.insurance

    def strategy_at(self, count: int) -> Strategy:
        if not self.indices.plays:
            return Strategy(self._counter.policy)
        return Strategy.from_actions(self._counter.plays[self._counter.indexed, bin_of(count)])

    @property
    def unit(self) -> str:
        """What amounts are in."""
        if not self.ramp:
            return "bets"
        return "money" if self.ramp.limits else "units"
