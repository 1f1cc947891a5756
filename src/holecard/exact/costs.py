"""What each of a strategy's choices costs.

By the performance difference lemma, what a strategy gives up is the sum, over decisions, of how
often it gets there times how much worse its choice is than the best one followed by best play.
So one pass gives both its exact value and the bill for every mistake.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from holecard.exact.lattice import AFTER_SPLIT, FIRST, OPENING, flow
from holecard.exact.openings import ORDERS, PAIRS
from holecard.exact.splits import hand_weights
from holecard.game.actions import HIT, SPLIT, STAND
from holecard.game.situations import HAND, MASK, OPENINGS
from holecard.support.compiled import Array

if TYPE_CHECKING:
    from holecard.exact.solution import Solution


class Costs(NamedTuple):
    """One entry for each choice that the strategy makes and best play does not."""

    situation: Array
    up: Array  # upcard - 1
    action: Array
    cost: Array  # Per round.
    frequency: Array  # How often the choice is made, per round.


def costs_of(best: "Solution", policy: Array) -> Costs:
    openings, lattice = best.openings, best.lattice
    cost, made = np.zeros((2, *policy[OPENINGS].shape))
    hitting = np.zeros(lattice.mass[OPENING].shape)

    rows = openings.first_situation
    first = ORDERS[:, None, None] * policy[rows]
    most = np.where(MASK[rows, None], best.first, -np.inf).max(axis=-1, keepdims=True)
    cost[rows] = first * (most - best.first)
    made[rows] = first * openings.first_mass[..., None]
    hitting[FIRST, :, 0] = first[..., HIT]

    splits, resplit = first[PAIRS, :, SPLIT], policy[openings.resplit_situation, :, SPLIT]
    weights = splits[..., None] * hand_weights(best.rules.max_hands, resplit)
    mass = lattice.mass[AFTER_SPLIT].reshape(best.split_hands.shape)
    shortfall = best.split_hands[..., None] - openings.after_split
    shortfall[..., SPLIT] = 0
    for rows, weight in zip(openings.split_situation, weights, strict=True):
        played, weight = policy[rows], weight[:, None]
        np.add.at(cost, rows, played * (weight[..., None, :] @ shortfall)[..., 0, :])
        np.add.at(made, rows, played * (weight * mass).sum(axis=-1, keepdims=True))
        hitting[AFTER_SPLIT] += (weight * played[..., HIT, None]).reshape(100, 10, -1)

    # Resplitting too often or too seldom is billed to the choices that differ from the best.
    rows = openings.resplit_situation
    wrong = policy[rows] * ((np.arange(5) == SPLIT) != best.resplit[..., None])
    lost = splits * (best.split_values(best.resplit) - best.split_values(resplit))
    cost[rows] += wrong * (lost / np.maximum(wrong.sum(axis=-1), 1e-300))[..., None]

    where = np.nonzero(cost)
    opening = Costs(where[0], where[1], where[2], cost[where], made[where])

    hits = policy[..., HIT] * best.may_hit[HAND, None]  # A 21 may stand whatever the strategy says.
    met, gain = flow(lattice, best.hit, hitting, hits)
    rows, up = np.divmod(np.flatnonzero(met != 0), 10)
    should_hit = best.hits[HAND[rows], up]
    action = np.where(should_hit, STAND, HIT)
    chance = np.where(should_hit, policy[rows, up, STAND], hits[rows, up])
    bill = chance * np.where(should_hit, 1, -1) * gain[rows, up]
    later = Costs(rows, up, action, bill, chance * met[rows, up])
    return Costs(*(np.append(a, b[chance > 0]) for a, b in zip(opening, later, strict=True)))
