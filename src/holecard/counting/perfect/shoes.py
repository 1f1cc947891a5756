"""The shoes that a player meets before a deal, and what each is worth to a perfect one."""

from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array, Record, called_kernel, kernel
from holecard._util.errors import InputError
from holecard.exact.solution import Solution, solution_of
from holecard.game.hands import ACE, TEN
from holecard.game.house import insurance_payoff
from holecard.game.rules import Rules, check_shoe_size
from holecard.game.shoe import open_round
from holecard.game.table import act, begin, deal, new_tables

_ROUNDS = 2**13  # Played from a solved shoe, for what the solver does not give.
_ROUNDS_IF_SMALL = 2**16


class Worth(NamedTuple):
    """Of one round from a shoe, with a bet of 1."""

    edge: float  # What the bet goes by.
    ev: float  # The same, unless the shoe is too small to solve.
    mean_square: float
    pace: float  # Rounds that this play gets from the cards, for each that fixed play gets.
    won: float  # The chance that it ends ahead.
    lost: float


@called_kernel
def _play_out(table: Record, actions: Array) -> None:
    begin(table)
    while not table.over:
        act(table, actions[table.situation, table.upcard - 1])


@kernel
def _meet(tables: Array, actions: Array, waits: Array, shoes: Array) -> None:
    table = tables[0]
    for met in range(len(waits)):
        for _ in range(waits[met]):
            deal(table)
            _play_out(table, actions)
        open_round(table.shoe)
        for place in range(table.shoe.top, table.shoe.size):
            shoes[met, table.shoe.cards[place] - 1] += 1


def shoes_met(rules: Rules, rounds: int, count: int, rng: np.random.Generator) -> Array:
    """[count, card - 1]: the cards left before random ones of `rounds`, under fixed play."""
    waits = np.diff(np.sort(rng.integers(rounds, size=count)), prepend=0)
    shoes = np.zeros((count, 10), np.int16)
    tables = new_tables(rules, int(rng.integers(2**32)))
    _meet(tables, solution_of(rules).best_actions, waits, shoes)
    return shoes


@kernel
def _put_back(shoe: Record, order: Array, gone: int) -> None:
    """Undo a round. Its cards come again, unless the discards were shuffled in."""
    if shoe.ran_dry:
        for place in range(len(order)):
            shoe.cards[place] = order[place]
        shoe.fixed, shoe.ran_dry = gone, False
    shoe.top = shoe.start = gone


@kernel
def _replay(
    tables: Array, order: Array, left: Array, plays: tuple[Array, Array], rounds: int
) -> tuple[float, float, float, float, float]:
    """A `Worth` from its `ev` on. Each deal is played in the best way and the fixed one."""
    table, shoe, cards = tables[0], tables[0].shoe, left.sum()
    best, fixed = plays
    gone = len(order) - cards
    total = squares = 0.0
    used = used_by_fixed = won = lost = 0
    for _ in range(rounds):
        shoe.fixed = gone
        deal(table)
        own = table.spots[0].cards
        tens = left[TEN - 1] - (own[0] == TEN) - (own[1] == TEN)
        insured = table.upcard == ACE and 3 * tens > cards - 3 > 0
        side_bet = insured * insurance_payoff(table.dealer.hand)
        _play_out(table, best)
        result = table.reward + side_bet
        total += result
        squares += result**2
        won += result > 0
        lost += result < 0
        used += shoe.top - shoe.start
        _put_back(shoe, order, gone)

        deal(table)
        _play_out(table, fixed)
        used_by_fixed += shoe.top - shoe.start
        _put_back(shoe, order, gone)
    return total / rounds, squares / rounds, used_by_fixed / used, won / rounds, lost / rounds


def replayed(solution: Solution, rounds: int, rng: np.random.Generator) -> Worth:
    """As measured on rounds that all start from the solution's shoe."""
    rules, left = solution.rules, np.array(solution.shoe)
    discards = rules.shoe - left
    order = np.repeat(np.tile(np.arange(1, 11), 2), [*discards, *left])
    tables = new_tables(rules, int(rng.integers(2**32)))
    shoe = tables["shoe"]
    shoe["cards"][0, : len(order)] = order
    shoe["top"] = discards.sum()
    shoe["cut"] = discards.sum() + 1
    plays = solution.best_actions, solution_of(rules).best_actions
    ev, *rest = _replay(tables, order, left, plays, rounds)
    return Worth(ev, ev, *rest)


def insurance_worth(shoe: tuple[int, ...]) -> float:
    """What a round gains by insuring just when over a third of the unseen cards are tens."""
    cards, aces, tens = sum(shoe), shoe[ACE - 1], shoe[TEN - 1]
    rest = cards - 1 - tens  # Beside an ace up.
    hands = np.array([rest * (rest - 1), 2 * rest * tens, tens * (tens - 1)])  # By tens held.
    chances = aces / cards * hands / ((cards - 1) * (cards - 2))
    natural = (tens - np.arange(3)) / (cards - 3)
    return float(chances @ np.maximum(1.5 * natural - 0.5, 0))


def worth_of(rules: Rules, shoe: tuple[int, ...], rng: np.random.Generator) -> Worth:
    solution = Solution(rules, shoe)
    try:
        check_shoe_size(rules, shoe)
    except InputError:
        # The solver's values leave out rounds that run dry, so its play is measured instead:
        # twice, or the bet would know the luck of the rounds that price it.
        edge = replayed(solution, _ROUNDS_IF_SMALL, rng).ev
        return replayed(solution, _ROUNDS_IF_SMALL, rng)._replace(edge=edge)
    edge = solution.best_ev + insurance_worth(shoe)
    return replayed(solution, _ROUNDS, rng)._replace(edge=edge, ev=edge)
