"""A comparison to files and back."""

import csv
import io
import math
from contextlib import suppress
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np

from holecard._util.errors import InputError
from holecard._util.files import as_csv, read_bytes
from holecard._util.validation import Seeds, check
from holecard.experiments.comparison import Comparison, Contest, results_of
from holecard.experiments.comparison_trials import trials_in
from holecard.experiments.measures import REGRET, CounterResult, Measure, Result, measure_of
from holecard.experiments.trials import Curves, Failure, in_seed_order, read_trials
from holecard.game.rules import Rules
from holecard.learners.registry import track_by_name
from holecard.storage.folder import Folder
from holecard.storage.manifest import Files, read_manifest, reporting_damage
from holecard.storage.provenance import MadeBy

CURVES, MAX_CURVES_BYTES = "curves.csv", 1_000_000_000


def comparison_folder(
    path: str | Path, request: dict[str, Any], force: bool, made_by: MadeBy
) -> Folder:
    return Folder(path, "compare", request, force, made_by, growing="seeds")


def comparison_results(comparison: Comparison) -> dict[str, Any]:
    return {
        "results": [result._asdict() for result in comparison.results],
        "contests": comparison.contests(),
        "references": comparison.references(),
        "failures": [failure._asdict() for failure in comparison.failures],
    }


def _curves_csv(curves: Curves, measure: Measure) -> str:
    rows = (
        (algo, seed, int(rounds), *figures)
        for algo, by_seed in curves.items()
        for seed, curve in by_seed.items()
        for rounds, *figures in curve.tolist()
    )
    return as_csv(["algo", "seed", "rounds", "seconds", measure.name], rows)


def _read_curves(folder: Path, runs_of: dict[str, int]) -> Curves:
    """Runs are matched to names by their order, since a name may have been escaped."""
    text = read_bytes(folder / CURVES, MAX_CURVES_BYTES).decode()
    _, *rows = csv.reader(io.StringIO(text, newline=""))
    runs = (
        (int(seed), np.array([point for _, _, *point in points], float))
        for (_, seed), points in groupby(rows, key=lambda row: row[:2])
    )
    return {algo: dict(islice(runs, count)) for algo, count in runs_of.items()}


def _agree(measure: Measure, found: Result | CounterResult, saved: Result | CounterResult) -> bool:
    same = math.isclose(measure.of(found), measure.of(saved), abs_tol=1e-12)
    return same and found.seeds == saved.seeds


def _trial_files(folder: Path) -> set[Path]:
    with suppress(InputError), reporting_damage(folder):
        return set(trials_in(folder, read_manifest(folder)).values())
    return set()


def write_comparison(comparison: Comparison, folder: Folder) -> None:
    from holecard.experiments.comparison_page import compared, comparison_page
    from holecard.report.plots import as_png

    files: Files = {
        "results.csv": as_csv(comparison.measure.row._fields, comparison.results),
        CURVES: _curves_csv(comparison.curves, comparison.measure),
        "report.html": comparison_page(comparison),
    }
    if comparison.results and comparison.measure is REGRET:
        files["regret.png"] = as_png(compared(comparison, "Rounds"))
    path, before = folder.path, _trial_files(folder.path)
    extent = {"length": comparison.request["seeds"], "interrupted": comparison.interrupted}
    folder.write(comparison_results(comparison) | extent, files)
    if folder.force and folder.path == path:
        for replaced in before - _trial_files(path):
            with suppress(OSError):
                replaced.unlink()


def load_comparison(folder: Path) -> Comparison:
    """With the figures that it had. One that was stopped gives the runs that had ended."""
    saved = read_manifest(folder)
    with reporting_damage(folder):
        request, made_by = saved["request"], saved["made_by"]
        check("seeds", request["seeds"], Seeds)
        rules = Rules(**request["entrants"][0]["rules"])
        measure = measure_of(request)
        tracks = {
            entrant["name"]: track_by_name(entrant["algo"]) for entrant in request["entrants"]
        }
        tracks |= check("tracks", saved.get("tracks", {}), dict[str, str])
        rows = [{"track": tracks[row["algo"]], **row} for row in saved.get("results", [])]
        results = [check("results", row, measure.row) for row in rows]
        tracks |= {result.algo: result.track for result in results}
        seeds = {result.algo: result.seeds for result in results}
        if results and (folder / CURVES).exists():
            curves = _read_curves(folder, {name: seeds[name] for name in tracks if name in seeds})
        else:
            curves = in_seed_order(read_trials(trials_in(folder, saved), request))
        found = results_of(in_seed_order(curves), rules, measure, tracks)
        if "results" not in saved:
            results = found
        if len(found) != len(results) or not all(map(partial(_agree, measure), found, results)):
            raise ValueError("its runs do not give its results")
        failures = check("failures", saved.get("failures", []), list[Failure])
        contests = check("contests", saved.get("contests"), list[Contest] | None)
    return Comparison(rules, results, failures, folder, curves, request, made_by, contests)
