"""A counter's figures in tables, the same on the terminal and on the page."""

import math
from collections.abc import Callable, Iterator

from holecard.counting.bets.money import figure
from holecard.counting.bets.price import Price
from holecard.counting.bets.prospects import Prospects
from holecard.counting.run import CountRun
from holecard.counting.words import amount, chance, ruin, share, signed, unit
from holecard.report.words import Table, give_or_take
from holecard.simulation.result import Z95

Row = list[str]


def _row(label: str, form: str, value: float, se: float | None) -> Row:
    def shown(standard_errors: float) -> str:
        number = value + standard_errors * (se or 0)
        return signed(number, form[1:]) if form.startswith("+") else format(number, form)

    return [label, shown(0), "" if se is None else f"{shown(-Z95)} to {shown(Z95)}"]


def _or_none(value: float | None, form: str) -> str:
    return "none" if value is None else format(value, form)


def _prospects(run: CountRun) -> Iterator[Row]:
    price, (worse, better) = run.price, run.price.interval

    def row(label: str, form: Callable[[Prospects], str], low: Prospects, high: Prospects) -> Row:
        return [label, form(price.prospects()), f"{form(low)} to {form(high)}"]

    def trip(risk: float) -> str:
        return chance(risk, 2) if price.sd else "none"

    def needed(outlook: Prospects) -> str:
        return _or_none(outlook.bankroll_for(price.risk), ",.0f")

    if better.has_edge:
        yield row("SCORE", lambda outlook: _or_none(outlook.score, ".1f"), worse, better)
        yield row("N0, rounds", lambda outlook: _or_none(outlook.n0, ",.0f"), better, worse)
    yield row(f"Risk of ruin with {figure(price.bankroll)}{unit(run)}", ruin, better, worse)
    within = f"Risk of losing it within {price.hours:,g} hours"
    yield [within, trip(price.trip_risk), " to ".join(map(trip, price.trip_risk_interval))]
    if better.has_edge:
        yield row(f"Bankroll for a risk of {share(price.risk)}", needed, better, worse)


def _rounds_played(price: Price) -> Iterator[Row]:
    yield _row("Average bet of a round played", ",.2f", price.average_bet, price.average_bet_se)
    if price.share_played < 1:
        yield _row("Rounds played", ".2%", price.share_played, price.share_played_se)
    for name, part in (price.outcomes or {}).items():
        se = math.sqrt(part * (1 - part) / (price.rounds * price.share_played))
        yield _row(f"Rounds {name}", ".2%", part, se)


def price_table(run: CountRun) -> Table:
    price, pace = run.price, run.price.rounds_per_hour
    per_100 = f"Win rate{unit(run) and ','}{unit(run)} per 100 rounds"
    rows = [
        _row("Flat-bet EV, %", "+.3f", 100 * price.flat_ev, 100 * price.flat_ev_se),
        _row(per_100, "+,.3f", 100 * price.win_rate, 100 * price.win_rate_se),
        _row(
            f"Win per hour of {pace:,g} rounds", "+,.2f", price.per_hour, pace * price.win_rate_se
        ),
        _row("Standard deviation per hour", ",.1f", price.sd_per_hour, pace**0.5 * price.sd_se),
        *_prospects(run),
        *_rounds_played(price),
    ]
    return Table(["", "Estimate", "95% interval"], rows)


def counts_table(run: CountRun) -> Table:
    low, high = run.price.ends
    rows = []
    # Format 1 kept no shoes apart. Their counts go together, so take a shoe as one sample.
    widen = math.sqrt(run.rules.cut / 4) if run.ledger.plain else 1
    for (count, frequency, ev, se, bet), error in zip(run.table, run.frequency_se, strict=True):
        beyond = {low: "≤ ", high: "≥ "}.get(count, "")
        share = f"{100 * frequency:.3f}% ± {100 * Z95 * widen * error:.3f}"
        rows.append([beyond + signed(count), share, give_or_take(ev, se), amount(bet)])
    header = [count_heading(run), "Frequency", "Edge", "Mean bet" if run.own else "Bet"]
    if run.spots > 1:
        header[2:] = f"Edge, {run.spots} spots added", "Bet on each"
    return Table(header, rows, 0)


def count_heading(run: CountRun) -> str:
    if run.player.tracks_cards:
        return "Expected edge, quarter points"
    return "Running count" if run.player.system.imbalance(run.rules) else "True count"
