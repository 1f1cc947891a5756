"""The detailed tables and plots in card-counting reports: those of `count`, `rank` and `indices`.

Each follows the report's summary. Matplotlib is imported only when a plot is drawn.
"""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from holecard._util.compiled import Array
from holecard.counting.betting import format_bet, format_probability, signed
from holecard.counting.index_search import as_candidates
from holecard.counting.indices import WELL_KNOWN
from holecard.counting.pricing import Price
from holecard.exact.solution import full_shoe, solution_of
from holecard.game.count import CARD_NAMES, SYSTEMS
from holecard.game.rules import Rules
from holecard.readers.index_tables import read_indices
from holecard.report.blocks import Block, Note, Plot, Section, Table, Text
from holecard.report.formats import percent
from holecard.simulation.result import Z95, give_or_take
from holecard.strategy.index_plays import Indices

if TYPE_CHECKING:
    from matplotlib.figure import Figure

HORIZON, PATHS, STEPS = 100_000, 4000, 400  # Of the simulated bankrolls. The horizon is in rounds.
_PATHS_DRAWN = 12

HOW_TO_PLAY_INDICES = (
    "Indices use the count at the decision, with the cards on the table. Surrender, doubles and "
    "splits come before hit or stand, and an index on a total does not undo a split."
)
INDEX_VALUE = "An index's value is the SCORE that it adds to those before it."


def _index_rows(indices: Indices) -> dict[tuple[object, ...], list[str]]:
    """Return a table row for each index play: its hand, upcard, two actions and index.

    A row's key is its hand, its upcard and the action that it decides for or against (None for
    insurance). So two sets of indices can be matched row by row, even where their counts differ.
    """
    rows = zip(as_candidates(indices), indices.rows(), strict=True)
    return {
        (hand, upcard, play and play.question): [hand, upcard, above, below, signed(count)]
        for (_, _, play), (hand, upcard, count, above, below) in rows
    }


def index_section(indices: Indices, learned: bool = False, compare: bool = False) -> Section:
    """Build the report section that lists index plays: decisions that change at a certain count.

    Args:
        indices: The index plays. If they record the SCORE that each adds, that is shown too.
        learned: Whether they were found by reinforcement learning, which adds a note.
        compare: Whether to show the well-known indices for Hi-Lo beside them.
    """
    header, rows = ["Hand", "Upcard", "At or above", "Below", "Index"], _index_rows(indices)
    notes = [HOW_TO_PLAY_INDICES]
    if indices.worths:
        header.append("Value, SCORE")
        for row, worth in zip(rows.values(), indices.worths, strict=True):
            row.append(f"{worth:z.2f}".replace("-", "−"))
        notes.append(INDEX_VALUE)
    if learned:
        notes.append(
            "The learner's own rounds support these, and they are in its order. They aim at "
            "SCORE, so a risky double or split waits for a higher count than EV alone would."
        )
    if compare:
        known = _index_rows(read_indices(WELL_KNOWN))
        for key, (*play, _) in known.items():
            rows.setdefault(key, [*play, "none", ""][: len(header)])
        for key, row in rows.items():
            row.append(known[key][-1] if key in known else "")
        header.append("Well-known")
        notes.append("The well-known indices are Don Schlesinger's Illustrious 18 and Fab 4.")
    table = Table(header, list(rows.values()), 4)
    return Section("Index plays", [table, Note(" ".join(notes))] if rows else [], in_terminal=True)


def bankroll_paths(price: Price) -> Array:
    """Simulate many bankrolls as random walks with the win rate and standard deviation in `price`.

    A bankroll that reaches zero stays there. The result has shape (`STEPS` + 1, `PATHS`): a column
    for each bankroll, at evenly spaced times from 0 to `HORIZON` rounds.
    """
    rng, stride = np.random.default_rng(0), HORIZON / STEPS
    variance = price.sd**2 * stride
    steps = rng.normal(price.win_rate * stride, variance**0.5, (STEPS, PATHS))
    paths = price.bankroll + np.cumsum(np.insert(steps, 0, 0, axis=0), axis=0)
    # A Brownian bridge from a to b touches zero with probability exp(-2ab / variance).
    touched = 2 * paths[:-1] * paths[1:] < variance * rng.exponential(size=steps.shape)
    paths[1:][np.logical_or.accumulate(touched)] = 0
    return paths


