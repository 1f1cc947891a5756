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
    """Return the weighted mean of the values in each group, or NaN for a group without weight.

    Args:
        group: The group number of each value, or -1 to leave the value out.
        values: The values to average. NaNs are left out.
        weights: The weight of each value.
        count: The number of groups.
    """
    known = (group >= 0) & ~np.isnan(values)
    totals = np.bincount(group[known], (weights * values)[known], count)
    return ratio_or_nan(totals, np.bincount(group[known], weights[known], count))


class Evaluation(NamedTuple):
    """A strategy's exact V and Q at every decision, and how often per round it reaches each.

    The arrays are indexed [situation, upcard - 1]. A situation is a hand's cards, whether it came
    from a split, and its legal actions. In the result of `pooled` they are indexed by group
    instead.

    A value is NaN if the decision cannot occur or the action is not legal.
    """

    visits: Array  # The expected number per round.
    v: Array
    q: Array  # With a last axis for the action.

    def pooled(self, group: Array, count: int) -> Self:
        """Merge decisions into groups, such as the coarser states that a learner can tell apart.

        A group's visits are the sum of its decisions' visits, and its V and Q are their
        visit-weighted means.

        Args:
            group: The group number of each decision, shaped like `visits`, or -1 to leave it out.
            count: The number of groups.
        """
        member = group >= 0
        by_action = np.moveaxis(self.q, -1, 0)
        return type(self)(
            visits=np.bincount(group[member], self.visits[member], count),
            v=mean_by(group, self.v, self.visits, count),
            q=np.column_stack([mean_by(group, q, self.visits, count) for q in by_action]),
        )


def _levels(graph: Graph) -> list[Array]:
    """Divide the graph's nodes (player hands) into batches that NumPy can each process at once.

    The batches, or levels, are ordered by number of cards, so a hand comes before those that it can
    draw to. No two nodes of a level reach the same child with the same card, so indexed additions
    do not collide.
    """
    rank = 2 * SIZE[graph.hand].astype(int)
    rank[RESPLIT] += 1
    dealt = graph.origin != GUIDE
    return [np.flatnonzero(dealt & (rank == level)) for level in np.unique(rank[dealt])]


def _returns(lattice: Lattice, action_probs: Array) -> tuple[Array, ...]:
    """Compute the joint return of each action on every hand, if a given strategy plays on.

    A joint return is the expected payout, stake included, times the probability of drawing the
    hand's cards and the upcard.

    Args:
        lattice: The graph of all player hands (nodes), with their probabilities in one shoe.
        action_probs: The strategy's action probabilities, indexed [node, upcard - 1, action].

    Returns:
        Four arrays shaped like `lattice.mass`, for stand, hit, double and surrender.
    """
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
    """Count the card orders that lead to each hand, weighted by a strategy's probabilities.

    Multiplying the result by `lattice.mass`, the probability of one order, gives how often per
    round the strategy reaches each hand.

    Args:
        lattice: The graph of all player hands (nodes), with their probabilities in one shoe.
        max_hands: The most hands that splitting can make.
        action_probs: The strategy's action probabilities, indexed [node, upcard - 1, action].
    """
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
    """Value splitting and resplitting each pair, when a given strategy plays the resulting hands.

    Both results are joint values. A joint value is an expected value times the probability of the
    cards that lead to it.

    Args:
        solution: The solved game, which supplies the graph of hands (nodes) and their
            probabilities.
        returns: The strategy's probability-weighted payouts at each node, for stand, hit, double
            and surrender.
        action_probs: The strategy's action probabilities, indexed [node, upcard - 1, action].

    Returns:
        The value of splitting a dealt pair, indexed [card - 1, upcard - 1]. Then the value of
        resplitting, taken to be that of not resplitting plus the mean gain of a resplit, with a
        third axis for the number of pair cards gone to other hands.
    """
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
    """Compute a strategy's exact V and Q, and how often it reaches each decision.

    The values assume that `strategy`, and not optimal play, makes the later decisions. `solution`
    supplies the rules and the shoe. A decision that the strategy never reaches is valued as if it
    had been reached by as few deviations from the strategy as possible.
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
