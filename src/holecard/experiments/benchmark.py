"""`benchmark`: learners on the frozen tasks, beside the built-in learners' stored results."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from pydantic import SkipValidation

from holecard._util.errors import InputError, short_repr
from holecard._util.files import as_csv, read_bytes
from holecard._util.parallel import Progress, no_progress
from holecard._util.validation import PathLike, Seeds, Workers, check, checked
from holecard.exact.solution import solution_of
from holecard.experiments.experiment import (
    Curves,
    Experiment,
    Failure,
    StoredExperiment,
    count_runs,
    failures_section,
    run_experiment,
    short_digest,
    write_experiment,
)
from holecard.experiments.paper import table_csv, table_latex
from holecard.experiments.sweep import Fields, LearnerLike, as_list, expand_learners, learner_fields
from holecard.experiments.tasks import (
    TASKS,
    Record,
    Records,
    Standing,
    Task,
    baselines,
    read_tasks,
    standings_of,
)
from holecard.experiments.training import CounterOptions, Training, describe_tracks, plan_training
from holecard.learners.interface import BatchLearner, Learner
from holecard.learners.registry import LEARNERS, TRACKS, learner_class, name_of
from holecard.learners.states import Observed
from holecard.report.blocks import Block, Note, Plot, Report, Section, Table, Text, Verdict
from holecard.report.formats import percent
from holecard.report.html import Reportable, render_page
from holecard.report.progress import with_progress_bar
from holecard.storage.folder import Folder
from holecard.storage.manifest import PAGE, Files, Manifest, Stored, load_stored, reporting_damage
from holecard.storage.provenance import MadeBy

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIXED_BY_TASKS = {"rounds", "rules", "observe", "seed", "seeds", "first_seed"}
FIXED_BY_TASKS |= CounterOptions.model_fields.keys()
# The reasons why a learner may have no figure on a task.
CANNOT_OBSERVE, LEFT_OUT, FAILED, UNFINISHED = "cannot observe", "left out", "failed", "unfinished"
SEEDS_FILE, MAX_SEEDS_BYTES = "seeds.json", 100_000_000


class Row(NamedTuple):
    """A learner's interquartile mean regret on a task, in bets, with its 95% interval."""

    task: str
    algo: str
    track: str
    regret: float
    low: float
    high: float
    rounds: int
    seeds: int


class CounterRow(NamedTuple):
    """A counter's interquartile mean SCORE on a task, negative if it loses, with its interval."""

    task: str
    algo: str
    track: str
    score: float
    low: float
    high: float
    rounds: int
    seeds: int


class TaskFailure(NamedTuple):
    """A run that raised an exception or crashed. A task's games are numbered from 1."""

    task: str
    game: int
    algo: str
    seed: int
    error: str


class Skipped(NamedTuple):
    """A task that a learner was not given. The reason is `CANNOT_OBSERVE` or `LEFT_OUT`."""

    task: str
    algo: str
    reason: str


