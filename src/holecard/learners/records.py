"""What the loop's kernels work on: the game as look-ups, the seats, and the log of steps."""

import numpy as np

from holecard._util.compiled import Array
from holecard.game.actions import ONLY_STAND, STAND, SURRENDER
from holecard.game.hands import SIZE
from holecard.game.house import HANDS, house_of
from holecard.game.rules import MAX_HANDS, Rules
from holecard.game.situations import situations
from holecard.game.table import MAX_CARDS
from holecard.learners.shoes import TABLES
from holecard.learners.states import NONE, HandStates

NO_STEP = TABLES * MAX_HANDS * MAX_CARDS  # Past the last step: what no step caused is noted here.


_MOST_ENDINGS = 16
HAS_DOUBLED, _SURRENDERED = 1, 2  # The bits of a hand's fate.
FATE = np.array([0, 0, HAS_DOUBLED, _SURRENDERED, 0], np.uint8)  # [action]
STOPS = 1 << STAND | 1 << SURRENDER

GAME = np.dtype(
    [
        ("state", "i4", (2, 11, 2, HANDS, 11)),  # [doubled, split card, room, hand, upcard]
        ("pays", "f8", (_MOST_ENDINGS, 4, 2, HANDS)),  # [ending, fate, from a split, hand]
        ("awaits_dealer", "u1", (4, 2, HANDS)),
        ("ending", "u1", HANDS),
        ("dealer_draws", "u1", HANDS),
        ("peek_waits", "u1", 11),
        ("peek", "?"),
        ("max_hands", "u1"),
    ],
    align=True,
)
SEAT = np.dtype(
    [
        ("link", "u4", MAX_HANDS),  # By hand: the place in `following` for its next choice.
        ("state", "i4"),
        ("hand", "u2", MAX_HANDS),
        ("fate", "u1", MAX_HANDS),
        ("dealt", "u2"),
        ("dealer", "u2"),
        ("upcard", "u1"),
        ("hole", "u1"),
        ("split_card", "u1"),
        ("done", "u1"),  # Hands that are finished. The first place holds the one in turn.
        ("held", "u1"),
        ("played_out", "?"),
    ],
    align=True,
)
LOG = np.dtype(  # The steps of the rounds in play, in the order in which they were asked for.
    [
        ("state", "i4", NO_STEP + 1),
        ("action", "i8", NO_STEP + 1),
        ("reward", "f8", NO_STEP + 1),
        ("following", "i4", 2 * (NO_STEP + 1)),  # Two for each step.
        ("round", "u4", NO_STEP + 1),
        ("hand", "u2", NO_STEP + 1),
        ("shoe", "f4", 10 * NO_STEP),  # For each step, as many numbers as are watched.
        ("marked", "i4", TABLES),  # Working space: each table, or NONE where it is to be left out.
        ("drawing", "u4", TABLES + 1),
    ],
    align=True,
)


def tabulate(rules: Rules, states: HandStates) -> Array:
    house, games = house_of(rules), np.zeros(1, GAME)
    game = games[0]
    for doubled, split_card, room in np.ndindex(2, 11, 2):
        legal = house.offered(split_card, room > 0, doubled > 0)
        hand, up = np.nonzero((legal != ONLY_STAND) & (2 + doubled <= SIZE)[:, None])
        state = game["state"][doubled, split_card, room]
        state[:] = NONE
        state[hand, up + 1] = states.of[situations(hand, split_card > 0, legal[hand, up]), up]
    game["pays"][: house.endings] = np.moveaxis(house.winnings.reshape(4, 2, HANDS, -1), -1, 0)
    game["awaits_dealer"], game["ending"] = house.awaits_dealer.repeat(2, axis=0), house.ending
    game["dealer_draws"], game["peek_waits"][1:] = house.dealer_draws, house.peek_waits
    game["peek"], game["max_hands"] = rules.peek, rules.max_hands
    return games
