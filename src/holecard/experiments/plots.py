"""The figure of an experiment: learning curves on the left, and final intervals on the right."""

import io
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from scipy.stats import trim_mean

from holecard._util.compiled import Array
from holecard._util.intervals import Interval
from holecard.experiments.metrics import Metric
from holecard.experiments.tasks import Standing, Task
from holecard.learners.registry import LEARNERS, TRACKS
from holecard.report.plots import (
    COLOURS,
    GREY,
    NotebookFigure,
    literal_label,
    log_axes,
    reference_line,
)

Style: TypeAlias = dict[str, Any]  # Arguments for Matplotlib's `plot`.

FLOOR = 0.001  # A logarithmic axis cannot show a regret of 0, so less is drawn here, in points.
_BLACK, _MAX_LABEL = "#000000", 28


class Series(NamedTuple):
    """One learner in a figure.

    Attributes:
        name: Its label.
        track: The heading that it is listed under.
        x: The rounds or seconds at each checkpoint.
        by_seed: [seed, checkpoint]: regret in bets, or SCORE.
        final: Its final figure, with the 95% interval.
        style: How it is drawn.
        background: Whether it is only there for comparison, with a thin line and no band.
    """

    name: str
    track: str
    x: Array
    by_seed: Array
    final: Interval
    style: Style
    background: bool = False


def palette() -> list[Style]:
    """Return twenty styles that can be told apart."""
    return [{"color": colour, "marker": marker} for marker in "o^" for colour in COLOURS]


def learners_figure(
    series: Sequence[Series], metric: Metric, xlabel: str, references: Mapping[str, float]
) -> Figure:
    """Draw learners, listed best first. Counters are measured only at the end, so have no curves.

    Args:
        series: The learners.
        metric: What their figures are.
        xlabel: "Rounds" or "Seconds".
        references: The regrets of fixed strategies, by name, to draw as horizontal lines.
    """
    height = 1.4 + 0.17 * len(series)
    if metric.is_score:
        figure = NotebookFigure(5, max(height, 2.2))
        _draw_intervals(figure.subplots(), series, metric)
    else:
        figure = NotebookFigure(7.6, max(height, 3.4))
        left, right = figure.subplots(1, 2, width_ratios=[2, 1])
        _draw_curves(left, series, xlabel, references)
        _draw_intervals(right, series, metric)
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
        panel.set_axisbelow(True)
    return figure


def task_figure(task: Task, standings: list[Standing], learners: list[str]) -> Figure:
    """Draw a benchmark task. `learners` are black, and a baseline has one colour on every task."""
    colours = dict(zip(LEARNERS, cycle([*(c for c in COLOURS if c != _BLACK), GREY])))
    markers = dict(zip(learners, cycle("osD^vP*X")))
    series = []
    for algo, built_in, (track, rounds, by_seed, _), final in standings:
        style: Style = {"color": colours.get(algo, GREY), "marker": "o"}
        if not built_in:
            style = {"color": _BLACK, "marker": markers[algo], "zorder": 3}
        series.append(
            Series(algo, track, np.array(rounds), np.array(by_seed), final, style, built_in)
        )
    figure = learners_figure(series, task.metric, "Rounds", {})
    seeds = len(series[0].by_seed)
    unusual = ", not the standard number" * (seeds != task.seeds)
    figure.suptitle(f"{task.name}: {seeds} seeds{unusual}", size=10)
    return figure


def as_pdf(figure: Figure) -> bytes:
    """Render a figure with TrueType fonts, since publishers refuse Matplotlib's usual Type 3."""
    file = io.BytesIO()
    with rc_context({"pdf.fonttype": 42}):
        figure.savefig(file, format="pdf", metadata={"CreationDate": None})
    return file.getvalue()


def _in_points(regrets: Any) -> Any:
    return np.maximum(100 * np.array(regrets), FLOOR)


def _draw_curves(
    panel: Any, series: Sequence[Series], xlabel: str, references: Mapping[str, float]
) -> None:
    """Draw each interquartile mean, in a band that spans the seeds that it averages.

    A 95% interval from few seeds reaches 0, and as a band it would flood a logarithmic axis.
    """
    for one in series:
        ordered = np.sort(_in_points(one.by_seed), axis=0)
        cut = len(ordered) // 4
        if not one.background:
            band = ordered[cut], ordered[-1 - cut]
            panel.fill_between(one.x, *band, color=one.style["color"], alpha=0.2, linewidth=0)
        middle = _in_points(trim_mean(one.by_seed, 0.25))
        width, marker_size = (1, 0) if one.background else (1.5, 2.5)
        line = "--" if one.track == "knows-rules" else "-"
        panel.plot(one.x, middle, line, linewidth=width, markersize=marker_size, **one.style)
    levels: dict[str, float] = {}
    for name, regret in references.items():  # Lines that nearly coincide share one label.
        level = _in_points(regret)
        near = [other for other in levels if abs(np.log(levels[other] / level)) < 0.7]
        levels[", ".join([*near, name])] = max([level, *map(levels.pop, near)])
        panel.axhline(level, color=GREY, linestyle="--", linewidth=1)
    for name, level in levels.items():
        reference_line(panel, level, name)
    log_axes(panel, xlabel)
    panel.set_title("Bands span the middle half of the seeds", loc="left", size=9, color=GREY)


def _draw_intervals(panel: Any, series: Sequence[Series], metric: Metric) -> None:
    """Draw a row for each learner, under its track. The rows are the curves' legend too."""
    scaled = np.array if metric.is_score else _in_points
    labels: list[tuple[str, Style]] = []
    among_baselines = any(one.background for one in series)
    for track in dict.fromkeys([*TRACKS, "unknown"]):
        if members := [one for one in series if one.track == track]:
            labels.append((track, {"style": "italic", "color": GREY}))
        for one in members:
            value, low, high = scaled(one.final)
            panel.plot([low, high], [len(labels)] * 2, **one.style | {"marker": ""})
            panel.plot(value, len(labels), markersize=4.5, **one.style)
            # The end of a long name is kept, since its class and settings are there.
            name = one.name if len(one.name) <= _MAX_LABEL else "…" + one.name[1 - _MAX_LABEL :]
            bold = among_baselines and not one.background
            labels.append((literal_label(name), {"weight": "bold" if bold else "normal"}))
    panel.set_yticks(range(len(labels)), [text for text, _ in labels], size=9)
    for tick, (_, font) in zip(panel.get_yticklabels(), labels, strict=True):
        tick.set(**font)
    panel.tick_params(axis="y", length=0)
    panel.set(ylim=(len(labels) - 0.5, -0.5), xlabel=metric.heading)
    panel.set_title("At the end: 95% intervals", loc="right", size=9, color=GREY)
    values = scaled([one.final.value for one in series])
    if metric.is_score:
        margin = max(np.ptp(values), 20) / 2
        panel.set_xlim(values.min() - margin, values.max() + margin)
    else:
        panel.set(xscale="log", xlim=(values.min() / 4, values.max() * 4))
        panel.xaxis.set_major_locator(LogLocator(numticks=4))
        panel.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}"))
        panel.xaxis.set_minor_formatter(NullFormatter())
