"""Make the benchmark's built-in results again, and the manual's table of them.

Run it from the root of a clone. If it is stopped, the same command carries on.
"""

import json
import re
import sys
from pathlib import Path
from typing import Annotated

import cyclopts

import holecard
from holecard._util.files import as_json
from holecard.experiments.aggregate import aggregate_of
from holecard.experiments.experiment import failure_lines
from holecard.experiments.paper import learner_lines, table_columns
from holecard.experiments.tasks import (
    BASELINES,
    TASKS,
    Record,
    baselines,
    read_tasks,
    standings_of,
)
from holecard.learners.registry import LEARNERS
from holecard.report.progress import progress_bar

MANUAL = Path(__file__).parents[1] / "docs" / "benchmark.md"


def manual_table() -> str:
    """Return the Markdown table of the built-in results."""
    tasks = [(task, standings_of(task, {}, baselines(task.name))) for task in TASKS.values()]
    tasks = [(task, standings) for task, standings in tasks if standings]
    columns = table_columns(tasks, aggregate_of(tasks))
    names = [f"`{column.name}`" for column in columns]
    rows = [["learner", *names], ["---", *["--:"] * len(names)]]
    for one, cells in learner_lines(columns):
        name = f"`{one.algo}`" + " (knows the rules)" * (one.track == "knows-rules")
        rows.append([name, *(value and f"{value} <sub>{ends}</sub>" for value, ends in cells)])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def shortened(record: Record) -> Record:
    """Round each curve to four digits, which is enough to draw it, except for its last value."""
    by_seed = [[*(float(f"{x:.4g}") for x in curve), last] for *curve, last in record.by_seed]
    return record.model_copy(update={"by_seed": by_seed})


def with_a_line_per_seed(records: dict[str, object]) -> str:
    """Return indented JSON in which each list of numbers takes one line."""
    numbers = r"\[\n[-+.,e\d\s]+\]"
    return re.sub(numbers, lambda found: json.dumps(json.loads(found[0])), as_json(records))


def remake(task: str, learners: list[str], scheduler: str | None) -> None:
    """Run some learners on a task, and replace their records in the package."""
    with progress_bar(task) as progress:
        result = holecard.benchmark(learners, task, scheduler=scheduler, progress=progress)
    if result.failures:
        sys.exit("\n".join(failure_lines(result.failures)))
    records = baselines(task) | {algo: shortened(r) for algo, r in result.records[task].items()}
    in_order = {algo: records[algo].model_dump() for algo in LEARNERS if algo in records}
    (BASELINES / f"{task}.json").write_text(with_a_line_per_seed(in_order), encoding="utf-8")


def main(
    *learners: str,
    tasks: Annotated[tuple[str, ...], cyclopts.Parameter(consume_multiple=True)] = ("all",),
    scheduler: str | None = None,
) -> None:
    """Remake the results. The default is every built-in learner on every task."""
    if unknown := set(learners) - set(LEARNERS):
        sys.exit(f"{min(unknown)} is not a built-in learner. Use {', '.join(LEARNERS)}.")
    for task in read_tasks(tasks):
        remake(task.name, list(learners or LEARNERS), scheduler)
        manual = MANUAL.read_text(encoding="utf-8")
        manual = re.sub(r"^\| learner .*\n(\|.*\n)*", manual_table(), manual, flags=re.MULTILINE)
        MANUAL.write_text(manual, encoding="utf-8")


if __name__ == "__main__":
    cyclopts.run(main)
