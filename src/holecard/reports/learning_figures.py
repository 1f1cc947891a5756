"""Figures of learning: regret, reward, and what a sitting feels like."""

import numpy as np
from matplotlib.figure import Figure

from holecard.experiments.comparison import Comparison, bootstrapped, interquartile_mean
from holecard.experiments.training import Run
from holecard.reports.drawing import (
    COLOURS,
    FLOOR,
    as_text,
    in_thousands,
    log_axes,
    panels,
    reference_line,
)
from holecard.simulation.tally import Z95, Tally
from holecard.support.compiled import Array

MOST_LINES = 20


def regret_curve(run: Run) -> Figure:
    figure, (panel,) = panels()
    rounds, _, regret = np.array(run.curve).T
    panel.plot(rounds, np.maximum(100 * regret, FLOOR), "o-", color=COLOURS[0], markersize=3)
    reference_line(
        panel,
        max(100 * (run.score.optimal_ev - run.score.basic_ev), FLOOR),
        "printed basic strategy",
    )
    log_axes(panel, "Rounds")
    return figure


def reward_history(history: list[Tally], unit: str = "bets") -> Figure:
    figure, axes = panels(2, 4.4)
    ends = np.cumsum([tally.rounds for tally in history])
    mean, sd, se = np.array([(tally.mean, tally.sd, tally.se) for tally in history]).T
    bands = (
        (sd, "± one standard deviation of a round"),
        (Z95 * se, "Closer: ± the mean's 95% interval"),
    )
    for panel, (band, title) in zip(axes, bands, strict=True):
        panel.fill_between(
            ends, mean - band, mean + band, color=COLOURS[2], alpha=0.22, linewidth=0
        )
        panel.plot(ends, mean, color=COLOURS[2])
        panel.set_title(title, loc="left", size=10)
        panel.set_ylabel(f"Reward, {unit}")
    axes[1].set_xlabel("Rounds")
    in_thousands(axes[1].xaxis)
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


def compared(comparison: Comparison, against: str) -> Figure:
    """Regret against Rounds or Seconds."""
    shown = list(comparison.curves.items())[:MOST_LINES]
    columns = 3 if max(len(name) for name, _ in shown) < 17 else 1
    figure, (panel,) = panels(height=4.2 + 0.21 * len(shown) / columns, width=6.2)
    for place, (name, by_seed) in enumerate(shown):
        curves = np.array(list(by_seed.values()))
        across = interquartile_mean(curves[..., int(against == "Seconds")])
        middle, low, high = np.maximum(
            100 * np.array([*map(bootstrapped, curves[..., 2].T)]), FLOOR
        ).T
        colour, style = COLOURS[place % len(COLOURS)], "-" if place < len(COLOURS) else ":"
        panel.fill_between(across, low, high, color=colour, alpha=0.15, linewidth=0)
        panel.plot(
            across, middle, style, color=colour, marker=".", markersize=3, label=as_text(name)
        )
    references = comparison.references()
    close = (
        abs(np.log(max(references["never-bust"], 1e-9) / max(references["mimic-the-dealer"], 1e-9)))
        < 0.5
    )
    names = {"never-bust": "never-bust, mimic-the-dealer", "mimic-the-dealer": ""} if close else {}
    for name, regret in references.items():
        reference_line(panel, max(100 * regret, FLOOR), names.get(name, name))
    log_axes(panel, against)
    figure.legend(loc="outside lower center", ncols=columns, frameon=False, fontsize=9)
    return figure
