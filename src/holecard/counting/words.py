"""A counter's figures in words, the same on the terminal and on the page."""

from holecard.counting.price import Price
from holecard.counting.read_indices import WELL_KNOWN, read_indices
from holecard.counting.run import CountRun
from holecard.pages.words import Table, give_or_take
from holecard.simulation.tally import Z95
from holecard.strategy.counter import Indices


def count_verdict(price: Price) -> str:
    rate = f"{100 * price.win_rate:+.2f} ± {100 * Z95 * price.win_rate_se:.2f}".replace("-", "−")
    opening = f"Over {price.rounds:,} rounds this player makes {rate} minimum bets per 100 rounds"
    if price.score is None:
        return f"{opening}. There is no edge, so in the long run any bankroll is lost."
    if price.interval[0].score is None:
        return f"{opening}. That could be luck: play more rounds before believing in an edge."
    return f"{opening}: it beats the house, with a SCORE of {price.score:.1f}."


def losing_runs(price: Price) -> str:
    def chance(rounds: int) -> str:
        low, high = (price.chance_behind(rounds, z) for z in (Z95, -Z95))
        return f"{low:.0%}" if f"{low:.0%}" == f"{high:.0%}" else f"{100 * low:.0f} to {high:.0%}"

    lesson = (
        "A small edge comes with long losing runs." if price.score else "Winning runs are luck."
    )
    return (
        f"{lesson} The chance of being behind is {chance(1000)} after 1,000 rounds, "
        f"{chance(10_000)} after 10,000 and {chance(100_000)} after 100,000 (some 1,000 hours)."
    )


def price_table(price: Price) -> Table:
    worse, better = price.interval

    def between(low: float | None, high: float | None, form: str) -> str:
        return " to ".join("none" if end is None else format(end, form) for end in (low, high))

    def around(value: float, se: float, form: str) -> list[str]:
        return [
            format(100 * value, form),
            between(100 * (value - Z95 * se), 100 * (value + Z95 * se), form),
        ]

    rows = [
        ["Flat-bet EV, %", *around(price.flat_ev, price.flat_ev_se, "+.3f")],
        ["Win rate, bets per 100 rounds", *around(price.win_rate, price.win_rate_se, "+.3f")],
    ]
    if price.score is not None:
        rows.append(["SCORE", f"{price.score:.1f}", between(worse.score, better.score, ".1f")])
        rows.append(["N0, rounds", f"{price.n0:,.0f}", between(better.n0, worse.n0, ",.0f")])
    ruin = between(better.risk_of_ruin, worse.risk_of_ruin, ".1%")
    rows.append([f"Risk of ruin with {price.bankroll:,g} bets", f"{price.risk_of_ruin:.1%}", ruin])
    return Table(
        ["", "Estimate", "95% interval"],
        [[c.replace("-", "−") if n else c for n, c in enumerate(r)] for r in rows],
    )


def counts_table(run: CountRun) -> Table:
    # A shoe's counts go together, so the frequencies' intervals take a shoe as one sample.
    price, rows = run.price, []
    shoes = max(price.rounds * 4 / run.rules.cut, 1)
    for place, (count, frequency, ev, se, bet) in enumerate(price.table):
        edge = "≤ " if place == 0 else "≥ " if place == len(price.table) - 1 else ""
        margin = Z95 * (frequency * (1 - frequency) / shoes) ** 0.5
        share = f"{100 * frequency:.3f}% ± {100 * margin:.3f}"
        rows.append(
            [
                f"{edge}{count:+d}".replace("-", "−"),
                share,
                give_or_take(ev, se),
                f"{bet:.3g}" if bet else "sit out",
            ]
        )
    return Table([count_heading(run), "Frequency", "Edge", "Bet"], rows, 0)


def count_heading(run: CountRun) -> str:
    if run.player.linear:
        return "Expected edge, quarter points"
    return "True count" if run.player.system.balanced else "Running count"


def indices_table(run: CountRun) -> Table:
    """A Hi-Lo player's indices stand beside the well-known ones."""
    header = ["Hand", "Upcard", "At or above", "Below", "Index"]

    def by_question(indices: Indices) -> dict[tuple[str, ...], list[str]]:
        questions = ["insure"] * (indices.insurance is not None) + [
            str(i.question) for i in indices.plays
        ]
        return {
            (hand, upcard, question): [hand, upcard, above, below, f"{count:+d}".replace("-", "−")]
            for question, (hand, upcard, count, above, below) in zip(
                questions, indices.rows(), strict=True
            )
        }

    ours = by_question(run.player.indices)
    if not ours or run.player.system.name != "hi-lo":
        return Table(header, list(ours.values()), 4)
    known = by_question(read_indices(WELL_KNOWN))
    rows = [[*row, known.get(key, [""])[-1]] for key, row in ours.items()]
    rows += [[*row[:-1], "none", row[-1]] for key, row in known.items() if key not in ours]
    return Table([*header, "Well-known"], rows, 4)
