"""Render a `Report` as HTML: a page that needs no network, or the output of a notebook cell.

The markup of each block is in `blocks.html`, and the style in `style.css`.
"""

import base64
from functools import cache
from typing import TYPE_CHECKING, Any

from holecard.report.blocks import Plot, Report

if TYPE_CHECKING:
    from jinja2 import Environment
    from matplotlib.figure import Figure


class Reportable:
    """Base class of a result that builds a `Report`, and so can show itself in a notebook."""

    def report(self) -> Report:
        """Build the result's `Report`, for display in a terminal, web page or notebook."""
        raise NotImplementedError

    def figures(self) -> dict[str, "Figure"]:
        """Draw the plots that appear in the result's HTML report.

        Returns:
            Matplotlib figures, by name.

        Example:
            >>> import holecard
            >>> run = holecard.train("gymnasium", algo="q-learning", rounds=100)
            >>> "regret" in run.figures()
            True
        """
        return self.report().figures()

    def _repr_html_(self) -> str:
        return render_cell(self)


def render_page(report: Report) -> str:
    """Render a report as a complete, self-contained HTML page, with every section expanded."""
    return render_template("report/page.html", report=report)


def render_cell(result: Any) -> str:
    """Return `result.report()` as an HTML fragment for a notebook, with its sections folded.

    A named tuple cannot inherit from `Reportable`, so its `_repr_html_` calls this.
    """
    return render_template("report/cell.html", report=result.report())


def render_template(name: str, **content: Any) -> str:
    """Fill in the Jinja template whose path within the package is `name`."""
    return _templates().get_template(name).render(content)


def _data_url(plot: Plot) -> str:
    from holecard.report.plots import as_png

    return "data:image/png;base64," + base64.b64encode(as_png(plot.draw())).decode()


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader("holecard", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(data_url=_data_url, type_name=lambda block: type(block).__name__)
    return templates
