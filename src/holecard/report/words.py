"""Figures and verdicts in words, the same on the terminal and on the pages."""

from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.exact.score import Score
from holecard.learners.registry import TRACKS as GIVEN  # noqa: F401
from holecard.simulation.result import Z95


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    words: int = 1  # So many columns hold words. The rest hold numbers.


def percent(value: float, places: int = 4) -> str:
    return f"{100 * value:+.{places}f}%".replace("-", "−")


def points(value: float) -> str:
    """A difference of values, in hundredths of a bet."""
    places = 4 if abs(value) >= 1e-5 or abs(value) < 1e-12 else 6
    return f"{round(100 * value, places) + 0.0:.{places}f}".replace("-", "−")


def give_or_take(value: float, se: float, places: int = 3) -> str:
    return f"{percent(value, places)} ± {100 * Z95 * se:.{places}f}"


def standing(score: Score) -> str:
    lead = score.ev - score.basic_ev
    against = "equals printed basic strategy"
    if abs(lead) > 1e-12:
        verb = "beats" if lead > 0 else "trails"
        against = f"{verb} printed basic strategy by {points(abs(lead))} points"
    optimal = (
        f"is {points(score.regret)} points short of optimal play"
        if score.regret > 1e-12
        else "plays optimally"
    )
    gaps = f", with {score.missing_states:,} of its states missing" if score.missing_states else ""
    earns = f"earns exactly {percent(score.ev)} of its bet per round{gaps}"
    return f"{earns}: it {against} and {optimal}"


def mistakes_table(score: Score, most: int, visits: list[str] | None = None) -> Table:
    header = ["Hand", "Upcard", "Plays", "Best", "Worst on", "Cost, points", "Per 1,000 rounds"]
    rows = [
        [m.hand, m.upcard, m.played, m.best, m.example, points(m.cost), f"{1000 * m.frequency:.3g}"]
        for m in score.mistakes[:most]
    ]
    if visits is not None:
        header.append("Visits: played / best")
        rows = [[*row, tried] for row, tried in zip(rows, visits, strict=True)]
    return Table(header, rows, 5)


def scores_table(scores: list[tuple[str, Score]]) -> Table:
    rows = [
        [name, percent(s.ev), points(s.regret), points(s.ev - s.basic_ev)] for name, s in scores
    ]
    return Table(["Strategy", "EV, exact", "Regret, points", "Over basic, points"], rows)


def shoe_words(shoe: tuple[int, ...], infinite: bool) -> str:
    names = "aces twos threes fours fives sixes sevens eights nines tens"
    counts = ", ".join(f"{name} {count}" for name, count in zip(names.split(), shoe, strict=True))
    size = "an infinite deck in these shares" if infinite else f"{sum(shoe):,} cards"
    return f"Shoe: {size}: {counts}."


def spread_of(results: Array) -> str:
    """A sample's standard deviation with its 95% interval."""
    sd = results.std(ddof=1)
    return f"{sd:.1f} ± {Z95 * sd / np.sqrt(2 * len(results)):.1f}"
