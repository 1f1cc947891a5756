"""Learners on the benchmark's tasks, and where they stand among the built-in ones."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from holecard._util.intervals import Interval
from holecard._util.shown import shown
from holecard._util.validation import check
from holecard.experiments.benchmark_plan import Skipped
from holecard.experiments.benchmark_records import Record, Records
from holecard.experiments.benchmark_tasks import Task
from holecard.game.rules import Rules
from holecard.learners.registry import TRACKS
from holecard.storage.provenance import MadeBy

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FAILED, UNFINISHED = "failed", "unfinished"


class Row(NamedTuple):
    task: str
    algo: str
    track: str
    regret: float
    low: float
    high: float
    rounds: int
    seeds: int


class CounterRow(NamedTuple):
    task: str
    algo: str
    track: str
    score: float  # With a minus sign for a player who loses.
    low: float
    high: float
    rounds: int
    seeds: int


class Failure(NamedTuple):
    task: str
    game: int
    algo: str
    seed: int
    error: str


class Standing(NamedTuple):
    algo: str
    built_in: bool  # If so, its figures came with the package.
    record: Record
    figure: Interval


def tasks_in(request: dict[str, Any]) -> list[Task]:
    """As they were defined when it was run."""
    return [
        check("task", task | {"games": [Rules(**rules) for rules in task["games"]]}, Task)
        for task in request["tasks"]
    ]


def _figure(task: Task, record: Record) -> Interval:
    return task.measure.typical(record.finals, task.widest)


def standings_of(task: Task, ours: Records, theirs: Records) -> list[Standing]:
    """Track by track, the best first, on the seeds that all have."""
    records = theirs | ours
    seeds = min((len(record.by_seed) for record in records.values()), default=0)
    alike = {algo: record.first(seeds) for algo, record in records.items()}
    standings = [
        Standing(algo, algo not in ours, record, _figure(task, record))
        for algo, record in alike.items()
    ]
    return sorted(
        standings,
        key=lambda one: (
            list(TRACKS).index(one.record.track),
            task.measure.sign * one.figure.value,
        ),
    )


@shown
@dataclass(frozen=True)
class Benchmark:
    """A learner has a figure on a task only if all its runs there ended."""

    failures: list[Failure]
    folder: Path
    records: dict[str, Records] = field(repr=False)  # By task.
    built_in_records: dict[str, Records] = field(repr=False)
    request: dict[str, Any] = field(repr=False)
    made_by: MadeBy = field(repr=False)

    def __repr__(self) -> str:
        sizes = f"learners={len(self.learners)}, tasks={[task.name for task in self.tasks]}"
        return f"Benchmark({sizes}, standard={self.standard}, failures={len(self.failures)})"

    @property
    def learners(self) -> list[str]:
        return list(self.request["learners"])

    @cached_property
    def tasks(self) -> list[Task]:
        return tasks_in(self.request)

    @cached_property
    def results(self) -> list[Row | CounterRow]:
        return self._rows(self.records)

    @cached_property
    def built_in(self) -> list[Row | CounterRow]:
        """The built-in learners' results, on no more seeds than were asked for."""
        return self._rows(self.built_in_records)

    @property
    def skipped(self) -> list[Skipped]:
        return [Skipped(*one) for one in self.request["skipped"]]

    @property
    def standard(self) -> bool:
        """Whether each task that was run had its own number of seeds."""
        return all(self.seeds(task) == task.seeds for task in self.attempted)

    @property
    def attempted(self) -> list[Task]:
        names = {entrant["task"] for entrant in self.request["entrants"]}
        return [task for task in self.tasks if task.name in names]

    @property
    def interrupted(self) -> bool:
        return any(
            self.absence(task, algo) == UNFINISHED for task in self.tasks for algo in self.learners
        )

    def figures(self) -> dict[str, "Figure"]:
        """The pictures of its page, by task."""
        from holecard.experiments.benchmark_figures import benchmark_figures

        return benchmark_figures(self)

    def seeds(self, task: Task) -> int:
        return self.request["seeds"] or task.seeds

    def standings(self, task: Task) -> list[Standing]:
        return standings_of(task, self.records[task.name], self.built_in_records[task.name])

    def absence(self, task: Task, algo: str) -> str | None:
        """Why one of the learners has no figure on a task."""
        if algo in self.records[task.name]:
            return None
        reasons = {(one.task, one.algo): FAILED for one in self.failures}
        reasons |= {(one.task, one.algo): one.reason for one in self.skipped}
        return reasons.get((task.name, algo), UNFINISHED)

    def _rows(self, records: dict[str, Records]) -> list[Row | CounterRow]:
        return [
            (CounterRow if task.counting else Row)(
                task.name,
                algo,
                record.track,
                *_figure(task, record),
                task.rounds,
                len(record.finals),
            )
            for task in self.tasks
            for algo, record in records[task.name].items()
        ]
