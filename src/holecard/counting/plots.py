"""The plots on a counter's page and a ranking's. Importing this module imports Matplotlib."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from holecard._util.compiled import Array
from holecard.counting.pricing import Price
from holecard.report.plots import COLOURS, GREY, in_thousands, literal_label, panels
from holecard.simulation.result import Z95

HORIZON, PATHS, STEPS = 100_000, 4000, 400  # Of the simulated bankrolls. The horizon is in rounds.
_PATHS_DRAWN = 12


def plot_by_count(price: Price, count_label: str, unit: str) -> Figure:
    """Plot the edge, the frequency and the bet at each count."""
    figure, (edge_panel, frequency_panel, bet_panel) = panels(3, 5.6)
    counts, frequency, ev, se, bets = np.array(price.table).T
    edge_panel.axhline(0, color=GREY, linewidth=1)
    edge_panel.errorbar(counts, 100 * ev, 100 * Z95 * se, fmt="o-", color=COLOURS[0], markersize=3)
    edge_panel.set(ylabel="Edge, % of the bet")
    frequency_panel.bar(counts, 100 * frequency, color=COLOURS[5])
    frequency_panel.set(ylabel="Rounds, %")
    bet_panel.bar(counts, bets, color=COLOURS[2])
    bet_panel.set(ylabel=f"Bet, {unit}", xlabel=count_label)
    bet_panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def bankroll_paths(price: Price) -> Array:
    """Return bankrolls[step, path]: random walks with the price's moments, absorbed at zero."""
    rng, stride = np.random.default_rng(0), HORIZON / STEPS
    variance = price.sd**2 * stride
    steps = rng.normal(price.win_rate * stride, variance**0.5, (STEPS, PATHS))
    paths = price.bankroll + np.cumsum(np.insert(steps, 0, 0, axis=0), axis=0)
    # A Brownian bridge from a to b touches zero with probability exp(-2ab / variance).
    touched = 2 * paths[:-1] * paths[1:] < variance * rng.exponential(size=steps.shape)
    paths[1:][np.logical_or.accumulate(touched)] = 0
    return paths


def plot_bankrolls(price: Price, unit: str) -> Figure:
    """Plot the median and two bands of simulated bankrolls, with a few of their paths."""
    figure, (panel,) = panels()
    rounds, paths = np.linspace(0, HORIZON, STEPS + 1), bankroll_paths(price)
    for share, alpha in ((90, 0.15), (50, 0.3)):
        band = np.percentile(paths, [50 - share / 2, 50 + share / 2], axis=1)
        panel.fill_between(
            rounds, *band, color=COLOURS[0], alpha=alpha, linewidth=0, label=f"{share}% of players"
        )
    panel.plot(rounds, paths[:, :_PATHS_DRAWN], color=GREY, linewidth=0.5)
    panel.plot(rounds, np.median(paths, axis=1), color=COLOURS[0], linewidth=2, label="Median")
    panel.set(xlabel="Rounds", ylabel=f"Bankroll, {unit}", xlim=(0, HORIZON))
    panel.legend(frameon=False, loc="upper left")
    in_thousands(panel.xaxis)
    return figure


def plot_tags(cards: list[str], scaled_effects: Array, hi_lo: Array) -> Figure:
    """Plot Hi-Lo's tags beside `scaled_effects[learned, its standard error or exact, card]`."""
    figure, (panel,) = panels()
    (learned, errors, exact), x = scaled_effects, np.arange(len(cards))
    panel.bar(x - 0.27, learned, 0.27, yerr=Z95 * errors, color=COLOURS[0], label="Learned")
    panel.bar(x, exact, 0.27, color=COLOURS[2], label="Exact effect of removal")
    panel.bar(x + 0.27, hi_lo, 0.27, color=COLOURS[4], label="Hi-Lo")
    panel.axhline(0, color=GREY, linewidth=1)
    panel.set(xlabel="Card", ylabel="Tag")
    panel.set_xticks(x, cards)
    panel.legend(frameon=False, loc="lower center")
    return figure


def plot_hourly_wins(prices: dict[str, Price], too_risky: list[bool], unit: str) -> Figure:
    """Plot a bar for each run's hourly win, first at the top. Hatch those that are `too_risky`."""
    figure, (panel,) = panels(height=1.2 + 0.35 * len(prices))
    for row, (price, risky) in enumerate(zip(prices.values(), too_risky, strict=True)):
        margin = Z95 * price.per_hour_se
        panel.barh(row, price.per_hour, xerr=margin, color=COLOURS[risky], hatch="//" * risky)
    panel.set_yticks(range(len(prices)), list(map(literal_label, prices)))
    panel.invert_yaxis()
    panel.axvline(0, color=GREY, linewidth=1)
    panel.set_xlabel(f"Win per hour, {unit}")
    return figure
