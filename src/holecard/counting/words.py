"""A counter's figures in words, the same on the terminal and on the page."""

import math
from collections.abc import Callable
from typing import TypeVar

from holecard.counting.price import Price, Prospects
from holecard.counting.run import CountRun
from holecard.pages.words import Table, give_or_take
from holecard.simulation.tally import Z95

Shown = TypeVar("Shown")


def signed(value: float, form: str = "g") -> str:
    return format(value, f"+{form}").replace("-", "−") if value else format(0, form)


def amount(bet: float) -> str:
    if not bet:
        return "sit out"
    return f"{round(bet, 2) or bet:,.10g}"


def unit(price: Price) -> str:
    """A ramp that never bets 1 may be in money."""
    smallest = min(filter(None, price.ramp.values()), default=1)
    return "minimum bets" if smallest == 1 else "units"


def chance(share: float, places: int = 1) -> str:
    """A chance that is neither nil nor certain, which rounding must not make it."""
    step = 10.0 ** -(places + 2)
    if share < step:
        return f"<{step:.{places}%}"
    if share > 1 - step:
        return f">{1 - step:.{places}%}"
    return f"{share:.{places}%}"


def _ruin(outlook: Prospects) -> str:
    if outlook.score is None:  # No edge, or no bets.
        return "100.0%" if outlook.risk_of_ruin else "none"
    return chance(outlook.risk_of_ruin, 3 if outlook.risk_of_ruin < 0.001 else 1)


def count_verdict(run: CountRun) -> str:
    price = run.price
    opening = f"Over {price.rounds:,} rounds this player"
    if not price.sd:
        return f"{opening} never bets, and so neither wins nor loses."
    rate = f"{signed(100 * price.win_rate, '.2f')} ± {100 * Z95 * price.win_rate_se:.2f}"
    makes = f"{opening} makes {rate} {unit(price)} per 100 rounds"
    low, high = price.win_rate_interval
    if high <= 0:
        return f"{makes}. There is no edge, so in the long run any bankroll is lost."
    if run.flattered:
        return (
            f"{makes}. The bets were chosen on these same rounds, which flatters a short run. "
            "Give a --spread to have them chosen on others."
        )
    if low <= 0:
        return f"{makes}. That could be luck: it takes more rounds to tell if there is an edge."
    return f"{makes}: it beats the house, with a SCORE of {price.score:.1f}."


def losing_runs(price: Price) -> str:
    def behind(rounds: int) -> str:
        low, high = (chance(price.chance_behind(rounds, z), 0) for z in (Z95, -Z95))
        return low if low == high else f"{low} to {high}"

    if not price.sd:
        return "With no bets there are no losing runs."
    return (
        f"The chance of being behind, or already ruined, is {behind(1000)} after 1,000 rounds, "
        f"{behind(10_000)} after 10,000 and {behind(100_000)} after 100,000 (some 1,000 hours)."
    )


def price_table(price: Price) -> Table:
    def row(label: str, form: Callable[[Shown], str], *figures: Shown | None) -> list[str]:
        estimate, low, high = ("none" if figure is None else form(figure) for figure in figures)
        return [label, estimate, f"{low} to {high}"]

    def per_100(label: str, mean: float, se: float) -> list[str]:
        figures = mean, mean - Z95 * se, mean + Z95 * se
        return row(label, lambda figure: signed(100 * figure, ".3f"), *figures)

    worse, better = price.interval
    rows = [
        per_100("Flat-bet EV, %", price.flat_ev, price.flat_ev_se),
        per_100(f"Win rate, {unit(price)} per 100 rounds", price.win_rate, price.win_rate_se),
    ]
    if better.score is not None:
        rows.append(row("SCORE", "{:.1f}".format, price.score, worse.score, better.score))
        rows.append(row("N0, rounds", "{:,.0f}".format, price.n0, better.n0, worse.n0))
    estimate = Prospects(price.score, price.n0, price.risk_of_ruin)
    label = f"Risk of ruin with {amount(price.bankroll)} {unit(price)}"
    rows.append(row(label, _ruin, estimate, better, worse))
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
    return Table(
        [count_heading(run), "Frequency", "Edge", "Mean bet" if run.own else "Bet"], rows, 0
    )


def count_heading(run: CountRun) -> str:
    if run.player.tracks_cards:
        return "Expected edge, quarter points"
    return "Running count" if run.player.system.imbalance(run.rules) else "True count"
