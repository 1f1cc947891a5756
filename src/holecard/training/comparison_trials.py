"""A comparison's single runs. Each is kept as it ends, and is used again only by the same code."""

import hashlib
import json
import secrets
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from holecard.runs.folder import Folder
from holecard.runs.manifest import Manifest
from holecard.runs.provenance import MadeBy, is_known
from holecard.support.checks import check
from holecard.support.errors import InputError
from holecard.support.files import as_json, write_all
from holecard.support.reading import read_bytes
from holecard.support.threads import Progress, cores
from holecard.training.comparison import Comparison, Curves, Failure, results_of
from holecard.training.measures import Milestone, measure_of
from holecard.training.sweep import Sweep
from holecard.training.workers import connect, on_cluster, on_threads

TrialFiles = dict[tuple[str, int], Path]  # [algo, seed]: the file of that run


def describe(sweep: Sweep) -> dict[str, Any]:
    entrants = [{"name": name} | t.describe() for name, t in sweep.entrants.items()]
    return {"seeds": sweep.seeds, "entrants": entrants}


def short_digest(value: object) -> str:
    return hashlib.sha256(as_json(value).encode()).hexdigest()[:16]


def _stem(entrant: dict[str, Any], made_by: MadeBy) -> str:
    """The start of an entrant's file names: a digest of all but the seed that decides a run."""
    code = made_by | {"learners": {"": made_by["learners"][entrant["name"]]}}
    return short_digest([entrant, code]) if is_known(code) else secrets.token_hex(8)


def _files(folder: Path, request: dict[str, Any], stems: list[str]) -> TrialFiles:
    return {
        (entrant["name"], seed): folder / "trials" / f"{stem}-{seed}.json"
        for stem, entrant in zip(stems, request["entrants"], strict=True)
        for seed in range(entrant["seed"], entrant["seed"] + request["seeds"])
    }


def trials_in(folder: Path, manifest: Manifest) -> TrialFiles:
    """The files of a saved comparison. Format 1 numbered its entrants."""
    request = manifest["request"]
    if manifest["format"] == 1:
        stems = [str(number) for number in range(len(request["entrants"]))]
    else:
        stems = [_stem(entrant, manifest["made_by"]) for entrant in request["entrants"]]
    return _files(folder, request, stems)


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


def run_comparison(
    sweep: Sweep, folder: Folder, workers: int | None, scheduler: str | None, progress: Progress
) -> Comparison:
    entrants, request = sweep.entrants, folder.request
    tracks = {name: training.track for name, training in entrants.items()}
    stems = [_stem(entrant, folder.made_by) for entrant in request["entrants"]]
    trials = _files(folder.path, request, stems)
    there = folder.occupant()
    afresh = folder.force and there and folder.asks_the_same(there)
    curves = read_trials({} if afresh else trials, request)
    seeds = range(sweep.first_seed, sweep.first_seed + sweep.seeds)  # Each learner gets its turn.
    missing = [(name, seed) for seed in seeds for name in entrants if seed not in curves[name]]
    jobs = (((name, seed), replace(entrants[name], seed=seed)) for name, seed in missing)
    failures = []
    with ExitStack() as stack:
        if scheduler:
            outcomes = on_cluster(jobs, stack.enter_context(connect(scheduler)))
        else:
            outcomes = on_threads(jobs, workers or cores())
        stack.enter_context(closing(outcomes))
        if not there:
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

    curves = in_seed_order(curves)
    results = results_of(curves, sweep.rules, measure_of(request), tracks)
    return Comparison(
        sweep.rules, results, sorted(failures), folder.path, curves, request, folder.made_by
    )
