"""The figures of a score's page. Importing this module imports Matplotlib, which is slow.

Most figures are drawn from a grid `[soft, total, upcard - 1]`, as in Sutton and Barto's book. A
cell is the mean over the hands that share it, weighted by how often each occurs.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import LogLocator

from holecard._util.compiled import Array
from holecard.exact.evaluation import evaluate, mean_by
from holecard.exact.score import Score
from holecard.exact.solution import solution_of
from holecard.exact.values import Estimates, optimal_evaluation
from holecard.game.actions import ACTIONS, HIT
from holecard.game.hands import SOFT, TOTAL, card_name
from holecard.game.rules import Rules
from holecard.game.situations import (
    DOUBLED,
    EACH_UPCARD,
    FROM_SPLIT,
    HAND,
    reachable,
    situation_count,
)
from holecard.report.plots import (
    COLOURS,
    GREY,
    LOG_FLOOR,
    NotebookFigure,
    log_axes,
    panels,
    reference_line,
)

_GRID = 2, 22, 10
_HAND_KINDS = (1, "Usable ace"), (0, "No usable ace")
_UPCARD_NAMES = [card_name(card) for card in range(1, 11)]
_STAND_TO_HIT = LinearSegmentedColormap.from_list("stand to hit", ["#f6dd8f", "#e9eef1"])


def draw_regret(score: Score, curve: Sequence[tuple[int, float]]) -> Figure:
    """Draw a learning curve, on logarithmic axes, from the (rounds, regret) points in `curve`.

    Regret is the expected value lost against optimal play. `score` supplies basic strategy's
    regret, which is drawn as a reference line unless it is zero.
    """
    figure, (panel,) = panels(fixed=True)
    rounds, regret = np.array(curve).T
    panel.plot(rounds, np.maximum(100 * regret, LOG_FLOOR), "o-", color=COLOURS[0], markersize=3)
    basic_regret = score.optimal_ev - score.basic_ev
    if basic_regret > 1e-12:
        reference_line(panel, max(100 * basic_regret, LOG_FLOOR), "printed basic strategy")
    log_axes(panel, "Rounds")
    if rounds[-1] > 100 * rounds[0]:  # Minor ticks would be too dense to read, and slow to draw.
        panel.xaxis.minorticks_off()
    low, high = panel.get_ylim()
    if high < 100 * low:  # Powers of ten alone would label too few ticks.
        panel.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    return figure


def draw_policy(score: Score) -> Figure:
    """Draw a hit-or-stand policy beside the optimal one, with its mistakes boxed."""
    rules, visits = score.rules, optimal_evaluation(score.rules).visits
    own = score.strategy.extended_to(rules).probabilities[: situation_count(rules), :, HIT]
    optimal = 1.0 * (solution_of(rules).best_actions == HIT)
    costs, cells = np.zeros(_GRID), _cells(rules)
    for mistake in score.mistakes:
        costs.flat[cells[mistake.decision]] += mistake.cost
    sides = {
        "its policy": (_grid(rules, own, visits), costs),
        "optimal play": (_grid(rules, optimal, visits), 0 * costs),
    }
    figure = NotebookFigure(6.2, 6.8)
    rows = figure.subplots(2, 2, height_ratios=[10, 18])
    for row, (soft, kind) in zip(rows, _HAND_KINDS, strict=True):
        for panel, (name, (hits, cell_costs)) in zip(row, sides.items(), strict=True):
            if len(_totals(hits[soft], 0)):  # A deck may have no aces.
                _fill_policy_panel(panel, hits[soft], cell_costs[soft])
            panel.set_title(f"{kind}: {name}", size=10)
    return figure


def draw_values(score: Score, estimates: Estimates | None) -> Figure:
    """Draw the agent's state values beside the optimal V*, as surfaces over total and upcard.

    If the agent has action values, `estimates`, a state's value is the highest of them. Otherwise
    it is the exact value of following the scored policy.
    """
    rules, best = score.rules, optimal_evaluation(score.rules)
    if estimates:
        highest = np.fmax.reduce(estimates.q, axis=1)[estimates.state_of]
        grids = {"its own estimate": _grid(rules, highest, best.visits)}
    else:
        own = evaluate(solution_of(rules), score.strategy)
        grids = {"its play, exact": _grid(rules, own.v, own.visits)}
    grids["optimal play, exact"] = _grid(rules, best.v, best.visits)
    drawn = np.nan_to_num([grid[:, 12:] for grid in grids.values()])
    limits = min(-1, drawn.min()), max(1, drawn.max())
    figure = NotebookFigure(
        6.2, 5.6, left=0.02, right=1, bottom=0.02, top=0.96, wspace=0, hspace=0.1
    )
    rows = figure.subplots(2, 2, subplot_kw={"projection": "3d"})
    for row, (soft, kind) in zip(rows, _HAND_KINDS, strict=True):
        for panel, (name, grid) in zip(row, grids.items(), strict=True):
            _fill_surface_panel(panel, grid[soft], *limits)
            panel.set_title(f"{kind}: {name}", size=10, y=0.95)
    return figure


def draw_errors(score: Score, estimates: Estimates) -> Figure:
    """Draw a scatter plot of the agent's action values, `estimates`, against the exact Q*.

    A dot's area grows with how often optimal play visits its state.
    """
    exact, weights = estimates.targets(score.rules)
    return draw_against_exact(exact, estimates.q, weights, ACTIONS, "Q*")


def draw_against_exact(
    exact: Array, own: Array, weights: Array, labels: Sequence[str], name: str
) -> Figure:
    """Draw a scatter plot of estimated values against exact ones, with a colour for each column.

    Args:
        exact: The exact values in bets, by [state, column]. A column is usually an action.
        own: The estimates, in the same shape.
        weights: How much each value counts, in the same shape. A dot's area grows with its weight.
        labels: The legend's entry for each column.
        name: What the values are called on the axis, such as "Q*".
    """
    figure, (panel,) = panels(height=4.2, fixed=True)
    areas = 2 + 70 * weights / weights.max()
    for at in np.flatnonzero(weights.any(axis=0)).tolist():
        dots = (column[:, at] for column in (exact, own, areas))
        panel.scatter(*dots, color=COLOURS[at], alpha=0.5, lw=0, label=labels[at])
    panel.axline((0, 0), slope=1, color=GREY, linestyle="--", linewidth=1)
    panel.set(xlabel=f"Exact {name}, bets", ylabel="The agent's estimate, bets")
    for dot in panel.legend(frameon=False, loc="upper left").legend_handles:
        dot.set_sizes([30])
    return figure


def _cells(rules: Rules) -> Array:
    """Map each hand and upcard to its cell in the plots' grid, `[soft, total, upcard - 1]`.

    Returns:
        `[situation, upcard - 1]`, a flat index into the grid. A situation is a hand with its legal
        actions. The index is -1 for a hand that cannot occur, or follows a split or a double.
    """
    at = np.arange(situation_count(rules))[:, None]
    cell = np.ravel_multi_index((SOFT[HAND[at]].astype(int), TOTAL[HAND[at]], EACH_UPCARD), _GRID)
    return np.where(reachable(rules) & (FROM_SPLIT[at] + DOUBLED[at] == 0), cell, -1)


def _grid(rules: Rules, values: Array, visits: Array) -> Array:
    """Average per-hand values into the grid `[soft, total, upcard - 1]` that the plots draw.

    Args:
        rules: The rules, which decide the hands that can occur.
        values: `[situation, upcard - 1]`, where a situation is a hand with its legal actions.
        visits: How often each of those occurs, in the same shape. These weight the average.
    """
    return mean_by(_cells(rules), values, visits, int(np.prod(_GRID))).reshape(_GRID)


def _totals(grid: Array, lowest: int) -> Array:
    """Return the hand totals, from `lowest` up, that have any data in `grid[total, upcard - 1]`.

    A row is all NaN, and is left out, if the player never has a decision at that total.
    """
    totals = np.flatnonzero(~np.isnan(grid).all(axis=1))
    return totals[totals >= lowest]


def _fill_policy_panel(panel: Any, hits: Array, costs: Array) -> None:
    totals = _totals(hits, 0)
    panel.pcolormesh(EACH_UPCARD, totals, hits[totals], cmap=_STAND_TO_HIT, clim=(0, 1), ec="w")
    for total, up in np.argwhere(~np.isnan(hits)).tolist():
        probability = round(hits[total, up], 2)
        label = {0: "S", 1: "H"}.get(probability, f"{probability:.2f}"[1:])
        panel.text(up, total, label, ha="center", va="center", size=7.5, color="black")
        if costs[total, up]:
            width = 0.7 * (1 + np.searchsorted([1e-5, 1e-4], costs[total, up]) * 1.3)
            box = Rectangle((up - 0.43, total - 0.42), 0.86, 0.84, fill=False)
            panel.add_patch(box).set(edgecolor="#b3261e", linewidth=width)
    panel.set_xticks(EACH_UPCARD, _UPCARD_NAMES)
    panel.set(yticks=totals, xlabel="Dealer's upcard", ylabel="Total", frame_on=False)
    panel.tick_params(length=0, labelsize=8)


def _fill_surface_panel(panel: Any, grid: Array, low: float, high: float) -> None:
    totals = _totals(grid, 12)
    if len(totals) > 1:
        across = np.meshgrid(totals, EACH_UPCARD, indexing="ij")
        panel.plot_surface(*across, grid[totals], cmap="viridis", vmin=low, vmax=high)
    panel.view_init(20, 220)
    panel.set_box_aspect(None, zoom=0.9)
    panel.set(zlim=(low, high), xticks=range(12, 22, 3))
    panel.locator_params("z", nbins=4)
    panel.set_yticks(EACH_UPCARD[::3], _UPCARD_NAMES[::3])
    panel.set_xlabel("Total", labelpad=-4, size=9)
    panel.set_ylabel("Upcard", labelpad=-4, size=9)
    panel.tick_params(pad=-1, labelsize=8)


FIGURES: dict[str, Callable[..., Figure]] = {
    "regret": draw_regret,
    "policy": draw_policy,
    "values": draw_values,
    "errors": draw_errors,
    "estimates": draw_against_exact,
}
