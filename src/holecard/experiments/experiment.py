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
    """A run that raised an exception or crashed. `algo` is the name of its entrant."""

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
    """An experiment's manifest. One that was killed has `tracks`, but no results."""

    format: int
    request: dict[str, Any]
    made_by: MadeBy
    tracks: dict[str, str] = {}  # noqa: RUF012


@dataclass(repr=False, eq=False)
class Experiment(Reportable):
    """The base class of `Comparison` and `Benchmark`: a request, and the runs that have ended.

    A subclass derives its tables from `curves` in cached properties. On loading, `_restore` assigns
    the saved values to those properties, so that published intervals never change.

    Attributes:
        request: `entrants` lists the entrants. `seeds` is the number of seeds, or None if each
            entrant has that of its `task`, among `tasks`.
        made_by: The versions and digests of the code that ran, with a digest for each entrant.
        folder: Where it is saved.
        tracks: Each entrant's track, by name.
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
        """For each learner and seed, an array with a row for each checkpoint.

        The columns are rounds, seconds, and regret or SCORE. A damaged trial counts as missing.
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
        """Whether it was stopped before every run had ended."""
        return self._runs_ended < self._runs_wanted

    def report(self) -> Report:
        """Describe the result for the terminal, a page and a notebook."""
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
        """State the main finding of an experiment that was not stopped."""
        raise NotImplementedError

    def _blocks(self) -> Iterable[Block]:
        """Return the report's tables, notes and sections."""
        raise NotImplementedError

    def _contents(self) -> tuple[dict[str, Any], Files]:
        """Return what to save: the manifest's own keys, and the files other than the page."""
        raise NotImplementedError

    def _restore(self, stored: Any) -> None:
        """Assign the saved results to the cached properties. `stored` is a `_schema`."""

    def _failure(self, name: str, seed: int, error: str) -> Any:
        """Return the row of `failures` for an entrant's run."""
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
        """Return `made_by` with only one entrant's digest, under `label`."""
        return self.made_by | {"learners": {label: self.made_by["learners"][name]}}

    def _trials(self) -> Iterator[tuple[str, int]]:
        """Yield each trial's entrant and seed, in the order in which they are run.

        That is game by game, since few solved games are cached. Within a game it is seed by seed,
        so that a stopped experiment has results for every learner.
        """
        for _, group in groupby(self.request["entrants"], lambda e: (e.get("task"), e.get("game"))):
            names = [entrant["name"] for entrant in group]
            yield from ((name, seed) for seed in self._seeds_of(names[0]) for name in names)

    def _trial_files(self) -> dict[tuple[str, int], Path]:
        """Return the file of each trial. One whose code is not known has none."""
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
    """Convert named tuples for JSON."""
    return [row._asdict() for row in rows]


def failure_lines(failures: Iterable[Any]) -> list[str]:
    """Return a line for each way in which a learner failed, and on which task if there are any."""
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
    """Make the trials that a folder lacks, and save the result there.

    Args:
        kind: The class of the result.
        trainings: Each entrant's training, by name.
        request: What to store as the result's `request`.
        out: The folder.
        force: Whether to make every trial anew, or to replace other results in the folder.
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
    """Write a trial if possible. Otherwise it is still in memory, and is saved with the result."""
    if path:
        with suppress(InputError, OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_all({path: as_json(curve)})


def experiment_folder(result: Experiment, path: str | Path, force: bool) -> Folder:
    """Return a folder to save a result in. The same request with more seeds carries on there."""
    return result._folder_class(path, result._kind, result.request, force, result.made_by, "seeds")


def write_experiment(result: Experiment, folder: Folder) -> None:
    """Write a result. With `force`, delete the trials of the experiment that it replaces."""
    manifest, files = result._contents()
    files[PAGE] = render_page(result.report())
    path, before = folder.path, _stored_trial_files(folder.path) if folder.force else set()
    if folder.write(manifest, files) == path and before:
        for replaced in before - _stored_trial_files(path):
            with suppress(OSError):
                replaced.unlink()


def load_experiment(kind: type[Result], folder: Path) -> Result:
    """Load a saved experiment. If it was killed, its results are those of its trials."""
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
