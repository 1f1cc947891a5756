"""A counter that has been measured."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard._util.shown import shown
from holecard.counting.bets.betting import REMOVABLE, Bets, Betting, changed_betting
from holecard.counting.bets.own import OwnBets, own_price
from holecard.counting.bets.price import CountRow, Price, price_of
from holecard.counting.measure import CountingPlayer, Measured, play_pilot
from holecard.game.rules import Rules
from holecard.simulation.accumulators import RunningSums
from holecard.strategy.strategy import Strategy

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_OF_A_TRIP = {"bankroll", "rounds_per_hour", "hours"}  # These leave the bets as they are.


def check_own_bets(changes: Mapping[str, Any]) -> None:
    if changes.keys() - _OF_A_TRIP:
        raise InputError(
            "An agent's bets are its own, and its run can only take another bankroll, pace or "
            "trip. For other bets, change the agent or its environment's spread, and count again."
        )


class _Priced:
    """Lends a run the fields of its `price`. They are listed so that an editor knows them."""

    flat_ev: float
    flat_ev_se: float
    win_rate: float
    win_rate_se: float
    sd: float
    sd_se: float
    score: float | None
    n0: float | None
    risk_of_ruin: float
    bankroll: float
    rounds: int
    rounds_per_hour: float
    per_hour: float
    sd_per_hour: float
    hours: float
    trip_risk: float
    risk: float
    bankroll_needed: float | None
    average_bet: float
    average_bet_se: float | None
    share_played: float
    share_played_se: float
    outcomes: dict[str, float] | None
    table: list[CountRow]
    frequency_se: list[float]
    ramp: dict[int, float]
    ends: tuple[int, int]

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name not in Price.__dataclass_fields__:
                raise AttributeError(name)
            return getattr(self.price, name)


@shown
@dataclass(frozen=True)
class CountRun(_Priced):
    """Results by count, from which any way of betting can be priced without playing again.

    The fields of `price`, such as `score` and `table`, can be read from the run itself.
    """

    request: dict[str, Any]  # Everything that decides the rounds.
    rules: Rules
    player: CountingPlayer = field(repr=False)
    betting: Betting
    ledger: RunningSums = field(repr=False)
    pilot: RunningSums | None = field(repr=False)  # Other rounds. Format 1 saved none.
    seconds: float
    interrupted: bool = False
    effects: Array | None = field(default=None, repr=False)  # Of removal: [learned, se][card - 1]
    made_by: dict[str, Any] | None = field(default=None, repr=False)  # If it was loaded.
    own: OwnBets | None = field(default=None, repr=False)  # If an agent played.

    def __repr__(self) -> str:
        score = "None" if self.score is None else f"{self.score:.1f}"
        return (
            f"CountRun(rounds={self.rounds}, win_rate={self.win_rate:.6f}, "
            f"win_rate_se={self.win_rate_se:.6f}, score={score}, rules={self.rules!r})"
        )

    @cached_property
    def price(self) -> Price:
        if self.own:
            return own_price(self.ledger, self.pilot, self.own, self.betting)
        return price_of(self.ledger, self.betting, self.pilot, self.others, self.spots)

    @property
    def strategy(self) -> Strategy:
        return self.player.strategy.with_rules(self.rules)

    @property
    def others(self) -> int:
        return int(self.request.get("others", 0))

    @property
    def spots(self) -> int:
        return self.player.habits.spots

    @property
    def of_agent(self) -> bool:
        return self.own is not None

    @property
    def learned(self) -> bool:
        return "observe" in self.request

    @property
    def measured(self) -> Measured | None:
        if self.pilot is None or self.ledger.plain:
            return None
        return Measured(self.ledger, self.pilot, self.seconds, self.interrupted)

    @property
    def pilot_rounds(self) -> int:
        return 0 if self.pilot is None else self.pilot.dealt

    @property
    def flattered(self) -> bool:
        """Whether the bets were chosen on the rounds that price them."""
        return self.pilot is None and self.betting.ramp is None

    def figures(self) -> dict[str, "Figure"]:
        """The pictures of its page, by name."""
        from holecard.counting.page import count_figures

        return count_figures(self)

    def reprice(self, **bets: Unpack[Bets]) -> "CountRun":
        """The same rounds with other bets or money. None takes a setting away, such as a ramp."""
        changes = {name: value for name, value in bets.items() if value is not None}
        changes |= {name: "none" for name in REMOVABLE if name in bets.keys() - changes.keys()}
        if self.own:
            check_own_bets(changes)
        run = replace(self, betting=changed_betting(self.betting, changes))
        if run.flattered and changes.keys() - _OF_A_TRIP:
            return replace(run, pilot=play_pilot(run.player, run.rules, run.others, self.rounds))
        return run
