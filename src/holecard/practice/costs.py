"""What an error costs in expectation, for each unit bet. The cards that then came play no part."""

import numpy as np

from holecard._util.compiled import Array
from holecard.exact.advice import Held, action_values, by_card, insurance_on, share_of_tens
from holecard.exact.solution import Solution, solution_of
from holecard.game.hands import ACE
from holecard.practice.card import OwnCard
from holecard.practice.table import TableView

FEWEST_CARDS = 15  # A round could use up fewer, and go on from the discards.


def is_known(card: OwnCard, table: TableView) -> bool:
    """Whether costs are for the cards that are really left, and not for a full shoe."""
    return card.system is not None and table.unseen().sum() >= FEWEST_CARDS


def _solved(card: OwnCard, table: TableView, put_back: tuple[int, ...] = ()) -> Solution:
    if not is_known(card, table):
        return solution_of(card.rules)
    return Solution(card.rules, tuple((table.unseen() + by_card(put_back)).tolist()))


def play_values(card: OwnCard, table: TableView, held: Held) -> dict[str, float]:
    """Each with best play afterwards."""
    solution = _solved(card, table, (*held.out_of_shoe, table.upcard))
    return action_values(solution, held, table.upcard)


def _insuring(unseen: Array) -> float:
    return insurance_on(share_of_tens(unseen)).value


def insurance_value(card: OwnCard, table: TableView) -> float:
    if card.system:
        return _insuring(table.unseen())
    on_table = by_card((*table.held().cards, ACE))
    return _insuring(card.rules.shoe - on_table * (not card.rules.infinite))


def edge(card: OwnCard, table: TableView) -> float:
    """Of the next round, if it is played as the card says for the present count."""
    solution, count = _solved(card, table), table.count()
    ev, shoe = solution.ev(card.strategy_at(count)), np.array(solution.shoe)
    if card.insures(count) and shoe[ACE - 1]:
        ev += shoe[ACE - 1] / shoe.sum() * _insuring(shoe - by_card([ACE]))
    return float(ev)
