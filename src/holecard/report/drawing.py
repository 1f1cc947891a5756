"""One look for every figure, and figures as parts of a page."""

import base64
import io
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, NullFormatter

# Okabe and Ito's colours, which stay apart for the colour-blind, then some of Tol's.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#000000", "#882255", "#999933", "#332288"),
)
GREY = "#666666"
LEAST_DRAWN = 1e-5  # Points. A log axis has no room for a regret of 0.


class Picture(Figure):
    """A figure that a notebook shows even if pyplot has never been used there."""

    def __init__(self, width: float, height: float) -> None:
        super().__init__((width, height), layout="constrained")

    def _repr_png_(self) -> bytes:
        return as_png(self, dpi=110)


def panels(count: int = 1, height: float = 3.4, width: float = 5.8) -> tuple[Figure, list[Any]]:
    figure = Picture(width, height)
    axes = list(figure.subplots(count, sharex=True, squeeze=False)[:, 0])
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
        panel.set_axisbelow(True)
    return figure, axes


def in_thousands(axis: Any) -> None:
    axis.set_major_formatter(FuncFormatter(lambda x, _: EngFormatter(sep="")(x).replace("G", "B")))


def log_axes(panel: Any, across: str, up: str = "Exact regret, points") -> None:
    panel.set(xscale="log", yscale="log", xlabel=across, ylabel=up)
    for axis in (panel.xaxis, panel.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:.6f}".rstrip("0").rstrip(".")))
        axis.set_minor_formatter(NullFormatter())
    if across == "Rounds":
        in_thousands(panel.xaxis)


def reference_line(panel: Any, level: float, name: str) -> None:
    panel.axhline(level, color=GREY, linestyle="--", linewidth=1)
    panel.text(
        0.01, level, name, transform=panel.get_yaxis_transform(), va="bottom", color=GREY, size=9
    )


def literal_label(label: str) -> str:
    """Matplotlib would take $...$ for mathematics and hide a label that starts with _."""
    return " " + label[:60].replace("$", r"\$")


def as_png(figure: Figure, dpi: int = 170) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=dpi)
    return picture.getvalue()


def embedded(figure: Figure) -> str:
    return "data:image/png;base64," + base64.b64encode(as_png(figure)).decode()
