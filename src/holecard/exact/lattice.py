"""The graph of the player's hands, and the backward pass over it that finds best play.

**The graph.** A node is a hand, together with the card that it was split from and whether it was
doubled. Hitting or doubling leads to one child for each card. Parents are numbered before their
children, so one loop in reverse visits children first. The graph depends only on the rules. The
lattice adds the probabilities and returns for one shoe.

**Joint values.** A node's `mass` is the probability of the upcard and of the node's cards in one
given order, and, where the dealer peeks, of no dealer's natural. A joint return is the mass times
the expected return. The probability of each draw is then already part of the child's joint return,
so that of a hit is simply the sum of its children's. A return is all that the player gets back,
including the stake, so a bust returns 0 and needs no node. A value is the return minus the stake.

**Split hands.** A split hand is valued with the other pair card out of the shoe. The last axis of
each array repeats its values with 0, 1, 2, ... further pair cards gone to other hands, which
`holecard.exact.openings` needs for resplits. A split hand does not choose by these values, though,
because a `Strategy` cannot see other hands. It chooses by those of its guide: a node with the same
cards and the legal actions and payoffs of a split hand, but with no other card removed.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array, allocating_kernel, kernel
from holecard.exact.dealer import dealer_outcomes
from holecard.game.actions import DOUBLE, HIT, STAND, SURRENDER
from holecard.game.hands import BUST, KEY, NEXT, SIZE, cards_in
from holecard.game.house import HANDS, house_of
from holecard.game.rules import Rules
from holecard.game.situations import situations

# The two-card nodes come first, in these ranges.
FIRST = slice(55)  # The first hands: those that are dealt, before any split.
AFTER_SPLIT = slice(55, 155)  # Each split card with each second card, with no room to split again.
RESPLIT = slice(155, 165)  # The pairs made after a split, with room to split again.
OPENING = slice(220)  # All of those, and then the 55 two-card guides.
UNSPLIT, GUIDE = 0, 11  # A node's origin is one of these, or the split card from 1 to 10.
NO_NODE = -1  # The child after a bust, or after an action that is not legal.


class Graph(NamedTuple):
    """Every hand that a player can hold under some rules, and where each action leads."""

    hand: Array  # Indexed by node, as are the next four.
    origin: Array
    doubled: Array
    guide: Array  # The node whose values choose its action. An unsplit hand is its own guide.
    valued: Array  # The actions whose values must be computed, as a bit mask.
    legal: Array  # [node, upcard - 1]
    situation: Array  # [node, upcard - 1]
    child: Array  # [node, 0 for a hit or 1 for a double, card - 1]
    node: Array  # [doubled, origin, hand]: the node's number, or NO_NODE

    @property
    def split_card(self) -> Array:
        """By node, the pair card that went to the other hand, or 0."""
        return self.origin % GUIDE


def _two_card_nodes() -> tuple[Array, Array]:
    """Return the hand and origin of each node in `OPENING`."""
    first, cards = np.flatnonzero(SIZE == 2), np.arange(1, 11)
    after_split = NEXT[1:11, 1:]
    hand = np.concatenate([first, after_split.ravel(), after_split.diagonal(), first])
    origin = np.concatenate([0 * first, cards.repeat(10), cards, 0 * first + GUIDE])
    return hand.astype(int), origin


def _valued_actions(legal: Array) -> Array:
    """Return, by [origin, hand], the actions to value: those that are legal against any upcard.

    Two-card hands that guide others value every action, so that the optimal strategy also has an
    answer when it is scored under rules that allow more.
    """
    valued = np.bitwise_or.reduce(legal, axis=-1)
    valued[GUIDE] = np.bitwise_or.reduce(valued[1:], axis=0)
    valued[np.ix_([UNSPLIT, GUIDE], SIZE == 2)] = 0b1111
    return valued


def _existing_nodes(valued: Array, splits: bool) -> Array:
    """Return, by [doubled, origin, hand], whether the graph needs such a node."""
    exists = np.zeros((2, GUIDE + 1, HANDS), bool)
    live, doubled = exists
    live[[UNSPLIT, GUIDE]] = SIZE >= 2
    hand, origin = _two_card_nodes()
    live[origin, hand] |= splits
    for size in range(2, SIZE.max()):
        level = np.flatnonzero(size == SIZE)
        for action, reached in ((HIT, live), (DOUBLE, doubled)):
            origin, nth = np.nonzero(live[:, level] & (valued[:, level] >> action & 1 > 0))
            reached[origin[:, None], NEXT[level[nth], 1:]] = True
    exists[..., BUST:] = False
    return exists


@lru_cache(maxsize=8)
def graph_of(rules: Rules) -> Graph:
    """Build the graph of the player's hands under these rules."""
    house = house_of(rules)
    as_split_from = np.append(np.arange(11), 10)  # [origin]
    legal = house.legal[:, as_split_from, 0]  # [doubled, origin, hand, upcard - 1]
    valued = np.array([_valued_actions(by_origin) for by_origin in legal])
    exists = _existing_nodes(valued[0], rules.max_hands > 1) & (SIZE > 2)
    doubled, hand, origin = np.nonzero(exists.transpose(0, 2, 1))  # Sorted by hand, then origin.
    first_hand, first_origin = _two_card_nodes()
    hand, origin = np.append(first_hand, hand), np.append(first_origin, origin)
    doubled = np.append(0 * first_hand, doubled)

    node = np.full(exists.shape, NO_NODE, np.int32)
    node[doubled, origin, hand] = np.arange(len(hand))
    offered = legal[doubled, origin, hand]
    offered[FIRST] = house.offered()[hand[FIRST]]
    offered[RESPLIT] = house.legal[0, origin[RESPLIT], int(rules.max_hands > 2), hand[RESPLIT]]
    return Graph(
        hand=hand,
        origin=origin,
        doubled=doubled,
        guide=node[doubled, np.where(origin == UNSPLIT, UNSPLIT, GUIDE), hand],
        valued=valued[doubled, origin, hand],
        legal=offered,
        situation=situations(hand[:, None], origin[:, None] > 0, offered).astype(np.int32),
        child=node[np.arange(2)[:, None], origin[:, None, None], NEXT[hand, None, 1:]].copy(),
        node=node,
    )


