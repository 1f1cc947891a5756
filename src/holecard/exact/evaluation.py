"""Policy evaluation: what each decision is worth to any strategy, and how often it comes up."""

from typing import NamedTuple, Self

import numpy as np

from holecard._util.compiled import Array
from holecard.exact.lattice import AFTER_SPLIT, FIRST, GUIDE, RESPLIT, ActionReturns, Graph, Lattice
from holecard.exact.openings import DEAL_ORDERS, PAIRS, Openings, hand_weights
from holecard.exact.solution import Solution
from holecard.game.actions import ACTIONS, DOUBLE, HIT, MASKS, ONLY_STAND, SPLIT, STAND
from holecard.game.hands import SIZE
from holecard.game.house import house_of
from holecard.game.situations import EACH_UPCARD
from holecard.strategy.strategy import Strategy

# The chance of a random action when visits are counted, so that every decision has some.
_SLIP = 1e-11
_UNPAIRED = ~np.eye(10, dtype=bool)[..., None, None]
_SAME_CARD = np.arange(10), np.arange(10)


def _ratio(totals: Array, weights: Array) -> Array:
    return np.divide(totals, weights, out=np.full(totals.shape, np.nan), where=weights > 0)


def mean_by(group: Array, values: Array, weights: Array, count: int) -> Array:
    """Each group's weighted mean, or NaN. Group -1 and values that are NaN are left out."""
    known = (group >= 0) & ~np.isnan(values)
    totals = np.bincount(group[known], (weights * values)[known], count)
    return _ratio(totals, np.bincount(group[known], weights[known], count))


class Evaluation(NamedTuple):
    """By [situation, upcard - 1], or by group. NaN where that cannot arise or is not legal."""

    visits: Array  # Per round.
    v: Array
    q: Array  # With a last axis for the action.

    def pooled(self, group: Array, count: int) -> Self:
        """The means of `count` groups, in which each member counts as often as it comes up."""
        member = group >= 0
        by_action = np.moveaxis(self.q, -1, 0)
        return type(self)(
            visits=np.bincount(group[member], self.visits[member], count),
            v=mean_by(group, self.v, self.visits, count),
            q=np.column_stack([mean_by(group, q, self.visits, count) for q in by_action]),
        )


def _levels(graph: Graph) -> list[Array]:
    """Parents come before children, and no two in a level draw a card to the same child."""
    rank = 2 * SIZE[graph.hand].astype(int)
    rank[RESPLIT] += 1
    dealt = graph.origin != GUIDE
    return [np.flatnonzero(dealt & (rank == level)) for level in np.unique(rank[dealt])]


def _returns(lattice: Lattice, chances: Array) -> tuple[Array, ...]:
    """As `Play.returns`, when later hands act by `chances[node, upcard - 1, action]`."""
    graph, mass = lattice.graph, lattice.mass
    returns = lattice.stand, np.zeros(mass.shape), -mass, lattice.surrender
    worth = np.zeros((len(mass) + 1, *mass.shape[1:]))  # The last is that of NO_NODE.
    for level in _levels(graph)[::-1]:
        for action in (HIT, DOUBLE):
            nodes = level[graph.weighed[level] >> action & 1 > 0]
            for children in graph.child[nodes, action - HIT].T:
                returns[action][nodes] += worth[children]
        for action, joint in enumerate(returns):
            worth[level] += chances[level, :, action, None] * joint[level]
    return returns


def _split_hands(max_hands: int, resplit: Array) -> tuple[Array, Array]:
    """What one split deals: [card - 1, second card - 1, ...], and the pairs that have room."""
    cramped, roomy = hand_weights(max_hands, resplit)
    return cramped[:, None] + _UNPAIRED * roomy[:, None], roomy


