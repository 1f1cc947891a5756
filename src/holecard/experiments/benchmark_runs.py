"""A benchmark's single runs, and the result that they add up to."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from holecard.experiments import trials
from holecard.experiments.benchmark_records import Record, Records, shipped
from holecard.experiments.benchmark_result import Benchmark, Failure
from holecard.experiments.trials import Curves, TrialFiles, stem_of, trial_file
from holecard.storage.provenance import MadeBy


def _seeds(request: dict[str, Any]) -> dict[str, int]:
    return {task["name"]: request["seeds"] or task["seeds"] for task in request["tasks"]}


def trials_of(folder: Path, request: dict[str, Any], made_by: MadeBy) -> TrialFiles:
    seeds, files = _seeds(request), {}
    for entrant in request["entrants"]:
        stem = stem_of(entrant, made_by)
        for seed in range(seeds[entrant["task"]]):
            files[entrant["name"], seed] = trial_file(folder, stem, seed)
    return files


def _records(request: dict[str, Any], made_by: MadeBy, curves: Curves) -> dict[str, Records]:
    """A figure from only the seeds that ended well would flatter a learner, so it gets none."""
    seeds, entrants_of = _seeds(request), defaultdict(list)
    for entrant in request["entrants"]:
        entrants_of[entrant["task"], entrant["label"]].append(entrant)
    records: dict[str, Records] = {task: {} for task in seeds}
    for (task, algo), entrants in entrants_of.items():
        games = [list(curves.get(entrant["name"], {}).values()) for entrant in entrants]
        if all(len(runs) == seeds[task] for runs in games):
            rounds, _, figures = np.moveaxis(np.mean(games, axis=0), -1, 0)  # [seed, checkpoint]
            entrant = entrants[0]
            code = made_by | {"learners": {algo: made_by["learners"][entrant["name"]]}}
            marks = rounds[0].astype(int).tolist()
            records[task][algo] = Record(entrant["track"], marks, figures.tolist(), code)
    return records


def benchmark_of(
    folder: Path,
    request: dict[str, Any],
    made_by: MadeBy,
    curves: Curves,
    failed: list[trials.Failure],
) -> Benchmark:
    places = {one["name"]: (one["task"], one["game"], one["label"]) for one in request["entrants"]}
    failures = [Failure(*places[name], seed, error) for name, seed, error in failed]
    built_in = {
        task: {algo: record.first(seeds) for algo, record in shipped(task).items()}
        for task, seeds in _seeds(request).items()
    }
    records = _records(request, made_by, curves)
    return Benchmark(failures, folder, records, built_in, request, made_by)