class Lattice(NamedTuple):
    """The graph, with each node's mass and the joint returns of the actions that end a hand."""

    graph: Graph
    mass: Array  # [node, upcard - 1, extra pair cards]
    stand: Array  # The same shape: the joint return of standing.
    surrender: Array  # The same, of surrendering.
    natural: Array  # [first hand, upcard - 1]: the mass of deals in which the peek finds a natural


class ActionReturns(NamedTuple):
    """The joint return of every action, given that each later node takes its `choice`."""

    returns: tuple[Array, ...]  # One array like `Lattice.mass` for each action other than a split.
    choice: Array  # [node, upcard - 1]


def ratio_or_nan(joint: Array, mass: Array) -> Array:
    """Divide joint values by their mass to get expected values. They are NaN where it is 0."""
    return np.divide(joint, mass, out=np.full(joint.shape, np.nan), where=mass > 0)


@lru_cache(maxsize=8)
def _removals(rules: Rules) -> tuple[Array, Array]:
    """List the distinct sets of cards that the nodes remove from the shoe.

    Returns:
        Their card counts, and the index of the set for each [node, extra pair cards].
    """
    graph, depth = graph_of(rules), max(1, 2 * rules.max_hands - 3)
    keys = KEY[graph.hand, None] + KEY[graph.split_card, None] * np.arange(1, depth + 1)
    distinct, which = np.unique(keys, return_inverse=True)
    return cards_in(distinct), which.reshape(keys.shape)


def _probability_of(removed: Array, shoe: Array, depletes: bool) -> Array:
    """Return the probability of drawing each set of cards in one given order."""
    gone = np.arange(31) * depletes

    def ways(cards: Array) -> Array:
        return np.cumprod(np.insert(np.maximum(cards[:, None] - gone, 0.0), 0, 1, axis=1), axis=1)

    orders = ways(shoe.sum(keepdims=True))[0, removed.sum(axis=1)]
    probability: Array = ways(shoe)[np.arange(10), removed].prod(axis=1) / np.maximum(orders, 1)
    return probability


