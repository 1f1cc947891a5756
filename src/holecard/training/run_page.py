"""A training run's page."""

import numpy as np
from matplotlib.figure import Figure

from holecard.exact.solution import solution_of
from holecard.game.actions import ACTIONS
from holecard.learners.states import hand_states
from holecard.pages.charts import beside_basic
from holecard.pages.drawing import COLOURS, LEAST_DRAWN, log_axes, panels, reference_line
from holecard.pages.figures import reward_history, sittings_histogram
from holecard.pages.render import page
from holecard.pages.words import mistakes_table, spread_of
from holecard.simulation.simulate import sittings
from holecard.strategy.nearest import chart_of
from holecard.training.run import Run
from holecard.training.words import run_setup, run_verdict

MISTAKES = 15


def regret_curve(run: Run) -> Figure:
    figure, (panel,) = panels()
    rounds, _, regret = np.array(run.curve).T
    panel.plot(rounds, np.maximum(100 * regret, LEAST_DRAWN), "o-", color=COLOURS[0], markersize=3)
    basic_regret = run.exact.optimal_ev - run.exact.basic_ev
    reference_line(panel, max(100 * basic_regret, LEAST_DRAWN), "printed basic strategy")
    log_axes(panel, "Rounds")
    return figure


def run_page(run: Run) -> str:
    rules, solution = run.rules, solution_of(run.rules)
    state_of, visits = hand_states(rules, run.training.observe).of, []
    for mistake in run.exact.mistakes[:MISTAKES]:
        tried = run.visits[state_of[mistake.decision]]
        played, best = tried[ACTIONS.index(mistake.played)], tried[ACTIONS.index(mistake.best)]
        visits.append(f"{played:,.0f} / {best:,.0f}")
    sat = [
        sittings(play, rules, run.training.seed + n, 1000, 100)  # In hundredths of a bet a round.
        for n, play in enumerate((run.strategy, solution.basic), 1)
    ]
    return page(
        "training/run",
        verdict=run_verdict(run),
        run=run,
        algo=run.training.algo,
        setup=run_setup(run),
        regret=regret_curve(run),
        history=reward_history(run.history, run.without_luck),
        charts=beside_basic(solution, chart_of(run.strategy, rules), run.strategy),
        mistakes=mistakes_table(run.exact, MISTAKES, visits),
        sittings=sittings_histogram(sat, "% of the bet"),
        spreads=[*map(spread_of, sat)],
    )
