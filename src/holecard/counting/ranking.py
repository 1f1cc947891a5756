"""`Ranking`, the result of comparing simulated card counters with `rank`, sorted best first.

The counters may differ in game, counting system or strategy. This module decides their order,
builds the report, and saves the ranking in a folder.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from holecard._util.files import as_csv
from holecard.counting.betting import (
    BANKROLL,
    format_amount,
    format_probability,
    format_risk,
    format_rough,
)
from holecard.counting.run import (
    CountRun,
    count_verdict,
    format_bankroll,
    format_hourly,
    format_ruin,
    overbet_warning,
    setup_facts,
)
from holecard.counting.sections import hourly_wins_section
from holecard.report.blocks import Facts, Link, Note, Report, Section, Table, Verdict
from holecard.report.formats import SCORE_DEFINITION
from holecard.report.html import Reportable, render_page
from holecard.simulation.result import Z95
from holecard.storage.folder import EARLIER, Folder
from holecard.storage.manifest import PAGE


class Ranked(NamedTuple):
    """One row of a ranking's table: a counting run's name, its main results and its subfolder.

    The results, such as `score` and `per_hour`, mean the same as those of `CountRun`. `overbets`
    says whether the run's bets are too big for its bankroll.
    """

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
    folder: str  # The run's own folder, inside the ranking's.
    overbets: bool


def subfolder_names(names: Iterable[str]) -> dict[str, str]:
    """Map the name of each run in a ranking to a safe name for the run's subfolder.

    The subfolders' names are distinct, even on a file system that ignores letter case.
    """
    folders: dict[str, str] = {}
    for name in names:
        folder = re.sub(r"[\W_]+", "-", name.lower()).strip("-")[:60] or "game"
        while folder in (*folders.values(), EARLIER):
            folder += "-2"
        folders[name] = folder
    return folders


@dataclass(frozen=True)
class Ranking(Reportable):
    """The result of `rank`: several card-counting runs, ordered from best to worst.

    First come the runs that have an edge and whose bets are not too big for the bankroll. They are
    ordered by SCORE, 10⁶ (win rate / standard deviation)², or by the hourly win if all bets were
    sized for one risk of ruin. Next come the other runs with an edge, safest first, and then those
    without. If all runs have the same betting options, and no table minimum, bankroll or risk was
    given, SCORE alone decides.

    Attributes:
        runs: Each `CountRun`, by name.
        results: A row for each run, in order.
        best: The first run.
        interrupted: Whether the ranking was stopped before all its runs were done.

    Example:
        >>> import holecard
        >>> ranking = holecard.rank(systems=["hi-lo", "zen"], rounds=1000)
        >>> sorted(row.name for row in ranking.results)
        ['hi-lo', 'zen']
    """

    request: dict[str, Any] = field(repr=False)  # Each run's request, by name.
    runs: dict[str, CountRun]
    interrupted: bool = False

    @property
    def results(self) -> list[Ranked]:
        """The ranking's table: a row of results for each counting run, best first."""
        folders, rows = subfolder_names(self.request), []
        for name in sorted(self.runs, key=self._merit, reverse=True):
            run = self.runs[name]
            values = [getattr(run.price, column) for column in Ranked._fields[1:-2]]
            rows.append(Ranked._make([name, *values, folders[name], run.overbets]))
        return rows

    @property
    def best(self) -> CountRun:
        """The top-ranked run.

        If every run with an edge bets too much for its bankroll, this is the least risky of them,
        and its `overbets` is true.
        """
        return self.runs[self.results[0].name]

    @property
    def ranked_by(self) -> Literal["score", "per_hour", "risk_of_ruin"]:
        """The name of the measure by which the top run was chosen.

        It is "risk_of_ruin" if even that run bets too much for its bankroll, "per_hour" if all the
        runs' bets were sized for the same risk and bankroll, and otherwise "score".
        """
        if self._is_too_risky(self.best):
            return "risk_of_ruin"
        return "per_hour" if self._sized_alike else "score"

    @property
    def _sized_alike(self) -> bool:
        """Whether every run's bets were sized for the same risk of ruin and the same bankroll.

        If so, their hourly wins can be compared fairly, and decide the order instead of SCORE.
        """
        bettings = [run.betting for run in self.runs.values()]
        sized = all(betting.risk and not betting.ramp for betting in bettings)
        return sized and len({(betting.risk, betting.bankroll) for betting in bettings}) == 1

    def _is_too_risky(self, run: CountRun) -> bool:
        """Whether `run` has an edge but is ranked lower for betting too much for its bankroll.

        No run is demoted if all have the same betting options, with the default bankroll and no
        table minimum or target risk. That bankroll is only a placeholder.
        """
        betting = run.betting
        is_nominal = betting.bankroll == BANKROLL and not (betting.min_bet or betting.risk)
        like_for_like = is_nominal and all(betting == other.betting for other in self.runs.values())
        return bool(run.score) and run.overbets and not like_for_like

    def _merit(self, name: str, standard_errors: float = 0) -> tuple[bool, bool, float]:
        """Return the key by which the run called `name` is sorted. A larger key ranks higher.

        Args:
            name: The run's name.
            standard_errors: How far to shift its win rate first, in standard errors. Shifts show
                whether the order of two runs could be due to noise.

        Returns:
            Whether it has an edge; whether it is spared the lower rank of runs that bet too much
            for their bankroll; and a tie-breaker. That rises with safety for a run that bets too
            much, and otherwise with the hourly win or with SCORE, the risk-adjusted win rate.
        """
        run = self.runs[name]
        win_rate, sd, bankroll = run.price.prospects(standard_errors)
        if self._is_too_risky(run):
            merit = win_rate * bankroll / sd**2  # The risk of ruin falls as this rises.
        elif self._sized_alike:
            merit = win_rate * run.rounds_per_hour
        else:
            merit = win_rate / (sd or 1)  # This has the order of SCORE, but also below zero.
        return bool(run.score), not self._is_too_risky(run), merit

    def as_json(self) -> dict[str, Any]:
        """Return the ranking's table and every run's full results, as JSON data.

        Returns:
            What `holecard count --json` prints for a ranking.

        Example:
            >>> import holecard
            >>> list(holecard.rank(systems=["ko"], rounds=1000).as_json())
            ['results', 'ranked_by', 'interrupted', 'runs']
        """
        return _summary(self) | {"runs": {name: run.as_json() for name, run in self.runs.items()}}

    def report(self) -> Report:
        """Build the report that compares the counters, for a terminal, a web page or a notebook.

        Returns:
            A headline and a table of the ranked runs, followed by a section on each run.

        Example:
            >>> import holecard
            >>> holecard.rank(systems=["hi-lo", "ko"], rounds=1000).report().title
            'Which game to play'
        """
        facts = {row.name: _facts(self.runs[row.name]) for row in self.results}
        prices = {name: self.runs[name].price for name in facts}
        first, *_ = facts.values()
        shared = {
            label: text
            for label, text in first.items()
            if all(own.get(label) == text for own in facts.values())
        }
        own_sections = [
            Section(
                name, [Facts({label: own[label] for label in own if label not in shared})], True
            )
            for name, own in facts.items()
            if own != shared
        ]
        return Report(
            "Which game to play",
            [
                self._verdict(),
                Facts(shared),
                self._table(),
                self._notes(),
                hourly_wins_section(prices, [row.overbets for row in self.results], self.best.unit),
                *own_sections,
            ],
        )

    def _verdict(self) -> Verdict:
        first, *rest = self.results
        best = self.best
        own = count_verdict(best)
        if not best.score:
            text = f"None of these shows an edge, and {first.name} comes nearest. {own.text}"
            return Verdict(text, own.tone if best.sd else "bad")
        if self._is_too_risky(best):
            remedy = "" if best.betting.risk else " Give --risk to size the bets for the bankroll."
            safest = f"None of these suits the bankroll, and {first.name} is the least risky."
            return Verdict(f"{safest} {overbet_warning(best)}{remedy}", "bad")
        by = (
            f"the hourly win at a risk of {format_risk(best.risk)}"
            if self._sized_alike
            else "SCORE"
        )
        text = f"{first.name} is best, by {by}"
        if rest and self._merit(rest[0].name, Z95) >= self._merit(first.name, -Z95):
            text += f", though these rounds cannot tell it from {rest[0].name}"
        text += f". {own.text}"
        riskier = [row for row in rest if row.overbets and (row.score or 0) > best.score]
        if riskier and not self._sized_alike:
            names = ", ".join(row.name for row in riskier)
            text += f" The SCORE is higher in {names}, but the bankroll cannot bear those bets."
        return Verdict(text, own.tone)

    def _table(self) -> Table:
        rows = []
        for row in self.results:
            run = self.runs[row.name]
            worse, better = run.price.interval
            margin = ((better.score or 0) - (worse.score or 0)) / 2
            bets = [bet for bet in run.ramp.values() if bet] or [0]
            spots = f"{run.spots}×" if run.spots > 1 else ""
            cells: list[str | Link] = [
                Link(row.name, f"{row.folder}/{PAGE}"),
                f"{row.score:.1f}±{margin:.1f}" if row.score else "none",
                format_hourly(run.price).replace(" ", ""),
                format_rough(row.sd_per_hour),
                f"{spots}{format_amount(min(bets))}–{format_amount(max(bets))}",
                format_ruin(run) + "!" * row.overbets,
                format_rough(row.bankroll_needed) if row.bankroll_needed else "none",
            ]
            rows.append(cells)
        return Table(["", "SCORE", "Per hour", "SD", "Bets", "Ruin", "Needs"], rows)

    def _notes(self) -> Note:
        runs = self.runs.values()

        def either(texts: Iterable[str]) -> str:
            return " or ".join(sorted(set(texts)))

        bankrolls = either(map(format_bankroll, runs))
        text = (
            f"Amounts are in {either(run.unit for run in runs)}. SD is an hour's standard "
            f"deviation. Ruin is the risk for a bankroll of {bankrolls}, and Needs is the bankroll "
            f"for a risk of {either(format_risk(run.risk) for run in runs)}. Each ± is a 95% "
            f"interval. {SCORE_DEFINITION}"
        )
        if limits := either(format_risk(run.risk_limit) for run in runs if run.overbets):
            text += f" A ! marks a risk above {limits}, or a bet above the bankroll."
        if self.interrupted:
            text += " This was stopped early. To resume, repeat it with its folder as --out."
        return Note(text)


def _facts(run: CountRun) -> dict[str, str]:
    risk = format_probability(run.trip_risk, 2)
    trip = f"the risk of losing the bankroll within {run.hours:,g} hours is {risk}."
    return setup_facts(run) | {"Trip": trip}


def _summary(ranking: Ranking) -> dict[str, Any]:
    return {
        "results": [row._asdict() for row in ranking.results],
        "ranked_by": ranking.ranked_by,
        "interrupted": ranking.interrupted,
    }


def write_ranking(ranking: Ranking, folder: Folder) -> None:
    """Save a comparison of card counters in `folder`: its JSON manifest, table and HTML page.

    The counters' own runs are saved separately, each in a subfolder.
    """
    files = {
        "results.csv": as_csv(Ranked._fields, ranking.results),
        PAGE: render_page(ranking.report()),
    }
    folder.write(_summary(ranking) | {"length": len(ranking.runs)}, files)
