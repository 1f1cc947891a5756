"""The sources' own pictures, drawn from our runs."""

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from holecard._util.compiled import Array
from holecard._util.intervals import mean_interval
from holecard.published.results import PERCENT
from holecard.report.plots import COLOURS, NotebookFigure, log_axes, panels, reference_line

_HANDS = (1, "Usable ace"), (0, "No usable ace")


def wins_by_trial(trials: dict[str, Array], ceiling: float) -> Figure:
    figure, (panel,) = panels()
    lowest = ceiling
    for (name, won), colour in zip(trials.items(), COLOURS, strict=False):
        blocks = won.reshape(len(won), -1, 20).mean(axis=2)
        across = 20 * np.arange(1, blocks.shape[1] + 1)
        mean, low, high = np.array([mean_interval(block, *PERCENT) for block in blocks.T]).T
        panel.fill_between(across, low, high, color=colour, alpha=0.2, linewidth=0)
        panel.plot(across, mean, color=colour, label=name)
        lowest = min(lowest, mean.min())
    reference_line(panel, ceiling, "ceiling")
    panel.set(xlabel="Trial", ylabel="Games won, %", ylim=(lowest - 1, ceiling + 2))
    panel.legend(frameon=False, loc="lower right")
    return figure


def value_surfaces(tables: dict[str, Array]) -> Figure:
    """Each table is [total - 12, upcard - 1, soft]."""
    figure = NotebookFigure(6.2, 2.5 * len(tables))
    axes = figure.subplots(len(tables), 2, subplot_kw={"projection": "3d"})
    for row, (name, values) in zip(axes, tables.items(), strict=True):
        for panel, (soft, hands) in zip(row, _HANDS, strict=True):
            upcards, totals = np.meshgrid(range(1, 11), range(12, 22))
            panel.plot_wireframe(
                upcards, totals, values[..., soft], color=COLOURS[0], linewidth=0.7
            )
            panel.set(zlim=(-1, 1), zticks=[-1, 0, 1], yticks=[12, 21])
            panel.set_xticks([1, 10], ["A", "10"])
            panel.set_xlabel("Upcard", labelpad=-8)
            panel.set_ylabel("Total", labelpad=-8)
            panel.tick_params(pad=-2)
            panel.set_title(f"{hands}, {name}", size=10, pad=0)
    return figure


def policy_maps(tables: dict[str, Array]) -> Figure:
    """Each table is [total, upcard, soft, action]."""
    figure = NotebookFigure(6.2, 2.6 * len(tables))
    colours = ListedColormap(["#f6dd8f", "#bfe3f5"])
    for row, (name, q) in zip(figure.subplots(len(tables), 2), tables.items(), strict=True):
        for panel, (soft, hands) in zip(row, _HANDS, strict=True):
            hits = q[12:, 1:, soft].argmax(axis=-1)
            panel.pcolormesh(
                range(1, 11),
                range(12, 22),
                hits,
                cmap=colours,
                vmin=0,
                vmax=1,
                edgecolor="white",
                linewidth=0.3,
            )
            panel.set_xticks(range(1, 11), ["A", *map(str, range(2, 11))])
            panel.set(xlabel="Upcard", ylabel="Total", yticks=range(12, 22))
            panel.text(8.5, 20, "stand", ha="center", va="center")
            panel.text(8.5, 14, "hit", ha="center", va="center")
            panel.set_title(f"{hands}, {name}", size=10)
    return figure


def sampling_errors(errors: Array) -> Figure:
    """`errors` is [seed, ordinary or weighted, round]."""
    figure, (panel,) = panels()
    rounds = np.unique(np.geomspace(1, errors.shape[-1], 200).astype(int))
    for kind, name in enumerate(("Ordinary", "Weighted")):
        mean = errors[:, kind, rounds - 1].mean(axis=0)
        panel.plot(rounds, mean, color=COLOURS[kind], label=name)
    log_axes(panel, "Rounds", "Mean squared error")
    panel.legend(frameon=False, title="Importance sampling")
    return figure
