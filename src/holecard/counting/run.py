"""Measuring a counter."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from holecard.counting.price import Price, price_of
from holecard.counting.ramp import Betting
from holecard.exact.solution import solution_of
from holecard.game.count import System, check_countable
from holecard.game.rules import Rules
from holecard.learners.linear import LinearPlayer, play_linear
from holecard.simulation.simulate import FAST_FROM, NO_COUNT, Dealer, deal_out, dealer_for
from holecard.strategy.counter import NO_INDICES, Indices
from holecard.strategy.table import Strategy
from holecard.support.checks import given
from holecard.support.compiled import Array
from holecard.support.errors import InputError
from holecard.support.threads import Progress

TEST_ROUNDS = 1_000_000_000
FEWEST_ROUNDS = 100


class CountingPlayer(NamedTuple):
    """A strategy with a system and its indices, or a `linear` player who tracks every card."""

    strategy: Strategy
    system: System
    indices: Indices = NO_INDICES
    linear: LinearPlayer | None = None


@dataclass(frozen=True)
class CountRun:
    """Results by count, from which any way of betting can be priced without playing again.

    The fields of `price`, such as `score` and `table`, can be read from the run itself.
    """

    request: dict[str, Any]  # Everything that decides the sums.
    rules: Rules
    player: CountingPlayer = field(repr=False)
    betting: Betting
    sums: Array = field(repr=False)
    seconds: float
    interrupted: bool = False
    effects: Array | None = field(default=None, repr=False)  # Of removal: [learned, se][card - 1]

    @cached_property
    def price(self) -> Price:
        return price_of(self.sums, self.betting)

    def __getattr__(self, name: str) -> Any:
        if name not in Price.__dataclass_fields__:
            raise AttributeError(name)
        return getattr(self.price, name)

    @property
    def strategy(self) -> Strategy:
        return self.player.strategy

    def reprice(self, **betting: Any) -> "CountRun":
        """The same rounds with another `spread`, `ramp`, `sit_out_below` or `bankroll`."""
        return replace(self, betting=changed_betting(self.betting, betting))


def changed_betting(betting: Betting, changes: dict[str, Any]) -> Betting:
    changes = given(changes)
    if "spread" in changes and "ramp" in changes:
        raise InputError("Give a spread, to have the best ramp found, or a ramp, but not both.")
    if "spread" in changes:
        changes["ramp"] = None
    return Betting(**dict(betting) | changes)


def _dealer(player: CountingPlayer, rules: Rules, others: int, rounds: int, seed: int) -> Dealer:
    if linear := player.linear:
        if others:
            raise InputError("A player learned from the shoe plays alone. Leave out other players.")
        return lambda job, rounds: play_linear(rules, NO_COUNT, linear, (seed, job), rounds).sums
    company = (others, solution_of(rules).basic) if others else None
    strategy, system, indices, _ = player
    fast = rounds >= FAST_FROM
    return dealer_for(
        strategy, rules, seed, fast=fast, system=system, indices=indices, others=company
    )


def measure(
    player: CountingPlayer,
    rules: Rules,
    others: int,
    rounds: int,
    seed: int,
    workers: int | None,
    progress: Progress,
) -> tuple[Array, float, bool]:
    """Sums by count, the seconds that they took, and whether Ctrl-C cut them short."""
    check_countable(rules)
    sums, seconds = deal_out(
        _dealer(player, rules, others, rounds, seed), rounds, workers, progress
    )
    return sums, seconds, bool(sums[:, 0].sum() < rounds)
