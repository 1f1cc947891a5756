"""The forward pass: what each of a strategy's choices costs.

By the performance difference lemma (Kakade and Langford, 2002), a strategy's loss against best play
is a sum over decisions. Each term is how often the strategy reaches the decision, times how much
worse its action there is than the best one, when both are followed by best play. The backward pass
has already found those action values. So one forward pass, which finds how often each decision is
reached, gives both the strategy's exact value and the cost of every mistake.

The pass carries `paths`: the number of card orders that lead to a node, weighted by the probability
that the strategy takes the actions on the way. Times the node's mass, that is how often it occurs.
"""

from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array, allocating_kernel, kernel
from holecard.exact.lattice import FIRST, OPENING, RESPLIT, ActionReturns, Graph, Lattice
from holecard.exact.openings import DEAL_ORDERS, PAIRS, Openings, opening_paths
from holecard.game.actions import DOUBLE, HIT, ONLY_STAND, SPLIT
from holecard.game.situations import EACH_UPCARD

_FIRST_HANDS, _OPENINGS = FIRST.stop, OPENING.stop
_DEVIATION = np.dtype(
    [("node", "i4"), ("up", "i2"), ("action", "i2"), ("shortfall", "f8"), ("visits", "f8")]
)


class Costs(NamedTuple):
    """Parallel arrays with an entry for each action that a strategy takes against best play."""

    situation: Array
    up: Array  # upcard - 1
    action: Array
    cost: Array  # In bets per round.
    frequency: Array  # How often the choice is made, per round.


@kernel
def _add_to_children(
    children: Array, node: int, probability: float, paths: Array, reached: Array
) -> None:
    """Pass a node's paths on to its children, for an action taken with this probability."""
    for child in children:
        if child >= 0:
            reached[child] = True
            for extra in range(paths.shape[1]):
                paths[child, extra] += probability * paths[node, extra]


@kernel
def _weighted_sum(paths: Array, joint: Array, node: int, up: int) -> float:
    """Weight a node's mass or joint return by its paths, summed over extra pair cards."""
    total = 0.0
    for extra in range(paths.shape[1]):
        total += paths[node, extra] * joint[node, up, extra]
    return total


@allocating_kernel
def _find_deviations(
    graph: Graph,
    mass: Array,
    play: ActionReturns,
    dealt: Array,
    policy: Array,
    rows: Array,
    found: Array,
) -> int:
    """Run `forward_pass` into the array `found`, and return the number of entries."""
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
            for action in range(SPLIT if legal > ONLY_STAND else 0):  # None, if there is no choice.
                probability = policy[rows[node, up], up, action]
                if not probability or not legal >> action & 1:
                    continue
                if action in (HIT, DOUBLE):
                    _add_to_children(
                        graph.child[node, action - HIT], node, probability, paths, reached
                    )
                if action != choice:
                    entry, count = found[count], count + 1
                    entry.node, entry.up, entry.action = node, up, action
                    entry.visits = _weighted_sum(paths, mass, node, up)
                    entry.shortfall = _weighted_sum(paths, play.returns[choice], node, up)
                    entry.shortfall -= _weighted_sum(paths, play.returns[action], node, up)
            reached[node] = False
            for extra in range(paths.shape[1]):
                paths[node, extra] = 0.0
    return count


def forward_pass(
    lattice: Lattice, play: ActionReturns, dealt: Array, policy: Array, rows: Array
) -> Array:
    """Find every action, other than a split, by which a policy deviates from `play.choice`.

    Args:
        lattice: The lattice of one shoe.
        play: The reference play and its returns.
        dealt: The paths that lead to each two-card node.
        policy: The probability of each action, indexed [row, upcard - 1, action].
        rows: The policy's row for each [node, upcard - 1].

    Returns:
        A record for each deviation. `visits` is how often its node is reached, and `shortfall` is
        the loss per round if the policy always took that action there.
    """
    found = np.empty(3 * play.choice.size, _DEVIATION)
    return found[: _find_deviations(lattice.graph, lattice.mass, play, dealt, policy, rows, found)]


def _first_action_costs(openings: Openings, first: Array, rows: Array, policy: Array) -> Costs:
    """Price the mistakes on hands as they are dealt, which include wrong splits."""
    probability = DEAL_ORDERS[:, None, None] * policy[rows, EACH_UPCARD]
    cost = probability * (openings.best(first)[..., None] - first)
    hand, up, action = where = np.nonzero(cost)
    frequency = probability[where] * openings.first_mass[hand, up]
    return Costs(rows[hand, up], up, action, cost[where], frequency)


def costs_of(
    lattice: Lattice, play: ActionReturns, openings: Openings, resplit: Array, policy: Array
) -> Costs:
    """Price every mistake of a policy: on first hands, on later hands, and in resplitting.

    Args:
        lattice: The lattice of one shoe.
        play: Best play in that lattice.
        openings: The two-card values of best play.
        resplit: 1 where best play splits a pair again, by [card - 1, upcard - 1].
        policy: `Strategy.probabilities`, with a row for every situation of the game.
    """
    rows, mass = lattice.graph.situation, lattice.mass
    splits = policy[rows[PAIRS], EACH_UPCARD, SPLIT]
    at_resplit = policy[rows[RESPLIT], EACH_UPCARD]
    dealt = opening_paths(openings.max_hands, splits, at_resplit[..., SPLIT])

    found = forward_pass(lattice, play, dealt, policy, rows)
    found = found[(found["node"] >= _FIRST_HANDS) & (found["visits"] != 0)]
    where = rows[found["node"], found["up"]], found["up"], found["action"]
    later = Costs(*where, policy[where] * found["shortfall"], policy[where] * found["visits"])

    # The cost of resplitting too often or too seldom is shared among the wrong choices.
    wrong = at_resplit * ((np.arange(SPLIT + 1) == SPLIT) != resplit[..., None])
    values = openings.split_values(resplit) - openings.split_values(at_resplit[..., SPLIT])
    cost = wrong * (splits * values / np.maximum(wrong.sum(axis=-1), 1e-300))[..., None]
    card, up, action = charged = np.nonzero(cost)
    counted = (action != SPLIT) & (action != play.choice[RESPLIT][card, up])  # Already in `later`.
    frequency = wrong[charged] * (dealt[RESPLIT] * mass[RESPLIT]).sum(axis=-1)[card, up] * ~counted
    resplits = Costs(rows[RESPLIT][card, up], up, action, cost[charged], frequency)

    first = _first_action_costs(openings, openings.with_splits(resplit), rows[FIRST], policy)
    return Costs(*map(np.concatenate, zip(first, later, resplits, strict=True)))
