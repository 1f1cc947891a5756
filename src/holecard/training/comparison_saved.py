"""A comparison to files and back."""

from typing import Any

from holecard.runs.folder import Folder
from holecard.support.files import as_csv
from holecard.training.comparison import Comparison, Result


def comparison_results(comparison: Comparison) -> dict[str, Any]:
    return {
        "results": [result._asdict() for result in comparison.results],
        "contests": comparison.contests(),
        "references": comparison.references(),
        "failures": [failure._asdict() for failure in comparison.failures],
    }


def write_comparison(comparison: Comparison, folder: Folder) -> None:
    from holecard.pages.drawing import as_png
    from holecard.training.comparison_page import compared, comparison_page

    files: dict[str, str | bytes] = {
        "results.csv": as_csv(Result._fields, comparison.results),
        "curves.csv": comparison.curves_csv(),
        "report.html": comparison_page(comparison),
    }
    if comparison.results:
        files["regret.png"] = as_png(compared(comparison, "Rounds"))
    folder.write(comparison_results(comparison), files)
