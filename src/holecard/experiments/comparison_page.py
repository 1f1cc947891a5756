"""A comparison's page."""

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import trim_mean

from holecard.experiments.comparison import Comparison
from holecard.experiments.measures import REGRET
from holecard.experiments.words import comparison_method, comparison_table, comparison_verdict
from holecard.report.plots import (
    COLOURS,
    LOG_FLOOR,
    literal_label,
    log_axes,
    panels,
    reference_line,
)
from holecard.report.render import page
from holecard.report.words import Table, points

MOST_LINES = 20


def compared(comparison: Comparison, against: str) -> Figure:
    """Regret against Rounds or Seconds."""
    shown = list(comparison.curves.items())[:MOST_LINES]
    columns = 3 if max(len(name) for name, _ in shown) < 17 else 1
    figure, (panel,) = panels(height=4.2 + 0.21 * len(shown) / columns, width=6.2)
    heights = []
    for place, (name, by_seed) in enumerate(shown):
        rounds, seconds, regrets = np.array(list(by_seed.values())).T  # Each is [point, seed].
        across = trim_mean(seconds if against == "Seconds" else rounds, 0.25, axis=1)
        bands = np.array([REGRET.typical(regret, comparison.rules) for regret in regrets])
        middle, low, high = np.maximum(100 * bands, LOG_FLOOR).T
        heights += [*middle]
        colour, style = COLOURS[place % len(COLOURS)], "-" if place < len(COLOURS) else ":"
        panel.fill_between(across, low, high, color=colour, alpha=0.15, linewidth=0)
        panel.plot(
            across, middle, style, color=colour, marker=".", markersize=3, label=literal_label(name)
        )
    references = comparison.references()
    levels = {name: max(100 * regret, LOG_FLOOR) for name, regret in references.items()}
    close = abs(np.log(levels["never-bust"] / levels["mimic-the-dealer"])) < 0.5
    names = {"never-bust": "never-bust, mimic-the-dealer", "mimic-the-dealer": ""} if close else {}
    for name, level in levels.items():
        reference_line(panel, level, names.get(name, name))
    log_axes(panel, against)
    heights += levels.values()
    panel.set_ylim(min(heights) / 2, max(heights) * 2)  # Bands from few seeds run off the panel.
    figure.legend(loc="outside lower center", ncols=columns, frameon=False, fontsize=9)
    return figure


def comparison_figures(comparison: Comparison) -> dict[str, Figure]:
    """Counters are measured only at the end, so they have no curves."""
    if not comparison.results or comparison.measure is not REGRET:
        return {}
    return {against.lower(): compared(comparison, against) for against in ("Rounds", "Seconds")}


def comparison_page(comparison: Comparison) -> str:
    contests = [
        [c["algo"], c["rival"], f"{c['chance']:.0%}", f"{c['low']:.0%} to {c['high']:.0%}"]
        for c in comparison.contests()
    ]
    references = [[name, points(regret)] for name, regret in comparison.references().items()]
    return page(
        "experiments/comparison",
        table=comparison_table(comparison),
        verdict=comparison_verdict(comparison),
        comparison=comparison,
        method=comparison_method(comparison),
        curves=comparison_figures(comparison),
        contests=Table(["Learner", "Rival", "Chance", "95% interval"], contests, 2),
        references=Table(["Strategy", "Regret, points, exact"], references),
    )
