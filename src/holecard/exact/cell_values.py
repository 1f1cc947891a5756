"""The exact value of each action in one cell of a strategy chart, such as hard 16 against a 10.

A cell covers many hands, and they do not all have the same choices: two cards may be doubled, and
three usually may not. So a cell's hands are grouped by their legal actions, with those just split
apart, and each group's values are averaged over its hands.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.exact.values import optimal_evaluation
from holecard.game.actions import STAND
from holecard.game.hands import SIZE
from holecard.game.rules import Rules
from holecard.game.situations import FROM_SPLIT, HAND, LEGAL, reachable
from holecard.strategy.cells import Row, rows_by_situation

_DEALT, _AFTER_SPLIT, _AFTER_HIT = range(3)
_STAGE = np.select([SIZE[HAND] > 2, FROM_SPLIT > 0], [_AFTER_HIT, _AFTER_SPLIT], _DEALT)
_NAMES = {  # Of a group of hands, by the first and the last stage of the round at which they occur.
    (_DEALT, _DEALT): "two cards",
    (_DEALT, _AFTER_HIT): "two or more cards",
    (_AFTER_SPLIT, _AFTER_SPLIT): "after a split",
    (_AFTER_HIT, _AFTER_HIT): "three or more cards",
}


class HandGroup(NamedTuple):
    """The hands of one chart cell that have the same legal actions.

    Attributes:
        name: When these hands occur, such as "two cards" or "after a split".
        decisions: The index of the hands in any array that is indexed [situation, upcard - 1].
        weights: How often optimal play meets each hand, as shares that add up to 1.
        q: The mean optimal value Q* of each action, in bets. It is NaN for an illegal action.
    """

    name: str
    decisions: tuple[Array, int]
    weights: Array
    q: Array


def cell_groups(rules: Rules, rows: Iterable[Row], row: Row, upcard: int) -> list[HandGroup]:
    """Group the hands of a chart's cell by their legal actions, and give each group's exact values.

    Args:
        rules: The game.
        rows: All the chart's rows. One such as "hard 16, 4+ cards" takes hands from hard 16.
        row: The cell's row.
        upcard: The cell's column, with the ace as 1.

    Returns:
        The groups, with hands as they are dealt first. The list is empty if the cell never calls
        for a decision.
    """
    exact, up = optimal_evaluation(rules), upcard - 1
    visits, q = exact.visits[:, up], exact.q[:, up]
    all_rows, row_of = rows_by_situation(dict.fromkeys(rows, ()))
    occurs = reachable(rules)[:, up] & (visits > 0) & ~np.isnan(q[:, STAND])
    in_cell = np.flatnonzero(occurs & (row_of[: len(occurs)] == all_rows.index(row)))
    in_cell = in_cell[np.argsort(_STAGE[in_cell], kind="stable")]

    groups, kinds = [], 2 * LEGAL[in_cell].astype(int) + (_STAGE[in_cell] == _AFTER_SPLIT)
    for kind in dict.fromkeys(kinds.tolist()):
        members = in_cell[kinds == kind]
        name = _NAMES[_STAGE[members[0]], _STAGE[members[-1]]]
        weights = visits[members] / visits[members].sum()
        groups.append(HandGroup(name, (members, up), weights, weights @ q[members]))
    return groups