@kernel
def _fill_joint_returns(
    nodes: Array,
    which: Array,
    probability: Array,
    outcomes: Array,
    returns: Array,
    out: tuple[Array, ...],
) -> None:
    """For these nodes, fill `out` with the mass and the joint return of ending the hand there.

    `returns[node, dealer outcome]` is what the hand gets back against each outcome.
    """
    mass, joint = out
    for node in nodes:
        for extra in range(which.shape[1]):
            removal = which[node, extra]
            for up in range(10):
                total = returned = 0.0
                for outcome in range(returns.shape[1]):
                    total += outcomes[removal, up, outcome]
                    returned += outcomes[removal, up, outcome] * returns[node, outcome]
                mass[node, up, extra] = probability[removal] * total
                joint[node, up, extra] = probability[removal] * returned


def lattice_of(rules: Rules, shoe: Array) -> Lattice:
    """Compute each node's mass and its joint returns for standing and surrendering in this shoe."""
    house, graph, depletes = house_of(rules), graph_of(rules), not rules.infinite
    removed, which = _removals(rules)
    probability = _probability_of(removed, shoe, depletes)
    if depletes:
        outcomes = dealer_outcomes(shoe - removed, depletes, house)
    else:
        outcomes = dealer_outcomes(shoe[None], depletes, house).repeat(len(removed), axis=0)
    mass, stand, surrender = (np.zeros((len(which), 10, which.shape[1])) for _ in range(3))
    # The last outcome is a natural. After a peek it is not among those that are played out.
    played_outcomes = house.outcome_count - house.peek
    for action, joint in ((STAND, stand), (SURRENDER, surrender)):
        paid = house.winnings[
            int(action == SURRENDER), graph.doubled, np.sign(graph.origin), graph.hand
        ]
        returns = 1 + graph.doubled[:, None] + paid[:, :played_outcomes]
        _fill_joint_returns(
            np.flatnonzero(graph.valued >> action & 1),
            which,
            probability,
            outcomes,
            returns,
            (mass, joint),
        )
    first = which[FIRST, 0]
    natural = house.peek * probability[first, None] * outcomes[first, :, -1]
    return Lattice(graph, mass, stand, surrender, natural)


@kernel
def _add_children(children: Array, value: Array, total: Array) -> None:
    for child in children:
        if child >= 0:
            for place in range(len(total)):
                total[place] += value[child, place]


@allocating_kernel
def _back_up(nodes: Array, graph: Graph, mass: Array, play: ActionReturns, improve: bool) -> None:
    """Value hits and doubles from the last node to the first. If `improve`, choose actions too."""
    (stand, hit, double, surrender), depth = play.returns, mass.shape[2]
    value = np.empty((len(mass), 10 * depth))
    for node in nodes[::-1]:
        if graph.valued[node] >> HIT & 1:
            _add_children(graph.child[node, 0], value, hit[node].reshape(-1))
        if graph.valued[node] >> DOUBLE & 1:
            for up, extra in np.ndindex(10, depth):
                double[node, up, extra] = -mass[node, up, extra]  # The second stake.
            _add_children(graph.child[node, 1], value, double[node].reshape(-1))
        guide = graph.guide[node]
        for up in range(10):
            if improve:
                legal, best, best_return = graph.legal[node, up], STAND, stand[guide, up, 0]
                if legal >> HIT & 1 and hit[guide, up, 0] > best_return:
                    best, best_return = HIT, hit[guide, up, 0]
                if legal >> DOUBLE & 1 and double[guide, up, 0] > best_return:
                    best, best_return = DOUBLE, double[guide, up, 0]
                if legal >> SURRENDER & 1 and surrender[guide, up, 0] > best_return:
                    best = SURRENDER
                play.choice[node, up] = best
            chosen = play.returns[play.choice[node, up]]
            for extra in range(depth):
                value[node, up * depth + extra] = chosen[node, up, extra]


def backward_pass(
    lattice: Lattice, choice: Array | None = None, nodes: Array | None = None
) -> ActionReturns:
    """Compute the joint return of every action other than a split.

    Args:
        lattice: The lattice of one shoe.
        choice: The action to take, by [node, upcard - 1]. By default, the best one is chosen.
        nodes: The nodes to visit, in increasing order and with all their children. By default, all.
    """
    graph, shape = lattice.graph, lattice.mass.shape
    returns = lattice.stand, np.zeros(shape), np.zeros(shape), lattice.surrender
    chosen = np.zeros(graph.legal.shape, np.uint8) if choice is None else choice.astype(np.uint8)
    play = ActionReturns(returns, chosen)
    nodes = np.arange(len(chosen)) if nodes is None else nodes
    _back_up(nodes, graph, lattice.mass, play, choice is None)
    return play
