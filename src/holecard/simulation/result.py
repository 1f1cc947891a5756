"""The result of a simulation: a mean reward, with an interval that holds for short runs too."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

from holecard._util.compiled import Array, kernel
from holecard.game.house import house_of
from holecard.game.rules import Rules
from holecard.report.blocks import Note, Report, Verdict
from holecard.report.formats import percent, plural
from holecard.report.html import Reportable

Z95 = 1.959963984540054  # The half-width of a 95% interval, in standard errors.


@kernel
def add_reward(sums: Array, row: int, reward: float) -> None:
    """Add one reward to the running statistics in `sums[row]`: count, sum and sum of squares."""
    sums[row, 0] += 1
    sums[row, 1] += reward
    sums[row, 2] += reward * reward


class Tally(NamedTuple):
    """The number of rewards, their sum and the sum of their squares."""

    rounds: float
    total: float
    squares: float

    @property
    def mean(self) -> float:
        """The mean reward."""
        return float(self.total / self.rounds)

    @property
    def sd(self) -> float:
        """The sample standard deviation of one reward."""
        squared_deviations = max(self.squares - self.total * self.mean, 0.0)
        return math.sqrt(squared_deviations / max(self.rounds - 1, 1))

    @property
    def se(self) -> float:
        """The standard error of the mean, if the rewards are independent."""
        return self.sd / math.sqrt(self.rounds)


FEWEST_ROUNDS = 10  # An interval from fewer rounds would span every possible result.
DOUBLED_BET = 2.0  # An interval allows for a win or loss of at least this many bets.
_VARIANCE_REDUCED = "Control variates remove most of the luck of the cards from that mean."
_PLAIN_AVERAGE = "That is the plain average of the winnings."


@dataclass(frozen=True)
class Simulation(Reportable):
    """The result of `holecard.simulate`. Values are in initial bets per round.

    Attributes:
        ev: The estimated mean result of a round.
        se: Its standard error, or NaN if there were too few rounds to tell.
        sd: The standard deviation of one round's actual winnings, or NaN after one round.
        rounds: The number of rounds played.
        seconds: The time that they took.
        missing_states: The number of states for which a Q table had no values.
        variance_reduced: Whether `ev` was adjusted by control variates. If not, it is the plain
            average of the winnings.

    Example:
        >>> import holecard
        >>> result = holecard.simulate("basic", rounds=10_000, seed=0)
        >>> result.low < result.ev < result.high
        True
    """

    ev: float
    se: float
    sd: float
    rounds: int
    seconds: float
    missing_states: int = 0
    variance_reduced: bool = False

    @classmethod
    def of(cls, tally: Tally, seconds: float, largest_win: float = DOUBLED_BET) -> Self:
        """Make a `Simulation` from the ordinary average of independent rewards.

        Args:
            tally: The number of rewards, their sum and the sum of their squares.
            seconds: The time that the rounds took.
            largest_win: The most that one bet can win. The standard error is widened to allow for
                such a result, which a short run may not have seen.

        Returns:
            The result, with `variance_reduced` false.

        Example:
            >>> import holecard
            >>> holecard.Simulation.of(Tally(rounds=100, total=-4, squares=92), seconds=0).ev
            -0.04
        """
        sd = tally.sd if tally.rounds > 1 else math.nan
        se = _padded_standard_error(tally, max(largest_win, DOUBLED_BET))
        return cls(tally.mean, se, sd, int(tally.rounds), seconds)

    @property
    def low(self) -> float:
        """The lower end of the 95% confidence interval for `ev`."""
        return self.ev - Z95 * self.se

    @property
    def high(self) -> float:
        """The upper end of the 95% confidence interval for `ev`."""
        return self.ev + Z95 * self.se

    def as_json(self) -> dict[str, float | None]:
        """Convert the result to plain values.

        Returns:
            `ev`, `se`, `sd`, `low`, `high`, `rounds` and `seconds`, with None for NaN.

        Example:
            >>> import holecard
            >>> holecard.simulate("basic", rounds=1000).as_json()["rounds"]
            1000
        """
        names = "ev", "se", "sd", "low", "high", "rounds", "seconds"
        numbers = {name: getattr(self, name) for name in names}
        return {name: None if math.isnan(value) else value for name, value in numbers.items()}

    def report(self) -> Report:
        """Describe the simulation for the terminal, a page or a notebook.

        Returns:
            A report of the estimate, its interval, and how it was made.

        Example:
            >>> import holecard
            >>> holecard.simulate("basic", rounds=1000).report().title
            'Simulation'
        """
        rounds = plural(self.rounds, "round")
        if math.isnan(self.se):
            verdict = f"{percent(self.ev)} of the bet per round, over {rounds}."
            notes = [f"That is too few for an interval. Play at least {FEWEST_ROUNDS}."]
        else:
            mean = give_or_take(self.ev, self.se, 4)
            verdict = f"{mean} of the bet per round (95% interval), over {rounds}."
            notes = [_VARIANCE_REDUCED if self.variance_reduced else _PLAIN_AVERAGE]
            if not math.isnan(self.sd):
                notes.append(
                    f"One round's winnings have a standard deviation of {self.sd:.2f} bets."
                )
            notes.append(f"Time: {self.seconds:.1f} s.")
        return Report("Simulation", [Verdict(verdict), Note(" ".join(notes))])


def give_or_take(value: float, se: float, places: int = 3) -> str:
    """Format an estimate in percent, with the half-width of its 95% interval: `−0.335% ± 0.012`.

    `value` and its standard error `se` are fractions of the bet, and `places` is the number of
    decimals.
    """
    return f"{percent(value, places)} ± {100 * Z95 * se:.{places}f}"


def largest_payout(rules: Rules) -> float:
    """Return the most that one bet can win under these rules: a natural's odds, or a bonus."""
    return float(house_of(rules).paid().max())


def _padded_standard_error(tally: Tally, extreme: float) -> float:
    """Return a standard error that does not understate the noise of a short run.

    A short run may have missed the rare large results, so its sample variance is too low. As
    Agresti and Coull do for a proportion, z² (about four) pseudo-observations are added to the
    variance. Half of them win `extreme`, and half lose it. Their effect fades as 1 / rounds.
    """
    if tally.rounds < FEWEST_ROUNDS:
        return math.nan
    pseudo_squares = Z95**2 * (extreme**2 + tally.mean**2)
    variance = tally.sd**2 + pseudo_squares / (tally.rounds - 1)
    return math.sqrt(variance / tally.rounds)