@dataclass(frozen=True, repr=False)
class Benchmark(Reportable):
    """What `holecard.benchmark` returns. A learner has a figure on a task only if every run ended.

    Attributes:
        failures: The `task`, `game`, `algo`, `seed` and `error` of each run that failed.
        folder: Where it is saved.
        records: Each learner's curves for every seed, by task and then by learner.
        built_in_records: The same for the built-in learners, from the package.
        request: The learners, the tasks and the seeds.
        made_by: The versions and digests of the code that ran.
        runs_ended: How many runs finished or failed.

    Example:
        >>> import holecard
        >>> result = holecard.benchmark("sarsa", "classic-v1", seeds=2)
        >>> result.results[0].task, len(result.built_in) > 1
        ('classic-v1', True)
    """

    failures: list[TaskFailure]
    folder: Path
    records: dict[str, Records]
    built_in_records: dict[str, Records]
    request: dict[str, Any]
    made_by: MadeBy
    runs_ended: int

    def __repr__(self) -> str:
        sizes = f"learners={len(self.learners)}, tasks={[task.name for task in self.tasks]}"
        return f"Benchmark({sizes}, standard={self.standard}, failures={len(self.failures)})"

    @property
    def learners(self) -> list[str]:
        """The names of the learners that were asked for."""
        return list(self.request["learners"])

    @cached_property
    def tasks(self) -> list[Task]:
        """The tasks that were asked for, as they were defined when it ran."""
        return check("tasks", self.request["tasks"], list[Task])

    @cached_property
    def results(self) -> list[Row | CounterRow]:
        """A `Row`, or on a counting task a `CounterRow`, for each task and learner."""
        return self._rows(self.records)

    @cached_property
    def built_in(self) -> list[Row | CounterRow]:
        """The same rows for the built-in learners, on no more seeds than were asked for."""
        return self._rows(self.built_in_records)

    @property
    def skipped(self) -> list[Skipped]:
        """The `task`, `algo` and `reason` for each task that a learner was not given."""
        return [Skipped(*one) for one in self.request["skipped"]]

    @property
    def standard(self) -> bool:
        """Whether every learner finished all the tasks without counting, on the standard seeds."""
        return not self._departures()

    @property
    def interrupted(self) -> bool:
        """Whether it was stopped before every run had ended."""
        return self.runs_ended < self._experiment.size

    def as_json(self) -> dict[str, Any]:
        """Return what `holecard benchmark --json` prints."""
        lists = "results", "built_in", "skipped", "failures"
        return {name: [row._asdict() for row in getattr(self, name)] for name in lists} | {
            "standard": self.standard,
            "interrupted": self.interrupted,
            "notes": list(self._notes()),
        }

    def report(self) -> Report:
        """Describe the benchmark for the terminal, a page and a notebook."""
        method = (
            "Regret is exact, in points, and less is better. A higher SCORE is better. Figures are "
            "interquartile means over seeds. The last columns count the built-in learners of the "
            "same track, and level means that these seeds do not tell the two apart."
        )
        return Report(
            "The holecard benchmark",
            [
                self._verdict(),
                *map(self._results_table, self.learners),
                Note(method),
                *map(Text, self._notes()),
                self._experiment.reuse_note(),
                failures_section(
                    self.failures, "A learner has no figure on a task where one failed."
                ),
                *(Section(c[0].name, partial(self._task_blocks, *c)) for c in self._columns),
                Section("For a paper", self._paper_blocks),
            ],
        )

    @property
    def _experiment(self) -> Experiment:
        return Experiment(self.request, self.made_by)

    @cached_property
    def _columns(self) -> list[tuple[Task, list[Standing]]]:
        """The standings on each task that some learner finished."""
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
                figure, seeds = task.metric.interquartile_mean(record.finals), len(record.by_seed)
                rows.append(row(task.name, algo, record.track, *figure, task.rounds, seeds))
        return rows

    def _absence(self, task: Task, algo: str) -> str | None:
        """Return the reason why a learner has no figure on a task, or None if it has one."""
        if algo in self.records[task.name]:
            return None
        reasons = {(one.task, one.algo): FAILED for one in self.failures}
        reasons |= {(one.task, one.algo): one.reason for one in self.skipped}
        return reasons.get((task.name, algo), UNFINISHED)

    def _departures(self) -> list[str]:
        """List the ways in which this is not the standard result."""
        departures, seeds = [], self.request["seeds"]
        required = (name for name, task in TASKS.items() if not task.counting)
        if missing := [n for n in required if len(self.records.get(n, ())) < len(self.learners)]:
            departures.append(f"it lacks {_join(missing)}")
        if usual := {
            str(task.seeds) for task, _ in self._columns if seeds not in (None, task.seeds)
        }:
            departures.append(f"it has {seeds} seeds in place of {_join(sorted(usual))}")
        return departures

    def _verdict(self) -> Verdict:
        if self.interrupted:
            return self._experiment.stop_verdict(self.runs_ended)
        if departures := self._departures():
            text = f"This is not the standard result: {'; '.join(departures)}."
            return Verdict(text, "bad" if self.failures or not self.results else "warning")
        text = "This is the standard result: every task without counting, on the standard seeds."
        return Verdict(text, "warning" if self.failures else "good")

    def _notes(self) -> Iterator[str]:
        """Say what is missing, and why."""
        for algo in self.learners:
            absent: dict[str | None, list[Task]] = defaultdict(list)
            for task in self.tasks:
                absent[self._absence(task, algo)].append(task)
            for task in absent[CANNOT_OBSERVE]:
                yield f"{algo} cannot take {task.name}: its `observes` lacks {task.observe!r}."
            if slow := [task.name for task in absent[LEFT_OUT]]:
                yield (
                    f"Left out for {algo}: {_join(slow)}. It plays one round at a time, and a "
                    "counter's budget would take 20 minutes of CPU or more. To add what is "
                    "missing, run it again with --tasks all and this folder as --out."
                )
            if stopped := [task.name for task in absent[UNFINISHED]]:
                yield f"{algo} has not finished {_join(stopped)}."
        if bare := [task.name for task, _ in self._columns if not self.built_in_records[task.name]]:
            yield f"This holecard has no built-in results for {_join(bare)}."

    def _results_table(self, algo: str) -> Table:
        figures = {row.task: row for row in self.results if row.algo == algo}
        rows = []
        for task in self.tasks:
            if absence := self._absence(task, algo):
                rows.append([task.name, absence, "", "", "", ""])
            else:
                value, ends = task.metric.cells(task.metric.of(figures[task.name]))
                rows.append(
                    [task.name, f"{task.metric.name} {value}", ends, *self._rank(task, algo)]
                )
        header = ["Task", "Result", "95% interval", "Ahead of", "Level with", "Behind"]
        track = next((f" ({row.track})" for row in figures.values()), "")
        return Table(header, rows, 2, algo + track)

    def _rank(self, task: Task, algo: str) -> list[str]:
        """Count the built-in learners of its track that it is ahead of, level with and behind."""
        ours, beats = self.records[task.name][algo], task.metric.beats
        pairs = [
            (ours.finals[: len(rival.by_seed)], rival.finals)
            for name, rival in self.built_in_records[task.name].items()
            if name != algo and rival.track == ours.track
        ]
        ahead, behind = sum(beats(*p) for p in pairs), sum(beats(*p[::-1]) for p in pairs)
        return [
            str(count) if pairs else "" for count in (ahead, len(pairs) - ahead - behind, behind)
        ]

    def _task_blocks(self, task: Task, standings: list[Standing]) -> Iterator[Block]:
        about = f"{task.about}. The learner observes {task.observe!r} for {task.budget} rounds."
        if len(task.games) > 1:
            about += " It starts afresh in each game, and a seed's figure is the mean over them."
        yield Text(about)
        draw = partial(self._figure, task, standings)
        yield Plot(task.name, draw, f"Each learner's result on {task.name}, with 95% intervals")
        rows = [
            ["▸ " * (not built_in) + algo, record.track, *task.metric.cells(figure)]
            for algo, built_in, record, figure in standings
        ]
        yield Table(["Learner", "Track", task.metric.heading, "95% interval"], rows, 2)
        built_in = self.built_in_records[task.name]
        if built_in and (absent := [name for name in LEARNERS if name not in built_in]):
            yield Note(f"Built-in learners that cannot observe this: {', '.join(absent)}.")
        for number, rules in enumerate(task.games, 1):
            if task.counting:
                spread, rounds = task.counting["spread"], task.counting["test_rounds"]
                terms = f"Bets are 1 to {spread}, and the test has {rounds:,} rounds."
            else:
                terms = f"Optimal play earns {percent(solution_of(rules).optimal_ev)} of the bet."
            label = f"Game {number}" if len(task.games) > 1 else "Rules"
            yield Note(f"{label}: {rules.describe(cut_card=bool(task.counting))}. {terms}")

    def _figure(self, task: Task, standings: list[Standing]) -> "Figure":
        from holecard.experiments.plots import task_figure

        return task_figure(task, standings, self.learners)

    def _paper_blocks(self) -> Iterator[Block]:
        definitions = dict.fromkeys(task.metric.definition for task in self.tasks)
        yield Text(
            "The folder holds each figure as a PDF, the table as table.tex and table.csv, and "
            "every seed's curve in seeds.json. Give each task's full name, the track, and the "
            f"version: holecard {self.made_by['holecard']}."
        )
        yield Note(
            f"{' '.join(definitions)} Learners marked ▸ were run here, and the others' results "
            "came with the package. They are set side by side on the seeds that all have. "
            "Dashed curves know the rules, and a regret of 0 is drawn at the foot of the axis. "
            f"{describe_tracks(TRACKS)}"
        )


