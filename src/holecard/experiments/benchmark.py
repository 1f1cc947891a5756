"""`benchmark`: train learners on a fixed set of tasks, and rank them among the built-in ones.

A task fixes the rules, what the learner observes and the number of training rounds. The built-in
learners' results on every task ship with the package, so they need not be run again.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from pydantic import SkipValidation

from holecard._util.files import as_csv, read_bytes
from holecard._util.parallel import Progress, no_progress
from holecard._util.validation import PathLike, Seeds, Workers, check, checked
from holecard.exact.solution import solution_of
from holecard.experiments.aggregate import (
    FEW_SEEDS,
    RELATIVE_REGRET,
    Aggregate,
    aggregate_of,
    aggregate_standings,
    aggregate_tables,
)
from holecard.experiments.experiment import (
    Experiment,
    StoredExperiment,
    as_dicts,
    run_experiment,
    short_digest,
)
from holecard.experiments.metrics import Metric, Standing, standings_table
from holecard.experiments.paper import (
    aggregate_csv,
    improvement_csv,
    table_columns,
    table_csv,
    table_latex,
)
from holecard.experiments.plan import CANNOT_OBSERVE, LEFT_OUT, Skipped, plan_benchmark
from holecard.experiments.sweep import LearnerLike, as_list
from holecard.experiments.tasks import (
    TASKS,
    Record,
    Records,
    Task,
    baselines,
    standings_of,
)
from holecard.experiments.training import describe_tracks
from holecard.learners.registry import TRACKS
from holecard.report.blocks import Block, Note, Plot, Section, Table, Text, Verdict
from holecard.report.formats import percent
from holecard.report.progress import with_progress_bar
from holecard.storage.folder import Folder
from holecard.storage.manifest import Files, Manifest, Stored

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WHY_SKIPPED = {
    CANNOT_OBSERVE: "Its `observes` lacks the observation that is needed.",
    LEFT_OUT: "It plays one round at a time, so each counting task would need 20 minutes of CPU or "
    "more. To add them, run the same command with --tasks all and this folder as --out.",
}
SEEDS_FILE, MAX_SEEDS_BYTES = "seeds.json", 100_000_000
MOST_OF_BUDGET = (
    0.95  # The report says if a training function played a smaller share of its rounds.
)


class Row(NamedTuple):
    """One learner's result on one benchmark task that has no card counting.

    `regret` is how much less the learned strategy earns than optimal play, in bets per round. It is
    the interquartile mean over `seeds` runs, with the 95% interval `low` to `high`. `track` says
    whether the learner `algo` is "model-free" or "knows-rules".
    """

    task: str
    algo: str
    track: str
    regret: float
    low: float
    high: float
    rounds: int
    seeds: int


class CounterRow(NamedTuple):
    """One learner's result on one benchmark task that has card counting.

    `score` is SCORE, the usual measure of a card counter: a million times the square of the win
    rate over its standard deviation, with a minus sign if it loses. It is the interquartile mean
    over `seeds` runs, with the 95% interval `low` to `high`. `track` says whether the learner
    `algo` is "model-free" or "knows-rules".
    """

    task: str
    algo: str
    track: str
    score: float
    low: float
    high: float
    rounds: int
    seeds: int


class TaskFailure(NamedTuple):
    """A training run in a benchmark that raised an exception or crashed.

    A task may consist of several games (sets of rules). `game` says which one, counting from 1.
    """

    task: str
    game: int
    algo: str
    seed: int
    error: str


class _StoredBenchmark(StoredExperiment):
    """The schema of a saved benchmark's manifest, the JSON file that describes its folder.

    `length` is the number of training runs that ended. It is None, and the lists are empty, if the
    process was killed before it could save its results. Release 0.2.0 saved no `aggregate`.
    """

    length: int | None = None
    results: list[Row | CounterRow] = []  # noqa: RUF012
    built_in: list[Row | CounterRow] = []  # noqa: RUF012
    failures: list[TaskFailure] = []  # noqa: RUF012
    aggregate: list[Aggregate] | None = None


class _StoredSeeds(Stored):
    """The schema of seeds.json, the file in which a benchmark saves every seed's learning curve.

    `results` has the learners that were run, and `built_in` those whose results ship with the
    package. Each is keyed by the task's name and then by the learner's.
    """

    results: dict[str, Records]
    built_in: dict[str, Records]


class _BenchmarkFolder(Folder):
    """A benchmark's output folder, to which a later call may add seeds, tasks or learners.

    The base class, `Folder`, refuses to overwrite results that came from different arguments. This
    class accepts a call that only extends or narrows the saved benchmark, so that its finished runs
    are reused.
    """

    def is_same_request(self, manifest: Manifest) -> bool:
        """Return whether the benchmark now asked for may reuse the folder of the one saved there.

        Each benchmark trains a set of pairs of a learner and a game. The folder may be reused if
        either set contains the other, as it does after the user adds or drops tasks or learners.

        Args:
            manifest: The parsed JSON file that describes the result saved in the folder.
        """
        theirs = isinstance(manifest["request"], dict) and manifest["request"].get("entrants")
        if manifest["kind"] != self.kind or not isinstance(theirs, list):
            return False
        fewer, more = sorted([self.request["entrants"], theirs], key=len)
        return all(entrant in more for entrant in fewer)


class Benchmark(Experiment):
    """The result of `holecard.benchmark`: how each learner did on each task.

    `results` has the learners that were run, and `built_in` the built-in learners to compare them
    with. `aggregate` has a row for each learner over all the tasks without counting. A learner has
    a result on a task only if all its runs on that task finished.

    Attributes:
        failures: The `task`, `game`, `algo`, `seed` and `error` of each run that failed.
        folder: Where it is saved.
        request: The learners, the tasks and the seeds.
        made_by: The versions and digests of the code that ran.

    Example:
        >>> import holecard
        >>> result = holecard.benchmark("sarsa", "classic-v1", seeds=2)
        >>> result.results[0].task, len(result.built_in) > 1
        ('classic-v1', True)
    """

    _kind, _title = "benchmark", "The holecard benchmark"
    _folder_class, _schema = _BenchmarkFolder, _StoredBenchmark

    def __repr__(self) -> str:
        sizes = f"learners={len(self.learners)}, tasks={len(self.tasks)}"
        return f"Benchmark({sizes}, standard={self.standard}, failures={len(self.failures)})"

    @property
    def learners(self) -> list[str]:
        """The names of the learners that were asked for."""
        return list(self.request["learners"])

    @cached_property
    def tasks(self) -> list[Task]:
        """The tasks that were asked for, as they were defined when this benchmark was run."""
        return check("tasks", self.request["tasks"], list[Task])

    @cached_property
    def records(self) -> dict[str, Records]:
        """The learning curves of every seed, keyed by the task's name and then the learner's.

        On a task with several games, a seed's curve is the mean over the games. A learner is left
        out of a task if any of its runs there failed or is missing.
        """
        games_of = defaultdict(list)
        for name, entrant in self._entrants.items():
            games_of[entrant["task"], entrant["label"]].append(name)
        records: dict[str, Records] = {task.name: {} for task in self.tasks}
        for (task, algo), names in games_of.items():
            runs, first = [list(self.curves.get(name, {}).values()) for name in names], names[0]
            # A result from only the seeds that ended well would flatter a learner.
            if set(map(len, runs)) == {len(self._seeds_of(first))}:
                rounds, _, values = np.moveaxis(np.mean(runs, axis=0), -1, 0)  # [seed, checkpoint]
                records[task][algo] = Record(
                    track=self.tracks[first],
                    rounds=rounds.mean(axis=0).round().tolist(),
                    by_seed=values.tolist(),
                    made_by=self._code_of(first, algo),
                )
        return records

    @cached_property
    def built_in_records(self) -> dict[str, Records]:
        """The built-in learners' learning curves, which ship with the package.

        They are keyed by the task's name and then the learner's, and are cut down to the number of
        seeds that this benchmark asked for.
        """
        return {task.name: baselines(task.name, self.request["seeds"]) for task in self.tasks}

    @cached_property
    def results(self) -> list[Row | CounterRow]:
        """A row for each task and each learner that finished it, with the learner's final result.

        A `Row` has the regret, averaged over seeds, with its 95% interval. On a card-counting task
        the row is a `CounterRow`, which has SCORE in place of regret.
        """
        return self._rows(self.records)

    @cached_property
    def built_in(self) -> list[Row | CounterRow]:
        """A row of results for each task and built-in learner, to compare with `results`.

        They come from runs that ship with the package, on no more seeds than were asked for.
        """
        return self._rows(self.built_in_records)

    @cached_property
    def aggregate(self) -> list[Aggregate]:
        """A row for each learner, with its result over the tasks without counting that were run.

        A row's `iqm` is the interquartile mean of regret relative to each task's reference, with
        the 95% stratified bootstrap interval `low` to `high`. The learners that were run come
        first, and have a `probability_of_improvement` over the others. The built-in ones follow.
        """
        return aggregate_of(self._columns)

    @property
    def skipped(self) -> list[Skipped]:
        """The task-learner pairs that were not run, each with its `task`, `algo` and `reason`."""
        return [Skipped(*one) for one in self.request["skipped"]]

    @property
    def standard(self) -> bool:
        """Whether this is the full benchmark, and so is comparable with other people's results.

        Every learner must have finished every task that has no card counting, with the standard
        number of seeds.
        """
        return not self._departures()

    def as_json(self) -> dict[str, Any]:
        """Return the benchmark's results as JSON data, which `holecard benchmark --json` prints."""
        lists = "results", "built_in", "skipped", "failures"
        return {name: as_dicts(getattr(self, name)) for name in lists} | {
            "aggregate": [row.as_json() for row in self.aggregate],
            "standard": self.standard,
            "interrupted": self.interrupted,
            "notes": list(self._notes()),
        }

    @cached_property
    def _columns(self) -> list[tuple[Task, list[Standing]]]:
        """The columns of the learners-by-tasks table: each task, with its ranked learners.

        The ranking includes the built-in learners. A task is left out if none of the learners that
        were run finished it.
        """
        return [
            (task, standings_of(task, self.records[task.name], self.built_in_records[task.name]))
            for task in self.tasks
            if self.records[task.name]
        ]

    def _rows(self, records: dict[str, Records]) -> list[Row | CounterRow]:
        rows = []
        for task in self.tasks:
            row = CounterRow if task.counting else Row
            for algo, record in records[task.name].items():
                final, seeds = task.metric.interquartile_mean(record.finals), len(record.by_seed)
                rows.append(row(task.name, algo, record.track, *final, task.rounds, seeds))
        return rows

    def _departures(self) -> list[str]:
        """Return a phrase for each way in which this benchmark differs from the standard one.

        The standard one has a result for every learner on every task without card counting, with
        the task's usual number of seeds. An example is "it lacks casino-v1".
        """
        departures, seeds = [], self.request["seeds"]
        required = (name for name, task in TASKS.items() if not task.counting)
        if missing := [n for n in required if len(self.records.get(n, ())) < len(self.learners)]:
            departures.append(f"it lacks {', '.join(missing)}")
        if usual := [task.seeds for task, _ in self._columns if seeds not in (None, task.seeds)]:
            departures.append(f"it has {seeds} seeds in place of {usual[0]}")
        return departures

    def _verdict(self) -> Verdict:
        if departures := self._departures():
            text = f"This is not the standard result: {'; '.join(departures)}."
            return Verdict(text, "bad" if self.failures or not self.results else "warning")
        text = "This is the standard result: every task without counting, on the standard seeds."
        return Verdict(text, "warning" if self.failures else "good")

    def _notes(self) -> Iterator[str]:
        """Yield a sentence for each thing that is missing from the results, or that limits them."""
        skipped = defaultdict(list)
        for task, algo, reason in self.skipped:
            skipped[algo, reason].append(task)
        for (algo, reason), tasks in skipped.items():
            yield f"{algo} was not given {' or '.join(tasks)}. {_WHY_SKIPPED[reason]}"
        for name, records in self.built_in_records.items():
            if not records:
                yield f"This holecard has no built-in results for {name}."
        yield from self._unused_rounds()
        if self.aggregate:
            included, seeds = {row.algo for row in self.aggregate}, self.aggregate[0].seeds
            for algo in (algo for algo in self.learners if algo not in included):
                yield f"{algo} has no aggregate, because it lacks a task that another learner has."
            if seeds < FEW_SEEDS:
                yield f"With {seeds} seeds, the aggregate's bootstrap intervals are too narrow."

    def _unused_rounds(self) -> Iterator[str]:
        """Yield a sentence for each training function that left much of its budget unused.

        A function's curve begins at the number of rounds that it played.
        """
        functions = (one["label"] for one in self._entrants.values() if one.get("function"))
        for algo in dict.fromkeys(functions):
            shares = {
                task: records[algo].rounds[0] / records[algo].rounds[-1]
                for task, records in self.records.items()
                if algo in records
            }
            short = [
                f"{share:.0%} on {task}" for task, share in shares.items() if share < MOST_OF_BUDGET
            ]
            if short:
                yield (
                    f"{algo} played only part of its budget: {', '.join(short)}. A round may take "
                    "several steps. The result holds only if it learned from no other environment."
                )

    def _blocks(self) -> Iterator[Block]:
        aggregates = [*aggregate_tables(self.aggregate)]
        yield from aggregates[:1]
        yield from map(self._results_table, self.learners)
        yield Note(
            "Regret is exact, in points, and less is better. A higher SCORE is better. Results are "
            "interquartile means over seeds. The last columns count the built-in learners of the "
            "same track, and level means that these seeds do not tell the two apart."
        )
        if aggregates:
            yield Note(
                f"{RELATIVE_REGRET.definition} P is the probability of improvement: how often a "
                "run ends better than the other learner's, averaged over the tasks. With ten "
                "seeds, these 95% intervals hold the true value about 93% of the time."
            )
        yield from map(Text, self._notes())
        if aggregates:
            plot = Plot("aggregate", self._aggregate_figure, "Each learner's result over the tasks")
            yield Section("Over the tasks", [plot, *aggregates[1:]])
        for task, standings in self._columns:
            yield Section(task.name, partial(self._task_blocks, task, standings))
        definitions = " ".join(dict.fromkeys(task.metric.definition for task in self.tasks))
        how_to_cite = Text(
            "The folder holds each plot as a PDF, the table as table.tex and table.csv, the "
            "aggregate in aggregate.csv and improvement.csv, and every seed's curve in seeds.json. "
            "Give each task's full name, the track, and the version: "
            f"holecard {self.made_by['holecard']}."
        )
        method = Note(
            f"{definitions} Learners marked ▸ were run here, and the others' results came with the "
            "package. All are set side by side on the seeds that they share, and one that cannot "
            "take a task's observation is not listed. Dashed curves know the rules, and a regret "
            f"of 0 is drawn at the foot of the axis. {describe_tracks(TRACKS)}"
        )
        yield Section("For a paper", [how_to_cite, method])

    def _results_table(self, algo: str) -> Table:
        """Return a table of the learner `algo`'s result on each task, or the reason it has none."""
        cells = {task.name: ["unfinished", "", "", "", ""] for task in self.tasks}
        for one in (*self.failures, *self.skipped):
            if one.algo == algo:
                cells[one.task][0] = getattr(one, "reason", "failed")
        metrics, title = {task.name: task.metric for task in self.tasks}, algo
        for row in self.results:
            if row.algo == algo:
                metric, title = metrics[row.task], f"{algo} ({row.track})"
                value, ends = metric.cells(metric.of(row))
                cells[row.task] = [f"{metric.name} {value}", ends, *self._rank(row, metric)]
        header = ["Task", "Result", "95% interval", "Ahead of", "Level with", "Behind"]
        return Table(header, [[task, *rest] for task, rest in cells.items()], 2, title)

    def _rank(self, row: Row | CounterRow, metric: Metric) -> Iterator[str]:
        """Count the built-in learners that a learner is ahead of, level with and behind on a task.

        Only rivals on the same track ("model-free" or "knows-rules") count. Level means that the
        seeds do not tell the two apart. The three counts are returned as text, for table cells.

        Args:
            row: The learner's result, which names the learner, the task and the track.
            metric: The measure by which the task ranks learners.
        """
        finals, outcomes = self.records[row.task][row.algo].finals, []
        for name, rival in self.built_in_records[row.task].items():
            if name != row.algo and rival.track == row.track:
                ours, theirs = finals[: len(rival.by_seed)], rival.finals
                outcomes.append(metric.beats(ours, theirs) - metric.beats(theirs, ours))
        return (str(outcomes.count(outcome)) for outcome in (1, 0, -1))

    def _task_blocks(self, task: Task, standings: list[Standing]) -> Iterator[Block]:
        about = f"{task.about}. The learner observes {task.observe!r} for {task.budget} rounds."
        if len(task.games) > 1:
            about += " It starts afresh in each game, and a seed's result is the mean over them."
        yield Text(about)
        draw = partial(self._figure, task, standings)
        yield Plot(task.name, draw, f"Each learner's result on {task.name}, with 95% intervals")
        yield standings_table(standings, task.metric)
        for number, rules in enumerate(task.games, 1):
            if task.counting:
                terms = "Bets are 1 to {spread}, and the test has {test_rounds:,} rounds."
                terms = terms.format(**task.counting)
            else:
                terms = f"Optimal play earns {percent(solution_of(rules).optimal_ev)} of the bet."
            yield Note(f"Game {number}: {rules.describe(cut_card=task.metric.is_score)}. {terms}")

    def _figure(self, task: Task, standings: list[Standing]) -> "Figure":
        from holecard.experiments.plots import learners_figure, with_benchmark_styles

        styled, seeds = with_benchmark_styles(standings, self.learners), len(standings[0].by_seed)
        figure = learners_figure(styled, task.metric, "Rounds", {})
        unusual = ", not the standard number" * (seeds != task.seeds)
        figure.suptitle(f"{task.name}: {seeds} seeds{unusual}", size=10)
        return figure

    def _aggregate_figure(self) -> "Figure":
        from holecard.experiments.plots import aggregate_figure, with_benchmark_styles

        styled = with_benchmark_styles(aggregate_standings(self.aggregate), self.learners)
        return aggregate_figure(styled, RELATIVE_REGRET)

    def _failure(self, name: str, seed: int, error: str) -> TaskFailure:
        entrant = self._entrants[name]
        return TaskFailure(entrant["task"], entrant["game"], entrant["label"], seed, error)

    def _contents(self) -> tuple[dict[str, Any], Files]:
        from holecard.experiments.plots import as_pdf

        header = ["task", "algo", "track", "regret", "score", "low", "high", "rounds", "seeds"]
        rows = ([getattr(row, name, "") for name in header] for row in self.results)
        seeds = _StoredSeeds(results=self.records, built_in=self.built_in_records)
        columns = table_columns(self._columns, self.aggregate)
        return self.as_json() | {"length": self._runs_ended}, {
            "results.csv": as_csv(header, rows),
            "table.csv": table_csv(self._columns),
            "table.tex": table_latex(columns, self.made_by["holecard"], self.standard),
            "aggregate.csv": aggregate_csv(self.aggregate),
            "improvement.csv": improvement_csv(self.aggregate),
            SEEDS_FILE: seeds.model_dump_json(),
            **{f"{task}.pdf": as_pdf(figure) for task, figure in self.figures().items()},
        }

    def _restore(self, stored: _StoredBenchmark) -> None:
        if stored.length is not None:
            content = read_bytes(self.folder / SEEDS_FILE, MAX_SEEDS_BYTES)
            seeds = _StoredSeeds.model_validate_json(content)
            self.records, self.built_in_records = seeds.results, seeds.built_in
            self.results, self.built_in = stored.results, stored.built_in
            self.failures, self._runs_ended = stored.failures, stored.length
            if stored.aggregate is not None:
                self.aggregate = stored.aggregate
        self.as_json()  # So that any damage shows now.


