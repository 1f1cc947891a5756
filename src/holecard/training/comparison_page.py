"""A comparison's page."""

import numpy as np
from matplotlib.figure import Figure

from holecard.pages.drawing import COLOURS, FLOOR, as_text, log_axes, panels, reference_line
from holecard.pages.render import page
from holecard.pages.words import Table, points
from holecard.training.comparison import Comparison, bootstrapped, interquartile_mean
from holecard.training.words import comparison_table

MOST_LINES = 20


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


def comparison_page(comparison: Comparison) -> str:
    contests = [
        [c["algo"], c["rival"], f"{c['chance']:.0%}", f"{c['low']:.0%} to {c['high']:.0%}"]
        for c in comparison.contests()
    ]
    references = [[name, points(regret)] for name, regret in comparison.references().items()]
    against = ("Rounds", "Seconds") if comparison.results else ()
    return page(
        "training/comparison",
        table=comparison_table(comparison),
        comparison=comparison,
        curves={axis: compared(comparison, axis) for axis in against},
        contests=Table(["Learner", "Rival", "Chance", "95% interval"], contests, 2),
        references=Table(["Strategy", "Regret, points, exact"], references),
    )
