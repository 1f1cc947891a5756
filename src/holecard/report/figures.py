"""Figures that several pages share: reward, and what a sitting feels like."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from holecard._util.compiled import Array
from holecard.report.plots import COLOURS, in_thousands, panels
from holecard.simulation.result import Z95, Tally


def reward_history(
    history: list[Tally], without_luck: Sequence[float] = (), unit: str = "bets"
) -> Figure:
    figure, (wide, close) = panels(2, 4.4)
    ends = np.cumsum([tally.rounds for tally in history])
    mean, sd, se = np.array([(tally.mean, tally.sd, tally.se) for tally in history]).T
    bands = (
        (sd, "± one standard deviation of a round"),
        (Z95 * se, "Closer: ± the mean's 95% interval"),
    )
    for panel, (band, title) in zip((wide, close), bands, strict=True):
        panel.fill_between(
            ends, mean - band, mean + band, color=COLOURS[2], alpha=0.22, linewidth=0
        )
        panel.plot(ends, mean, color=COLOURS[2], label="As won")
        if len(without_luck) == len(ends):
            panel.plot(ends, without_luck, color=COLOURS[6], linewidth=1.2, label="Without luck")
        panel.set_title(title, loc="left", size=10)
        panel.set_ylabel(f"Reward, {unit}")
    if without_luck:
        close.legend(frameon=False, loc="lower right")
    close.set_xlabel("Rounds")
    in_thousands(close.xaxis)
    return figure


def sittings_histogram(sittings: list[Array], unit: str) -> Figure:
    """The learned and the basic strategy's means of 100 rounds, in hundredths of a bet."""
    figure, (panel,) = panels()
    both = np.concatenate(sittings)
    bins = np.arange(2.5 * (both.min() // 2.5) - 0.25, both.max() + 2.5, 2.5)  # Results are halves.
    for results, name, colour in zip(sittings, ("Learned", "Basic"), COLOURS, strict=False):
        panel.hist(results, bins, color=colour, alpha=0.25)
        panel.hist(results, bins, color=colour, histtype="step", linewidth=1.5, label=name)
    panel.set(xlabel=f"Mean result per round of a sitting, {unit}", ylabel="Sittings")
    panel.legend(frameon=False)
    return figure
