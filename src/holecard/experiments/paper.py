"""A benchmark's table for a paper: every learner on every task, as LaTeX and as CSV."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from holecard._util.files import as_csv
from holecard.experiments.tasks import Standing, Task
from holecard.learners.registry import TRACKS

Columns: TypeAlias = Sequence[tuple[Task, list[Standing]]]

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


class Line(NamedTuple):
    """One learner's line in the table. `cells` holds its standings, by the task's name."""

    algo: str
    track: str
    built_in: bool
    cells: dict[str, Standing]


def lines_of(columns: Columns) -> list[Line]:
    """Return a line for each learner, by track, in the order of the first task that it took."""
    lines: dict[str, Line] = {}
    for task, standings in columns:
        for one in standings:
            line = lines.setdefault(one.algo, Line(one.algo, one.record.track, one.built_in, {}))
            line.cells[task.name] = one
    return sorted(lines.values(), key=lambda line: list(TRACKS).index(line.track))


def table_csv(columns: Columns) -> str:
    """Return what the LaTeX table holds, in full precision and with regret in bets."""
    header = ["task", "algo", "track", "built_in", "regret", "score", "low", "high", "seeds"]
    rows = []
    for task, standings in columns:
        for algo, built_in, record, (value, low, high) in standings:
            figures = ("", value) if task.counting else (value, "")
            seeds = len(record.by_seed)
            rows.append([task.name, algo, record.track, built_in, *figures, low, high, seeds])
    return as_csv(header, rows)


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _latex_rows(line: Line, tasks: list[Task]) -> list[str]:
    """Return a learner's row of figures, and the row of intervals beneath it."""
    name = latex_text(line.algo)
    values, intervals = [name if line.built_in else rf"\textbf{{{name}}}"], [""]
    for task in tasks:
        one = line.cells.get(task.name)
        value, ends = map(latex_text, task.metric.cells(one.figure)) if one else ("--", "")
        values.append(value)
        intervals.append(rf"{{\scriptsize {ends}}}")
    return [_latex_row(values) + "[-2pt]", _latex_row(intervals)]


def table_latex(columns: Columns, version: str, standard: bool) -> str:
    """Return a `table*` environment. The caption names the version, and a result not standard."""
    tasks, lines = [task for task, _ in columns], lines_of(columns)
    caption = (
        f"The holecard {version} benchmark: interquartile means over seeds, with 95% intervals. "
        "Regret is exact, in hundredths of a bet per round. Learners not in bold are built in."
    ) + " This is not the standard result, which has other tasks or seeds." * (not standard)
    units = [r"SCORE $\uparrow$" if task.counting else r"regret $\downarrow$" for task in tasks]
    rows = [
        _latex_row(["Learner", *(latex_text(task.name) for task in tasks)]),
        _latex_row(["", *units]),
        _latex_row(["", *(f"{len(listed[0].record.by_seed)} seeds" for _, listed in columns)]),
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
            rf"\caption{{{latex_text(caption)}}}",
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
