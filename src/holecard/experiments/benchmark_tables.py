"""A benchmark's tables for a paper, as CSV and LaTeX."""

import re
import unicodedata
from typing import NamedTuple

from holecard._util.files import as_csv
from holecard.experiments.benchmark_result import Benchmark, Standing
from holecard.experiments.benchmark_tasks import Task
from holecard.experiments.benchmark_words import ends, number
from holecard.learners.registry import TRACKS

_GREEK = "alpha", "beta", "gamma", "delta", "epsilon", "eta", "mu", "pi", "rho", "sigma", "tau"
_LATEX = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # After a line break, these two would be read as its options.
    "*": "{*}",
    "−": "$-$",
    **{unicodedata.lookup(f"greek small letter {name}"): f"$\\{name}$" for name in _GREEK},
    "λ": r"$\lambda$",
}


class Line(NamedTuple):
    algo: str
    track: str
    built_in: bool
    cells: dict[str, Standing]  # By task.


def lines_of(standings: dict[str, list[Standing]]) -> list[Line]:
    """A line for each learner, track by track, in the order of the first task that it took."""
    lines: dict[str, Line] = {}
    for task, listed in standings.items():
        for one in listed:
            line = lines.setdefault(one.algo, Line(one.algo, one.record.track, one.built_in, {}))
            line.cells[task] = one
    return sorted(lines.values(), key=lambda line: list(TRACKS).index(line.track))


def _summary(result: Benchmark) -> tuple[list[Task], list[Line]]:
    tasks = [task for task in result.tasks if result.records[task.name]]
    return tasks, lines_of({task.name: result.standings(task) for task in tasks})


def results_csv(result: Benchmark) -> str:
    """The rows of `results`. Regret is in bets."""
    header = ["task", "algo", "track", "regret", "score", "low", "high", "rounds", "seeds"]
    return as_csv(header, ([getattr(row, name, "") for name in header] for row in result.results))


def summary_csv(result: Benchmark) -> str:
    """What the LaTeX table holds, in full precision."""
    header = ["task", "algo", "track", "built_in", "regret", "score", "low", "high", "seeds"]
    tasks, _ = _summary(result)
    rows = [
        {"task": task.name, "algo": one.algo, "track": one.record.track, "built_in": one.built_in}
        | {task.measure.name: one.figure.value, "low": one.figure.low, "high": one.figure.high}
        | {"seeds": len(one.record.by_seed)}
        for task in tasks
        for one in result.standings(task)
    ]
    return as_csv(header, ([row.get(name, "") for name in header] for row in rows))


def escaped(text: str) -> str:
    plain = "".join(_LATEX.get(sign, sign) if sign.isprintable() else " " for sign in text)
    return re.sub("-(?=-)", "-{}", plain)


def _latex_rows(line: Line, tasks: list[Task]) -> list[str]:
    """The figures, and their intervals beneath."""
    name = escaped(line.algo)
    values, intervals = [name if line.built_in else rf"\textbf{{{name}}}"], [""]
    for task in tasks:
        one = line.cells.get(task.name)
        values.append(escaped(number(task, one.figure.value)) if one else "--")
        intervals.append(rf"{{\scriptsize {escaped(ends(task, one.figure))}}}" if one else "")
    return [" & ".join(values) + r" \\[-2pt]", " & ".join(intervals) + r" \\"]


def latex_table(result: Benchmark) -> str:
    tasks, lines = _summary(result)
    seeds = [len(result.standings(task)[0].record.by_seed) for task in tasks]
    standard = all(count == task.seeds for count, task in zip(seeds, tasks, strict=True))
    caption = (
        f"The holecard {result.made_by['holecard']} benchmark: interquartile means over seeds, "
        "with 95% intervals. Regret is exact, in hundredths of a bet per round. "
        "Learners not in bold are built in."
    ) + " These are not the standard numbers of seeds." * (not standard)
    units = [r"SCORE $\uparrow$" if task.counting else r"regret $\downarrow$" for task in tasks]
    rows = [
        " & ".join(["Learner", *(escaped(task.name) for task in tasks)]) + r" \\",
        " & ".join(["", *units]) + r" \\",
        " & ".join(["", *(f"{count} seeds" for count in seeds)]) + r" \\",
    ]
    for track in dict.fromkeys(line.track for line in lines):
        rows += [r"\midrule", rf"\multicolumn{{{len(tasks) + 1}}}{{l}}{{\emph{{{track}}}}} \\"]
        rows += [row for line in lines if line.track == track for row in _latex_rows(line, tasks)]
    fit = r"\ifdim\width>\linewidth\linewidth\else\width\fi"
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs,graphicx}.",
            r"\begin{table*}",
            r"\centering\small",
            rf"\caption{{{escaped(caption)}}}",
            r"\label{tab:holecard}\medskip",
            rf"\resizebox{{{fit}}}{{!}}{{%",
            rf"\begin{{tabular}}{{l{'c' * len(tasks)}}}",
            r"\toprule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}}",
            "\\end{table*}\n",
        ]
    )
