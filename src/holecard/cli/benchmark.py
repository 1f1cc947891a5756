"""The `holecard benchmark` command, which ranks learners on a fixed set of tasks."""

import sys
from contextlib import redirect_stdout
from typing import Annotated

from cyclopts import Parameter

from holecard.cli.compare import show_experiment
from holecard.cli.options import Force, Json, Out, Workers
from holecard.cli.output import print_json, run_with_progress
from holecard.experiments.benchmark import benchmark as run_benchmark
from holecard.experiments.tasks import TASKS, tasks_table
from holecard.report.terminal import print_report

TASKS_HELP = (
    f"Any of {', '.join(TASKS)}, or all. "
    "Default: all, but without counting for a function or a class that plays one round at a time."
)


def benchmark(
    *learners: str,
    tasks: Annotated[list[str] | None, Parameter(help=TASKS_HELP, consume_multiple=True)] = None,
    seeds: int | None = None,
    list_: Annotated[bool, Parameter("--list", help="Show the tasks, and run nothing.")] = False,
    workers: Workers = None,
    scheduler: str | None = None,
    out: Out = None,
    force: Force = False,
    json: Json = False,
) -> int:
    """Train learners on a fixed set of blackjack tasks, and rank them among the built-in learners.

    A task fixes the rules, what the learner observes and the number of training rounds. If the
    command is run again, it makes only the training runs that are missing.

    Args:
        learners: The learners to train: built-in ones by name, your own class as FILE.py:Class,
            or your own function train(env, rounds, seed) as FILE.py:train. Settings may follow,
            as in ucb.py:UCB:c=0.5.
        seeds: How many random seeds to train each learner with. Default: 10, or 5 on the
            card-counting tasks.
        scheduler: The address of a Dask scheduler to run on.
    """
    if list_:
        if json:
            print_json({"tasks": [task.describe() for task in TASKS.values()]})
        else:
            print_report([tasks_table()])
        return 0
    options = {"workers": workers, "scheduler": scheduler, "out": out, "force": force}
    with redirect_stdout(sys.stderr):  # What a learner prints must not end up in the JSON.
        outcome = run_with_progress(
            "Benchmarking", run_benchmark, learners, tasks, seeds, **options
        )
    return show_experiment(outcome, json)