def _join(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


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
    """Run learners on the benchmark's frozen tasks, and rank them among the built-in learners.

    Each run starts from a new copy of its learner's code, and is saved as soon as it ends. The
    same call again, or with more seeds, tasks or learners, makes only the runs that are missing.

    Args:
        learners: A learner or a list of them, named as in `compare`.
        tasks: The tasks' names, or "all". By default a learner gets every task that it can
            observe, but only a `BatchLearner` gets those with counting.
        seeds: How many seeds to run, in place of each task's standard number.
        workers: How many cores to use. Default: all. The result does not depend on it.
        scheduler: The address of a Dask scheduler to run on.
        out: The folder to write. Default: one under `runs/` that is named after the request.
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
    open_folder = partial(BenchmarkFolder, out, request, force)
    return run_experiment(
        trainings, open_folder, _summarise, write_benchmark, workers, scheduler, progress
    )


def plan_benchmark(
    listed: Sequence[Any], names: str | Sequence[str] | None, seeds: int | None
) -> tuple[dict[str, Training], dict[str, Any]]:
    """Return the training of each learner in each game that it gets, and the request to store."""
    tasks = read_tasks("all" if names is None else names)
    learners = _read_learners(listed, sum(len(t.games) * (seeds or t.seeds) for t in tasks))
    classes = {label: _classes(fields["algo"]) for label, fields in learners.items()}
    trainings, entrants, skipped = {}, [], []
    for task in tasks:
        takers = []
        for label in learners:
            kind = classes[label].get(task.observe)
            if not kind:
                skipped.append(Skipped(task.name, label, CANNOT_OBSERVE))
            elif task.counting and names is None and not issubclass(kind, BatchLearner):
                skipped.append(Skipped(task.name, label, LEFT_OUT))  # It would take too long.
            else:
                takers.append(label)
        for game, rules in enumerate(task.games, 1):
            for label in takers:
                options: Fields = learners[label] | (task.counting or {}) | {"name": None}
                algo, name = options.pop("algo"), f"{task.name}/{game}/{label}"
                trainings[name] = one = plan_training(
                    rules, algo, task.observe, task.rounds, 0, options
                )
                place = {"name": name, "task": task.name, "game": game, "label": label}
                entrants.append(place | one.describe() | {"track": one.track})
    return trainings, {
        "learners": list(learners),
        "tasks": [task.describe() for task in tasks],
        "seeds": seeds,
        "entrants": entrants,
        "skipped": skipped,
    }


def _read_learners(listed: Sequence[Any], runs_each: int) -> dict[str, Fields]:
    for fields in map(learner_fields, listed):
        if fixed := FIXED_BY_TASKS & fields.keys():
            raise InputError(
                f"A task fixes {min(fixed)} for every learner. Leave it out, or use compare."
            )
    learners = expand_learners(listed, runs_each)
    for label, fields in learners.items():
        algo = fields["algo"]
        is_baseline = isinstance(algo, str) and name_of(algo) == label and len(fields) == 1
        if label in LEARNERS and not is_baseline:
            raise InputError(f"{short_repr(label)} is a built-in learner. Give yours another name.")
    if not learners:
        raise InputError("Name a learner, such as q-learning or FILE.py:Class.")
    return learners


def _classes(algo: str | type[Learner]) -> dict[Observed, type[Learner]]:
    """Return a learner's class for each observation that it takes. Built-in counters differ."""
    classes, refusals = {}, []
    for observe in dict.fromkeys(task.observe for task in TASKS.values()):
        try:
            classes[observe] = learner_class(algo, observe)
        except InputError as refusal:
            if refusal.__cause__:  # Its file cannot be loaded, and should not be run again.
                raise
            refusals.append(refusal)
    if not classes:
        raise refusals[0]
    return classes


def _summarise(
    experiment: Experiment, folder: Path, curves: Curves, failed: list[Failure]
) -> Benchmark:
    request, games_of = experiment.request, defaultdict(list)
    for entrant in request["entrants"]:
        games_of[entrant["task"], entrant["label"]].append(entrant)
    seeds = {task["name"]: request["seeds"] or task["seeds"] for task in request["tasks"]}
    records: dict[str, Records] = {task: {} for task in seeds}
    for (task, algo), entrants in games_of.items():
        runs = [list(curves.get(entrant["name"], {}).values()) for entrant in entrants]
        # A figure from only the seeds that ended well would flatter a learner.
        if all(len(by_seed) == seeds[task] for by_seed in runs):
            rounds, _, figures = np.moveaxis(np.mean(runs, axis=0), -1, 0)  # [seed, checkpoint]
            records[task][algo] = Record(
                track=entrants[0]["track"],
                rounds=rounds[0].tolist(),
                by_seed=figures.tolist(),
                made_by=experiment.code_of(entrants[0]["name"], algo),
            )
    built_in = {
        task: {algo: record.first(count) for algo, record in baselines(task).items()}
        for task, count in seeds.items()
    }
    places = {one["name"]: (one["task"], one["game"], one["label"]) for one in request["entrants"]}
    failures = [TaskFailure(*places[name], seed, error) for name, seed, error in failed]
    ended = count_runs(curves) + len(failures)
    return Benchmark(failures, folder, records, built_in, request, experiment.made_by, ended)


class BenchmarkFolder(Folder):
    """A benchmark's folder, in which a request with more seeds, tasks or learners carries on."""

    def __init__(
        self, path: str | Path, request: dict[str, Any], force: bool, made_by: MadeBy
    ) -> None:
        super().__init__(path, "benchmark", request, force, made_by, growing="seeds")

    def is_same_request(self, manifest: Manifest) -> bool:
        """Return whether either request holds all the entrants of the other."""
        theirs = isinstance(manifest["request"], dict) and manifest["request"].get("entrants")
        if manifest["kind"] != self.kind or not isinstance(theirs, list):
            return False
        fewer, more = sorted([self.request["entrants"], theirs], key=len)
        return all(entrant in more for entrant in fewer)


def write_benchmark(result: Benchmark, folder: Folder) -> None:
    """Write a benchmark's page, and its tables and figures for a paper."""
    from holecard.experiments.plots import as_pdf

    header = ["task", "algo", "track", "regret", "score", "low", "high", "rounds", "seeds"]
    rows = ([getattr(row, name, "") for name in header] for row in result.results)
    seeds = _StoredSeeds(results=result.records, built_in=result.built_in_records)
    files: Files = {
        PAGE: render_page(result.report()),
        "results.csv": as_csv(header, rows),
        "table.csv": table_csv(result._columns),
        "table.tex": table_latex(result._columns, result.made_by["holecard"], result.standard),
        SEEDS_FILE: seeds.model_dump_json(),
        **{f"{task}.pdf": as_pdf(figure) for task, figure in result.figures().items()},
    }
    write_experiment(folder, result.as_json() | {"length": result.runs_ended}, files)


class _StoredBenchmark(StoredExperiment):
    """A benchmark's manifest. One that was killed has no `length`, and only its trials."""

    length: int | None = None
    results: list[dict[str, Any]] = []  # noqa: RUF012
    built_in: list[dict[str, Any]] = []  # noqa: RUF012
    failures: list[TaskFailure] = []  # noqa: RUF012


class _StoredSeeds(Stored):
    """The content of seeds.json."""

    results: dict[str, Records]
    built_in: dict[str, Records]


def load_benchmark(folder: Path) -> Benchmark:
    """Load a benchmark, with the figures and the built-in results that it was saved with."""
    stored = load_stored(folder, _StoredBenchmark)
    with reporting_damage(folder):
        experiment = stored.experiment()
        if stored.length is None:
            result = _summarise(experiment, folder, experiment.read_trials(folder), [])
        else:
            seeds = _StoredSeeds.model_validate_json(
                read_bytes(folder / SEEDS_FILE, MAX_SEEDS_BYTES)
            )
            records = seeds.results, seeds.built_in
            result = Benchmark(
                stored.failures, folder, *records, stored.request, stored.made_by, stored.length
            )
            for name in ("results", "built_in"):  # Intervals stay as they were published.
                rows = getattr(stored, name)
                vars(result)[name] = [
                    check(name, r, CounterRow if "score" in r else Row) for r in rows
                ]
        result.as_json()  # So that any damage shows now.
    return result
