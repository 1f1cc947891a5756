"""What each of a strategy's choices costs.

By the performance difference lemma, what a strategy gives up is the sum, over decisions, of how
often it gets there times how much worse its choice is than the best one followed by best play.
So one pass gives both its exact value and the bill for every mistake.
"""

from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array, allocating_kernel, kernel
from holecard.exact.lattice import (
    AFTER_SPLIT,
    FIRST,
    OPENING,
    RESPLIT,
    ActionReturns,
    Graph,
    Lattice,
)
from holecard.exact.openings import DEAL_ORDERS, PAIRS, Openings, hand_weights
from holecard.game.actions import DOUBLE, HIT, SPLIT
from holecard.game.situations import EACH_UPCARD

_FIRST_HANDS, _OPENINGS = FIRST.stop, OPENING.stop
_DEPARTURE = np.dtype(
    [("node", "i4"), ("up", "i2"), ("action", "i2"), ("shortfall", "f8"), ("met", "f8")]
)


class Costs(NamedTuple):
    """One entry for each choice that the strategy makes and best play does not."""

    situation: Array
    up: Array  # upcard - 1
    action: Array
    cost: Array  # Per round.
    frequency: Array  # How often the choice is made, per round.


@kernel
def _pass_on(children: Array, node: int, chance: float, paths: Array, reached: Array) -> None:
    for child in children:
        if child >= 0:
            reached[child] = True
            for extra in range(paths.shape[1]):
                paths[child, extra] += chance * paths[node, extra]


@kernel
def _sum_over(paths: Array, joint: Array, node: int, up: int) -> float:
    total = 0.0
    for extra in range(paths.shape[1]):
        total += paths[node, extra] * joint[node, up, extra]
    return total


@allocating_kernel
def _follow(
    graph: Graph,
    mass: Array,
    play: ActionReturns,
    dealt: Array,
    policy: Array,
    rows: Array,
    found: Array,
) -> int:
    paths, reached = np.zeros((len(mass), mass.shape[2])), np.zeros(len(mass), np.bool_)
    count = 0
    for up in range(10):
        paths[:_OPENINGS] = dealt[:, up]
        for node in range(_OPENINGS):
            reached[node] = paths[node].any()
        for node in range(len(mass)):
            if not reached[node]:
                continue
            choice, legal = play.choice[node, up], graph.legal[node, up]
            for action in range(SPLIT if legal > 1 else 0):
                chance = policy[rows[node, up], up, action]
                if not chance or not legal >> action & 1:
                    continue
                if action in (HIT, DOUBLE):
                    _pass_on(graph.child[node, action - HIT], node, chance, paths, reached)
                if action != choice:
                    entry, count = found[count], count + 1
                    entry.node, entry.up, entry.action = node, up, action
                    entry.met = _sum_over(paths, mass, node, up)
                    entry.shortfall = _sum_over(paths, play.returns[choice], node, up)
                    entry.shortfall -= _sum_over(paths, play.returns[action], node, up)
            reached[node] = False
            for extra in range(paths.shape[1]):
                paths[node, extra] = 0.0
    return count


def forward_pass(
    lattice: Lattice, play: ActionReturns, dealt: Array, policy: Array, rows: Array
) -> Array:
    """The forward pass: every action but a split that the policy takes against `play.choice`.

    `dealt` weighs the nodes of two cards, and `policy[rows[node, up], up, action]` is an action's
    chance. Each entry has how often the node is `met`, and the `shortfall` if it always did that.
    """
    found = np.empty(3 * play.choice.size, _DEPARTURE)
    return found[: _follow(lattice.graph, lattice.mass, play, dealt, policy, rows, found)]


def _first_costs(openings: Openings, first: Array, rows: Array, policy: Array) -> Costs:
    chance = DEAL_ORDERS[:, None, None] * policy[rows, EACH_UPCARD]
    cost = chance * (openings.best(first)[..., None] - first)
    hand, up, action = where = np.nonzero(cost)
    made = chance[where] * openings.first_mass[hand, up]
    return Costs(rows[hand, up], up, action, cost[where], made)


def costs_of(
    lattice: Lattice, play: ActionReturns, openings: Openings, resplit: Array, policy: Array
) -> Costs:
    """`play` is best play, and `resplit[card - 1, upcard - 1]` where it splits a pair again."""
    rows, mass = lattice.graph.situation, lattice.mass
    splits = policy[rows[PAIRS], EACH_UPCARD, SPLIT]
    at_resplit = policy[rows[RESPLIT], EACH_UPCARD]
    cramped, roomy = splits[..., None] * hand_weights(openings.max_hands, at_resplit[..., SPLIT])
    dealt = np.zeros(mass[OPENING].shape)
    dealt[FIRST, :, 0] = DEAL_ORDERS[:, None]
    unpaired = ~np.eye(10, dtype=bool)[..., None, None]
    dealt[AFTER_SPLIT] = (cramped[:, None] + unpaired * roomy[:, None]).reshape(100, 10, -1)
    dealt[RESPLIT] = roomy

    found = forward_pass(lattice, play, dealt, policy, rows)
    found = found[(found["node"] >= _FIRST_HANDS) & (found["met"] != 0)]
    where = rows[found["node"], found["up"]], found["up"], found["action"]
    later = Costs(*where, policy[where] * found["shortfall"], policy[where] * found["met"])

    # Resplitting too often or too seldom is billed to the choices that differ from the best.
    wrong = at_resplit * ((np.arange(SPLIT + 1) == SPLIT) != resplit[..., None])
    values = openings.split_values(resplit) - openings.split_values(at_resplit[..., SPLIT])
    cost = wrong * (splits * values / np.maximum(wrong.sum(axis=-1), 1e-300))[..., None]
    card, up, action = billed = np.nonzero(cost)
    counted = (action != SPLIT) & (action != play.choice[RESPLIT][card, up])  # Among `later`.
    made = wrong[billed] * (roomy * mass[RESPLIT]).sum(axis=-1)[card, up] * ~counted
    resplits = Costs(rows[RESPLIT][card, up], up, action, cost[billed], made)

    first = _first_costs(openings, openings.with_splits(resplit), rows[FIRST], policy)
    return Costs(*map(np.concatenate, zip(first, later, resplits, strict=True)))
