"""A class's grades: the result of `holecard.grade`, its report and its saved folder."""

import gzip
import hashlib
import pickle
import re
import shutil
import tempfile
import unicodedata
import weakref
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple, Self

from holecard._util.files import as_csv
from holecard.agents.scoring import AgentScore
from holecard.game.rules import Rules
from holecard.report.blocks import Facts, Link, Note, Report, Section, Table, Verdict
from holecard.report.formats import REGRET_DEFINITION, percent, plural, points
from holecard.report.html import Reportable, render_page
from holecard.storage.folder import Folder
from holecard.storage.manifest import PAGE

GRADEBOOK = "results.csv"
_COLUMNS = (
    *("name", "ev", "regret", "missing_states", "report", "read_as", "problem"),
    *("file", "layout", "value_error", "identical_to", "rules"),
)
# A value error, in bets. The solver's values rounded to four places are within it, and values that
# were learned from play are not.
_SOLVER_TOLERANCE = 1e-4
_SHOWN_STUDENTS = 8  # A larger class is folded in a notebook.

ChartMistake = tuple[str, str, str, str]  # The hand, the upcard, the action played and the best.


class ScratchFolder:
    """A temporary folder for each graded student's HTML report and pickled score.

    It is deleted when this object is garbage-collected.

    Attributes:
        saved_in: The folder to which the pages have been copied, if any.
    """

    saved_in: Path | None = None

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="holecard-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


class Grade(NamedTuple):
    """One student's result.

    Attributes:
        name: The student's name, taken from the file or folder.
        ev: The exact expected value per round, in bets.
        regret: How far that is below optimal play, in bets.
        missing_states: How many states the table has no answer for.
        value_error: The root mean square error against Q* in bets, or None without action values.
        rules: The rules that the student was scored under.
        file: The file or folder that was graded.
        layout: The format of the student's table, such as "state total,upcard,soft; ace 11".
        read_as: Sentences that say how holecard interpreted the student's file.
        problem: Why any other file of the student's could not be read.
        values_digest: A digest of the action values, to find identical tables.
        identical_to: The classmates who have the same action values, and "the solver" if the
            values are the exact ones.
        scratch: The temporary folder that holds the class's reports and full scores.
    """

    name: str
    ev: float
    regret: float
    missing_states: int
    value_error: float | None
    rules: Rules
    file: str
    layout: str
    read_as: str
    problem: str
    values_digest: str
    identical_to: str = ""
    scratch: Any = None

    @property
    def report(self) -> Path | None:
        """The path of the student's HTML report, or None if the grades were not saved."""
        return self.scratch.saved_in and self.scratch.saved_in / self.page_name

    @property
    def score(self) -> AgentScore:
        """The student's full `AgentScore`, which lists every mistake.

        It takes megabytes, so it is not kept in memory but read from a temporary file on each use.
        """
        with gzip.open(self.scratch.path / f"{self.page_name}.score") as file:
            return pickle.load(file)  # Written by holecard just now, in a private folder.

    @property
    def page_name(self) -> str:
        """The file name of the student's HTML report, made from the student's name.

        It is safe on any system, and ends in a hash that keeps similar names apart.
        """
        plain = unicodedata.normalize("NFKD", self.name).encode("ascii", "ignore").decode().lower()
        words = re.findall(r"[a-z0-9]+", plain[:40]) or ["student"]
        return f"{'-'.join(words)}-{hashlib.sha256(self.name.encode()).hexdigest()[:10]}.html"

    def as_json(self) -> dict[str, Any]:
        """Return the student's row of the gradebook."""
        return {name: getattr(self, name) for name in _COLUMNS} | {"rules": self.rules.as_json()}


class Failure(NamedTuple):
    """A student who could not be graded, and the reason."""

    name: str
    reason: str


