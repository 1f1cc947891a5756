"""Running the benchmark."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import SkipValidation

from holecard._util.parallel import Progress, no_progress
from holecard._util.validation import PathLike, Seeds, Workers, checked
from holecard.experiments.api import Entrant
from holecard.experiments.benchmark_plan import plan_of
from holecard.experiments.benchmark_result import Benchmark
from holecard.experiments.benchmark_runs import benchmark_of, trials_of
from holecard.experiments.benchmark_saved import BenchmarkFolder, write_benchmark
from holecard.experiments.trials import run_trials, short_digest
from holecard.report.progress import with_progress_bar
from holecard.storage.folder import run_and_save
from holecard.storage.provenance import made_by


@with_progress_bar("Benchmarking")
@checked
def benchmark(
    learners: SkipValidation[Entrant | Sequence[Entrant]],
    tasks: str | Sequence[str] | None = None,
    seeds: Seeds | None = None,
    *,
    workers: Workers | None = None,
    scheduler: str | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress = no_progress,
) -> Benchmark:
    """Run learners on frozen tasks, and set them among the built-in ones.

    `learners` are named as in `compare`. By default each gets all the tasks that it can observe,
    but only a `BatchLearner` gets those with counting. Any `seeds` but a task's own number give a
    result that is not the standard one.

    Each finished run is kept in `out`, so the same call again, or with more seeds, tasks or
    learners, does only what is missing.
    """
    listed = list(learners) if isinstance(learners, list | tuple) else [learners]
    entrants, request = plan_of(listed, tasks, seeds)
    kinds = {name: training.kind for name, training in entrants.items() if training.kind}
    out = out or Path("runs", f"benchmark-{short_digest(request | {'seeds': None})}")
    folder = BenchmarkFolder(out, request, force, made_by(kinds))

    def run() -> Benchmark:
        trials = trials_of(folder.path, folder.request, folder.made_by)
        curves, failures = run_trials(entrants, trials, folder, workers, scheduler, progress)
        return benchmark_of(folder.path, folder.request, folder.made_by, curves, failures)

    return replace(run_and_save(run, write_benchmark, folder), folder=folder.path)
