"""A counter's page."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from holecard._util.compiled import Array
from holecard.counting import figures, tables, words
from holecard.counting.run import CountRun
from holecard.counting.setup import indices_table, setup_lines
from holecard.exact.solution import full_shoe, solution_of
from holecard.game.count import CARD_NAMES, SYSTEMS
from holecard.game.rules import Rules
from holecard.report.charts import laid_out
from holecard.report.render import page
from holecard.report.words import Table, give_or_take, percent
from holecard.strategy.chart import chart_of


def effects_of_removal(rules: Rules) -> Array:
    """For each card that the deck has: what taking one from a full shoe does to optimal EV."""
    removed = np.eye(10, dtype=int)[np.flatnonzero(rules.deck)]
    shoes = (np.array(full_shoe(rules)) - removed).tolist()
    full = solution_of(rules).optimal_ev
    return np.array([solution_of(rules, tuple(shoe)).optimal_ev - full for shoe in shoes])


def _tags(effects: Array, rules: Rules) -> dict[str, Any]:
    held = np.flatnonzero(rules.deck)
    names, deck = [CARD_NAMES[place] for place in held], np.take(rules.deck, held)
    learned, errors = effects[:, held]
    exact, hi_lo = effects_of_removal(rules), np.take(SYSTEMS["hi-lo"], held)
    scale = np.sqrt(deck @ hi_lo**2 / (deck @ exact**2 or 1)) or 1
    rows = [
        [card, f"{scale * ours:+.2f}", f"{tag:+d}", give_or_take(ours, se), percent(true)]
        for card, ours, se, true, tag in zip(names, learned, errors, exact, hi_lo, strict=True)
    ]
    return {
        "figure": figures.card_tags(names, scale * learned, scale * errors, scale * exact, hi_lo),
        "table": Table(["Card", "Learned tag", "Hi-Lo", "Learned effect", "Exact effect"], rows),
    }


def _bets_figures(run: CountRun) -> dict[str, Figure]:
    return {
        "bankroll": figures.bankroll_fan(run.price, words.unit(run).strip()),
        "by_count": figures.by_count(run.price, tables.count_heading(run)),
    }


def count_figures(run: CountRun) -> dict[str, Figure]:
    tags = {} if run.effects is None else {"tags": _tags(run.effects, run.rules)["figure"]}
    return _bets_figures(run) | tags


def count_page(run: CountRun) -> str:
    return page(
        "counting/page",
        words=words,
        tables=tables,
        run=run,
        setup=setup_lines(run),
        pictures=_bets_figures(run),
        chart=laid_out(chart_of(run.strategy, run.rules)),
        indices=indices_table(run),
        tags=None if run.effects is None else _tags(run.effects, run.rules),
    )
