"""Figures of counting: the edge by count, bankrolls, and what each card is worth."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from holecard._util.compiled import Array
from holecard.counting.bets.price import Price
from holecard.report.plots import COLOURS, GREY, in_thousands, panels
from holecard.simulation.result import Z95

HORIZON, PATHS, STEPS = 100_000, 4000, 400


def by_count(price: Price, heading: str) -> Figure:
    figure, (edge, often, bet) = panels(3, 5.6)
    counts, frequency, ev, se, bets = np.array(price.table).T
    edge.axhline(0, color=GREY, linewidth=1)
    edge.errorbar(counts, 100 * ev, 100 * Z95 * se, fmt="o-", color=COLOURS[0], markersize=3)
    often.bar(counts, 100 * frequency, color=COLOURS[5])
    bet.bar(counts, bets, color=COLOURS[2])
    edge.set(ylabel="Edge, %")
    often.set(ylabel="Rounds, %")
    bet.set(ylabel="Bet", xlabel=heading)
    bet.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def bankroll_paths(price: Price) -> Array:
    """[step, path]: random walks with the measured mean and spread, which stop at zero."""
    rng, stride = np.random.default_rng(0), HORIZON / STEPS
    variance = price.sd**2 * stride
    steps = rng.normal(price.win_rate * stride, variance**0.5, (STEPS, PATHS))
    paths = price.bankroll + np.cumsum(np.insert(steps, 0, 0, axis=0), axis=0)
    # From a to b, a walk touches zero on the way with chance exp(-2ab / variance).
    touched = 2 * paths[:-1] * paths[1:] < variance * rng.exponential(size=steps.shape)
    paths[1:][np.logical_or.accumulate(touched)] = 0
    return paths


def bankroll_fan(price: Price, unit: str) -> Figure:
    figure, (panel,) = panels()
    rounds = np.linspace(0, HORIZON, STEPS + 1)
    paths = bankroll_paths(price)
    for share, alpha in ((90, 0.15), (50, 0.3)):
        band = np.percentile(paths, [50 - share / 2, 50 + share / 2], axis=1)
        panel.fill_between(
            rounds, *band, color=COLOURS[0], alpha=alpha, linewidth=0, label=f"{share}% of players"
        )
    panel.plot(rounds, paths[:, :12], color=GREY, linewidth=0.5)
    panel.plot(rounds, np.median(paths, axis=1), color=COLOURS[0], linewidth=2, label="Median")
    panel.set(xlabel="Rounds", ylabel=f"Bankroll, {unit or 'money'}", xlim=(0, HORIZON))
    panel.legend(frameon=False, loc="upper left")
    in_thousands(panel.xaxis)
    return figure


def card_tags(
    names: list[str], learned: Array, errors: Array, exact: Array, hi_lo: Array
) -> Figure:
    figure, (panel,) = panels()
    cards = np.arange(len(names))
    panel.bar(cards - 0.27, learned, 0.27, yerr=Z95 * errors, color=COLOURS[0], label="Learned")
    panel.bar(cards, exact, 0.27, color=COLOURS[2], label="Exact effect of removal")
    panel.bar(cards + 0.27, hi_lo, 0.27, color=COLOURS[4], label="Hi-Lo")
    panel.axhline(0, color=GREY, linewidth=1)
    panel.set(xlabel="Card", ylabel="Tag")
    panel.set_xticks(cards, names)
    panel.legend(frameon=False, loc="lower center")
    return figure
