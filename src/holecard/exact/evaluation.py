"""Policy evaluation: the exact V and Q of any strategy, and how often it reaches each decision.

`holecard.exact.costs` is enough to score a strategy. This module is for comparing a learner's value
estimates with the truth. It makes a backward pass under the strategy's own action probabilities for
the returns, and a forward pass for the visits. Several nodes can be one decision, such as the same
cards after different splits, and their values are averaged by visits.
"""

from typing import NamedTuple, Self

import numpy as np

from holecard._util.compiled import Array
from holecard.exact.lattice import (
    AFTER_SPLIT,
    FIRST,
    GUIDE,
    OPENING,
    RESPLIT,
    ActionReturns,
    Graph,
    Lattice,
    ratio_or_nan,
)
from holecard.exact.openings import (
    DEAL_ORDERS,
    PAIRS,
    SAME_CARD,
    Openings,
    hand_weights,
    opening_paths,
    split_values,
)
from holecard.exact.solution import Solution
from holecard.game.actions import ACTIONS, DOUBLE, HIT, MASKS, ONLY_STAND, SPLIT, STAND
from holecard.game.hands import SIZE
from holecard.game.house import house_of
from holecard.game.situations import EACH_UPCARD
from holecard.strategy.strategy import Strategy

# The probability of a random action when visits are counted, so that every decision is reached.
_EPSILON = 1e-11


def mean_by(group: Array, values: Array, weights: Array, count: int) -> Array:
    """Return the weighted mean of each of `count` groups, or NaN for a group without weight.

    Members of group -1, and values that are NaN, are left out.
    """
    known = (group >= 0) & ~np.isnan(values)
    totals = np.bincount(group[known], (weights * values)[known], count)
    return ratio_or_nan(totals, np.bincount(group[known], weights[known], count))


class Evaluation(NamedTuple):
    """A strategy's values, indexed [situation, upcard - 1], or by group after `pooled`.

    A value is NaN if the decision cannot occur or the action is not legal.
    """

    visits: Array  # The expected number per round.
    v: Array
    q: Array  # With a last axis for the action.

    def pooled(self, group: Array, count: int) -> Self:
        """Merge decisions into `count` groups, weighting values by visits. Group -1 is left out."""
        member = group >= 0
        by_action = np.moveaxis(self.q, -1, 0)
        return type(self)(
            visits=np.bincount(group[member], self.visits[member], count),
            v=mean_by(group, self.v, self.visits, count),
            q=np.column_stack([mean_by(group, q, self.visits, count) for q in by_action]),
        )


def _levels(graph: Graph) -> list[Array]:
    """Divide the nodes into levels that can each be processed by array operations.

    Parents are in earlier levels than their children. No two nodes of a level reach the same child
    with the same card, so indexed additions do not collide.
    """
    rank = 2 * SIZE[graph.hand].astype(int)
    rank[RESPLIT] += 1
    dealt = graph.origin != GUIDE
    return [np.flatnonzero(dealt & (rank == level)) for level in np.unique(rank[dealt])]


def _returns(lattice: Lattice, action_probs: Array) -> tuple[Array, ...]:
    """Compute each action's returns when nodes act by `action_probs[node, upcard - 1, action]`."""
    graph, mass = lattice.graph, lattice.mass
    returns = lattice.stand, np.zeros(mass.shape), -mass, lattice.surrender
    value = np.zeros((len(mass) + 1, *mass.shape[1:]))  # The extra row is for NO_NODE.
    for level in _levels(graph)[::-1]:
        for action in (HIT, DOUBLE):
            nodes = level[graph.valued[level] >> action & 1 > 0]
            for children in graph.child[nodes, action - HIT].T:
                returns[action][nodes] += value[children]
        for action, joint in enumerate(returns):
            value[level] += action_probs[level, :, action, None] * joint[level]
    return returns


