"""Plots of simulated winnings that several reports share.

Each function returns a `Plot` block. Matplotlib is imported only when the block is drawn.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from holecard._util.compiled import Array
from holecard.report.blocks import Plot
from holecard.simulation.result import Z95, Tally

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BIN_WIDTH = 2.5  # In bets per session.
_BIN_OFFSET = 0.25  # Winnings are multiples of half a bet, so none falls on a bin's edge.


def reward_history_plot(
    history: Sequence[Tally], exact_values: Sequence[float] = (), unit: str = "bets"
) -> Plot:
    """Plot the mean reward during training, in two panels.

    One panel has a band of one round's standard deviation. The other zooms in, and has the 95%
    interval of the mean.

    Args:
        history: The rewards of each successive stretch of rounds.
        exact_values: If known, the exact value of the policy that was played in each stretch.
        unit: The unit of the rewards.
    """

    def draw() -> "Figure":
        from holecard.report.plots import COLOURS, in_thousands, panels

        figure, (wide, close) = panels(2, 4.4, fixed=True)
        ends = np.cumsum([tally.rounds for tally in history])
        mean, sd, se = np.array([(tally.mean, tally.sd, tally.se) for tally in history]).T
        for panel, band, title in (
            (wide, sd, "Band: one standard deviation of a single round"),
            (close, Z95 * se, "Zoomed in. Band: the 95% interval of the mean"),
        ):
            panel.fill_between(
                ends, mean - band, mean + band, color=COLOURS[2], alpha=0.22, linewidth=0
            )
            panel.plot(ends, mean, color=COLOURS[2], label="Mean reward")
            if len(exact_values) == len(ends):
                panel.plot(ends, exact_values, color=COLOURS[6], linewidth=1.2, label="Exact value")
            panel.set_title(title, loc="left", size=10, y=1)
            panel.set_ylabel(f"Reward, {unit}")
        if len(exact_values) == len(ends):
            wide.legend(frameon=False, loc="lower right")
        close.set_xlabel("Rounds")
        in_thousands(close.xaxis)
        return figure

    return Plot("history", draw, "Mean reward against rounds played, with its bands")


def session_histogram_plot(sessions: Sequence[Array], unit: str, name: str = "sittings") -> Plot:
    """Plot histograms of the results of 100-round sessions, for a learned and for basic strategy.

    Args:
        sessions: Two arrays from `session_winnings`: the learned strategy's, then basic strategy's.
            The winnings of 100 rounds in bets are also the mean per round in percent.
        unit: The unit to name on the axis.
        name: The plot's key in `figures()`.
    """

    def draw() -> "Figure":
        from holecard.report.plots import COLOURS, panels

        figure, (panel,) = panels(fixed=True)
        both = np.concatenate(sessions)
        lowest = _BIN_WIDTH * (both.min() // _BIN_WIDTH) - _BIN_OFFSET
        bins = np.arange(lowest, both.max() + _BIN_WIDTH, _BIN_WIDTH)
        for results, label, colour in zip(sessions, ("Learned", "Basic"), COLOURS, strict=False):
            counts, _ = np.histogram(results, bins)
            panel.stairs(counts, bins, color=colour, alpha=0.25, fill=True)
            panel.stairs(counts, bins, color=colour, linewidth=1.5, label=label)
        panel.set(xlabel=f"A session's mean result per round, {unit}", ylabel="Sessions")
        panel.legend(frameon=False, loc="upper right")
        return figure

    return Plot(name, draw, "Histogram of session results for the learned and the basic strategy")


def sd_with_interval(results: Array) -> str:
    """Format a sample's standard deviation with the half-width of its 95% interval."""
    sd = results.std(ddof=1)
    return f"{sd:.1f} ± {Z95 * sd / np.sqrt(2 * len(results)):.1f}"
