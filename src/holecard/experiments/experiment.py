"""The experiment behind `compare` and `benchmark`: how it is run, resumed, saved and loaded.

An *entrant* is one learner in one game, and a *trial* is an entrant's run with one seed. Each
trial is written to `trials/` as it ends. Its file name holds a digest of its entrant and of the
code that ran it, so a later experiment finds the trials that it can reuse, and no others.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeAlias, TypeVar

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, Interrupted, short_repr
from holecard._util.files import as_json, read_bytes, write_all
from holecard._util.parallel import Progress
from holecard._util.validation import Rounds, Seed, Seeds, check
from holecard.experiments.run import LearningCurve
from holecard.experiments.snapshot import Snapshot
from holecard.experiments.training import Training
from holecard.experiments.workers import Job, open_pool, run_jobs_in
from holecard.learners.registry import track_by_name
from holecard.report.blocks import Block, Note, Report, Section, Verdict
from holecard.report.html import Reportable, render_page
from holecard.storage.folder import Folder, run_and_save
from holecard.storage.manifest import FORMAT, PAGE, Files, Stored, load_stored, reporting_damage
from holecard.storage.provenance import MadeBy, is_known, made_by

Entrant: TypeAlias = dict[str, Any]  # Its `name`, and the keys of `Training.describe()`.
Curves: TypeAlias = dict[str, dict[int, Array]]  # [entrant][seed]: a `LearningCurve` as an array

MAX_FAILURES_SHOWN = 50


class Failure(NamedTuple):
    """A training run that raised an exception or crashed: its learner's name, seed and message."""

    algo: str
    seed: int
    error: str


class _StoredEntrant(Stored):
    name: str
    rounds: Rounds
    seed: Seed


class _StoredRequest(Stored):
    seeds: Seeds | None
    entrants: list[_StoredEntrant]


class StoredExperiment(Stored):
    """The schema of the manifest, the JSON file that describes a saved comparison or benchmark.

    It holds the version of the folder's `format`, what was asked for (`request`), the versions of
    the code (`made_by`), and whether each learner is "model-free" or "knows-rules" (`tracks`).
    These are written before any run starts. Subclasses add the results, which are written last.
    """

    format: int
    request: dict[str, Any]
    made_by: MadeBy
    tracks: dict[str, str] = {}  # noqa: RUF012


