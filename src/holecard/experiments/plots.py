"""The plot of an experiment: learning curves on the left, and final intervals on the right."""

import io
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import Any, TypeAlias

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from holecard.experiments.metrics import Metric, Standing
from holecard.learners.registry import LEARNERS
from holecard.report.plots import (
    COLOURS,
    GREY,
    LOG_FLOOR,
    NotebookFigure,
    literal_label,
    log_axes,
    reference_line,
)

Style: TypeAlias = dict[str, Any]  # Arguments for Matplotlib's `plot`.
Styled: TypeAlias = Sequence[tuple[Standing, Style]]
Scale: TypeAlias = Callable[[Any], Any]  # Converts values to positions on an axis.

PALETTE = [{"color": colour, "marker": marker} for marker in "o^" for colour in COLOURS]
_BLACK, _MAX_LABEL = "#000000", 28
_BUILT_IN_COLOURS = [*(colour for colour in COLOURS if colour != _BLACK), "#44aa99"]
_LEAST_RELATIVE = 0.0001  # A logarithmic axis cannot show 0, so a relative regret is drawn here.


def with_benchmark_styles(standings: Sequence[Standing], learners: Sequence[str]) -> Styled:
    """Pair each learner's results with the colour and marker that it has in a benchmark's plots.

    The user's learners are black, each with its own marker. A built-in learner has the same colour
    on every task.

    Args:
        standings: The results on one task, with an entry for each learner.
        learners: The names of the learners that the user ran, in the order that assigns markers.
    """
    colours = dict(zip(LEARNERS, _BUILT_IN_COLOURS, strict=False))
    markers = dict(zip(learners, cycle("osD^vP*X")))

    def style_of(one: Standing) -> Style:
        if one.built_in:
            return {"color": colours.get(one.algo, GREY), "marker": "o"}
        return {"color": _BLACK, "marker": markers[one.algo], "zorder": 3}

    return [(one, style_of(one)) for one in standings]


def learners_figure(
    styled: Styled, metric: Metric, xlabel: str, references: Mapping[str, float]
) -> Figure:
    """Return a figure that compares learners: their learning curves, and their final 95% intervals.

    Card counters are measured only at the end of training, so their figure has only the intervals.

    Args:
        styled: Each learner's results with its Matplotlib line style, best first.
        metric: The measure that is plotted: regret, or SCORE for card counters.
        xlabel: The label of the curves' x axis: "Rounds" or "Seconds".
        references: The regrets of fixed strategies, by name, to draw as horizontal lines.
    """
    height = 1.4 + 0.17 * len(styled)
    if metric.is_score:
        figure = NotebookFigure(5, max(height, 2.2))
        _draw_intervals(figure.subplots(), styled, metric, np.array)
    else:
        # A logarithmic axis cannot show 0, so small regrets are drawn just below the best result.
        best = min(100 * one.final.value for one, _ in styled)
        floor = min(0.001, best / 4) if best > LOG_FLOOR else 0.001

        def in_points(regrets: Any) -> Any:
            return np.maximum(100 * np.array(regrets), floor)

        figure = NotebookFigure(7.4, max(height, 4))
        left, right = figure.subplots(1, 2, width_ratios=[2, 1])
        _draw_curves(left, styled, in_points)
        for name, regret in references.items():
            if regret > 1e-12 and name != "never-bust":  # Its label would cover mimic-the-dealer's.
                reference_line(left, in_points(regret), name)
        log_axes(left, xlabel)
        _draw_intervals(right, styled, metric, in_points)
    return _with_grids(figure)


def aggregate_figure(styled: Styled, metric: Metric) -> Figure:
    """Return a figure of each learner's result over all the tasks, with its 95% interval.

    Args:
        styled: Each learner's result with its Matplotlib line style, best first.
        metric: The measure that is plotted, on a logarithmic axis.
    """
    figure = NotebookFigure(5, max(1.4 + 0.17 * len(styled), 2.2))
    panel = figure.subplots()
    _draw_intervals(panel, styled, metric, lambda values: np.maximum(values, _LEAST_RELATIVE))
    panel.set_title("Over the tasks: 95% intervals", loc="right", size=9, color=GREY)
    return _with_grids(figure)


