"""Several games, systems or runs side by side."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from holecard._util.files import as_csv
from holecard._util.shown import shown
from holecard.counting.run import CountRun
from holecard.counting.saved import load_count
from holecard.counting.words import overbets
from holecard.storage.folder import Folder
from holecard.storage.manifest import read_manifest, reporting_damage


class Ranked(NamedTuple):
    name: str
    score: float | None
    per_hour: float
    per_hour_se: float
    sd_per_hour: float
    risk_of_ruin: float
    trip_risk: float
    bankroll_needed: float | None
    average_bet: float
    share_played: float
    folder: str  # Inside that of the ranking.


def folders_for(names: Sequence[str]) -> dict[str, str]:
    """Safe names, which differ also where letter case does not count."""
    folders: dict[str, str] = {}
    for name in names:
        folder = re.sub(r"[\W_]+", "-", name.lower()).strip("-")[:60] or "game"
        while folder in (*folders.values(), "earlier"):
            folder += "-2"
        folders[name] = folder
    return folders


@shown
@dataclass(frozen=True)
class Ranking:
    """`results` has a row for each of the `runs`, best first."""

    request: dict[str, Any] = field(repr=False)  # Of each run, by name.
    runs: dict[str, CountRun]
    interrupted: bool = False

    @property
    def by_money(self) -> bool:
        """Winnings compare only where the bets are sized for one risk. Otherwise SCORE does."""
        terms = {(run.betting.risk, run.bankroll) for run in self.runs.values()}
        sized = all(run.betting.risk and not run.betting.ramp for run in self.runs.values())
        return sized and len(terms) == 1

    def merit(self, name: str, standard_errors: float = 0) -> tuple[float, ...]:
        run = self.runs[name]
        outlook = run.price.prospects(standard_errors)
        if self.by_money:
            has_edge = run.score is not None
            return has_edge, has_edge and not overbets(run), outlook.win_rate * run.rounds_per_hour
        return (outlook.win_rate / (outlook.sd or 1),)  # As SCORE does, but also below zero.

    @property
    def results(self) -> list[Ranked]:
        def row(name: str) -> Ranked:
            price = self.runs[name].price
            se = price.win_rate_se * price.rounds_per_hour
            figures = {key: value for key, value in vars(price).items() if key in Ranked._fields}
            return Ranked(name, per_hour_se=se, folder=folders[name], **figures)

        folders = folders_for(list(self.request))
        return [row(name) for name in sorted(self.runs, key=self.merit, reverse=True)]

    @property
    def best(self) -> CountRun:
        return self.runs[self.results[0].name]


def ranking_results(ranking: Ranking) -> dict[str, Any]:
    return {
        "results": [row._asdict() for row in ranking.results],
        "ranked_by": "per_hour" if ranking.by_money else "score",
        "interrupted": ranking.interrupted,
    }


def write_ranking(ranking: Ranking, folder: Folder) -> None:
    """The table and the page. Each run is in a folder of its own, inside."""
    from holecard.counting.ranking.page import ranking_page

    files = {
        "results.csv": as_csv(Ranked._fields, ranking.results),
        "report.html": ranking_page(ranking),
    }
    folder.write(ranking_results(ranking) | {"length": len(ranking.runs)}, files)


def load_ranking(folder: Path) -> Ranking:
    saved = read_manifest(folder)
    with reporting_damage(folder):
        request, done = saved["request"], {row["name"] for row in saved["results"]}
        inside = folders_for(list(request))
        runs = {name: load_count(folder / inside[name]) for name in request if name in done}
        if not runs:
            raise ValueError("it holds no runs")
        return Ranking(request, runs, bool(saved["interrupted"]))