def _paths(lattice: Lattice, max_hands: int, chances: Array) -> Array:
    """[node, upcard - 1, extra pair cards]: times the mass, how often the node is met."""
    graph = lattice.graph
    paths = np.zeros((len(graph.hand) + 1, *lattice.mass.shape[1:]))  # The last is NO_NODE's.
    splits = chances[PAIRS, :, SPLIT, None]
    hands, roomy = _split_hands(max_hands, chances[RESPLIT, :, SPLIT])
    paths[FIRST, :, 0] = DEAL_ORDERS[:, None]
    paths[AFTER_SPLIT] = (splits[:, None] * hands).reshape(paths[AFTER_SPLIT].shape)
    paths[RESPLIT] = splits * roomy
    for level in _levels(graph):
        for action in (HIT, DOUBLE):
            nodes = level[chances[level, :, action].any(axis=1)]
            onward = chances[nodes, :, action, None] * paths[nodes]
            for children in graph.child[nodes, action - HIT].T:
                paths[children] += onward
    return paths[:-1]


def _splitting(
    solution: Solution, returns: tuple[Array, ...], chances: Array
) -> tuple[Array, Array]:
    """The joint values of a first split and of a resplit, which is valued as in `Solution.q`."""
    mass, max_hands = solution.lattice.mass, solution.rules.max_hands

    def unsplit(nodes: slice) -> Array:
        gains = (joint[nodes] - mass[nodes] for joint in returns)
        return np.einsum("nua,anuj->nuj", chances[nodes, :, :SPLIT], np.array([*gains]))

    hands = unsplit(AFTER_SPLIT).reshape(10, 10, 10, -1)
    declines = chances[RESPLIT, :, :SPLIT].sum(axis=-1, keepdims=True)
    declined = np.where(declines > 0, _ratio(unsplit(RESPLIT), declines), hands[_SAME_CARD])

    def split(resplit: Array) -> Array:
        dealt, roomy = _split_hands(max_hands, resplit)
        pairs = roomy * (1 - resplit[..., None]) * declined
        return ((dealt * hands).sum(axis=1) + pairs).sum(axis=-1)

    always = solution.openings.may_resplit
    resplits = (_split_hands(max_hands, always)[1] * mass[RESPLIT]).sum(axis=-1)
    gain = np.nan_to_num(_ratio(split(always) - split(0 * always), resplits))
    return split(chances[RESPLIT, :, SPLIT]), declined + gain[..., None] * mass[RESPLIT]


def evaluate(solution: Solution, strategy: Strategy) -> Evaluation:
    """The strategy's own V and Q. A decision that it never meets is reached by the fewest slips."""
    lattice, graph = solution.lattice, solution.lattice.graph
    policy = strategy.extended_to(solution.rules).probabilities
    legal, chooses = MASKS[graph.legal] > 0, graph.legal > ONLY_STAND
    chances = np.where(chooses[..., None], policy[graph.situation, EACH_UPCARD], legal)
    slipping = chances + _SLIP * (legal / legal.sum(axis=-1, keepdims=True).clip(1) - chances)
    paths = _paths(lattice, solution.rules.max_hands, slipping)
    returns = _returns(lattice, chances)

    met = np.einsum("nuj,nuj->nu", paths, lattice.mass)
    joint = np.zeros((*met.shape, len(ACTIONS)))
    stakes = (1 + graph.doubled[:, None]) * met
    for action, returned in enumerate(returns):
        joint[..., action] = np.einsum("nuj,nuj->nu", paths, returned) - stakes
    standing = np.full(graph.legal.shape, STAND)  # Only the first hands' values are read.
    openings = Openings(house_of(solution.rules), lattice, ActionReturns(returns, standing))
    met[FIRST] = DEAL_ORDERS[:, None] * openings.first_mass
    joint[FIRST] = DEAL_ORDERS[:, None, None] * openings.first
    split, resplit = _splitting(solution, returns, chances)
    joint[PAIRS, :, SPLIT] += split
    joint[RESPLIT, :, SPLIT] = (paths[RESPLIT] * resplit).sum(axis=-1)

    q = np.where(legal, _ratio(joint, met[..., None]), np.nan)
    by_node = Evaluation(met, np.nansum(chances * q, axis=-1), q)
    decision = np.where(chooses & (met > 0), 10 * graph.situation + EACH_UPCARD, -1)
    shape = len(solution.best_actions), 10
    parts = by_node.pooled(decision, shape[0] * shape[1])
    return Evaluation(*(part.reshape(*shape, *part.shape[1:]) for part in parts))
