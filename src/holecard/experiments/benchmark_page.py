"""A benchmark's page."""

from matplotlib.figure import Figure

from holecard.exact.solution import solution_of
from holecard.experiments import benchmark_words as words
from holecard.experiments.benchmark_result import Benchmark
from holecard.experiments.benchmark_tasks import Task
from holecard.learners.registry import LEARNERS
from holecard.report.render import page
from holecard.report.words import percent


def _games(task: Task) -> list[str]:
    if task.counting:
        spread, rounds = task.counting["spread"], task.counting["test_rounds"]
        return [f"{task.games[0]}. Bets of 1 to {spread}, tested on {rounds:,} other rounds."]
    return [
        f"{rules}. Optimal play earns {percent(solution_of(rules).optimal_ev)}."
        for rules in task.games
    ]


def benchmark_page(result: Benchmark, figures: dict[str, Figure] | None = None) -> str:
    figures = result.figures() if figures is None else figures
    sections = [
        {
            "task": task,
            "budget": words.budget(task),
            "games": _games(task),
            "figure": figures[task.name],
            "table": words.standings_table(task, result.standings(task)),
            "absent": [name for name in LEARNERS if name not in result.built_in_records[task.name]],
        }
        for task in result.tasks
        if task.name in figures
    ]
    return page(
        "experiments/benchmark_page",
        result=result,
        seeds=words.seeds_line(result),
        tables=words.results_tables(result),
        method=words.METHOD,
        notes=list(words.notes(result)),
        failures=words.failure_lines(result),
        sections=sections,
    )
