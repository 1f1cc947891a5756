"""The regret curves of a tab's training runs, and where they lie on the plot's logarithmic axes."""

import math
from dataclasses import dataclass, field
from typing import Any

from holecard.lab.link import Setup
from holecard.lab.live_run import FIRST_FRAME

_FLOOR = 1e-4  # A logarithmic axis cannot show a regret of 0, so it is drawn here, in points.
_CLOSEST = 1.02  # A point within this factor in rounds of the one before it is not kept.
_MARGIN = 0.25  # Above and below the curves, in powers of ten.
_TOLERANCE = 1e-12


@dataclass
class Curve:
    """The exact regret of one training run so far.

    Attributes:
        number: The run's number in its tab, which labels the curve and sets its colour.
        setup: The run's rules, learner and settings.
        points: The rounds played and the regret, in bets per round, at each frame.
    """

    number: int
    setup: Setup
    points: list[tuple[int, float]] = field(default_factory=list)

    def add(self, rounds: int, regret: float) -> None:
        """Add a point to the curve: the `regret`, in bets per round, after `rounds` rounds.

        The point replaces the last one if that is too near its neighbour to be seen.
        """
        if len(self.points) > 1 and self.points[-1][0] < _CLOSEST * self.points[-2][0]:
            self.points.pop()
        self.points.append((rounds, regret))


def short_number(number: float) -> str:
    """Format a number of rounds briefly: 20,000 is `20k`, and 1,000,000 is `1M`."""
    for size, letter in ((1e6, "M"), (1e3, "k")):
        if number >= size:
            return f"{number / size:.3g}{letter}"
    return f"{number:g}"


def plot_layout(curves: list[Curve], rounds: int, basic_regret: float) -> dict[str, Any]:
    """Place regret curves on logarithmic axes, for the template `curves.html` to draw.

    Args:
        curves: The curves, each with at least one point.
        rounds: The least number of rounds that the x axis must reach.
        basic_regret: The regret of basic strategy, in bets per round, to draw as a line.

    Returns:
        `x_ticks` and `y_ticks` as (position, label), `basic` as a position or None if basic
        strategy is optimal, and `lines` as (curve, its points). Positions are percentages of the
        plot's width from the left, and of its height from the top.
    """

    def power(regret: float) -> float:
        return math.log10(max(100 * regret, _FLOOR))

    basic = [power(basic_regret)] if basic_regret > _TOLERANCE else []
    powers = [power(regret) for curve in curves for _, regret in curve.points]
    top, bottom = max([1.5, *powers]) + _MARGIN, min([-1, *basic, *powers]) - _MARGIN
    left = math.log10(min([FIRST_FRAME, *(curve.points[0][0] for curve in curves)]))
    right = math.log10(max([10 * FIRST_FRAME, rounds, *(curve.setup.rounds for curve in curves)]))

    def x(exponent: float) -> float:
        return round(100 * (exponent - left) / (right - left), 2)

    def y(exponent: float) -> float:
        return round(100 * (top - exponent) / (top - bottom), 2)

    return {
        "x_ticks": [(x(n), short_number(10**n)) for n in range(math.ceil(left), int(right) + 1)],
        "y_ticks": [(y(n), f"{10**n:g}") for n in range(math.ceil(bottom), int(top) + 1)],
        "basic": y(basic[0]) if basic else None,
        "lines": [
            (curve, [(x(math.log10(played)), y(power(regret))) for played, regret in curve.points])
            for curve in curves
        ],
    }
