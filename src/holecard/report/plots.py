"""The style that all plots share. Importing this module imports Matplotlib, which is slow."""

import io
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, NullFormatter

# Okabe and Ito's palette, which colour-blind readers can tell apart, then three of Paul Tol's.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#000000", "#882255", "#999933", "#332288"),
)
GREY = "#666666"
LOG_FLOOR = 1e-5  # A logarithmic axis cannot show a regret of 0, so it is drawn here, in points.
# In inches: room for an axis's label and ticks such as −0.0025, and for a title above each panel.
_LEFT, _RIGHT, _BOTTOM, _TOP, _TITLE = 0.98, 0.15, 0.5, 0.06, 0.24


class NotebookFigure(Figure):
    """A figure that a notebook can show even if pyplot has never been used there.

    Args:
        width: The width in inches.
        height: The height in inches.
        margins: Fixed places for the axes, as Matplotlib's `subplots_adjust` takes them. By default
            the axes are fitted around their labels, which doubles the time to render the figure.
    """

    def __init__(self, width: float, height: float, **margins: float) -> None:
        super().__init__((width, height), layout=None if margins else "constrained")
        if margins:
            self.subplots_adjust(**margins)

    def _repr_png_(self) -> bytes:
        return as_png(self, dpi=110)


def panels(
    count: int = 1, height: float = 3.4, width: float = 5.8, *, fixed: bool = False
) -> tuple[Figure, list[Any]]:
    """Return a figure, sized in inches, and its `count` stacked axes, which share the x axis.

    With `fixed`, the figure has set margins and so renders in half the time. They leave room for
    axis labels, for numbers as ticks, and, if there are several panels, for a title on each.
    """
    margins = {}
    if fixed:
        title = _TITLE if count > 1 else 0
        panel_height = (height - _BOTTOM) / count - _TOP - title
        margins = {
            "left": _LEFT / width,
            "right": 1 - _RIGHT / width,
            "bottom": _BOTTOM / height,
            "top": 1 - (_TOP + title) / height,
            "hspace": (_TOP + title) / panel_height,
        }
    figure = NotebookFigure(width, height, **margins)
    axes = list(figure.subplots(count, sharex=True, squeeze=False)[:, 0])
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
        panel.set_axisbelow(True)
    return figure, axes


def in_thousands(axis: Any) -> None:
    """Label a Matplotlib axis's ticks with short forms of large numbers, such as 10k, 1M and 1B."""
    axis.set_major_formatter(FuncFormatter(lambda x, _: EngFormatter(sep="")(x).replace("G", "B")))


def log_axes(panel: Any, xlabel: str, ylabel: str = "Exact regret, points") -> None:
    """Make both axes of the Matplotlib `Axes` `panel` logarithmic, and label them.

    Ticks are written as plain decimals, or as 10k and 1M on an x axis labelled "Rounds".
    """
    panel.set(xscale="log", yscale="log", xlabel=xlabel, ylabel=ylabel)

    def decimal(value: float, _: object = None) -> str:
        return f"{value:.6f}".rstrip("0").rstrip(".")

    def minor_label(value: float, _: object) -> str:
        # A short axis may hold only one power of ten, which alone would not show its scale.
        low, high = panel.get_ylim()
        first_digits = "123456789" if high < 10 * low else "25" if high < 100 * low else ""
        return decimal(value) if f"{value:e}"[0] in first_digits else ""

    panel.xaxis.set(major_formatter=FuncFormatter(decimal), minor_formatter=NullFormatter())
    panel.yaxis.set_major_formatter(decimal)
    panel.yaxis.set_minor_formatter(minor_label)
    if xlabel == "Rounds":
        in_thousands(panel.xaxis)


def reference_line(panel: Any, level: float, name: str) -> None:
    """Draw a dashed horizontal line at `y = level` on the plot `panel`, and label it `name`."""
    panel.axhline(level, color=GREY, linestyle="--", linewidth=1)
    panel.text(
        0.01, level, name, transform=panel.get_yaxis_transform(), va="bottom", color=GREY, size=9
    )


def literal_label(label: str) -> str:
    """Escape a user's text, cut to 60 characters, so that a Matplotlib legend shows it literally.

    Matplotlib would otherwise read `$...$` as mathematics, and hide a label that starts with `_`.
    """
    return " " + label[:60].replace("$", r"\$")


def as_png(figure: Figure, dpi: int = 170) -> bytes:
    """Render a figure as a PNG image."""
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=dpi)
    return image.getvalue()
