"""What the default learner keeps of the rounds that it plays."""

from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array, kernel
from holecard.game.actions import ACTIONS, DOUBLE, SPLIT, STAND
from holecard.game.hands import CARDS, HARD, NATURAL, PAIR
from holecard.learners.interface import Cards
from holecard.learners.states import NONE

# A state's successors: by the card that a hit drew, then by a split hand's second card, then the
# pair card again when there was no room to resplit, then by the card that a double drew.
AFTER_SPLIT, NO_ROOM, AFTER_DOUBLE, SUCCESSORS = 10, 20, 21, 31


class Experience(NamedTuple):
    """Each state's own experience."""

    tried: Array  # [state, action]
    rewards: Array  # [state, action]: summed over the hands that made no further choice
    moved: Array  # [state, successor]


def no_experience(states: int) -> Experience:
    return Experience(*(np.zeros((states, n)) for n in (len(ACTIONS), len(ACTIONS), SUCCESSORS)))


@kernel
def note_steps(
    steps: tuple[Array, ...], hand: Array, legal: Array, settled: Array, own: Experience
) -> None:
    """A state forgets how many cards its hand holds, and the hand's result does not. So where
    standing is `settled`, the step before is credited with that result.
    """
    seen, actions, rewards, following = steps
    for step in range(len(seen)):
        state, action, reward = np.uint64(seen[step]), np.uint64(actions[step]), rewards[step]
        for side in range(2):
            later = following[step, side]
            goes_on = later != NONE
            stands = goes_on & (actions[later] == STAND) & settled[seen[later]]
            reward += rewards[later] * stands
            successor = np.int64(HARD[hand[later]]) - HARD[hand[step]] - 1
            successor += AFTER_DOUBLE * (action == DOUBLE)
            if action == SPLIT:
                no_room = PAIR[hand[later]] and not legal[seen[later], SPLIT]
                successor = NO_ROOM if no_room else AFTER_SPLIT + successor + PAIR[hand[step]]
            own.moved[state, np.uint64(successor * goes_on)] += goes_on & ~stands
            if action != SPLIT:
                break
        own.tried[state, action] += 1
        own.rewards[state, action] += reward


class Pool(NamedTuple):
    """What every round tells of the deck and the dealer, whatever was played."""

    cards: Array  # [card - 1]: the three cards dealt face up in each round
    naturals: Array  # [upcard - 1, whether the dealer had one]
    endings: Array  # [upcard - 1, ending] of the dealer's hands that were played out


def empty_pool(endings: int) -> Pool:
    return Pool(np.zeros(10), np.zeros((10, 2)), np.zeros((10, endings)))


@kernel
def pool_rounds(cards: Cards, ending: Array, pool: Pool) -> None:
    for round in range(len(cards.upcard)):
        up, dealer = cards.upcard[round] - 1, cards.dealer[round]
        for rank in range(10):
            pool.cards[rank] += CARDS[cards.dealt[round], rank] + (rank == up)
        pool.naturals[up, int(dealer == NATURAL)] += 1
        pool.endings[up, ending[dealer]] += cards.played_out[round]
