"""Runs and comparisons in words, the same on the terminal and on the pages."""

from holecard.learners.registry import name_of
from holecard.pages.words import Table, points, standing
from holecard.training.comparison import Comparison
from holecard.training.run import Run


def run_verdict(run: Run) -> str:
    when = "Stopped after" if run.interrupted else "After"
    return f"{when} {run.rounds:,} rounds, {name_of(run.training.algo)} {standing(run.score)}."


def comparison_table(comparison: Comparison) -> Table:
    rows = [
        [
            r.algo,
            f"{r.rounds:,}",
            str(r.seeds),
            points(r.regret),
            f"{points(r.low)} to {points(r.high)}",
        ]
        for r in comparison.results
    ]
    return Table(["Learner", "Rounds", "Seeds", "Regret, points", "95% interval"], rows)
