"""The experiment behind `compare` and `benchmark`: every learner on every task with every seed.

An *entrant* is one learner in one game, and a *trial* is an entrant's run with one seed. Each
trial is written to `trials/` as it ends. Its file name holds a digest of its entrant and of the
code that ran it, so a later experiment finds the trials that it can reuse, and no others.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, Interrupted
from holecard._util.files import as_json, read_bytes, write_all
from holecard._util.parallel import Progress
from holecard._util.validation import Rounds, Seed, Seeds, check
from holecard.experiments.run import Checkpoint
from holecard.experiments.snapshot import Snapshot
from holecard.experiments.training import Training
from holecard.experiments.workers import Job, open_pool, run_jobs_in
from holecard.report.blocks import Note, Section, Text, Verdict
from holecard.storage.folder import Folder, run_and_save
from holecard.storage.manifest import Files, Stored, load_stored
from holecard.storage.provenance import MadeBy, is_known, made_by

Result = TypeVar("Result")
Curves: TypeAlias = dict[str, dict[int, Array]]  # [entrant][seed]: an array of `Checkpoint` rows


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
    """The keys that the manifest of every experiment has, even one that was killed."""

    format: int
    request: dict[str, Any]
    made_by: MadeBy

    def experiment(self) -> "Experiment":
        """Return the experiment that the folder is for. Call this within `reporting_damage`."""
        _StoredRequest.model_validate(self.request)
        return Experiment(self.request, self.made_by, numbered=self.format == 1)


def short_digest(value: object) -> str:
    """Return 16 hexadecimal digits that identify some JSON data."""
    return hashlib.sha256(as_json(value).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Experiment:
    """The trials that a request asks for, and the code that makes them.

    Attributes:
        request: `entrants` lists each one's `name` and `Training.describe()`. `seeds` is the
            number of seeds, or None if each entrant has that of its `task`, among `tasks`.
        made_by: The code, with a digest for each entrant.
        numbered: Whether trial files are named by the entrant's position, as in format 1.
    """

    request: dict[str, Any]
    made_by: MadeBy
    numbered: bool = False

    def seeds_of(self, entrant: dict[str, Any]) -> range:
        """Return the seeds that an entrant gets."""
        count = self.request["seeds"] or next(
            task["seeds"] for task in self.request["tasks"] if task["name"] == entrant["task"]
        )
        return range(entrant["seed"], entrant["seed"] + count)

    @property
    def size(self) -> int:
        """The number of trials."""
        return sum(len(self.seeds_of(entrant)) for entrant in self.request["entrants"])

    def trials(self) -> Iterator[tuple[str, int]]:
        """Yield each trial's entrant and seed, in the order in which they are run.

        That is game by game, since few solved games are cached. Within a game it is seed by seed,
        so that a stopped experiment has results for every learner.
        """
        for _, group in groupby(self.request["entrants"], lambda e: (e.get("task"), e.get("game"))):
            seeds = {entrant["name"]: self.seeds_of(entrant) for entrant in group}
            for turn in zip(*seeds.values(), strict=True):
                yield from zip(seeds, turn, strict=True)

    def code_of(self, name: str, label: str = "") -> MadeBy:
        """Return `made_by` with only one entrant's digest, under `label`."""
        return self.made_by | {"learners": {label: self.made_by["learners"][name]}}

    def trial_files(self, folder: Path) -> dict[tuple[str, int], Path]:
        """Return the file of each trial. One whose code is not known has none."""
        files = {}
        for position, entrant in enumerate(self.request["entrants"]):
            name = entrant["name"]
            if self.numbered or is_known(self.code_of(name)):
                stem = position if self.numbered else short_digest([entrant, self.code_of(name)])
                for seed in self.seeds_of(entrant):
                    files[name, seed] = folder / "trials" / f"{stem}-{seed}.json"
        return files

    def read_trials(self, folder: Path) -> Curves:
        """Return the trials that a folder holds. One whose file is damaged counts as missing."""
        budgets = {entrant["name"]: entrant["rounds"] for entrant in self.request["entrants"]}
        curves: Curves = {}
        for (name, seed), path in self.trial_files(folder).items():
            with suppress(ValueError, RecursionError, OSError):
                curve = check("curve", json.loads(read_bytes(path)), list[Checkpoint])
                if curve and curve[-1].rounds == budgets[name] and np.isfinite(curve).all():
                    curves.setdefault(name, {})[seed] = np.array(curve)
        return curves

    def stop_verdict(self, ended: int) -> Verdict:
        """Say how far a stopped experiment got, and how to finish it."""
        resume = " Run it again to make only the missing ones." * is_known(self.made_by)
        return Verdict(f"Stopped after {ended:,} of {self.size:,} runs.{resume}", "warning")

    def reuse_note(self) -> Note | None:
        """Warn if a learner's runs cannot be reused."""
        if all(self.made_by.get("learners", {}).values()):
            return None
        return Note(
            "The code of a learner cannot be identified, as happens in a notebook, so its runs "
            "will not be reused. To be able to resume, put it in a file and give FILE.py:Class."
        )


