"""A class's grades, and their folder."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple

from holecard._util.files import as_csv
from holecard._util.shown import shown
from holecard.exact.score import Score
from holecard.game.rules import Rules
from holecard.report.words import Table, percent, points
from holecard.storage.folder import Folder

GRADEBOOK = "results.csv"
_COLUMNS = "name", "ev", "regret", "missing_states", "report", "read_as", "problem"


class Grade(NamedTuple):
    name: str
    score: Score
    read_as: str
    report: Path | None = None  # The student's own page, if the grades were saved.

    @property
    def ev(self) -> float:
        return self.score.ev

    @property
    def regret(self) -> float:
        return self.score.regret

    def cells(self, report: object) -> dict[str, Any]:
        values = self.name, self.ev, self.regret, self.score.missing_states, report, self.read_as
        return dict(zip(_COLUMNS, values, strict=False))


class Failure(NamedTuple):
    name: str
    reason: str


@shown
@dataclass
class Grades:
    """`results` come best first. `failures` are the students whose files could not be graded."""

    rules: Rules
    students: int
    results: list[Grade] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    interrupted: bool = False

    def __repr__(self) -> str:
        return f"Grades({len(self.results):,} results, {len(self.failures):,} failures)"

    def as_json(self) -> dict[str, Any]:
        return {
            "rules": self.rules.as_json(),
            "results": [one.cells(one.report and str(one.report)) for one in self.results],
            "failures": [failure._asdict() for failure in self.failures],
            "interrupted": self.interrupted,
        }

    def to_csv(self) -> str:
        """A row for every student, by name."""
        rows = [one.cells(one.report and one.report.name) for one in self.results]
        rows += [{"name": name, "problem": reason} for name, reason in self.failures]
        rows.sort(key=lambda row: row["name"].casefold())
        return as_csv(_COLUMNS, ([*map(row.get, _COLUMNS)] for row in rows))


def page_name(name: str) -> str:
    """Safe on any system. The hash tells apart names that differ only in what is dropped."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    words = re.findall(r"[a-z0-9]+", plain[:40]) or ["student"]
    return f"{'-'.join(words)}-{hashlib.sha256(name.encode()).hexdigest()[:10]}.html"


def summary(grades: Grades) -> str:
    text = f"Graded {len(grades.results):,} of {grades.students:,}"
    text += ", and then stopped." if grades.interrupted else "."
    if regrets := [one.regret for one in grades.results]:
        text += (
            f" The median regret is {points(median(regrets))} points, the least "
            f"{points(min(regrets))} and the most {points(max(regrets))}."
        )
    return text


def ranking(grades: Grades) -> Table:
    rows = [
        [one.name, percent(one.ev), points(one.regret), f"{one.score.missing_states:,}"]
        for one in grades.results
    ]
    return Table(["Student", "EV, exact", "Regret, points", "States missing"], rows)


def common_mistakes(grades: Grades, most: int) -> Table:
    """Those that the most students make. Among equals, the costliest come first."""
    costs: dict[tuple[str, ...], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for one in grades.results:
        for mistake in one.score.mistakes:
            cell = mistake.hand, mistake.upcard, mistake.played, mistake.best
            costs[cell][one.name] += mistake.cost
    ranked = sorted(costs, key=lambda cell: (-len(costs[cell]), -sum(costs[cell].values())))
    rows = [
        [*cell, str(len(costs[cell])), points(fmean(costs[cell].values()))]
        for cell in ranked[:most]
    ]
    return Table(["Hand", "Upcard", "Plays", "Best", "Students", "Mean cost, points"], rows, 4)


def write_grades(grades: Grades, pages: dict[str, str], folder: Folder) -> None:
    """`pages` are the students' own, by file name."""
    from holecard.report.render import page

    def place_reports() -> None:
        home = folder.path.absolute()
        grades.results = [one._replace(report=home / page_name(one.name)) for one in grades.results]

    place_reports()
    overview = page(
        "agents/class",
        grades=grades,
        summary=summary(grades),
        ranking=ranking(grades),
        mistakes=common_mistakes(grades, 15),
    )
    rows = [one.cells(page_name(one.name)) for one in grades.results]
    saved = grades.as_json() | {"results": rows, "length": len(rows) + len(grades.failures)}
    folder.write(saved, pages | {GRADEBOOK: grades.to_csv(), "report.html": overview})
    place_reports()  # A stopped run goes beside a folder that holds more.
