"""Running a published experiment by name, and saving the result."""

from importlib import import_module

from holecard._util.errors import InputError, short_repr
from holecard._util.files import as_csv
from holecard._util.parallel import Progress, no_progress
from holecard._util.validation import PathLike, Seeds, Workers, checked
from holecard.published.findings import Finding, Reproduction
from holecard.report.html import render_page
from holecard.report.progress import with_progress_bar
from holecard.storage.folder import Folder, run_and_save

EXPERIMENTS = ("tutorial", "perez-uribe", "sutton-barto")
DEFAULT_SEEDS = 100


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
    """Run a published experiment again, and compare its results with ours.

    Args:
        name: "tutorial", "perez-uribe" or "sutton-barto".
        seeds: The number of runs behind each result. The default is 100. The longest runs use a
            tenth as many, and at least 2.
        workers: The number of threads, which does not change the result. The default is all cores.
        out: A folder in which to save the results and the report page.
        force: Whether to replace a different result in `out`.
        progress: A function that is called with the number of runs done and the number in all.

    Returns:
        Our results with their intervals, beside the published ones.

    Raises:
        InputError: There is no such experiment, or `out` may not be written.

    Example:
        >>> import holecard
        >>> first = holecard.reproduce("perez-uribe", seeds=2).rows[0]
        >>> first.what, first.published, round(first.ours, 3)
        ('Hit below 17', 40.7, 40.773)
    """
    known = name.lower().replace("_", "-").replace("é", "e")
    if known not in EXPERIMENTS:
        raise InputError(
            f"There is no experiment {short_repr(name)}. Use {', '.join(EXPERIMENTS)}."
        )
    experiment = import_module(f"holecard.published.{known.replace('-', '_')}")
    seeds = seeds or DEFAULT_SEEDS
    folder = Folder(out, "reproduce", {"name": known, "seeds": seeds}, force) if out else None
    return run_and_save(lambda: experiment.run_experiment(seeds, workers, progress), _write, folder)


def _write(reproduction: Reproduction, folder: Folder) -> None:
    files = reproduction.files | {
        "results.csv": as_csv(Finding._fields, reproduction.rows),
        "report.html": render_page(reproduction.report()),
    }
    folder.write(reproduction.as_json(), files)
