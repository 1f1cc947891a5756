"""Policy evaluation: the exact V and Q of any strategy, and how often it reaches each decision.

`holecard.exact.costs` is enough to score a strategy. This module is for comparing a learner's value
estimates with the truth. It makes a backward pass under the strategy's own action probabilities for
the returns, and a forward pass for the visits. Several nodes can be one decision, such as the same
cards after different splits, and their values are averaged by visits.

A discount applies as in a Gymnasium loop: a reward counts in full for the action that ends the
hand, and is multiplied by the discount once for each earlier action. A hand from a split is paid
when its own play ends, and its first decision comes one step after the split.
"""

from typing import NamedTuple, Self

import numpy as np

from holecard._util.compiled import Array
from holecard.exact.dealer import dealer_outcomes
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
from holecard.game.actions import ACTIONS, DOUBLE, HIT, MASKS, ONLY_STAND, SPLIT, STAND, SURRENDER
from holecard.game.hands import CARDS, SIZE
from holecard.game.house import house_of
from holecard.game.situations import EACH_UPCARD, LEGAL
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

    def pooled_best(self, group: Array, count: int) -> Self:
        """Merge the decisions of best play into groups, for a player who cannot tell them apart.

        This is `pooled`, except that a group's hands with the same legal actions must all take one
        action. Their V is therefore the highest of their mean action values.

        Args:
            group: The group number of each decision, shaped like `visits`, or -1 to leave it out.
            count: The number of groups.
        """
        with_legal = group * len(MASKS) + LEGAL[: len(group), None]  # Negative for no group.
        codes, subgroup = np.unique(with_legal, return_inverse=True)
        parts = self.pooled(subgroup.reshape(group.shape), len(codes))
        greedy = parts._replace(v=np.fmax.reduce(parts.q, axis=1))
        return greedy.pooled(codes // len(MASKS), count)


def _action_probabilities(solution: Solution, strategy: Strategy) -> Array:
    """Return a strategy's probabilities by [node of the graph of hands, upcard - 1, action]."""
    graph = solution.lattice.graph
    policy = strategy.extended_to(solution.rules).probabilities[graph.situation, EACH_UPCARD]
    return np.where((graph.legal > ONLY_STAND)[..., None], policy, MASKS[graph.legal])


def _discounts(legal: Array, discount: float) -> Array:
    """Return the factor by which each hand's value counts for the action that led to the hand.

    That is `discount`, or 1 if the hand can only stand, since it is then paid in the same step.
    `legal` holds the hands' legal actions as bit masks. The result has one more axis, of length 1.
    """
    return np.where(legal > ONLY_STAND, discount, 1.0)[..., None]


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


def _returns(lattice: Lattice, action_probs: Array, discount: float) -> tuple[Array, ...]:
    """Compute the joint return of each action on every hand, if a given strategy plays on.

    A joint return is the expected payout, stake included, times the probability of drawing the
    hand's cards and the upcard.

    Args:
        lattice: The graph of all player hands (nodes), with their probabilities in one shoe.
        action_probs: The strategy's action probabilities, indexed [node, upcard - 1, action].
        discount: The factor by which winnings shrink for each further decision before them.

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
        if discount < 1:  # The winnings are discounted, and the stake is not.
            stake = (1 + graph.doubled[level, None, None]) * mass[level]
            value[level] = stake + _discounts(graph.legal[level], discount) * (value[level] - stake)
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
    solution: Solution, returns: tuple[Array, ...], action_probs: Array, discount: float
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
        discount: The factor by which a split hand's value shrinks if the hand has a decision.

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
    legal = solution.lattice.graph.legal
    later_hands = hands * _discounts(legal[AFTER_SPLIT], discount).reshape(10, 10, 10, 1)
    later_pairs = declined * _discounts(legal[RESPLIT], discount)

    def split(resplit: Array) -> Array:
        return split_values(max_hands, resplit, later_hands, later_pairs)

    always = solution.openings.may_resplit
    resplits = (hand_weights(max_hands, always)[1] * mass[RESPLIT]).sum(axis=-1)
    gain = np.nan_to_num(ratio_or_nan(split(always) - split(0 * always), resplits))
    return split(action_probs[RESPLIT, :, SPLIT]), declined + gain[..., None] * mass[RESPLIT]


def evaluate(solution: Solution, strategy: Strategy, discount: float = 1.0) -> Evaluation:
    """Compute a strategy's exact V and Q, and how often it reaches each decision.

    The values assume that `strategy`, and not optimal play, makes the later decisions. `solution`
    supplies the rules and the shoe. A decision that the strategy never reaches is valued as if it
    had been reached by as few deviations from the strategy as possible. A reward is multiplied by
    `discount` for each action before the one that earns it. The visits are not discounted.
    """
    lattice, graph = solution.lattice, solution.lattice.graph
    legal, has_choice = MASKS[graph.legal] > 0, graph.legal > ONLY_STAND
    action_probs = _action_probabilities(solution, strategy)
    uniform = legal / legal.sum(axis=-1, keepdims=True).clip(1)
    exploring = action_probs + _EPSILON * (uniform - action_probs)
    paths = _paths(lattice, solution.rules.max_hands, exploring)
    returns = _returns(lattice, action_probs, discount)

    visits = np.einsum("nuj,nuj->nu", paths, lattice.mass)
    joint = np.zeros((*visits.shape, len(ACTIONS)))
    stakes = (1 + graph.doubled[:, None]) * visits
    for action, returned in enumerate(returns):
        joint[..., action] = np.einsum("nuj,nuj->nu", paths, returned) - stakes
    standing = np.full(graph.legal.shape, STAND)  # Unused: only first hands are read below.
    openings = Openings(house_of(solution.rules), lattice, ActionReturns(returns, standing))
    visits[FIRST] = DEAL_ORDERS[:, None] * openings.first_mass
    joint[FIRST] = DEAL_ORDERS[:, None, None] * openings.first
    split, resplit = _split_values(solution, returns, action_probs, discount)
    joint[PAIRS, :, SPLIT] += split
    joint[RESPLIT, :, SPLIT] = (paths[RESPLIT] * resplit).sum(axis=-1)

    q = np.where(legal, ratio_or_nan(joint, visits[..., None]), np.nan)
    by_node = Evaluation(visits, np.nansum(action_probs * q, axis=-1), q)
    decision = np.where(has_choice & (visits > 0), 10 * graph.situation + EACH_UPCARD, -1)
    shape = len(solution.best_actions), 10
    parts = by_node.pooled(decision, shape[0] * shape[1])
    return Evaluation(*(part.reshape(*shape, *part.shape[1:]) for part in parts))


def win_draw_loss(solution: Solution, strategy: Strategy) -> tuple[float, float, float] | None:
    """Compute the probabilities that a strategy ends a round ahead, even and behind.

    The result is None if the strategy ever splits. The sign of the round's winnings then depends
    on all its hands together, and the solver values them one at a time.
    """
    lattice, graph, rules = solution.lattice, solution.lattice.graph, solution.rules
    house, action_probs = house_of(rules), _action_probabilities(solution, strategy)
    if (action_probs[PAIRS, :, SPLIT] * lattice.mass[PAIRS, :, 0]).any():
        return None
    visits = (_paths(lattice, rules.max_hands, action_probs) * lattice.mass)[..., 0]
    nodes = np.flatnonzero(visits.any(axis=1))
    hands, depletes = graph.hand[nodes], not rules.infinite
    shoes = np.array(solution.shoe) - (CARDS[hands] if depletes else np.zeros((1, 10)))
    played = house.outcome_count - house.peek  # The last is a natural, which a peek rules out.
    dealer = dealer_outcomes(shoes, depletes, house)[..., :played]
    dealer = np.nan_to_num(ratio_or_nan(dealer, dealer.sum(axis=-1, keepdims=True)))

    # Each way for a round to end without a bust, as its probability and what it pays.
    endings = []
    for action in (STAND, SURRENDER):
        paid = house.winnings[int(action == SURRENDER), graph.doubled[nodes], 0, hands, :played]
        ends_here = visits[nodes] * action_probs[nodes, :, action]
        endings.append(((ends_here[..., None] * dealer).sum(axis=1), paid))
    # A peek that finds a natural ends the round. Only early surrender lets the player act first.
    stands = np.eye(len(ACTIONS))[STAND]
    before_peek = np.where(house.peek_waits[:, None], action_probs[FIRST], stands)
    peeked = np.einsum("h,hu,hua->ha", DEAL_ORDERS, lattice.natural, before_peek)
    endings.append((peeked, house.against_natural(graph.hand[FIRST])))

    win = sum(float(probability[paid > 0].sum()) for probability, paid in endings)
    draw = sum(float(probability[paid == 0].sum()) for probability, paid in endings)
    return win, draw, 1 - win - draw
