"""Rounds played on the engine, one after another. The fast path must agree with this."""

from holecard.game.actions import SPLIT
from holecard.game.cards import ACE
from holecard.game.chance import sample
from holecard.game.count import current_count
from holecard.game.house import insurance_payoff
from holecard.game.rules import MAX_HANDS
from holecard.game.shoe import open_round
from holecard.game.table import act, begin, deal
from holecard.simulation.tally import add
from holecard.strategy.counter import AT_RANDOM, Counter
from holecard.support.compiled import Array, Record, kernel


@kernel
def play_round(table: Record, watch: Record, player: Counter, others: Array) -> float:
    """The first seat's winnings on a bet of one. Other seats follow the policy `others`."""
    deal(table)
    insured = watch.counting and table.upcard == ACE and player.insures[current_count(watch, table)]
    side_bet = insurance_payoff(table.dealer.hand) if insured else 0.0
    begin(table)
    while not table.over:
        situation, up = table.situation, table.upcard - 1
        row = player.indexed[situation, up]
        if table.turn >= MAX_HANDS:
            action = sample(table.dice, others[situation, up])
        elif row <= SPLIT:
            action = row
        elif row == AT_RANDOM:
            action = sample(table.dice, player.policy[situation, up])
        else:
            action = player.plays[row, current_count(watch, table)]
        act(table, action)
    return float(table.reward + side_bet)


@kernel
def play_rounds(
    tables: Array, watches: Array, player: Counter, others: Array, rounds: Array, sums: Array
) -> None:
    """Play `rounds[i]` at table i, and tally them by the count before the deal."""
    for lane in range(len(tables)):
        table, watch = tables[lane], watches[lane]
        for _ in range(rounds[lane]):
            open_round(table.shoe)
            count = current_count(watch, table)
            add(sums, count, play_round(table, watch, player, others))
