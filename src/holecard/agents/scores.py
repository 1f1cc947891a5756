"""Several strategies scored side by side."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from holecard._util.files import as_csv, export
from holecard.agents.api import score
from holecard.agents.handins import Handin, TableFile
from holecard.exact.score import Score, score_results
from holecard.exact.solution import solution_of
from holecard.game.rules import Rules
from holecard.readers.table_games import fit
from holecard.report.charts import Sections, beside_basic
from holecard.storage.folder import Folder
from holecard.strategy.chart import Chart, chart_of

_MISTAKE = ("hand", "upcard", "played", "best", "cost", "frequency", "example")


@dataclass(frozen=True)
class Scored:
    name: str
    source: Handin
    rules: Rules
    score: Score

    @property
    def from_file(self) -> bool:
        return isinstance(self.source, Chart | TableFile)

    @property
    def is_table(self) -> bool:
        return isinstance(self.source, TableFile)

    @cached_property
    def read_as(self) -> str:
        if isinstance(self.source, TableFile):
            return f"{self.source.path.name}: {fit(self.source.table, self.rules).words}"
        return "A chart." if isinstance(self.source, Chart) else "A run."

    @cached_property
    def charts(self) -> tuple[Sections, Sections]:
        strategy = self.score.strategy
        chart = self.source if isinstance(self.source, Chart) else chart_of(strategy, self.rules)
        return beside_basic(solution_of(self.rules), chart, strategy)

    def results(self) -> dict[str, Any]:
        mistakes = [{name: getattr(m, name) for name in _MISTAKE} for m in self.score.mistakes]
        read: dict[str, Any] = {}
        if isinstance(self.source, Chart):
            read = {"chart": self.source.to_csv()}
        elif isinstance(self.source, TableFile):
            read = {"read_as": self.read_as, "missing_states": self.score.missing_states}
        understood = {"strategy": self.name, "rules": self.rules.as_json()}
        return understood | score_results(self.score) | {"mistakes": mistakes} | read


def scored(name: str, source: Handin, rules: Rules) -> Scored:
    return Scored(name, source, rules, score(source, rules))


def names_by_rules(scores: list[Scored]) -> dict[Rules, list[str]]:
    """Runs bring their own rules, so one table may hold several games."""
    names: dict[Rules, list[str]] = {}
    for one in scores:
        names.setdefault(one.rules, []).append(one.name)
    return names


def scores_results(scores: list[Scored]) -> dict[str, Any]:
    return scores[0].results() if len(scores) == 1 else {"results": [s.results() for s in scores]}


def write_scores(scores: list[Scored], out: Path, force: bool) -> None:
    rows = [[s.name, *score_results(s.score).values()] for s in scores]
    table = as_csv(["strategy", *score_results(scores[0].score)], rows)
    if out.suffix.lower() == ".csv":
        export({out: table}, force)
        return
    from holecard.report.render import page

    request = [[s.name, s.score.ev, s.rules.as_json()] for s in scores]
    mistakes = ([s.name, *m.values()] for s in scores for m in s.results()["mistakes"])
    named = [(s.name, s.score) for s in scores]
    files = {
        "results.csv": table,
        "mistakes.csv": as_csv(["strategy", *_MISTAKE], mistakes),
        "report.html": page("agents/scores", scores=named, details=scores),
    }
    Folder(out, "score", request, force).write(scores_results(scores), files)
