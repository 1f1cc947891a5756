"""The figures of a player whose bets are its own, and follow no ramp."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.counting.bets.betting import Betting
from holecard.counting.bets.price import Price, price_of
from holecard.counting.bets.ramp import folded
from holecard.game.count import LOWEST
from holecard.simulation.accumulators import RunningSums


class OwnBets(NamedTuple):
    """The same rounds as a run's `ledger` and `pilot`, with what the agent staked on each."""

    ledger: RunningSums
    pilot: RunningSums
    sums: Array  # Of the bets, by count.
    without_luck: bool  # False if the wrappers changed the deal, or hidden cards were read.
    missing_states: int  # In which a table had nothing to go by.


def own_price(
    ledger: RunningSums, pilot: RunningSums | None, own: OwnBets, betting: Betting
) -> Price:
    """Edges are for a bet of one. The bet of each row, and of the ramp, is the mean one."""
    as_entered = betting.model_copy(update={"ramp": {LOWEST: 1}})
    flat, staked = price_of(ledger, as_entered, pilot), price_of(own.ledger, as_entered, own.pilot)
    rounds, _, _ = ledger.sums.T
    by_row = folded(np.column_stack([own.sums, rounds]), flat.ends)
    table = []
    for row in flat.table:
        bets, played = by_row[row.true_count - LOWEST]
        table.append(row._replace(bet=float(bets / played)))
    ramp = {LOWEST: table[0].bet} | {row.true_count: row.bet for row in table[1:]}
    return replace(
        staked,
        flat_ev=flat.flat_ev,
        flat_ev_se=flat.flat_ev_se,
        average_bet=float(own.sums.sum() / rounds.sum()),
        average_bet_se=None,
        table=table,
        ramp=ramp,
    )
