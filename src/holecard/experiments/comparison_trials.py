"""A comparison's single runs: every entrant with every seed."""

from pathlib import Path
from typing import Any

from holecard._util.parallel import Progress
from holecard.experiments.comparison import Comparison, results_of
from holecard.experiments.measures import measure_of
from holecard.experiments.sweep import Sweep
from holecard.experiments.trials import TrialFiles, run_trials, stem_of, trial_file
from holecard.storage.folder import Folder
from holecard.storage.manifest import Manifest


def describe(sweep: Sweep) -> dict[str, Any]:
    entrants = [{"name": name} | t.describe() for name, t in sweep.entrants.items()]
    return {"seeds": sweep.seeds, "entrants": entrants}


def _files(folder: Path, request: dict[str, Any], stems: list[str]) -> TrialFiles:
    """Seed by seed, so that each learner gets its turn."""
    return {
        (entrant["name"], entrant["seed"] + turn): trial_file(folder, stem, entrant["seed"] + turn)
        for turn in range(request["seeds"])
        for stem, entrant in zip(stems, request["entrants"], strict=True)
    }


def trials_in(folder: Path, manifest: Manifest) -> TrialFiles:
    """The files of a saved comparison. Format 1 numbered its entrants."""
    request = manifest["request"]
    if manifest["format"] == 1:
        stems = [str(number) for number in range(len(request["entrants"]))]
    else:
        stems = [stem_of(entrant, manifest["made_by"]) for entrant in request["entrants"]]
    return _files(folder, request, stems)


def run_comparison(
    sweep: Sweep, folder: Folder, workers: int | None, scheduler: str | None, progress: Progress
) -> Comparison:
    entrants, request = sweep.entrants, folder.request
    stems = [stem_of(entrant, folder.made_by) for entrant in request["entrants"]]
    trials = _files(folder.path, request, stems)
    curves, failures = run_trials(entrants, trials, folder, workers, scheduler, progress)
    tracks = {name: training.track for name, training in entrants.items()}
    results = results_of(curves, sweep.rules, measure_of(request), tracks)
    return Comparison(sweep.rules, results, failures, folder.path, curves, request, folder.made_by)