@dataclass(repr=False, eq=False)
class Experiment(Reportable):
    """The base class of `Comparison` and `Benchmark`: many training runs, and their results so far.

    An "entrant" is one learner in one game, and each entrant is trained once for each seed.

    A subclass computes its tables of results from the learning `curves`, in cached properties. When
    a saved experiment is loaded, `_restore` fills those properties with the saved values, so that a
    later version of holecard cannot change results that a user has already published.

    Attributes:
        request: What was asked for, as JSON data. Its `entrants` lists the entrants. Its `seeds` is
            the number of seeds, or None if each benchmark task has its standard number.
        made_by: The versions and digests of the code that ran, with a digest for each entrant.
        folder: Where it is saved.
        tracks: Whether each entrant is "model-free" or "knows-rules", by name.
        failures: The runs that failed.
    """

    _kind: ClassVar[str]  # The command's name.
    _title: ClassVar[str]
    _folder_class: ClassVar[type[Folder]] = Folder
    _schema: ClassVar[type[StoredExperiment]] = StoredExperiment

    request: dict[str, Any]
    made_by: MadeBy
    folder: Path
    tracks: dict[str, str]
    failures: list[Any] = field(default_factory=list)
    _format: int = FORMAT  # That of the folder. In format 1, trial files are numbered by entrant.

    @cached_property
    def curves(self) -> Curves:
        """The learning curve of every finished run, keyed by the learner's name and then the seed.

        A curve is an array with a row for each checkpoint. Its columns are rounds, seconds, and
        regret or SCORE. Curves are read from the folder, and a damaged file counts as a missing
        run.
        """
        curves: Curves = {}
        for (name, seed), path in self._trial_files().items():
            with suppress(ValueError, RecursionError, OSError, IndexError):
                curve = np.array(check("curve", json.loads(read_bytes(path)), LearningCurve))
                if curve[-1, 0] == self._entrants[name]["rounds"] and np.isfinite(curve).all():
                    curves.setdefault(name, {})[seed] = curve
        return curves

    @property
    def interrupted(self) -> bool:
        """Whether the experiment was stopped before every training run had ended."""
        return self._runs_ended < self._runs_wanted

    def report(self) -> Report:
        """Build the `Report` of the experiment's results, for a terminal, web page or notebook."""
        unknown_code = Note(
            "A learner's code cannot be identified, so its runs will not be reused. That happens "
            "if it uses eval or importlib, or an object that cannot be copied."
        )
        failures = failure_lines(self.failures)[:MAX_FAILURES_SHOWN]
        return Report(
            self._title,
            [
                self._stop_verdict() if self.interrupted else self._verdict(),
                None if all(self.made_by.get("learners", {}).values()) else unknown_code,
                *self._blocks(),
                Section("Failed runs, which are tried again next time", [*map(Note, failures)]),
            ],
        )

    def _stop_verdict(self) -> Verdict:
        text = f"Stopped after {self._runs_ended:,} of {self._runs_wanted:,} runs."
        if is_known(self.made_by):
            text += " Run it again to make only the missing ones."
        return Verdict(text, "warning")

    def _verdict(self) -> Verdict:
        """Return the report's headline: the main finding of an experiment that ran to its end."""
        raise NotImplementedError

    def _blocks(self) -> Iterable[Block]:
        """Return the report's tables, notes and sections."""
        raise NotImplementedError

    def _contents(self) -> tuple[dict[str, Any], Files]:
        """Return what a subclass saves in the experiment's folder, apart from the HTML report.

        That is the entries to add to the manifest (the JSON file that describes the folder), and
        the content of each other file by name.
        """
        raise NotImplementedError

    def _restore(self, stored: Any) -> None:
        """Fill in a loaded experiment's results from its saved files, in place of recomputing them.

        Args:
            stored: The folder's JSON manifest, parsed into the subclass's `_schema` model.
        """

    def _failure(self, name: str, seed: int, error: str) -> Any:
        """Return the entry for the list `failures` that records a failed training run.

        Args:
            name: The name that identifies the run's learner and game.
            seed: The run's seed.
            error: The description of what went wrong.
        """
        return Failure(name, seed, error)

    @cached_property
    def _entrants(self) -> dict[str, Entrant]:
        return {entrant["name"]: entrant for entrant in self.request["entrants"]}

    @cached_property
    def _runs_ended(self) -> int:
        return sum(map(len, self.curves.values())) + len(self.failures)

    @property
    def _runs_wanted(self) -> int:
        return sum(len(self._seeds_of(name)) for name in self._entrants)

    def _seeds_of(self, name: str) -> range:
        entrant = self._entrants[name]
        count = self.request["seeds"] or next(
            task["seeds"] for task in self.request["tasks"] if task["name"] == entrant["task"]
        )
        return range(entrant["seed"], entrant["seed"] + count)

    def _code_of(self, name: str, label: str = "") -> MadeBy:
        """Return the versions and hashes that identify the code behind one learner's runs.

        This is the experiment's record `made_by`, without the hashes of the other learners. A
        learner's saved runs thus stay reusable when another learner's code changes.

        Args:
            name: The name that identifies the learner and its game in this experiment.
            label: The key under which to put that learner's hash in the result.
        """
        return self.made_by | {"learners": {label: self.made_by["learners"][name]}}

    def _trials(self) -> Iterator[tuple[str, int]]:
        """Yield every training run to make, as (name of its learner and game, seed), in order.

        The runs are grouped by game (set of rules), because scoring a run needs the game's exact
        solution and only a few solutions are cached at a time. Within a game, every learner gets
        one seed before any gets the next, so that a stopped experiment has results for them all.
        """
        for _, group in groupby(self.request["entrants"], lambda e: (e.get("task"), e.get("game"))):
            names = [entrant["name"] for entrant in group]
            yield from ((name, seed) for seed in self._seeds_of(names[0]) for name in names)

    def _trial_files(self) -> dict[tuple[str, int], Path]:
        """Return the path at which each run's learning curve is saved, by (learner's name, seed).

        The file's name holds a hash of the run's settings and code, so that only an identical run
        reuses it. A run whose code cannot be hashed, as when it uses `eval`, is left out.
        """
        files, numbered = {}, self._format == 1
        for position, (name, entrant) in enumerate(self._entrants.items()):
            if numbered or is_known(self._code_of(name)):
                stem = position if numbered else short_digest([entrant, self._code_of(name)])
                for seed in self._seeds_of(name):
                    files[name, seed] = self.folder / "trials" / f"{stem}-{seed}.json"
        return files


Result = TypeVar("Result", bound=Experiment)


def short_digest(value: object) -> str:
    """Return 16 hexadecimal digits that identify some JSON data."""
    return hashlib.sha256(as_json(value).encode()).hexdigest()[:16]


def as_dicts(rows: Iterable[Any]) -> list[dict[str, Any]]:
    """Convert named tuples to dicts, so that JSON keeps the names of their fields."""
    return [row._asdict() for row in rows]


def failure_lines(failures: Iterable[Any]) -> list[str]:
    """Return lines of text that report failed training runs.

    Runs with the same learner, benchmark task (if any) and error share a line that lists the seeds.

    Args:
        failures: A `Failure` or a `TaskFailure` for each run.
    """
    seeds = defaultdict(list)
    for one in failures:
        place = f" on {one.task}" if hasattr(one, "task") else ""
        seeds[one.algo + place, one.error].append(one.seed)
    return [
        f"Failed: {who}, seeds {short_repr(seeds[who, error])}: {error}" for who, error in seeds
    ]


