"""Basic strategy, derived: the best single answer for all the hands of a total."""

import numpy as np

from holecard.exact import lattice as nodes
from holecard.exact.openings import ORDERS, PAIRS, Openings
from holecard.game.actions import DOUBLE, HIT, SPLIT, STAND, SURRENDER
from holecard.game.hands import BUST, TOTAL
from holecard.game.house import house_of
from holecard.game.rules import Rules
from holecard.game.situations import HAND, MASK
from holecard.strategy.chart import Chart, code_of, rows_in_play, tidy_chart
from holecard.strategy.rows import ROWS, TOTAL_ROW, Row
from holecard.support.compiled import Array

_FIRST_ROW = TOTAL_ROW[nodes.HAND[nodes.FIRST]]


def _by_row(rows: Array, values: Array) -> Array:
    return np.column_stack([np.bincount(rows, column, len(ROWS)) for column in values.T])


def _hit_or_stand(lattice: nodes.Lattice, hits: Array, may_hit: Array, weight: Array) -> Array:
    """Policy iteration on whole rows, in the game where no other action is offered."""
    lattice = lattice._replace(
        mass=lattice.mass[..., :1].copy(), stand=lattice.stand[..., :1].copy()
    )
    opening = np.zeros(lattice.mass[nodes.OPENING].shape)
    for _ in range(20):
        hit = nodes.hit_returns(lattice, hits, nodes.UNSPLIT)
        # A trickle of hits where the chart stands gives every row a weight.
        chance = np.maximum(hits, 1e-9) * may_hit
        opening[nodes.FIRST, :, 0] = weight * chance[nodes.HAND[nodes.FIRST]]
        _, later = nodes.flow(lattice, hit, opening, chance[HAND])
        first = weight * (hit - lattice.stand)[nodes.FIRST, :, 0]
        gain = _by_row(TOTAL_ROW[HAND], later) + _by_row(_FIRST_ROW, first)
        gain = gain[TOTAL_ROW[:BUST]]
        improved = may_hit & np.where(gain != 0, gain > 0, TOTAL[:BUST, None] < 17)
        if (improved == hits).all():
            break
        hits = improved
    return hits


def _code(values: Array, legal: Array, fallback: int) -> str:
    """The legal actions that beat the fallback, best first."""
    better = [a for a in (DOUBLE, SURRENDER, SPLIT) if legal[a] and values[a] > values[fallback]]
    return code_of([*sorted(better, key=lambda action: -values[action]), fallback])


def basic_chart(rules: Rules, lattice: nodes.Lattice, best_hits: Array) -> Chart:
    weight = ORDERS.astype(float)[:, None]
    if rules.max_hands > 1:
        weight[PAIRS] = 1e-9  # Pairs have rows of their own.
    may_hit = house_of(rules).legal[:BUST, 0, 1, None] >> HIT & 1 > 0
    hits = _hit_or_stand(lattice, best_hits, may_hit, weight)
    openings = Openings(rules, lattice, nodes.hit_returns(lattice, hits))
    legal = MASK[openings.first_situation]

    cells: dict[Row, tuple[str, ...]] = {}
    for index, row in enumerate(ROWS[:-10]):
        members = index == _FIRST_ROW
        values = np.tensordot(weight[members, 0], openings.first[members], 1)
        fallback = hits[index == TOTAL_ROW[:BUST]][-1].astype(int)
        offered = legal[members].any(axis=0) & (np.arange(5) != SPLIT)
        cells[row] = tuple(_code(values[up], offered, fallback[up]) for up in range(10))

    hands = openings.split_hands(Chart(cells).strategy(rules).actions)
    first = openings.with_splits(hands, openings.may_resplit)
    for card, pair in enumerate(PAIRS, 1):
        fallback = np.where(first[pair, :, HIT] > first[pair, :, STAND], HIT, STAND)
        codes = (_code(first[pair, up], legal[pair], fallback[up]) for up in range(10))
        cells[Row("pair", card)] = tuple(codes)
    return tidy_chart({row: cells[row] for row in rows_in_play(rules)})
