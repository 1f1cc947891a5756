"""Each page: what its template is given. Every page is one file that needs no network."""

from functools import cache
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from holecard.exact.solution import solution_of
from holecard.experiments.comparison import Comparison
from holecard.experiments.training import Run
from holecard.game.actions import ACTIONS
from holecard.learners.registry import name_of
from holecard.learners.states import states_of
from holecard.reports import learning_figures as figures
from holecard.reports import words
from holecard.reports.charts import HEADER, beside_basic
from holecard.reports.drawing import embedded
from holecard.simulation.simulate import sittings
from holecard.simulation.tally import Z95
from holecard.strategy.chart import chart_of
from holecard.support.compiled import Array

MISTAKES = 15


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("holecard.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(words=words, embedded=embedded, upcards=HEADER)
    return templates


def page(template: str, **content: Any) -> str:
    return _templates().get_template(f"{template}.html").render(content)


def spread_of(results: Array) -> str:
    """A sample's standard deviation with its 95% interval."""
    sd = results.std(ddof=1)
    return f"{sd:.1f} ± {Z95 * sd / np.sqrt(2 * len(results)):.1f}"


def run_page(run: Run) -> str:
    rules, solution = run.rules, solution_of(run.rules)
    state_of, visits = states_of(rules, run.training.observe).of, []
    for mistake in run.score.mistakes[:MISTAKES]:
        tried = run.visits[state_of[mistake.decision]]
        visits.append(
            " / ".join(f"{tried[ACTIONS.index(a)]:,.0f}" for a in (mistake.played, mistake.best))
        )
    sat = [
        100 * sittings(play, rules, run.training.seed + n, 1000, 100)
        for n, play in enumerate((run.strategy, solution.basic), 1)
    ]
    return page(
        "run",
        run=run,
        algo=name_of(run.training.algo),
        regret=figures.regret_curve(run),
        history=figures.reward_history(run.history),
        charts=beside_basic(solution, chart_of(run.strategy, rules), run.strategy),
        mistakes=words.mistakes_table(run.score, MISTAKES, visits),
        sittings=figures.sittings_histogram(sat, "% of the bet"),
        spreads=[*map(spread_of, sat)],
    )


def comparison_page(comparison: Comparison) -> str:
    contests = [
        [c["algo"], c["rival"], f"{c['chance']:.0%}", f"{c['low']:.0%} to {c['high']:.0%}"]
        for c in comparison.contests()
    ]
    references = [[name, words.points(regret)] for name, regret in comparison.references().items()]
    against = ("Rounds", "Seconds") if comparison.results else ()
    return page(
        "comparison",
        comparison=comparison,
        curves={axis: figures.compared(comparison, axis) for axis in against},
        contests=words.Table(["Learner", "Rival", "Chance", "95% interval"], contests, 2),
        references=words.Table(["Strategy", "Regret, points, exact"], references),
    )