def run_experiment(
    kind: type[Result],
    trainings: Mapping[str, Training],
    request: dict[str, Any],
    out: str | Path,
    force: bool,
    workers: int | None,
    scheduler: str | None,
    progress: Progress,
) -> Result:
    """Train each learner with each seed, save the results in a folder, and return them.

    Runs that the folder already holds, from the same settings and code, are reused.

    Args:
        kind: The class of the result: `Comparison` or `Benchmark`.
        trainings: The specification of the runs of each learner in each game, by name.
        request: What was asked for, as JSON data to save with the result. Its `entrants` describes
            each of `trainings`, and its `seeds` is the number of seeds.
        out: The folder.
        force: Whether to make every run anew, or to replace other results in the folder.
        workers: How many runs to make at once on this machine. None means one for each core.
        scheduler: The address of a Dask scheduler to use in place of this machine.
        progress: Called with the number of runs that have ended, and their total.

    Raises:
        Interrupted: After Ctrl-C, with the result of the runs that had ended.
    """
    snapshots = {name: Snapshot(training) for name, training in trainings.items()}
    origin = made_by({name: snapshot.digest for name, snapshot in snapshots.items()})
    tracks = {name: training.track for name, training in trainings.items()}
    result = kind(json.loads(as_json(request)), origin, Path(out), tracks)
    folder = experiment_folder(result, out, force)
    files, old = result._trial_files(), folder.existing_manifest()
    saved = {} if force and old and folder.is_same_request(old) else result.curves
    curves = {name: saved.get(name, {}) for name in trainings}

    def run_missing() -> None:
        missing = [(name, seed) for name, seed in result._trials() if seed not in curves[name]]
        jobs = (Job(name, seed, snapshots[name]) for name, seed in missing)
        total = result._runs_wanted
        reused = total - len(missing)
        with open_pool(workers, scheduler) as pool:
            if not old:  # Claim the folder, and let `load` read it even if this process is killed.
                folder.write({"interrupted": True, "tracks": tracks}, {})
            progress(reused, max(total, 1))
            for done, ((name, seed, _), outcome) in enumerate(run_jobs_in(pool, jobs), reused + 1):
                if isinstance(outcome, str):
                    result.failures.append(result._failure(name, seed, outcome))
                else:
                    _save_trial(files.get((name, seed)), outcome)
                    curves[name][seed] = np.array(outcome)
                progress(done, total)

    def work() -> Result:
        try:
            run_missing()
        except KeyboardInterrupt:
            raise Interrupted(result) from None
        finally:  # Runs end in any order.
            result.curves = {n: dict(sorted(runs.items())) for n, runs in curves.items() if runs}
            result.failures.sort()
        return result

    run_and_save(work, write_experiment, folder)
    result.folder = folder.path  # Saving may have moved to another folder.
    return result


def _save_trial(path: Path | None, curve: LearningCurve) -> None:
    """Write one finished run's learning curve to `path`, so that a later experiment can reuse it.

    Nothing happens if `path` is None or the write fails. The curve is then still in memory, and is
    saved with the whole experiment's result.
    """
    if path:
        with suppress(InputError, OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_all({path: as_json(curve)})


def experiment_folder(result: Experiment, path: str | Path, force: bool) -> Folder:
    """Return the `Folder` at `path` in which to save a comparison or a benchmark.

    The folder may already hold the same experiment with another number of seeds. If it holds any
    other result, InputError is raised unless `force` is set.
    """
    return result._folder_class(path, result._kind, result.request, force, result.made_by, "seeds")


def write_experiment(result: Experiment, folder: Folder) -> None:
    """Save a comparison or a benchmark in a folder: its tables, plots and HTML report.

    If `folder.force` is set and another experiment is replaced, the files of that experiment's
    individual runs are deleted too.
    """
    manifest, files = result._contents()
    files[PAGE] = render_page(result.report())
    path, before = folder.path, _stored_trial_files(folder.path) if folder.force else set()
    if folder.write(manifest, files) == path and before:
        for replaced in before - _stored_trial_files(path):
            with suppress(OSError):
                replaced.unlink()


def load_experiment(kind: type[Result], folder: Path) -> Result:
    """Load a saved experiment as the class `kind`, such as `Comparison` or `Benchmark`.

    If the process was killed before it saved its results, they are computed from the files of the
    individual runs that had finished.
    """
    stored = load_stored(folder, kind._schema)
    with reporting_damage(folder):
        request = stored.request
        _StoredRequest.model_validate(request)
        # Release 0.1.0 recorded no tracks.
        tracks = {one["name"]: track_by_name(one["algo"]) for one in request["entrants"]}
        result = kind(request, stored.made_by, folder, tracks | stored.tracks, [], stored.format)
        result._restore(stored)
    return result


def _stored_trial_files(folder: Path) -> set[Path]:
    with suppress(ValueError, KeyError, TypeError):
        return set(load_experiment(Experiment, folder)._trial_files().values())
    return set()
