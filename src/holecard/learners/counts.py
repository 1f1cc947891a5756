"""What the default learner counts as it plays.

It leaves each shoe after a fixed number of rounds. Playing on to the cut card would favour rounds
that are poor in tens, enough to hide the finest effects of card removal.
"""

from typing import NamedTuple

import numpy as np

from holecard.game.actions import HIT, SPLIT, STAND, SURRENDER
from holecard.game.chance import sample
from holecard.game.hands import HARD, NATURAL, PAIR
from holecard.game.house import ENDING, awaits_dealer
from holecard.game.rules import MAX_HANDS
from holecard.game.shoe import shuffle
from holecard.game.situations import HAND, MASK
from holecard.game.table import act, begin, deal
from holecard.simulation.tally import add
from holecard.support.compiled import Array, Record, kernel

CARDS_PER_ROUND = 7  # More than most take, so that the cut card seldom comes first.
POOLED = 2**17  # The pool soon knows enough, so a long job only feeds it at first.

# A state's successors: by the card that a hit drew, then by a split hand's second card, then the
# pair card again when there was no room to resplit.
AFTER_SPLIT, NO_ROOM, SUCCESSORS = 10, 20, 21


class Counts(NamedTuple):
    tried: Array  # [state, action]
    rewards: Array  # [state, action]: summed over the hands that made no further choice
    moved: Array  # [state, successor]
    cards: Array  # [card - 1]: the three cards dealt face up in each round
    naturals: Array  # [upcard - 1, whether the dealer had one]
    endings: Array  # [upcard - 1, ending] of the dealer's hands that were played out
    sums: Array


@kernel
def _successor(move: Record, following: Record) -> int:
    before, after = HAND[move.situation], HAND[following.situation]
    if move.action == HIT:
        return int(np.int64(HARD[after]) - np.int64(HARD[before]) - 1)
    if PAIR[after] and not MASK[following.situation, SPLIT]:
        return NO_ROOM
    return int(AFTER_SPLIT + HARD[after] - np.int64(PAIR[before]) - 1)


@kernel
def _pool(table: Record, dealt: tuple[int, int, int], counts: Counts) -> None:
    for card in dealt:
        counts.cards[card - 1] += 1
    played_out = False
    for index in range(table.held[0]):
        spot = table.spots[index]
        waited = awaits_dealer(table.rules, spot.hand, spot.split_card)
        played_out |= waited & (spot.intent != SURRENDER)
    counts.naturals[table.upcard - 1, int(table.dealer.hand == NATURAL)] += 1
    counts.endings[table.upcard - 1, ENDING[table.dealer.hand]] += played_out


@kernel
def play_and_count(
    tables: Array,
    of: Array,
    policy: Array,
    settled: float,
    rounds: int,
    counts: Counts,
    later: Array,
) -> None:
    table = tables[0]
    stay = 0
    for played in range(rounds):
        if stay == 0:
            shuffle(table.shoe)
            stay = max(table.shoe.cut // CARDS_PER_ROUND, 1)
        stay -= 1
        deal(table)
        up = table.upcard - 1
        dealt = table.spots[0].cards[0], table.spots[0].cards[1], table.upcard
        begin(table)
        while not table.over:
            act(table, sample(table.dice, policy[of[up, table.situation]]))
        add(counts.sums, 0, table.reward)

        if played < POOLED:
            _pool(table, dealt, counts)

        for index in range(MAX_HANDS):
            later[index] = -1
        for index in range(table.moved - 1, -1, -1):
            move = table.moves[index]
            state = of[up, move.situation]
            counts.tried[state, move.action] += 1
            for nth in range(1 + (move.branch > 0)):
                place = move.branch if nth else move.spot
                if later[place] < 0:
                    counts.rewards[state, move.action] += table.spots[place].reward
                else:
                    counts.moved[state, _successor(move, table.moves[later[place]])] += 1
            # A hand's state forgets how many cards it holds, and its actual result does not.
            # So where standing is settled, the move before is credited with that result.
            if move.action != STAND or policy[state, STAND] < settled:
                later[move.spot] = index
