"""benchmark."""

from functools import partial
from typing import Annotated

import holecard
from holecard._util.process import print_error
from holecard.cli.options import Force, Json, Out, Workers, about

ABOUT_TASKS = (
    "Any of classic-v1, casino-v1, one-deck-v1, spanish-v1, odd-v1, count-v1 and shoe-v1, or all. "
    "Default: all, but without counting for a learner that plays one round at a time."
)


def _list_tasks(json: bool) -> None:
    from holecard.cli import printing
    from holecard.experiments.benchmark_tasks import TASKS
    from holecard.experiments.benchmark_words import tasks_table

    if json:
        printing.print_json({"tasks": [task.describe() for task in TASKS.values()]})
    else:
        printing.print_table(tasks_table(TASKS.values()))


def benchmark(
    *learners: str,
    tasks: Annotated[list[str] | None, about(ABOUT_TASKS, consume_multiple=True)] = None,
    seeds: int | None = None,
    list_: Annotated[bool, about("Show the tasks, and run nothing.", name="--list")] = False,
    workers: Workers = None,
    scheduler: str | None = None,
    out: Out = None,
    force: Force = False,
    json: Json = False,
) -> int:
    """Run learners on frozen tasks, among the built-in ones. Run again, it does what is missing.

    Args:
        learners: Your own as FILE.py:Class, or built-in ones, with settings if you like
            (ucb.py:UCB:c=0.5).
        seeds: In place of the standard 10, or 5 with counting.
        scheduler: The address of a Dask scheduler to run on.
    """
    from holecard.cli import printing
    from holecard.experiments import benchmark_words as words
    from holecard.experiments.benchmark_saved import benchmark_results

    if list_:
        _list_tasks(json)
        return 0
    result, saved_in, status = printing.finished(
        "Benchmarking",
        partial(holecard.benchmark, learners, tasks, seeds),
        workers=workers,
        scheduler=scheduler,
        out=out,
        force=force,
    )
    folder = saved_in if status else result.folder
    for line in words.failure_lines(result):
        print_error(line)
    if json:
        more = {"notes": list(words.notes(result)), "out": folder and str(folder)}
        printing.print_json(benchmark_results(result) | more)
    else:
        for learner, table in words.results_tables(result).items():
            printing.say(learner, "bold")
            printing.print_table(table)
        printing.say(f"{words.UNITS} {words.METHOD}", "dim")
        for note in words.notes(result):
            printing.say(note)
        printing.say(words.seeds_line(result), "bold")
        printing.say_where(folder)
    return status or int(bool(result.failures))
