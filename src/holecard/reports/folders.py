"""What goes into each kind of folder. Pages are imported late: Matplotlib is slow to load."""

from collections.abc import Callable
from typing import Any, TypeVar

from holecard.counting.ramp import Betting
from holecard.experiments.comparison import Comparison, Result
from holecard.experiments.counting import CountRun
from holecard.experiments.folder import Folder
from holecard.experiments.published.results import Figure, Reproduction
from holecard.experiments.saved import pack_count, pack_run
from holecard.experiments.training import Run
from holecard.support.errors import Interrupted
from holecard.support.files import as_csv
from holecard.support.threads import uninterrupted

Work = TypeVar("Work")


def kept(
    work: Callable[[], Work], write: Callable[[Work, Folder], None], folder: Folder | None
) -> Work:
    """Do the work and write what comes of it, also when Ctrl-C cuts it short."""
    if not folder:
        return work()
    try:
        done = work()
    except Interrupted as stop:
        with uninterrupted():
            write(stop.run, folder)
        raise Interrupted(stop.run, folder.path) from None
    with uninterrupted():
        write(done, folder)
    return done


def write_run(run: Run, folder: Folder) -> None:
    from holecard.reports.pages import run_page

    results, files = pack_run(run)
    folder.write(results, files | {"report.html": run_page(run)})


def count_request(request: dict[str, Any], betting: Betting) -> dict[str, Any]:
    return request | {"betting": betting.model_dump()}


def write_count(run: CountRun, folder: Folder) -> None:
    from holecard.reports.count_page import count_page

    results, files = pack_count(run)
    folder.write(results, files | {"report.html": count_page(run)})


def comparison_results(comparison: Comparison) -> dict[str, Any]:
    return {
        "results": [result._asdict() for result in comparison.results],
        "contests": comparison.contests(),
        "references": comparison.references(),
        "failures": [failure._asdict() for failure in comparison.failures],
    }


def write_comparison(comparison: Comparison, folder: Folder) -> None:
    from holecard.reports.drawing import as_png
    from holecard.reports.learning_figures import compared
    from holecard.reports.pages import comparison_page

    files: dict[str, str | bytes] = {
        "results.csv": as_csv(Result._fields, comparison.results),
        "curves.csv": comparison.curves_csv(),
        "report.html": comparison_page(comparison),
    }
    if comparison.results:
        files["regret.png"] = as_png(compared(comparison, "Rounds"))
    folder.write(comparison_results(comparison), files)


def reproduction_results(reproduction: Reproduction) -> dict[str, Any]:
    return {"rows": [figure._asdict() for figure in reproduction.rows]}


def write_reproduction(reproduction: Reproduction, folder: Folder) -> None:
    from holecard.reports.published_pages import reproduction_page

    files = reproduction.files | {
        "results.csv": as_csv(Figure._fields, reproduction.rows),
        "report.html": reproduction_page(reproduction),
    }
    folder.write(reproduction_results(reproduction), files)
