"""`holecard.save` and `holecard.load`, which pass a result to the module that stores its kind."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import SkipValidation

from holecard._util.errors import InputError
from holecard._util.files import as_json
from holecard._util.process import stoppable
from holecard._util.validation import PathLike, checked
from holecard.agents.scoreboard import save_score
from holecard.checking.result import Check, load_check, write_check
from holecard.counting.card import Card, card_request, write_card
from holecard.counting.count import count_request, write_count
from holecard.counting.loading import load_count, load_ranking
from holecard.counting.ranking import Ranking, write_ranking
from holecard.counting.run import CountRun
from holecard.diagnosing.diagnosis import Diagnosis, save_diagnosis
from holecard.exact.score import Score
from holecard.experiments.benchmark import Benchmark
from holecard.experiments.comparison import Comparison
from holecard.experiments.experiment import experiment_folder, load_experiment, write_experiment
from holecard.experiments.run import Run, load_run, run_folder, write_run
from holecard.storage.folder import Folder
from holecard.storage.manifest import parse_manifest


def _request_of(run: CountRun, folder: Path) -> dict[str, Any]:
    """Return the arguments to record in `run.json` when saving a card-counting run in `folder`.

    These arguments identify the result, so that a different one is not overwritten. They normally
    include the betting scheme. But a learned counter chooses its own bets, and its folder was first
    saved without them. If `folder` already holds this run in that form, the form is kept, so that
    saving again is not refused as a different result.
    """
    with suppress(InputError):
        saved = parse_manifest(folder)
        ours = json.loads(as_json([run.request, run.betting.as_json()]))
        if [saved["request"], saved.get("betting")] == ours:
            return run.request
    return count_request(run.request, run.betting)


@checked
def save(
    run: SkipValidation[
        Run | CountRun | Ranking | Comparison | Benchmark | Card | Score | Check | Diagnosis
    ],
    folder: PathLike,
    force: bool = False,
) -> Path:
    """Save a result in a folder, with its data and an HTML report.

    Args:
        run: What `train`, `count`, `rank`, `indices`, `compare`, `benchmark`, `score`, `check`
            or `diagnose` returned.
        folder: The folder to write, which need not exist.
        force: Whether to replace a different result in the folder.

    Returns:
        The path that was written. If `folder` holds a longer or more complete result that must be
        kept, this is a new folder beside it.

    Raises:
        InputError: The folder holds a different result, or cannot be written.

    Example:
        >>> import holecard
        >>> folder = holecard.save(holecard.score("never-bust", "gymnasium"), "my-score")
        >>> (folder / "report.html").exists()
        True
    """
    with stoppable() as handler, handler.deferring():
        if isinstance(run, Run):
            place = run_folder(folder, run.training, force, run.made_by)
            write_run(run, place)
        elif isinstance(run, CountRun):
            place = Folder(folder, "count", _request_of(run, Path(folder)), force, run.made_by)
            write_count(run, place)
        elif isinstance(run, Ranking):
            place = Folder(folder, "rank", run.request, force, run.best.made_by)
            for row in run.results:
                save(run.runs[row.name], Path(folder, row.folder), force)
            write_ranking(run, place)
        elif isinstance(run, Card):
            place = Folder(folder, "indices", card_request(run), force)
            write_card(run, place)
        elif isinstance(run, Comparison | Benchmark):
            place = experiment_folder(run, folder, force)
            write_experiment(run, place)
        elif isinstance(run, Score):
            place = save_score(run, folder, force)
        elif isinstance(run, Check):
            place = Folder(folder, "check", run.request, force)
            write_check(run, place)
        elif isinstance(run, Diagnosis):
            place = save_diagnosis(run, folder, force)
        else:
            raise InputError(
                "Only what holecard.train, count, rank, indices, compare, benchmark, score, "
                "check or diagnose returned can be saved."
            )
    if handler.signalled:
        raise KeyboardInterrupt
    return place.path


@checked
def load(folder: PathLike) -> Run | CountRun | Ranking | Comparison | Benchmark | Check:
    """Load a result from the folder in which this or any earlier release of holecard saved it.

    Args:
        folder: A folder saved from `train`, `count`, `rank`, `compare`, `benchmark` or `check`.

    Returns:
        The result, of the type that the function which made it returns.

    Raises:
        InputError: The folder holds no such result, or one of its files is damaged or was edited.

    Example:
        >>> import holecard
        >>> _ = holecard.train("gymnasium", algo="q-learning", rounds=100, out="my-run")
        >>> holecard.load("my-run").rounds
        100
    """
    folder = Path(folder)
    match parse_manifest(folder)["kind"]:
        case "train":
            return load_run(folder)
        case "count":
            return load_count(folder)
        case "rank":
            return load_ranking(folder)
        case "check":
            return load_check(folder)
        case "compare":
            return load_experiment(Comparison, folder)
        case "benchmark":
            return load_experiment(Benchmark, folder)
    raise InputError(
        f"{folder} holds no run. Name a folder made by train, count, compare or benchmark."
    )