def count_runs(curves: Curves) -> int:
    """Return the number of finished runs."""
    return sum(map(len, curves.values()))


def failure_lines(failures: Iterable[Any]) -> list[str]:
    """Return a line for each way in which a learner failed, and on which task if there are any."""
    alike = defaultdict(list)
    for one in failures:
        place = f" on {one.task}" if hasattr(one, "task") else ""
        alike[one.algo + place, one.error].append(one.seed)
    return [
        f"Failed: {who}, with seed {seeds[0]}"
        + f" ({len(seeds)} runs in all)" * (len(seeds) > 1)
        + f": {error}"
        for (who, error), seeds in alike.items()
    ]


def failures_section(failures: Iterable[Any], consequence: str) -> Section:
    """List the first fifty kinds of failure, after a sentence on what they mean for the figures."""
    lines = failure_lines(failures)[:50]
    text = [Text(f"{consequence} The same command tries them again.")] if lines else []
    return Section("Runs that failed", [*text, *map(Note, lines)])


def run_experiment(
    trainings: Mapping[str, Training],
    open_folder: Callable[[MadeBy], Folder],
    summarise: Callable[[Experiment, Path, Curves, list[Failure]], Result],
    write: Callable[[Result, Folder], None],
    workers: int | None,
    scheduler: str | None,
    progress: Progress,
) -> Result:
    """Make the trials that a folder lacks, and save the result there.

    Args:
        trainings: Each entrant's training, by name.
        open_folder: Returns the folder, which holds the request, for results of the given code.
        summarise: Builds the result, a dataclass with a `folder`, from the finished runs.
        write: Writes the result to the folder.
        workers: How many runs to make at once on this machine. None means one for each core.
        scheduler: The address of a Dask scheduler to use in place of this machine.
        progress: Called with the number of runs that have ended, and their total.

    Raises:
        Interrupted: After Ctrl-C, with the result of the runs that had ended.
    """
    snapshots = {name: Snapshot(training) for name, training in trainings.items()}
    folder = open_folder(made_by({name: one.digest for name, one in snapshots.items()}))
    experiment = Experiment(folder.request, folder.made_by)
    files, old = experiment.trial_files(folder.path), folder.existing_manifest()
    afresh = folder.force and old and folder.is_same_request(old)
    saved = {} if afresh else experiment.read_trials(folder.path)
    curves: Curves = {name: saved.get(name, {}) for name in trainings}
    failures: list[Failure] = []

    def run_missing() -> None:
        missing = [(name, seed) for name, seed in experiment.trials() if seed not in curves[name]]
        jobs = (Job(name, seed, snapshots[name]) for name, seed in missing)
        total = experiment.size
        with open_pool(workers, scheduler) as pool:
            if not old:  # Claim the folder, and let `load` read it even if this process is killed.
                tracks = {name: training.track for name, training in trainings.items()}
                folder.write({"interrupted": True, "tracks": tracks}, {})
            progress(reused := total - len(missing), max(total, 1))
            for done, ((name, seed, _), outcome) in enumerate(run_jobs_in(pool, jobs), reused + 1):
                if isinstance(outcome, str):
                    failures.append(Failure(name, seed, outcome))
                else:
                    _save_trial(files.get((name, seed)), outcome)
                    curves[name][seed] = np.array(outcome)
                progress(done, total)

    def summary() -> Result:
        in_order = {name: dict(sorted(runs.items())) for name, runs in curves.items() if runs}
        return summarise(experiment, folder.path, in_order, sorted(failures))

    def work() -> Result:
        try:
            run_missing()
        except KeyboardInterrupt:
            raise Interrupted(summary()) from None
        return summary()

    result: Any = run_and_save(work, write, folder)
    return replace(result, folder=folder.path)  # Saving may have moved to another folder.


def _save_trial(path: Path | None, curve: list[Checkpoint]) -> None:
    """Write a trial if possible. Otherwise it is still in memory, and is saved with the result."""
    if path:
        with suppress(InputError, OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_all({path: as_json(curve)})


def write_experiment(folder: Folder, results: dict[str, Any], files: Files) -> None:
    """Write a result. With `force`, delete the trials of the experiment that it replaces."""
    path, before = folder.path, _stored_trial_files(folder.path) if folder.force else set()
    if folder.write(results, files) == path and before:
        for replaced in before - _stored_trial_files(path):
            with suppress(OSError):
                replaced.unlink()


def _stored_trial_files(folder: Path) -> set[Path]:
    with suppress(ValueError, KeyError, TypeError):
        return set(load_stored(folder, StoredExperiment).experiment().trial_files(folder).values())
    return set()