def _with_grids(figure: Figure) -> Figure:
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
        panel.set_axisbelow(True)
    return figure


def as_pdf(figure: Figure) -> bytes:
    """Return a figure as PDF, with TrueType fonts, since publishers refuse the default Type 3."""
    file = io.BytesIO()
    with rc_context({"pdf.fonttype": 42}):
        figure.savefig(file, format="pdf", metadata={"CreationDate": None})
    return file.getvalue()


def _draw_curves(panel: Any, styled: Styled, scaled: Scale) -> None:
    """Draw each learner's learning curve: its interquartile mean regret over seeds.

    The learners that the user ran also get a band that spans the middle half of the seeds. A 95%
    interval from few seeds reaches 0, and as a band it would flood a logarithmic axis.

    Args:
        panel: The Matplotlib axes to draw on.
        styled: Each learner's results with its Matplotlib line style.
        scaled: Converts regrets in bets to positions on the y axis.
    """
    for one, style in styled:
        cut = len(one.by_seed) // 4
        middle = np.sort(one.by_seed, axis=0)[cut : len(one.by_seed) - cut]
        line = "--" if one.track == "knows-rules" else "-"
        width, size = (1, 0) if one.built_in else (1.5, 2.5)
        if len(one.x) == 2:  # A training function is scored only at the end.
            size = 5
        panel.plot(one.x, scaled(middle.mean(axis=0)), line, lw=width, ms=size, **style)
        if not one.built_in:
            band = scaled(middle[[0, -1]])
            panel.fill_between(one.x, *band, color=style["color"], alpha=0.2, linewidth=0)
    panel.set_title("Bands span the middle half of the seeds", loc="left", size=9, color=GREY)


def _draw_intervals(panel: Any, styled: Styled, metric: Metric, scaled: Scale) -> None:
    """Draw each learner's final result and 95% interval, as a labelled horizontal bar.

    The bars are grouped by track ("model-free" or "knows-rules"). They have the colours of the
    learning curves, and so serve as the curves' legend too.

    Args:
        panel: The Matplotlib axes to draw on.
        styled: Each learner's results with its Matplotlib line style.
        metric: The measure that is plotted: regret, or SCORE for card counters.
        scaled: Converts the metric's values to positions on the x axis.
    """
    fonts: list[Style] = []
    labels = []
    for track in sorted({one.track for one, _ in styled}):
        labels.append(track)
        fonts.append({"style": "italic", "color": GREY})
        for one, style in (pair for pair in styled if pair[0].track == track):
            value, low, high = scaled(one.final)
            panel.plot([low, value, high], [len(labels)] * 3, markevery=[1], ms=4.5, **style)
            # The end of a long name is kept, since its class and settings are there.
            name = one.algo if len(one.algo) <= _MAX_LABEL else "…" + one.algo[1 - _MAX_LABEL :]
            labels.append(literal_label(name))
            fonts.append({"weight": "normal" if one.built_in else "bold"})
    for tick, font in zip(panel.set_yticks(range(len(labels)), labels, size=9), fonts, strict=True):
        tick.label1.set(**font)
    panel.tick_params(axis="y", length=0)
    panel.set(ylim=(len(labels) - 0.5, -0.5), xlabel=metric.heading)
    panel.set_title("At the end: 95% intervals", loc="right", size=9, color=GREY)
    values = scaled([one.final.value for one, _ in styled])
    if metric.is_score:
        margin = max(np.ptp(values), 20) / 2
        panel.set_xlim(values.min() - margin, values.max() + margin)
    else:
        panel.set(xscale="log", xlim=(values.min() / 4, values.max() * 4))
        panel.xaxis.set_major_locator(LogLocator(numticks=4))
        panel.tick_params(axis="x", labelsize=8)
        panel.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
