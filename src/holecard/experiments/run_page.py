"""A training run's page."""

from matplotlib.figure import Figure

from holecard._util.compiled import Array
from holecard.agents.agent_score import AgentScore
from holecard.agents.figures import regret_figure, value_figures
from holecard.exact.solution import solution_of
from holecard.experiments.run import Run
from holecard.experiments.words import run_setup, run_verdict
from holecard.game.actions import ACTIONS
from holecard.learners.states import hand_states
from holecard.report.charts import beside_basic
from holecard.report.figures import reward_history, sittings_histogram
from holecard.report.render import page
from holecard.report.words import mistakes_table, spread_of
from holecard.simulation.simulator import session_winnings
from holecard.strategy.chart import chart_of

MISTAKES = 15


def _sittings(run: Run) -> list[Array]:
    """Of the learned and of basic strategy, in hundredths of a bet a round."""
    plays = enumerate((run.strategy, solution_of(run.rules).basic), 1)
    return [
        session_winnings(play, run.rules, run.training.seed + n, 1000, 100) for n, play in plays
    ]


def _own_figures(run: Run, sat: list[Array]) -> dict[str, Figure]:
    curve = [(point.rounds, point.regret) for point in run.curve]
    return {
        "regret": regret_figure(curve, AgentScore.of(run.exact)),
        "history": reward_history(run.history, run.without_luck),
        "sittings": sittings_histogram(sat, "% of the bet"),
    }


def run_figures(run: Run) -> dict[str, Figure]:
    score = AgentScore.of(run.exact, estimates=run.estimates)
    return _own_figures(run, _sittings(run)) | (value_figures(score) if run.estimates else {})


def run_page(run: Run) -> str:
    rules, solution = run.rules, solution_of(run.rules)
    state_of, visits = hand_states(rules, run.training.observe).of, []
    for mistake in run.exact.mistakes[:MISTAKES]:
        tried = run.visits[state_of[mistake.decision]]
        played, best = tried[ACTIONS.index(mistake.played)], tried[ACTIONS.index(mistake.best)]
        visits.append(f"{played:,.0f} / {best:,.0f}")
    sat = _sittings(run)
    score = AgentScore.of(run.exact, estimates=run.estimates)
    return page(
        "experiments/run",
        verdict=run_verdict(run),
        run=run,
        algo=run.training.algo,
        setup=run_setup(run),
        score=score,
        figures=value_figures(score) if run.estimates else {},
        charts=beside_basic(solution, chart_of(run.strategy, rules), run.strategy),
        mistakes=mistakes_table(run.exact, MISTAKES, visits),
        spreads=[*map(spread_of, sat)],
        **_own_figures(run, sat),
    )