@with_progress_bar("Benchmarking")
@checked
def benchmark(
    learners: SkipValidation[LearnerLike | Sequence[LearnerLike]],
    tasks: str | Sequence[str] | None = None,
    seeds: Seeds | None = None,
    *,
    workers: Workers | None = None,
    scheduler: str | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress = no_progress,
) -> Benchmark:
    """Train learners on the benchmark's fixed tasks, and rank them among the built-in learners.

    A task fixes the rules, what the learner observes and the number of training rounds. The
    built-in learners' results on each task ship with the package.

    Each run starts from a new copy of its learner's code, and is saved as soon as it ends. The same
    call again, or with more seeds, tasks or learners, makes only the runs that are missing.

    Args:
        learners: A learner or a list of them. A learner is a name such as "sarsa:step_size=0.1", a
            `Learner` class, "FILE.py:Class", or a dict of `algo`, settings and a `name`. It may
            also be a function `train(env, rounds, seed)`, or "FILE.py:train", that trains on the
            Gymnasium environment `env` and returns an agent that `holecard.score` takes.
        tasks: The tasks' names, or "all". By default a learner gets every task whose observation it
            supports, but the long card-counting tasks go only to a `BatchLearner`, which learns
            from many rounds at a time.
        seeds: How many seeds to run, in place of each task's standard number.
        workers: How many cores to use. Default: all. The result does not depend on it.
        scheduler: The address of a Dask scheduler to run on.
        out: The folder to write. Default: one under `runs/`, named after the learners and tasks.
        force: Whether to make every run anew, or to replace other results in `out`.
        progress: Called with the number of runs that have ended, and their total.

    Returns:
        The `Benchmark`. It is `standard` only with the standard seeds and every task without
        counting.

    Raises:
        InputError: A learner or a task is not valid, or `out` holds other results.
        Interrupted: After Ctrl-C. Its `run` is the benchmark of the tasks that had ended.

    Example:
        >>> import holecard
        >>> result = holecard.benchmark("sarsa", "classic-v1", seeds=2)
        >>> result.results[0].regret < 0.01, result.standard
        (True, False)
    """
    trainings, request = plan_benchmark(as_list(learners), tasks, seeds)
    out = out or Path("runs", f"benchmark-{short_digest(request | {'seeds': None})}")
    return run_experiment(Benchmark, trainings, request, out, force, workers, scheduler, progress)
