"""All that a counter takes to the table: tags, a chart, indices and perhaps bets."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from holecard._util.shown import shown
from holecard.counting.indices import efficiency
from holecard.counting.run import CountRun
from holecard.game.count import System, betting_tags
from holecard.game.rules import Rules
from holecard.simulation.habits import SideCount
from holecard.strategy.chart import Chart
from holecard.strategy.index_plays import Indices


class IndexRow(NamedTuple):
    hand: str
    upcard: str
    index: int  # type: ignore[assignment]
    at_or_above: str
    below: str
    worth: float  # The SCORE that it adds to the rows before it.


@shown
@dataclass(frozen=True)
class Card:
    """`indices` has a row for each index play, and for insurance."""

    rules: Rules
    system: System
    chart: Chart = field(repr=False)
    listed: Indices = field(repr=False)
    side_count: SideCount = None
    run: CountRun | None = field(default=None, repr=False)  # Whose card it is.

    @property
    def indices(self) -> list[IndexRow]:
        rows = zip(self.listed.rows(), self.listed.worths, strict=True)
        return [IndexRow(*row, worth) for row, worth in rows]

    @property
    def spread(self) -> float:
        """That of the worths."""
        return self.listed.spread

    @property
    def ramp(self) -> dict[int, float] | None:
        return self.run.price.ramp if self.run else None

    @cached_property
    def betting_correlation(self) -> float:
        """With the side count, if there is one."""
        tags = betting_tags(self.system, self.rules) if self.side_count else self.system.tags
        return efficiency.betting_correlation(self.rules, tags)

    @cached_property
    def playing_efficiency(self) -> float:
        return efficiency.playing_efficiency(self.rules, self.system.tags)

    @cached_property
    def insurance_correlation(self) -> float:
        return efficiency.insurance_correlation(self.rules, self.system.tags)
