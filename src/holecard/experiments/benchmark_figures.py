"""A task's figure: learning curves, and where each learner ends."""

import io
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from holecard.experiments.benchmark_result import Benchmark, Standing
from holecard.experiments.benchmark_tasks import Task
from holecard.experiments.benchmark_words import heading
from holecard.learners.registry import LEARNERS
from holecard.report.plots import COLOURS, GREY, NotebookFigure, literal_label, log_axes

FLOOR = 0.001  # Points. A log axis has no room for a regret of 0.
_BLACK, _LONGEST = "#000000", 28
_COLOURS = dict(zip(LEARNERS, cycle([*(c for c in COLOURS if c != _BLACK), GREY])))

Looks = dict[str, dict[str, Any]]  # By learner: arguments for `plot`.


def _looks(result: Benchmark, standings: list[Standing]) -> Looks:
    """A learner looks the same on every task. Those asked for are black, and differ by marker."""
    markers = dict(zip(result.learners, cycle("osD^vP*X")))
    return {
        one.algo: {"color": _COLOURS.get(one.algo, GREY), "linewidth": 1.1}
        if one.built_in
        else {"color": _BLACK, "linewidth": 1.8, "marker": markers[one.algo], "zorder": 3}
        for one in standings
    }


def _drawn(task: Task, figures: Any) -> Any:
    return np.array(figures) if task.counting else np.maximum(100 * np.array(figures), FLOOR)


def _curves(panel: Any, task: Task, standings: list[Standing], looks: Looks) -> None:
    heights = []
    for algo, built_in, record, _ in standings:
        bands = [task.measure.typical(at, task.widest) for at in np.transpose(record.by_seed)]
        middle, low, high = _drawn(task, bands).T
        heights += [*middle]
        if not built_in:  # Ten more bands would hide the lines.
            panel.fill_between(record.rounds, low, high, color=_BLACK, alpha=0.15, linewidth=0)
        style = "--" if record.track == "knows-rules" else "-"
        panel.plot(record.rounds, middle, style, markersize=3, **looks[algo])
    log_axes(panel, "Rounds")
    panel.set_ylim(min(heights) / 1.5, max(heights) * 1.5)  # Bands from few seeds run off it.


def _short(name: str) -> str:
    """The end of a long name, which is where a class and its settings are."""
    return literal_label(name if len(name) <= _LONGEST else "…" + name[1 - _LONGEST :])


def _ends(panel: Any, task: Task, standings: list[Standing], looks: Looks) -> None:
    """Its labels are the curves' legend too."""
    labels: list[tuple[str, dict[str, str]]] = []
    for track in dict.fromkeys(one.record.track for one in standings):
        labels.append((track, {"style": "italic", "color": GREY}))
        for one in (one for one in standings if one.record.track == track):
            value, low, high = _drawn(task, one.figure)
            look, row = {"marker": "o"} | looks[one.algo], len(labels)
            panel.plot([low, high], [row, row], **look | {"marker": ""})
            panel.plot(value, row, markersize=4.5, **look)
            labels.append((_short(one.algo), {} if one.built_in else {"weight": "bold"}))
    panel.set_yticks(range(len(labels)), [text for text, _ in labels], size=9)
    for tick, (_, font) in zip(panel.get_yticklabels(), labels, strict=True):
        tick.set(**font)
    panel.tick_params(axis="y", length=0)
    panel.set(ylim=(len(labels) - 0.5, -0.5), xlabel=f"{heading(task)}, at the end")
    values = _drawn(task, [one.figure.value for one in standings])
    if task.counting:
        room = max(np.ptp(values), 20) / 2
        panel.set_xlim(values.min() - room, values.max() + room)
    else:
        panel.set(xscale="log", xlim=(values.min() / 4, values.max() * 4))
        panel.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}"))
        panel.xaxis.set_minor_formatter(NullFormatter())


def task_figure(result: Benchmark, task: Task) -> Figure:
    """A counter is measured only at the end, so it has no curve."""
    standings = result.standings(task)
    looks = _looks(result, standings)
    figure = NotebookFigure(5 if task.counting else 7.2, max(1.4 + 0.17 * len(standings), 2.2))
    panels = figure.subplots(1, 1 if task.counting else 2, squeeze=False)[0]
    if not task.counting:
        _curves(panels[0], task, standings, looks)
    _ends(panels[-1], task, standings, looks)
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
        panel.set_axisbelow(True)
    seeds = len(standings[0].record.by_seed)
    unusual = ", not the standard number" * (seeds != task.seeds)
    figure.suptitle(f"{task.name}: {seeds} seeds{unusual}", size=10)
    return figure


def benchmark_figures(result: Benchmark) -> dict[str, Figure]:
    return {
        task.name: task_figure(result, task) for task in result.tasks if result.records[task.name]
    }


def as_pdf(figure: Figure) -> bytes:
    """With TrueType fonts, since publishers refuse Matplotlib's usual Type 3."""
    file = io.BytesIO()
    with rc_context({"pdf.fonttype": 42}):
        figure.savefig(file, format="pdf", metadata={"CreationDate": None})
    return file.getvalue()
