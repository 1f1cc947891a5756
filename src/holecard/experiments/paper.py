"""A benchmark's table for a paper: every learner on every task, as LaTeX and as CSV."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from holecard._util.files import as_csv
from holecard.experiments.aggregate import (
    RELATIVE_REGRET,
    Aggregate,
    Improvement,
    aggregate_standings,
)
from holecard.experiments.metrics import Metric, Standing
from holecard.experiments.tasks import Columns
from holecard.learners.registry import TRACKS

_TEXT_COMMANDS = {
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
    "–": r"\textendash{}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
}
_SYMBOLS = "ΓΔΘΛΞΠΣΦΨΩαβγδεζηθικλμνξπρστυφχψω≥≤≠≈±×·∞→∇"
_SYMBOL_NAMES = (
    "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega alpha beta gamma delta epsilon zeta eta "
    "theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi omega "
    "geq leq neq approx pm times cdot infty to nabla"
)
_COMMANDS = _TEXT_COMMANDS | {
    sign: f"$\\{name}$" for sign, name in zip(_SYMBOLS, _SYMBOL_NAMES.split(), strict=True)
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0308\u030a\u030c\u0327", "`'^~=\"rvc", strict=True)
)


def latex_text(text: str) -> str:
    """Escape any text as ASCII that pdflatex accepts. An unknown character shows its code point."""
    return re.sub("-(?=-)", "-{}", "".join(map(_latex_character, text)))


def _latex_character(character: str) -> str:
    if character in _COMMANDS:
        return _COMMANDS[character]
    if character.isascii():
        return character if character.isprintable() else " "
    parts = unicodedata.normalize("NFKD", character)
    if parts == character:
        return f"U+{ord(character):04X}"
    if parts[1:] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1]]}{{{_latex_character(parts[0])}}}"
    return latex_text(parts)


class Column(NamedTuple):
    """A column of the learners-by-tasks table: a task or the aggregate, with its ranking."""

    name: str
    metric: Metric
    standings: list[Standing]


def table_columns(tasks: Columns, aggregate: Sequence[Aggregate]) -> list[Column]:
    """Return the columns of the learners-by-tasks table.

    Args:
        tasks: Each task, with the ranked results of the learners that took it.
        aggregate: The learners' results over the tasks without counting. If there are several such
            tasks, this is the first column.
    """
    columns = [Column(task.name, task.metric, standings) for task, standings in tasks]
    if aggregate and len(aggregate[0].tasks) > 1:
        columns.insert(0, Column("aggregate", RELATIVE_REGRET, aggregate_standings(aggregate)))
    return columns


def learner_lines(columns: Sequence[Column]) -> Iterator[tuple[Standing, list[tuple[str, str]]]]:
    """Yield the rows of a benchmark's learners-by-tasks table, one for each learner.

    A row is a pair. First comes the learner's `Standing` on the first task that it took, which
    gives its name and its track ("model-free" or "knows-rules"). Then comes its formatted (value,
    interval) on each task, which is empty for a task that it did not take. Rows are grouped by
    track, and then are in order of first appearance.
    """
    first: dict[str, Standing] = {}
    cells = {}
    for name, metric, standings in columns:
        for one in standings:
            first.setdefault(one.algo, one)
            cells[name, one.algo] = metric.cells(one.final)
    for one in sorted(first.values(), key=lambda one: [*TRACKS].index(one.track)):
        yield one, [cells.get((column.name, one.algo), ("", "")) for column in columns]


def table_csv(columns: Columns) -> str:
    """Return a benchmark's results as CSV, with a row for each task and learner.

    Values are in full precision, and regret is in bets per round.

    Args:
        columns: Each task, with the ranked results of the learners that took it.
    """
    header = ["task", "algo", "track", "built_in", "regret", "score", "low", "high", "seeds"]
    rows = []
    for task, standings in columns:
        for algo, track, _, by_seed, (value, low, high), built_in in standings:
            values = ("", value) if task.counting else (value, "")
            rows.append([task.name, algo, track, built_in, *values, low, high, len(by_seed)])
    return as_csv(header, rows)


def aggregate_csv(rows: Sequence[Aggregate]) -> str:
    """Return each learner's result over the tasks without counting, as CSV in full precision."""
    header = ["algo", "track", "built_in", "iqm", "low", "high", "tasks", "seeds"]
    lines = (
        [row.algo, row.track, row.built_in, *row.interval, " ".join(row.tasks), row.seeds]
        for row in rows
    )
    return as_csv(header, lines)


def improvement_csv(rows: Sequence[Aggregate]) -> str:
    """Return the probability that each learner that was run improves on each other one, as CSV."""
    lines = ([row.algo, *one] for row in rows for one in row.probability_of_improvement)
    return as_csv(["algo", *Improvement._fields], lines)


def _latex_row(first: str, cells: Iterable[str]) -> str:
    return " & ".join([first, *cells]) + r" \\"


def _latex_body(columns: Sequence[Column]) -> Iterator[str]:
    """Yield the lines of LaTeX for the body of a benchmark's learners-by-tasks table.

    Each track ("model-free" or "knows-rules") gets a heading, and each learner a row of values with
    a row of 95% intervals below it.
    """
    for track, lines in groupby(learner_lines(columns), lambda line: line[0].track):
        yield r"\midrule"
        yield rf"\multicolumn{{{len(columns) + 1}}}{{l}}{{\emph{{{track}}}}} \\"
        for one, cells in lines:
            name = latex_text(one.algo)
            values, intervals = zip(*(map(latex_text, cell) for cell in cells), strict=True)
            label = name if one.built_in else rf"\textbf{{{name}}}"
            yield _latex_row(label, (value or "--" for value in values)) + "[-2pt]"
            yield _latex_row("", (rf"{{\scriptsize {ends}}}" for ends in intervals))


def table_latex(columns: Sequence[Column], version: str, standard: bool) -> str:
    """Return a benchmark's results as a LaTeX `table*`, with learners as rows and tasks as columns.

    Args:
        columns: The table's columns, from `table_columns`.
        version: The version of holecard, for the caption.
        standard: Whether the benchmark had the standard tasks and seeds. If not, the caption warns.
    """
    caption = (
        f"The holecard {version} benchmark: interquartile means over seeds, with 95% intervals. "
        "Regret is exact, in hundredths of a bet per round. Learners not in bold are built in."
    )
    if any(column.metric is RELATIVE_REGRET for column in columns):
        caption += f" {RELATIVE_REGRET.definition}"
    if not standard:
        caption += " This is not the standard result, which has other tasks or seeds."
    units = (
        metric.name + (r" $\uparrow$" if metric.is_score else r" $\downarrow$")
        for _, metric, _ in columns
    )
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs,graphicx}.",
            r"\begin{table*}",
            r"\centering\small",
            rf"\caption{{{latex_text(caption)}}}",
            r"\label{tab:holecard}\medskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'c' * len(columns)}}}",
            r"\toprule",
            _latex_row("Learner", (latex_text(column.name) for column in columns)),
            _latex_row("", units),
            _latex_row("", (f"{len(standings[0].by_seed)} seeds" for *_, standings in columns)),
            *_latex_body(columns),
            r"\bottomrule",
            r"\end{tabular}}",
            "\\end{table*}\n",
        ]
    )
