"""Training and comparing."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, overload

from pydantic import SkipValidation

from holecard._util.errors import InputError
from holecard._util.parallel import Progress, no_progress
from holecard._util.validation import (
    PathLike,
    RoundsLike,
    Seed,
    Seeds,
    Workers,
    checked,
    without_none,
)
from holecard.counting.run import CountRun
from holecard.counting.saved import write_count
from holecard.experiments.comparison import Comparison
from holecard.experiments.comparison_saved import comparison_folder, write_comparison
from holecard.experiments.comparison_trials import describe, run_comparison
from holecard.experiments.request import Observing, training_for
from holecard.experiments.run import Run, run_counter, run_training
from holecard.experiments.saved import run_folder, write_run
from holecard.experiments.sweep import Sweep, read_sweep
from holecard.experiments.trials import short_digest
from holecard.game.rules import RulesLike, read_rules
from holecard.learners.interface import Learner
from holecard.learners.registry import split_settings
from holecard.report.progress import with_progress_bar
from holecard.storage.folder import run_and_save
from holecard.storage.provenance import made_by

Entrant = str | type[Learner] | dict[str, Any]  # A dict has `algo`, and settings.
Learners = Entrant | Path | Sequence[Entrant | Path]


@overload
def train(
    rules: RulesLike = None,
    algo: str | type[Learner] = "model",
    rounds: RoundsLike | None = None,
    seed: Seed = 0,
    *,
    observe: Literal["total", "composition"] = "total",
    workers: Workers | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress = no_progress,
    **options: Any,
) -> Run: ...


@overload
def train(
    rules: RulesLike = None,
    algo: str | type[Learner] = "model",
    rounds: RoundsLike | None = None,
    seed: Seed = 0,
    *,
    observe: Literal["count", "shoe"],
    workers: Workers | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress = no_progress,
    **options: Any,
) -> CountRun: ...


@with_progress_bar("Training")
@checked
def train(
    rules: RulesLike = None,
    algo: str | type[Learner] = "model",
    rounds: RoundsLike | None = None,
    seed: Seed = 0,
    *,
    observe: Observing = "total",
    workers: Workers | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress = no_progress,
    **options: Any,
) -> Run | CountRun:
    """Learn from scratch. Gives a `Run` with its `strategy`, exact `ev` and `regret`, and `curve`.

    `algo` is a name, a `Learner` class or "FILE.py:Class", and `options` are its settings, such as
    `step_size=0.1`. With `observe="count"` or `"shoe"` it learns to count, takes the options
    `system`, `rounding`, `deck_estimate`, `spread` and `test_rounds`, and gives what `count` gives.
    With `out` it writes a run folder. Ctrl-C raises `Interrupted`, whose `run` is what was learned.
    """
    if isinstance(algo, str):
        algo, settings = split_settings(algo)
        for name in settings.keys() & without_none(options):
            raise InputError(f"{name} is given twice. Keep one.")
        options |= settings
    training = training_for(read_rules(rules), algo, observe, rounds, seed, options)
    folder = run_folder(out, training, force) if out else None
    if training.counting:
        return run_and_save(
            lambda: run_counter(training, workers, progress, graded=True), write_count, folder
        )
    return run_and_save(lambda: run_training(training, progress), write_run, folder)


def sweep_fields(learners: Learners) -> dict[str, Any]:
    listed = list(learners) if isinstance(learners, list | tuple) else [learners]
    match listed:
        case [Path() | str() as path] if isinstance(path, Path) or path.lower().endswith(".toml"):
            return read_sweep(Path(path))
    return {"learners": listed}


@with_progress_bar("Comparing")
@checked
def compare(
    learners: SkipValidation[Learners],
    rules: RulesLike = None,
    rounds: RoundsLike | None = None,
    seeds: Seeds | None = None,
    *,
    observe: Observing | None = None,
    first_seed: Seed | None = None,
    workers: Workers | None = None,
    scheduler: str | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress = no_progress,
    **options: Any,
) -> Comparison:
    """Run algorithms over many seeds. `learners` is a list of them, or a sweep file.

    They are ranked by exact regret or, if they observe the count or the shoe, by SCORE. `options`
    are a counter's, as in `train`.

    Each finished run is kept in `out`, so the same call again, or with more seeds, does only what
    is missing. Runs made by other code are never used, and with `force` all are made anew.
    """
    overrides = {
        "rules": rules,
        "rounds": rounds,
        "seeds": seeds,
        "observe": observe,
        "first_seed": first_seed,
    }
    sweep = Sweep(**sweep_fields(learners) | without_none(overrides | options))
    request = describe(sweep)
    kinds = {name: training.kind for name, training in sweep.entrants.items() if training.kind}
    out = out or Path("runs", f"compare-{short_digest(request['entrants'])}")
    folder = comparison_folder(out, request, force, made_by(kinds))
    comparison = run_and_save(
        lambda: run_comparison(sweep, folder, workers, scheduler, progress),
        write_comparison,
        folder,
    )
    return replace(comparison, folder=folder.path)
