"""A benchmark to files and back."""

import json
from pathlib import Path
from typing import Any

from holecard._util.files import read_bytes
from holecard._util.validation import Seeds, check
from holecard.experiments.benchmark_records import as_fields, as_text, read_records
from holecard.experiments.benchmark_result import Benchmark, Failure
from holecard.experiments.benchmark_runs import benchmark_of, trials_of
from holecard.experiments.benchmark_tables import latex_table, results_csv, summary_csv
from holecard.experiments.trials import in_seed_order, read_trials
from holecard.storage.folder import Folder
from holecard.storage.manifest import Files, Manifest, read_manifest, reporting_damage
from holecard.storage.provenance import MadeBy

SEEDS, MAX_SEEDS_BYTES = "seeds.json", 100_000_000


def _nested(ours: list[Any], theirs: list[Any]) -> bool:
    return all(one in theirs for one in ours) or all(one in ours for one in theirs)


class BenchmarkFolder(Folder):
    """With more or fewer seeds, tasks or learners, it is the same work taken more or less far."""

    def __init__(
        self, path: str | Path, request: dict[str, Any], force: bool, made_by: MadeBy
    ) -> None:
        super().__init__(path, "benchmark", request, force, made_by, growing="seeds")

    def is_same_request(self, there: Manifest) -> bool:
        if there["kind"] != self.kind or not isinstance(there["request"], dict):
            return False
        theirs = there["request"].get("entrants")
        return isinstance(theirs, list) and _nested(self.request["entrants"], theirs)


def benchmark_results(result: Benchmark) -> dict[str, Any]:
    return {
        "results": [row._asdict() for row in result.results],
        "built_in": [row._asdict() for row in result.built_in],
        "skipped": [one._asdict() for one in result.skipped],
        "failures": [one._asdict() for one in result.failures],
        "standard": result.standard,
    }


def write_benchmark(result: Benchmark, folder: Folder) -> None:
    from holecard.experiments.benchmark_figures import as_pdf
    from holecard.experiments.benchmark_page import benchmark_page

    figures = result.figures()
    groups = {"results": result.records, "built_in": result.built_in_records}
    by_seed = {
        group: {task: as_fields(records) for task, records in by_task.items()}
        for group, by_task in groups.items()
    }
    files: Files = {
        "report.html": benchmark_page(result, figures),
        "results.csv": results_csv(result),
        "table.csv": summary_csv(result),
        "table.tex": latex_table(result),
        SEEDS: as_text(by_seed),
        **{f"{task}.pdf": as_pdf(figure) for task, figure in figures.items()},
    }
    runs = len(trials_of(folder.path, result.request, result.made_by))
    extent = {"length": runs, "interrupted": result.interrupted}
    folder.write(benchmark_results(result) | extent, files)


def load_benchmark(folder: Path) -> Benchmark:
    """Among the built-in results that it had. One that was stopped gives the tasks that ended."""
    saved = read_manifest(folder)
    with reporting_damage(folder):
        request, made_by = saved["request"], saved["made_by"]
        check("seeds", request["seeds"], Seeds | None)
        if "results" in saved:
            by_seed = json.loads(read_bytes(folder / SEEDS, MAX_SEEDS_BYTES))
            ours, theirs = (
                {task: read_records(fields) for task, fields in by_seed[group].items()}
                for group in ("results", "built_in")
            )
            failures = check("failures", saved["failures"], list[Failure])
            result = Benchmark(failures, folder, ours, theirs, request, made_by)
        else:
            curves = in_seed_order(read_trials(trials_of(folder, request, made_by), request))
            result = benchmark_of(folder, request, made_by, curves, [])
        benchmark_results(result)  # So that damage shows now.
    return result