def _paths(lattice: Lattice, max_hands: int, action_probs: Array) -> Array:
    """Compute the paths to each node (see `costs`). Times its mass, they give its visits."""
    graph = lattice.graph
    paths = np.zeros((len(graph.hand) + 1, *lattice.mass.shape[1:]))  # And one for NO_NODE.
    splits = action_probs[..., SPLIT]
    paths[OPENING] = opening_paths(max_hands, splits[PAIRS], splits[RESPLIT])
    for level in _levels(graph):
        for action in (HIT, DOUBLE):
            nodes = level[action_probs[level, :, action].any(axis=1)]
            passed_on = action_probs[nodes, :, action, None] * paths[nodes]
            for children in graph.child[nodes, action - HIT].T:
                paths[children] += passed_on
    return paths[:-1]


def _split_values(
    solution: Solution, returns: tuple[Array, ...], action_probs: Array
) -> tuple[Array, Array]:
    """Return the joint values of a first split, and of a resplit as `Solution.q` defines it."""
    mass, max_hands = solution.lattice.mass, solution.rules.max_hands

    def unsplit(nodes: slice) -> Array:
        gains = (joint[nodes] - mass[nodes] for joint in returns)
        return np.einsum("nua,anuj->nuj", action_probs[nodes, :, :SPLIT], np.array([*gains]))

    hands = unsplit(AFTER_SPLIT).reshape(10, 10, 10, -1)
    declines = action_probs[RESPLIT, :, :SPLIT].sum(axis=-1, keepdims=True)
    declined = np.where(declines > 0, ratio_or_nan(unsplit(RESPLIT), declines), hands[SAME_CARD])

    def split(resplit: Array) -> Array:
        return split_values(max_hands, resplit, hands, declined)

    always = solution.openings.may_resplit
    resplits = (hand_weights(max_hands, always)[1] * mass[RESPLIT]).sum(axis=-1)
    gain = np.nan_to_num(ratio_or_nan(split(always) - split(0 * always), resplits))
    return split(action_probs[RESPLIT, :, SPLIT]), declined + gain[..., None] * mass[RESPLIT]


def evaluate(solution: Solution, strategy: Strategy) -> Evaluation:
    """Compute a strategy's own V and Q in the solution's game.

    A decision that the strategy never reaches is valued as if it had been reached by as few
    deviations from the strategy as possible.
    """
    lattice, graph = solution.lattice, solution.lattice.graph
    policy = strategy.extended_to(solution.rules).probabilities
    legal, has_choice = MASKS[graph.legal] > 0, graph.legal > ONLY_STAND
    action_probs = np.where(has_choice[..., None], policy[graph.situation, EACH_UPCARD], legal)
    uniform = legal / legal.sum(axis=-1, keepdims=True).clip(1)
    exploring = action_probs + _EPSILON * (uniform - action_probs)
    paths = _paths(lattice, solution.rules.max_hands, exploring)
    returns = _returns(lattice, action_probs)

    visits = np.einsum("nuj,nuj->nu", paths, lattice.mass)
    joint = np.zeros((*visits.shape, len(ACTIONS)))
    stakes = (1 + graph.doubled[:, None]) * visits
    for action, returned in enumerate(returns):
        joint[..., action] = np.einsum("nuj,nuj->nu", paths, returned) - stakes
    standing = np.full(graph.legal.shape, STAND)  # Unused: only first hands are read below.
    openings = Openings(house_of(solution.rules), lattice, ActionReturns(returns, standing))
    visits[FIRST] = DEAL_ORDERS[:, None] * openings.first_mass
    joint[FIRST] = DEAL_ORDERS[:, None, None] * openings.first
    split, resplit = _split_values(solution, returns, action_probs)
    joint[PAIRS, :, SPLIT] += split
    joint[RESPLIT, :, SPLIT] = (paths[RESPLIT] * resplit).sum(axis=-1)

    q = np.where(legal, ratio_or_nan(joint, visits[..., None]), np.nan)
    by_node = Evaluation(visits, np.nansum(action_probs * q, axis=-1), q)
    decision = np.where(has_choice & (visits > 0), 10 * graph.situation + EACH_UPCARD, -1)
    shape = len(solution.best_actions), 10
    parts = by_node.pooled(decision, shape[0] * shape[1])
    return Evaluation(*(part.reshape(*shape, *part.shape[1:]) for part in parts))