def losing_runs_section(price: Price, unit: str) -> Section:
    """Build the report section on losing streaks: the chance of being behind, and sample bankrolls.

    Args:
        price: The counter's results, with its win rate, standard deviation and bankroll.
        unit: The name of the bankroll's unit, such as "minimum bets", for the plot's axis.
    """

    def behind(rounds: int) -> str:
        ends = (end.probability_of_losing(0, rounds) for end in price.interval)
        high, low = (format_probability(probability, 0) for probability in ends)
        return low if low == high else f"{low} to {high}"

    def draw() -> "Figure":
        from holecard.report.plots import COLOURS, GREY, in_thousands, panels

        figure, (panel,) = panels()
        rounds, paths = np.linspace(0, HORIZON, STEPS + 1), bankroll_paths(price)
        for share, alpha in ((90, 0.15), (50, 0.3)):
            band = np.percentile(paths, [50 - share / 2, 50 + share / 2], axis=1)
            label = f"{share}% of players"
            panel.fill_between(rounds, *band, color=COLOURS[0], alpha=alpha, lw=0, label=label)
        panel.plot(rounds, paths[:, :_PATHS_DRAWN], color=GREY, linewidth=0.5)
        panel.plot(rounds, np.median(paths, axis=1), color=COLOURS[0], linewidth=2, label="Median")
        panel.set(xlabel="Rounds", ylabel=f"Bankroll, {unit}", xlim=(0, HORIZON))
        panel.legend(frameon=False, loc="upper left")
        in_thousands(panel.xaxis)
        in_thousands(panel.yaxis)
        return figure

    summary = (
        f"The probability of being behind, or already ruined, is {behind(1000)} after 1,000 "
        f"rounds, {behind(10_000)} after 10,000 and {behind(HORIZON)} after {HORIZON:,} "
        f"({HORIZON / price.rounds_per_hour:,.0f} hours)."
    )
    return Section(
        "Losing runs",
        [
            Text(summary if price.sd else "With no bets there are no losing runs."),
            Plot("bankroll", draw, "Simulated bankrolls against rounds played"),
            Note(
                "The bankrolls are random walks with the measured win rate and standard deviation, "
                f"which is {price.sd:,.2f} a round. One that reaches zero stays there."
            ),
        ],
    )


def by_count_section(price: Price, count: str, edge: str, bet: str, widening: float) -> Section:
    """Build the report section that plots and lists the edge, frequency and bet at each count.

    Args:
        price: The counter's results, whose `table` has a row for each count.
        count: The heading for the counts.
        edge: The heading for the edges.
        bet: The heading for the bets, with their unit.
        widening: A factor by which to widen the frequencies' confidence intervals. It is 1 except
            for old runs, whose errors ignored the correlation of counts within a shoe.
    """

    def draw() -> "Figure":
        from holecard.report.plots import COLOURS, GREY, panels

        figure, (top, middle, bottom) = panels(3, 5.6)
        counts, frequency, ev, se, bets = np.array(price.table).T
        top.axhline(0, color=GREY, linewidth=1)
        top.errorbar(counts, 100 * ev, 100 * Z95 * se, fmt="o-", color=COLOURS[0], markersize=3)
        top.set(ylabel="Edge, % of the bet")
        middle.bar(counts, 100 * frequency, color=COLOURS[5])
        middle.set(ylabel="Rounds, %")
        bottom.bar(counts, bets, color=COLOURS[2])
        bottom.set(ylabel=bet, xlabel=count)
        bottom.locator_params("x", integer=True)
        return figure

    tails = dict(zip(price.ends, ("≤ ", "≥ "), strict=True))
    rows = [
        [
            tails.get(row.true_count, "") + signed(row.true_count),
            f"{row.frequency:.3%} ± {100 * Z95 * widening * frequency_se:.3f}",
            give_or_take(row.ev, row.se),
            format_bet(row.bet),
        ]
        for row, frequency_se in zip(price.table, price.frequency_se, strict=True)
    ]
    return Section(
        "Edge and bet by count",
        [
            Plot("by_count", draw, "Edge, frequency and bet by count"),
            Table([count, "Frequency", edge, bet], rows, 0),
            Note(
                "This is the count before the deal, and a count that never occurred has no row. "
                "The edge is a share of the bet. Each ± is a 95% interval."
            ),
        ],
        in_terminal=True,
    )


