"""The pictures of an agent's page."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from holecard.exact.score import Score
from holecard.grading.agent_score import AgentScore
from holecard.pages.drawing import COLOURS, LEAST_DRAWN, log_axes, panels, reference_line


def regret_figure(curve: Sequence[tuple[int, float]], score: Score) -> Figure:
    figure, (panel,) = panels()
    rounds, regret = np.array(curve).T
    panel.plot(rounds, np.maximum(100 * regret, LEAST_DRAWN), "o-", color=COLOURS[0], markersize=3)
    basic_regret = score.optimal_ev - score.basic_ev
    if basic_regret > 1e-12:
        reference_line(panel, max(100 * basic_regret, LEAST_DRAWN), "printed basic strategy")
    log_axes(panel, "Rounds")
    return figure


def figures_of(score: AgentScore) -> dict[str, Figure]:
    return {"regret": regret_figure(score.curve, score)} if score.curve else {}
