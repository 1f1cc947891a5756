"""The pictures of an agent's page. Most have a cell for each (usable ace, total, upcard)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import LogLocator

from holecard._util.compiled import Array
from holecard.agents.agent_score import AgentScore
from holecard.agents.estimates import Errors, best_play
from holecard.exact.evaluation import evaluate, mean_by
from holecard.exact.score import Score
from holecard.exact.solution import solution_of
from holecard.game.actions import ACTIONS, HIT
from holecard.game.hands import SOFT, TOTAL, card_name
from holecard.game.rules import Rules
from holecard.game.situations import (
    DOUBLED,
    EACH_UPCARD,
    FROM_SPLIT,
    HAND,
    MASK,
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
_HANDS = (1, "Usable ace"), (0, "No usable ace")
_UPCARDS = [card_name(card) for card in range(1, 11)]
_STICK_TO_HIT = LinearSegmentedColormap.from_list("stick to hit", ["#f6dd8f", "#bfe3f5"])


def only_hits_or_stands(rules: Rules) -> bool:
    return not MASK[np.flatnonzero(reachable(rules).any(axis=1)), HIT + 1 :].any()


def _cells(rules: Rules) -> Array:
    """[situation, upcard - 1]: its place in the grid, or -1 after a split or a double."""
    at = np.arange(situation_count(rules))[:, None]
    cell = np.ravel_multi_index((SOFT[HAND[at]].astype(int), TOTAL[HAND[at]], EACH_UPCARD), _GRID)
    return np.where(reachable(rules) & (FROM_SPLIT[at] + DOUBLED[at] == 0), cell, -1)


def _grid(rules: Rules, values: Array, visits: Array) -> Array:
    return mean_by(_cells(rules), values, visits, int(np.prod(_GRID))).reshape(_GRID)


def _totals(grid: Array, lowest: int) -> Array:
    """The totals at which there is a choice."""
    totals = np.flatnonzero(~np.isnan(grid).all(axis=1))
    return totals[totals >= lowest]


def regret_figure(curve: Sequence[tuple[int, float]], score: Score) -> Figure:
    figure, (panel,) = panels()
    rounds, regret = np.array(curve).T
    panel.plot(rounds, np.maximum(100 * regret, LOG_FLOOR), "o-", color=COLOURS[0], markersize=3)
    basic_regret = score.optimal_ev - score.basic_ev
    if basic_regret > 1e-12:
        reference_line(panel, max(100 * basic_regret, LOG_FLOOR), "printed basic strategy")
    log_axes(panel, "Rounds")
    low, high = panel.get_ylim()
    if high < 100 * low:  # Powers of ten alone would label too few ticks.
        panel.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    return figure


def _draw_policy(panel: Any, hits: Array, costs: Array) -> None:
    totals = _totals(hits, 0)
    panel.pcolormesh(
        EACH_UPCARD, totals, hits[totals], cmap=_STICK_TO_HIT, vmin=0, vmax=1, edgecolor="w"
    )
    for total, up in np.argwhere(~np.isnan(hits)).tolist():
        chance = round(hits[total, up], 2)
        label = {0: "S", 1: "H"}.get(chance, f"{chance:.2f}"[1:])
        panel.text(up, total, label, ha="center", va="center", size=7.5, color="black")
        if costs[total, up]:
            width = 0.7 * (1 + np.searchsorted([1e-5, 1e-4], costs[total, up]) * 1.3)
            box = Rectangle((up - 0.43, total - 0.42), 0.86, 0.84, fill=False)
            panel.add_patch(box).set(edgecolor="#b3261e", linewidth=width)
    panel.set_xticks(EACH_UPCARD, _UPCARDS)
    panel.set(yticks=totals, xlabel="Dealer's upcard", ylabel="Total", frame_on=False)
    panel.tick_params(length=0, labelsize=8)


def _policy_figure(score: Score) -> Figure:
    rules, visits = score.rules, best_play(score.rules).visits
    own = score.strategy.extended_to(rules).probabilities[: situation_count(rules), :, HIT]
    best = 1.0 * (solution_of(rules).best_actions == HIT)
    costs, cells = np.zeros(_GRID), _cells(rules)
    for mistake in score.mistakes:
        costs.flat[cells[mistake.decision]] += mistake.cost
    sides = {
        "its policy": (_grid(rules, own, visits), costs),
        "best play": (_grid(rules, best, visits), 0 * costs),
    }
    figure = NotebookFigure(6.2, 6.8)
    for row, (soft, hands) in zip(
        figure.subplots(2, 2, height_ratios=[10, 18]), _HANDS, strict=True
    ):
        for panel, (name, (hits, marks)) in zip(row, sides.items(), strict=True):
            if len(_totals(hits[soft], 0)):  # A deck may have no aces.
                _draw_policy(panel, hits[soft], marks[soft])
            panel.set_title(f"{hands}: {name}", size=10)
    return figure


def _value_grids(score: AgentScore) -> dict[str, Array]:
    rules, best = score.rules, best_play(score.rules)
    if score.estimates:
        believed = np.fmax.reduce(score.estimates.q, axis=1)[score.estimates.state_of]
        grids = {"its own estimate": _grid(rules, believed, best.visits)}
    else:
        own = evaluate(solution_of(rules), score.strategy)
        grids = {"its play, exact": _grid(rules, own.v, own.visits)}
    return grids | {"best play, exact": _grid(rules, best.v, best.visits)}


def _values_figure(score: AgentScore) -> Figure:
    grids = _value_grids(score)
    drawn = np.nan_to_num([grid[:, 12:] for grid in grids.values()])
    low, high = min(-1, drawn.min()), max(1, drawn.max())
    figure = NotebookFigure(6.2, 5.6)
    rows = figure.subplots(2, 2, subplot_kw={"projection": "3d"})
    for row, (soft, hands) in zip(rows, _HANDS, strict=True):
        for panel, (name, grid) in zip(row, grids.items(), strict=True):
            totals = _totals(grid[soft], 12)
            if len(totals) > 1:
                across = np.meshgrid(totals, EACH_UPCARD, indexing="ij")
                panel.plot_surface(*across, grid[soft, totals], cmap="viridis", vmin=low, vmax=high)
            panel.view_init(20, 220)
            panel.set_box_aspect(None, zoom=0.9)
            panel.set(zlim=(low, high), xticks=range(12, 22, 3))
            panel.locator_params("z", nbins=4)
            panel.set_yticks(EACH_UPCARD[::3], _UPCARDS[::3])
            panel.set_xlabel("Total", labelpad=-4, size=9)
            panel.set_ylabel("Upcard", labelpad=-4, size=9)
            panel.tick_params(pad=-1, labelsize=8)
            panel.set_title(f"{hands}: {name}", size=10, y=0.95)
    return figure


def _errors_figure(errors: Errors) -> Figure:
    figure, (panel,) = panels(height=4.2)
    areas = 2 + 70 * errors.weight / errors.weight.max()
    for action in np.unique(errors.action).tolist():
        these = errors.action == action
        dots = errors.exact[these], errors.own[these], areas[these]
        panel.scatter(*dots, color=COLOURS[action], alpha=0.5, linewidth=0, label=ACTIONS[action])
    panel.axline((0, 0), slope=1, color=GREY, linestyle="--", linewidth=1)
    panel.set(xlabel="Q*, exact, in bets", ylabel="Its own value, in bets")
    for dot in panel.legend(frameon=False, loc="upper left").legend_handles:
        dot.set_sizes([30])
    return figure


def value_figures(score: AgentScore) -> dict[str, Figure]:
    figures = {"values": _values_figure(score)}
    if score.estimates:
        figures["errors"] = _errors_figure(score.estimates.errors(score.rules))
    return figures


def figures_of(score: AgentScore) -> dict[str, Figure]:
    figures = {"regret": regret_figure(score.curve, score)} if score.curve else {}
    if only_hits_or_stands(score.rules):
        figures["policy"] = _policy_figure(score)
    return figures | value_figures(score)
