"""Running a published experiment, and keeping the result."""

from importlib import import_module
from types import ModuleType
from typing import Any

from holecard._util.errors import InputError, short_repr
from holecard._util.files import as_csv
from holecard._util.parallel import Progress, no_progress
from holecard._util.validation import PathLike, Seeds, Workers, checked
from holecard.published.results import Finding, Reproduction
from holecard.report.progress import with_progress_bar
from holecard.storage.folder import Folder, run_and_save

EXPERIMENTS = ("tutorial", "perez-uribe", "sutton-barto")


def experiment_named(given: str) -> tuple[str, ModuleType]:
    name = given.lower().replace("_", "-").replace("é", "e")
    if name not in EXPERIMENTS:
        raise InputError(
            f"There is no experiment {short_repr(given)}. Use {', '.join(EXPERIMENTS)}."
        )
    return name, import_module(f"holecard.published.{name.replace('-', '_')}")


def reproduction_results(reproduction: Reproduction) -> dict[str, Any]:
    return {"rows": [row._asdict() for row in reproduction.rows]}


def write_reproduction(reproduction: Reproduction, folder: Folder) -> None:
    from holecard.published.page import reproduction_page

    files = reproduction.files | {
        "results.csv": as_csv(Finding._fields, reproduction.rows),
        "report.html": reproduction_page(reproduction),
    }
    folder.write(reproduction_results(reproduction), files)


@with_progress_bar("Reproducing")
@checked
def reproduce(
    name: str,
    seeds: Seeds | None = None,
    *,
    workers: Workers | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress = no_progress,
) -> Reproduction:
    """One of the published experiments: tutorial, perez-uribe or sutton-barto."""
    name, experiment = experiment_named(name)
    seeds = seeds or experiment.SEEDS
    folder = Folder(out, "reproduce", {"name": name, "seeds": seeds}, force) if out else None
    return run_and_save(
        lambda: experiment.reproduce(seeds, workers, progress), write_reproduction, folder
    )
