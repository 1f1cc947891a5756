"""Single runs of many. Each is kept as it ends, and is used again only by the same code."""

import hashlib
import json
import secrets
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard._util.files import as_json, read_bytes, write_all
from holecard._util.parallel import Progress, cores
from holecard._util.validation import check
from holecard.experiments.attempt import Key
from holecard.experiments.measures import Milestone
from holecard.experiments.request import Training
from holecard.experiments.workers import connect, on_cluster, on_this_machine
from holecard.storage.folder import Folder
from holecard.storage.provenance import MadeBy, is_known

Curves: TypeAlias = dict[str, dict[int, Array]]  # [entrant][seed]: rows of `Milestone`
TrialFiles: TypeAlias = dict[Key, Path]


class Failure(NamedTuple):
    algo: str
    seed: int
    error: str


def short_digest(value: object) -> str:
    return hashlib.sha256(as_json(value).encode()).hexdigest()[:16]


def stem_of(entrant: dict[str, Any], made_by: MadeBy) -> str:
    """The start of an entrant's file names: a digest of all but the seed that decides a run."""
    code = made_by | {"learners": {"": made_by["learners"][entrant["name"]]}}
    return short_digest([entrant, code]) if is_known(code) else secrets.token_hex(8)


def trial_file(folder: Path, stem: str, seed: int) -> Path:
    return folder / "trials" / f"{stem}-{seed}.json"


def read_trials(trials: TrialFiles, request: dict[str, Any]) -> Curves:
    """The runs that are there. One whose file is damaged counts as missing."""
    budgets = {entrant["name"]: entrant["rounds"] for entrant in request["entrants"]}
    curves: Curves = {name: {} for name in budgets}
    for (name, seed), path in trials.items():
        with suppress(ValueError, RecursionError, OSError):
            curve = check("curve", json.loads(read_bytes(path)), list[Milestone])
            if curve and curve[-1].rounds == budgets[name] and np.isfinite(curve).all():
                curves[name][seed] = np.array(curve)
    return curves


def in_seed_order(curves: Curves) -> Curves:
    """Without the entrants that have no run."""
    return {name: dict(sorted(by_seed.items())) for name, by_seed in curves.items() if by_seed}


def _keep(path: Path, curve: list[Milestone]) -> None:
    """A run that cannot be written is still in memory, and is saved with the rest at the end."""
    with suppress(InputError, OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_all({path: as_json(curve)})


def run_trials(
    entrants: Mapping[str, Training],
    trials: TrialFiles,
    folder: Folder,
    workers: int | None,
    scheduler: str | None,
    progress: Progress,
) -> tuple[Curves, list[Failure]]:
    """Make those of the trials that the folder lacks, in the order given."""
    there = folder.existing_manifest()
    afresh = folder.force and there and folder.is_same_request(there)
    curves = read_trials({} if afresh else trials, folder.request)
    missing = [(name, seed) for name, seed in trials if seed not in curves[name]]
    jobs = (((name, seed), replace(entrants[name], seed=seed)) for name, seed in missing)
    failures = []
    with ExitStack() as stack:
        if scheduler:
            outcomes = on_cluster(jobs, stack.enter_context(connect(scheduler)))
        else:
            outcomes = on_this_machine(jobs, workers or cores())
        stack.enter_context(closing(outcomes))
        if not there:
            tracks = {name: training.track for name, training in entrants.items()}
            folder.write({"interrupted": True, "tracks": tracks}, {})  # No other run may take it.
        done = len(trials) - len(missing)
        progress(done, len(trials))
        for (name, seed), outcome in outcomes:
            if isinstance(outcome, str):
                failures.append(Failure(name, seed, outcome))
            else:
                _keep(trials[name, seed], outcome)
                curves[name][seed] = np.array(outcome)
            done += 1
            progress(done, len(trials))
    return in_seed_order(curves), sorted(failures)