def card_tags_section(effects: Array, rules: Rules) -> Section:
    """Build the report section that compares learned card values with exact ones and with Hi-Lo.

    A card's value here is its effect of removal: the change in the player's edge when one such card
    is taken from a full shoe. Scaled, the effects are the tags of a counting system.

    Args:
        effects: Shape (2, 10): the learned effects of ace to ten, and then their standard errors.
        rules: The game for which the exact effects are computed.
    """
    return Section("Card tags", partial(_card_tags, effects, rules))


def _card_tags(effects: Array, rules: Rules) -> Iterator[Block]:
    ranks = np.flatnonzero(rules.deck)
    cards, (learned, errors) = [CARD_NAMES[rank] for rank in ranks], effects[:, ranks]
    shoes = (np.array(full_shoe(rules)) - np.eye(10, dtype=int)[ranks]).tolist()
    exact = np.array([solution_of(rules, tuple(shoe)).optimal_ev for shoe in shoes])
    exact -= solution_of(rules).optimal_ev
    deck, hi_lo = np.take(rules.deck, ranks), np.take(SYSTEMS["hi-lo"], ranks)
    scale = np.sqrt(deck @ hi_lo**2 / (deck @ exact**2 or 1)) or 1

    def draw() -> "Figure":
        from holecard.report.plots import COLOURS, GREY, panels

        figure, (panel,) = panels()
        x, margins = np.arange(len(cards)), Z95 * scale * errors
        panel.bar(x - 0.27, scale * learned, 0.27, yerr=margins, color=COLOURS[0], label="Learned")
        panel.bar(x, scale * exact, 0.27, color=COLOURS[2], label="Exact effect of removal")
        panel.bar(x + 0.27, hi_lo, 0.27, color=COLOURS[4], label="Hi-Lo")
        panel.axhline(0, color=GREY, linewidth=1)
        panel.set(xlabel="Card", ylabel="Tag", xticks=x, xticklabels=cards)
        panel.legend(frameon=False, loc="lower center")
        return figure

    rows = [
        [card, signed(scale * effect, ".2f"), signed(tag), give_or_take(effect, se), percent(true)]
        for card, tag, effect, se, true in zip(cards, hi_lo, learned, errors, exact, strict=True)
    ]
    yield Text(
        "The learner was given no counting system. A card's effect of removal is the change in the "
        "player's edge when one is taken from a full shoe, and tags are effects scaled to the size "
        "of Hi-Lo's. The learned effects are fitted over whole shoes, with insurance and changes "
        "of play, so they need not equal the exact ones for a full shoe."
    )
    yield Plot("tags", draw, "Learned tags beside the exact effects of removal and Hi-Lo")
    yield Table(["Card", "Learned tag", "Hi-Lo", "Learned effect", "Exact effect"], rows)


def hourly_wins_section(prices: dict[str, Price], overbets: list[bool], unit: str) -> Section:
    """Build the section of a ranking's report that has a bar chart of each run's hourly win.

    Args:
        prices: Each run's results by its name, in the order of the bars.
        overbets: For each run, whether its bets are too big for its bankroll. Its bar is hatched.
        unit: The name of the amounts' unit, such as "minimum bets", for the axis.
    """

    def draw() -> "Figure":
        from holecard.report.plots import COLOURS, GREY, literal_label, panels

        figure, (panel,) = panels(height=1.2 + 0.35 * len(prices))
        for row, (price, risky) in enumerate(zip(prices.values(), overbets, strict=True)):
            margin = Z95 * price.per_hour_se
            panel.barh(row, price.per_hour, xerr=margin, color=COLOURS[risky], hatch="//" * risky)
        panel.set_yticks(range(len(prices)), list(map(literal_label, prices)))
        panel.invert_yaxis()
        panel.axvline(0, color=GREY, linewidth=1)
        panel.set_xlabel(f"Win per hour, {unit}")
        return figure

    note = Note("A hatched bar is for bets that are more than the bankroll can bear.")
    plot = Plot("per_hour", draw, "The win per hour of each run")
    return Section("Win per hour", [plot, note if any(overbets) else None])
