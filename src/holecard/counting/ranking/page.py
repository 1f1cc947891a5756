"""A ranking in words, and its page."""

from matplotlib.figure import Figure

from holecard.counting.bets.money import figure, rounded
from holecard.counting.ranking.ranking import Ranking
from holecard.counting.run import CountRun
from holecard.counting.setup import setup_lines
from holecard.counting.words import chance, count_verdict, hourly, overbets, ruin, share, unit
from holecard.report.plots import COLOURS, GREY, literal_label, panels
from holecard.report.render import page
from holecard.report.words import Table
from holecard.simulation.result import Z95


def _score(run: CountRun) -> str:
    worse, better = run.price.interval
    if run.score is None:
        return "none"
    return f"{run.score:.1f}±{((better.score or 0) - (worse.score or 0)) / 2:.1f}"


def _bets(run: CountRun) -> str:
    bets = [bet for bet in run.ramp.values() if bet] or [0]
    return f"{run.spots}×" * (run.spots > 1) + f"{figure(min(bets))}–{figure(max(bets))}"


def ranking_table(ranking: Ranking) -> Table:
    header = ["", "SCORE", "Per hour", "SD", "Bets", "Ruin", "Needs"]
    rows = []
    for row in ranking.results:
        run = ranking.runs[row.name]
        needed = "none" if row.bankroll_needed is None else rounded(row.bankroll_needed)
        risk = ruin(run.price.prospects()) + "!" * overbets(run)
        win, sd = hourly(run.price).replace(" ", ""), rounded(row.sd_per_hour)
        rows.append([row.name, _score(run), win, sd, _bets(run), risk, needed])
    return Table(header, rows)


def ranking_verdict(ranking: Ranking) -> str:
    first, *rest = (row.name for row in ranking.results)
    best, verdict = ranking.runs[first], count_verdict(ranking.best)
    if not best.price.prospects().has_edge:
        return f"None of these shows an edge. {first} comes nearest. {verdict}"
    by = f"the win per hour at a risk of {share(best.risk)}" if ranking.by_money else "SCORE"
    lead = f"{first} is best, by {by}"
    if rest and ranking.merit(rest[0], Z95) >= ranking.merit(first, -Z95):
        lead += f", though these rounds cannot tell it from {rest[0]}"
    return f"{first}: {verdict} {lead}." if overbets(best) else f"{lead}. {verdict}"


def ranking_notes(ranking: Ranking) -> str:
    runs = ranking.runs.values()
    risks = " or ".join(sorted({share(run.risk) for run in runs}))
    bankrolls = " or ".join(sorted({figure(run.bankroll) + unit(run) for run in runs}))
    notes = [
        f"SD is an hour's standard deviation, and Ruin the risk for a bankroll of {bankrolls}. "
        f"Needs is the bankroll for a risk of {risks}. Each ± is a 95% interval, and each run's "
        "own page has the others."
    ]
    if any(map(overbets, runs)):
        notes.append("A ! marks bets that are more than the bankroll can bear.")
    if ranking.interrupted:
        notes.append("This was stopped early. Repeat it with its folder as --out to carry on.")
    return " ".join(notes)


def _lines(run: CountRun) -> list[str]:
    trip = f"within {run.hours:,g} hours is {chance(run.trip_risk, 2)}"
    pace = f"At {run.rounds_per_hour:,g} rounds an hour, the chance of losing the bankroll {trip}."
    return [*setup_lines(run), pace]


def shared_and_own_lines(ranking: Ranking) -> tuple[list[str], dict[str, list[str]]]:
    """What was understood: of all the runs alike, and of each by name."""
    lines = {row.name: _lines(ranking.runs[row.name]) for row in ranking.results}
    first, *_ = lines.values()
    shared = [line for line in first if all(line in own for own in lines.values())]
    return shared, {name: [x for x in own if x not in shared] for name, own in lines.items()}


def hourly_figure(ranking: Ranking) -> Figure:
    rows = ranking.results[::-1]
    picture, (panel,) = panels(height=1.2 + 0.35 * len(rows))
    wins, margins = [row.per_hour for row in rows], [Z95 * row.per_hour_se for row in rows]
    colours = [COLOURS[overbets(ranking.runs[row.name])] for row in rows]
    panel.barh(range(len(rows)), wins, xerr=margins, color=colours)
    panel.set_yticks(range(len(rows)), [literal_label(row.name) for row in rows])
    panel.axvline(0, color=GREY, linewidth=1)
    panel.set_xlabel("Win per hour")
    return picture


def ranking_page(ranking: Ranking, linked: bool = True) -> str:
    shared, own = shared_and_own_lines(ranking)
    return page(
        "counting/ranking/page",
        ranking=ranking,
        linked=linked,
        verdict=ranking_verdict(ranking),
        table=ranking_table(ranking),
        notes=ranking_notes(ranking),
        picture=hourly_figure(ranking),
        overbets=any(map(overbets, ranking.runs.values())),
        shared=shared,
        own=own,
    )
