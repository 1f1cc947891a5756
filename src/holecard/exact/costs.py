"""The solver's forward pass: what each of a strategy's mistakes costs.

By the performance difference lemma (Kakade and Langford, 2002), a strategy's loss against best play
is a sum over decisions. Each term is how often the strategy reaches the decision, times how much
worse its action there is than the best one, when both are followed by best play. The solver's
backward pass has already found those action values. So one forward pass, which finds how often each
decision is reached, gives both the strategy's exact value and the cost of every mistake.

The pass runs over a graph in which each node is a player's hand. For each node it carries a path
count, `paths`: the number of card orders that lead there, weighted by the probability that the
strategy takes the actions on the way. Multiplying that by the node's `mass`, the probability of one
such order, gives how often the hand occurs.
"""

from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array, called_kernel, kernel, read_only
from holecard.exact.lattice import FIRST, OPENING, RESPLIT, ActionReturns, Graph, Lattice
from holecard.exact.openings import DEAL_ORDERS, PAIRS, Openings, opening_paths
from holecard.game.actions import DOUBLE, HIT, ONLY_STAND, SPLIT
from holecard.game.situations import EACH_UPCARD

_FIRST_HANDS, _OPENINGS = FIRST.stop, OPENING.stop
_DEVIATION = np.dtype(
    [("node", "i4"), ("up", "i2"), ("action", "i2"), ("shortfall", "f8"), ("visits", "f8")]
)


class Costs(NamedTuple):
    """A strategy's mistakes and what each costs, as parallel arrays with one entry per mistake.

    A mistake is an action other than the best one, in one situation against one upcard. A situation
    is a hand's cards, whether it came from a split, and its legal actions.
    """

    situation: Array
    up: Array  # upcard - 1
    action: Array
    cost: Array  # In bets per round.
    frequency: Array  # How often the choice is made, per round.


@kernel
def _add_to_children(
    children: Array, node: int, probability: float, paths: Array, reached: Array
) -> None:
    """Add a hand's path count to each hand that one more card can turn it into.

    A path count is the number of card orders that lead to a hand (a node of the solver's graph),
    weighted by the probability that the strategy takes the actions on the way.

    Args:
        children: The node that each of the ten cards leads to, or -1 for a bust.
        node: The node that draws the card.
        probability: The probability that the strategy takes the action, a hit or a double.
        paths: The path counts, indexed [node, pair cards gone to other split hands]. Updated.
        reached: A flag for each node, which is set for the children.
    """
    for child in children:
        if child >= 0:
            reached[child] = True
            for extra in range(paths.shape[1]):
                paths[child, extra] += probability * paths[node, extra]


@kernel
def _weighted_sum(paths: Array, joint: Array, node: int, up: int) -> float:
    """Return how often a strategy reaches a hand, or what the hand adds to a round's payout.

    Every order of a hand's cards is equally likely. So the result is a figure for one order
    (`joint`) times the number of orders by which the strategy gets there (`paths`).

    Args:
        paths: The number of card orders that lead to each hand (node), weighted by the probability
            of the actions on the way, indexed [node, extra]. `extra` is the number of pair cards
            that resplits have taken from the shoe, and is summed over.
        joint: The probability of one card order, or that times an expected payout, indexed
            [node, upcard - 1, extra].
        node: The hand's index in the solver's graph.
        up: The upcard minus 1.
    """
    total = 0.0
    for extra in range(paths.shape[1]):
        total += paths[node, extra] * joint[node, up, extra]
    return total


@called_kernel
def _find_deviations(
    graph: Graph,
    mass: Array,
    play: ActionReturns,
    dealt: Array,
    policy: Array,
    rows: Array,
    found: Array,
    working: tuple[Array, Array],
) -> int:
    """Walk forward through all hands, recording where a policy differs from a reference policy.

    This is the compiled loop of `forward_pass`. It returns the number of records written.

    Args:
        graph: The graph in which each node is a player's hand.
        mass: The probability of each node's cards in one order, together with the upcard.
        play: The reference policy's action at each node, and every action's expected payout times
            `mass`.
        dealt: The weighted number of card orders that lead to each two-card node.
        policy: The probability of each action, indexed [row, upcard - 1, action].
        rows: The row of `policy` to use for each [node, upcard - 1].
        found: The output array. A record holds the node, the upcard, the action, how often the node
            is reached, and the loss per round from always taking the action there.
        working: Two arrays of zeros, for each node's path counts and whether it has been reached.
    """
    paths, reached = working
    count = 0
    for up in range(10):
        for node in range(_OPENINGS):
            for extra in range(paths.shape[1]):
                paths[node, extra] = dealt[node, up, extra]
                reached[node] |= paths[node, extra] != 0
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
    """Find every action, other than a split, in which a policy differs from a reference policy.

    Args:
        lattice: The graph of all player hands (nodes), with their probabilities in one shoe.
        play: The reference policy's action at each node (`play.choice`), and the returns of all
            actions, as `backward_pass` computes them.
        dealt: Where the pass starts: the number of card orders that lead to each two-card node,
            weighted by the probability of any splits on the way.
        policy: The probability of each action, indexed [row, upcard - 1, action].
        rows: The policy's row for each [node, upcard - 1].

    Returns:
        A record for each deviation. `visits` is how often its node is reached, and `shortfall` is
        the loss per round if the policy always took that action there.
    """
    found = np.empty(3 * play.choice.size, _DEVIATION)
    graph, mass = lattice.graph, lattice.mass
    working = np.zeros((len(mass), mass.shape[2])), np.zeros(len(mass), bool)
    # Numba would compile again for each other type of array, such as a writable one.
    policy, rows = read_only(policy, float), read_only(rows, np.int32)
    return found[: _find_deviations(graph, mass, play, dealt, policy, rows, found, working)]


def _first_action_costs(openings: Openings, first: Array, rows: Array, policy: Array) -> Costs:
    """Compute what a policy loses by wrong first actions, splits included, on the two cards dealt.

    Args:
        openings: The solver's data on two-card hands, such as their probabilities and legal
            actions.
        first: Each action's expected value times the probability of the cards, indexed
            [two-card hand, upcard - 1, action].
        rows: The row of `policy` to use for each [two-card hand, upcard - 1].
        policy: The probability of each action, indexed [row, upcard - 1, action].
    """
    probability = DEAL_ORDERS[:, None, None] * policy[rows, EACH_UPCARD]
    cost = probability * (openings.best(first)[..., None] - first)
    hand, up, action = where = np.nonzero(cost)
    frequency = probability[where] * openings.first_mass[hand, up]
    return Costs(rows[hand, up], up, action, cost[where], frequency)


def costs_of(
    lattice: Lattice, play: ActionReturns, openings: Openings, resplit: Array, policy: Array
) -> Costs:
    """Compute the cost, in bets per round, of each of a policy's departures from best play.

    The result covers first actions on the two cards dealt, later actions, and choices to resplit.

    Args:
        lattice: The graph of all player hands (nodes), with their probabilities in one shoe.
        play: The best action at each node and the returns of all actions, from `backward_pass`.
        openings: The values of two-card hands and of splits under best play.
        resplit: 1 where best play splits a pair again, by [card - 1, upcard - 1].
        policy: The policy's action probabilities, as in `Strategy.probabilities`, covering every
            decision of the game.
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