@dataclass(repr=False)
class Grades(Reportable):
    """A class's grades, as `holecard.grade` returns them.

    Attributes:
        rules: The rules that were given, or else those that most students were scored under.
        students: The name of everyone in the class.
        ignored: The files and folders that were taken for metadata, and not for a student's.
        results: A `Grade` for each student who was graded, the least regret first.
        failures: A `Failure` for each student who could not be graded.

    Example:
        >>> import holecard
        >>> grades = holecard.grade(["ann.json", "bob.json"], "gymnasium")  # Neither file exists.
        >>> [failure.name for failure in grades.failures]
        ['ann', 'bob']
    """

    rules: Rules | None
    students: list[str]
    ignored: list[str]
    results: list[Grade] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    scratch: ScratchFolder = field(default_factory=ScratchFolder)
    _mistake_counts: Counter[ChartMistake] = field(default_factory=Counter)
    _mistake_costs: dict[ChartMistake, float] = field(default_factory=lambda: defaultdict(float))

    def __repr__(self) -> str:
        return f"Grades({len(self.results):,} results, {len(self.failures):,} failures)"

    @property
    def not_reached(self) -> list[str]:
        """The students whose turn had not come when grading was stopped."""
        done = {row.name for row in self.results} | {row.name for row in self.failures}
        return [name for name in self.students if name not in done]

    @property
    def interrupted(self) -> bool:
        """Whether grading was stopped before the end."""
        return bool(self.not_reached)

    def add(self, row: Grade | Failure, mistakes: Sequence[tuple[ChartMistake, float]]) -> None:
        """Record one student's result, and add the student's mistakes to the class's tally.

        Args:
            row: The student's grade, or the reason that there is none.
            mistakes: Pairs of a mistake, as (hand, upcard, action played, best action), and its
                cost in bets per round.
        """
        if isinstance(row, Failure):
            self.failures.append(row)
            return
        self.results.append(row._replace(scratch=self.scratch))
        self._mistake_counts.update({mistake for mistake, _ in mistakes})
        for mistake, cost in mistakes:
            self._mistake_costs[mistake] += cost

    def finished(self) -> Self:
        """Put the grades in their final form once no more will be added, and return `self`.

        Students are sorted by regret, the least first. Those whose action values equal a
        classmate's or the exact solution's are flagged in `identical_to`, as possible copies. If no
        rules were given, `rules` becomes those that most students were scored under.
        """
        names_by_digest = defaultdict(list)
        for row in self.results:
            if row.values_digest:
                names_by_digest[row.values_digest].append(row.name)
        for place, row in enumerate(self.results):
            same = [name for name in names_by_digest[row.values_digest] if name != row.name][:10]
            if row.value_error is not None and row.value_error < _SOLVER_TOLERANCE:
                same.insert(0, "the solver")
            self.results[place] = row._replace(identical_to="; ".join(same))
        self.results.sort(key=lambda row: (round(row.regret, 12), row.name))
        if not self.rules and self.results:
            ((self.rules, _),) = Counter(row.rules for row in self.results).most_common(1)
        return self

    def as_json(self) -> dict[str, Any]:
        """Return the grades as `holecard grade --json` prints them."""
        return {
            "rules": (self.rules or Rules()).as_json(),
            "results": [row.as_json() for row in self.results],
            "failures": [failure._asdict() for failure in self.failures],
            "not_reached": self.not_reached,
            "ignored": self.ignored,
            "interrupted": self.interrupted,
        }

    def to_csv(self) -> str:
        """Return the gradebook, with a row for every student in order of name.

        Its `report` column has the name that each student's page has in the saved folder.
        """
        rows = [
            row.as_json() | {"report": row.page_name, "rules": _describe(row.rules)}
            for row in self.results
        ]
        rows += [{"name": name, "problem": reason} for name, reason in self.failures]
        rows += [
            {"name": name, "problem": "Not graded: grading was stopped."}
            for name in self.not_reached
        ]
        rows.sort(key=lambda row: row["name"].casefold())
        return as_csv(_COLUMNS, ([*map(row.get, _COLUMNS)] for row in rows))

    def report(self) -> Report:
        """Build the teacher's report: the students ranked, common mistakes and any failures."""
        students = self._students_table()
        is_small = len(self.results) <= _SHOWN_STUDENTS
        facts = {
            "Rules": _describe(self.rules) if self.rules else "",
            "Not taken for students": ", ".join(self.ignored),
            "Not reached": ", ".join(self.not_reached),
        }
        how_read = [[row.name, row.file, row.read_as] for row in self.results]
        blocks = [
            self._verdict(),
            students if is_small else Section("Students, best first", [students], in_terminal=True),
            Facts({label: value for label, value in facts.items() if value}),
            Note(f"Every figure is exact, for a round from a full shoe. {REGRET_DEFINITION}"),
            Section("The most common mistakes", self._common_mistakes, in_terminal=True),
            _section_of_students("Students to look at", self._remarks()),
            _section_of_students("Not graded", dict(self.failures)),
            Section("How each file was read", [Table(["Student", "File", "Read as"], how_read, 3)]),
        ]
        return Report("The class", blocks)

    def _verdict(self) -> Verdict:
        text = f"Graded {len(self.results):,} of {plural(len(self.students), 'student')}"
        text += ", and then stopped." if self.interrupted else "."
        if regrets := [row.regret for row in self.results]:
            text += (
                f" The median regret is {points(median(regrets))} points, the least "
                f"{points(min(regrets))} and the most {points(max(regrets))}."
            )
        is_mixed = any(row.rules != self.rules for row in self.results)
        if is_mixed:
            text += " They were scored under different rules: give --rules to use one set for all."
        is_whole = len(self.results) == len(self.students)
        return Verdict(text, "neutral" if is_whole and not is_mixed else "warning")

    def _students_table(self) -> Table:
        rows: list[list[str | Link]] = [
            [
                Link(row.name, row.page_name),
                percent(row.ev),
                points(row.regret),
                "" if row.value_error is None else f"{row.value_error:.4f}",
                f"{row.missing_states:,}",
            ]
            for row in self.results
        ]
        header = [
            "Student",
            "EV, % of the bet",
            "Regret, points",
            "Value error, bets",
            "States missing",
        ]
        return Table(header, rows)

    def _remarks(self) -> dict[str, str]:
        remarks: dict[str, str] = defaultdict(str)
        for row in self.results:
            if row.identical_to:
                remarks[row.name] += f"Action values identical to those of: {row.identical_to}. "
            if row.problem:
                remarks[row.name] += f"{row.file} was graded. Another is unreadable: {row.problem} "
            if row.rules != self.rules:
                remarks[row.name] += f"Scored under other rules: {_describe(row.rules)}."
        return remarks

    def _common_mistakes(self) -> list[Table]:
        """Tabulate the ten mistakes that the most students make, with ties broken by cost.

        The list holds that one table, or is empty if nobody made a mistake.
        """
        counts, costs = self._mistake_counts, self._mistake_costs
        ranked = sorted(counts, key=lambda mistake: (-counts[mistake], -costs[mistake]))[:10]
        rows = [[*one, str(counts[one]), points(costs[one] / counts[one])] for one in ranked]
        header = ["Hand", "Upcard", "Plays", "Best", "Students", "Mean cost to them, points"]
        return [Table(header, rows, 4)] if rows else []

    def write(self, folder: Folder) -> None:
        """Save the grades in `folder`: a CSV gradebook, and HTML reports for class and students."""
        rows = [row.as_json() | {"report": row.page_name} for row in self.results]
        saved = self.as_json() | {"results": rows, "length": len(rows) + len(self.failures)}
        pages = {row.page_name: self.scratch.path / row.page_name for row in self.results}
        files: dict[str, Any] = {
            **pages,
            GRADEBOOK: self.to_csv(),
            PAGE: render_page(self.report()),
        }
        self.scratch.saved_in = folder.write(saved, files).absolute()


def _section_of_students(title: str, sentences: dict[str, str]) -> Section | None:
    return Section(title, [Facts(sentences)], in_terminal=True) if sentences else None


def _describe(rules: Rules) -> str:
    return rules.describe(cut_card=False)
